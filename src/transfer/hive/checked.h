/* A part that holds rows to what a Hive table can take, before another part gets them. */
#pragma once

#include "transfer/hive/columns.h"
#include "transfer/import/destination.h"

/* All is borrowed. */
typedef struct {
    const hive_match *match;
    const schema *passed; /* the first columns, which are all that the other part takes */
    const losses *policy;
    const char *replacement;     /* for delimiters in a typed format, or NULL */
    atomic_uint_least64_t *rows; /* what counts them, or NULL */
} hive_checks;

/* Takes `inner` over, even if it fails. */
bool hive_checked_open(const hive_checks *checks, part *inner, part **opened, error *err);
