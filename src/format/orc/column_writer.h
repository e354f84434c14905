/* One column of the stripe that is being written. */
#pragma once

#include "format/dictionary.h"
#include "format/gather.h"
#include "format/orc/encode.h"
#include "format/orc/summary.h"

#define ORC_GROUP_ROWS 10000

/* What the columns of a file share. */
typedef struct {
    packer chunks;
    buffer work;
} stripe_tools;

/* All but the first three members start zeroed. */
typedef struct {
    const field *field; /* NULL for the struct that holds the columns */
    orc_kind kind;
    stripe_tools *tools;
    sink streams[STREAM_KINDS];
    buffer groups;
    size_t group_rows; /* in the last group; 0 once it is closed */
    bool direct;       /* strings that proved too varied for a dictionary */
    dictionary words;
    buffer indexes; /* into `words`, for each value of the stripe */
    summary stripe, file;
} orc_column;

/* A gatherer's `take`. For the struct, only the rows' count is read. */
bool orc_column_append(void *writing, const dense_rows *rows, error *err);

/* Completes `streams` and `stripe`, and says how they are encoded. */
bool orc_column_end_stripe(orc_column *self, Orc__Encoding *encoding, error *err);

/* Whether the stripe lists that stream, even if it is empty. */
bool orc_column_has_stream(const orc_column *self, stream_kind kind);

/* Beside its chunks in the spool. */
size_t orc_column_memory(const orc_column *self);

/* Frees all that belongs to the stripe; the next may then begin. */
void orc_column_clear(orc_column *self);
