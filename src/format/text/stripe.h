/* A stripe is one column's part of a tile. */
#pragma once

#include "batch/spell.h"
#include "format/text/lines.h"

typedef struct {
    bool careful_always, careful; /* whether every value needs the escaper; in the batch at hand */
    const field *type;
    const column *values;
    size_t next_special; /* where in the column's bytes the next one stands */
    /* The NULL marker that a string must not be taken for: its length, or SIZE_MAX, and its start.
     */
    size_t null_length;
    uint64_t null_start, null_mask;
    known_dates *dates; /* or NULL; all columns share this and the next */
    local_zone *zone;
} column_writer;

typedef struct {
    column_writer *how;
    tile rows;
    uint64_t present;
    line_field to;
} stripe;

static HOT_PART bool is_null_marker(const column_writer *how, slice text)
{
    uint64_t start;
    memcpy(&start, text.data, sizeof start);
    /* One test, as its length or its first bytes alone would often match. */
    return (((start ^ how->null_start) & how->null_mask) | (text.length ^ how->null_length)) == 0;
}

/* Adds values of a fixed width, and short texts that need no care. Else adds nothing. */
bool stripe_add_plain(const stripe *part);
