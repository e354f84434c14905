/* Many values of one column at a time, where they are spelled as databases spell them. */
#pragma once

#include "batch/parse.h"
#include "batch/tile.h"

/* Does what parse_value would for the texts whose bits are set in `wanted`, lowest first, until one
 * needs parse_value itself. Returns the bits of that one and of those after it. BUFFER_SLACK bytes
 * must follow each text. */
uint64_t parse_usual(const slice *texts, tile rows, uint64_t wanted, const field *type,
                     column *values, local_zone *zone);
