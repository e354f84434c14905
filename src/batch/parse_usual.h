/* Many values of one column at a time, where they are spelled as databases spell them. */
#pragma once

#include "batch/parse.h"

/* Up to 64 texts for the rows from `first` on. BUFFER_SLACK bytes after each may be read. */
typedef struct {
    slice texts[64];
    size_t first;
} text_run;

/* Does what parse_value would for the texts whose bits are set in `wanted`, lowest first, until one
 * needs parse_value itself. Returns the bits of that one and of those after it. */
uint64_t parse_usual(const text_run *run, uint64_t wanted, const field *type, column *values,
                     local_zone *zone);
