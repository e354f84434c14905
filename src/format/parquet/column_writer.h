/* One column's share of a row group: its values as compressed pages, and their description. */
#pragma once

#include "format/dictionary.h"
#include "format/parquet/layout.h"
#include "format/statistics.h"

/* What the columns of a file share. All pages lie in one buffer, so that memory stays bounded
 * however the bytes shift between columns from one row group to the next. */
typedef struct {
    parquet_compression compression;
    block_codec *codec; /* NULL for none */
    buffer pages;
    size_t page_bytes;        /* a column holds back about this many bytes at most */
    size_t dictionary_memory; /* of all columns */
    uint64_t plain_total, packed_total;
    buffer page, header, dense; /* scratch */
} page_store;

/* A page, with its header, in the store. */
typedef struct {
    size_t start, length;
} page_span;

/* What starts at zero with each row group. */
typedef struct {
    size_t rows, nulls;
    uint64_t plain_bytes, packed_bytes;
    page_span dictionary_page; /* of length 0 if there is none */
    bool has_plain_pages;
    bool dictionary_closed;
    size_t indexed, indexed_bytes; /* values that the dictionary took, and their plain size */
    statistics range;
} chunk_state;

/* Set the first three members and zero the rest. */
typedef struct {
    const field *stored;
    parquet_layout layout;
    page_store *store;
    chunk_state chunk;
    buffer spans; /* of page_span, for the data pages */
    dictionary entries;
    unsigned plain_chunks; /* how many more go without trying a dictionary */
    size_t page_rows;
    buffer levels; /* the open page's bitmap */
    buffer values; /* its indexes, or plain values */
} column_writer;

/* Takes `count` rows from `first`, which is a multiple of 64. */
bool column_writer_add(column_writer *self, const column *values, size_t first, size_t count,
                       error *err);

/* Frees the dictionary; the rest of the chunk is plain. */
bool column_writer_close_dictionary(column_writer *self, error *err);

/* Moves all that is held back into the store. */
bool column_writer_finish(column_writer *self, error *err);

/* Describes the finished chunk, whose pages start at `offset` in the file, and starts the next. */
void column_writer_describe(column_writer *self, uint64_t offset, thrift_writer *to);

/* The bytes held back, before compression. */
size_t column_writer_pending(const column_writer *self);

void column_writer_free(column_writer *self);
