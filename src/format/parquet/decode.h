/* The values of a data page, in any encoding. */
#pragma once

#include "format/parquet/pages.h"
#include "format/parquet/unpack.h"

/* The most values that one call takes. */
#define DECODE_STEP BATCH_MAX_ROWS

/* Room that the columns of a file use in turn. */
typedef struct {
    uint32_t indexes[DECODE_STEP];
    uint64_t numbers[2][DECODE_STEP + BUFFER_SLACK / 8];
    buffer plain;
} decode_scratch;

/* Set the first three members and zero the rest. */
typedef struct {
    const file_column *stored;
    decode_scratch *scratch;
    allowance *memory;
    size_t weight; /* the bytes to expect of each value, if the column's are not of one width */
    parquet_encoding encoding;
    cursor bytes;
    hybrid_reader indexes;
    delta_reader numbers, prefixes;
    size_t taken;    /* from byte streams */
    buffer previous; /* the value that the next may share a prefix with */
    struct {
        size_t count, longest, share;
        /* Plain values; but texts are as in a column, and so are decimals of a fixed type. */
        buffer bytes;
        buffer offsets; /* only for PHYSICAL_BYTES */
    } dictionary;
} page_decoder;

bool decode_dictionary(page_decoder *self, const page *entries, error *err);

/* Starts on a data page, whose values are `bytes`. */
bool decode_start(page_decoder *self, const page *data, slice bytes, error *err);

/* Gives the next values as convert_plain does. */
bool decode_values(page_decoder *self, size_t count, void *slots, column *values, error *err);

void decode_free(page_decoder *self);
