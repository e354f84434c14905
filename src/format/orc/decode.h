/* The streams of an ORC file as they are read: a chunk at a time, then a run at a time. */
#pragma once

#include "base/cursor.h"
#include "format/allowance.h"
#include "format/orc/orc.h"

typedef struct {
    block_codec *blocks; /* NULL for no compression */
    size_t chunk_bytes;
    buffer packed;
    allowance memory; /* for all streams and dictionaries */
} unpacker;

/* A zeroed source is an empty stream. */
typedef struct {
    unpacker *chunks;
    input *in;
    uint64_t offset, end; /* of what is still in the file */
    bool version_2, is_signed;
    buffer plain;
    size_t position, share;
    buffer run; /* decoded integers or bytes */
    size_t run_position;
    unsigned bit_position; /* in the byte at `run_position` */
} source;

/* Moves to another range, keeping the memory. */
void source_reset(source *self, unpacker *chunks, input *in, uint64_t offset, uint64_t length);
void source_free(source *self);

/* A cursor over at least `wanted` bytes, or all that are left, with slack after them. source_pass
 * then moves on to it. */
bool source_peek(source *self, size_t wanted, cursor *ahead, error *err);
bool source_pass(source *self, const cursor *ahead, error *err);

/* Bits of a bitmap like a column's validity. */
typedef struct {
    const uint8_t *bitmap;
    size_t first;
} bit_run;

/* In each of these, a stream that ends too early is an error. The values are valid until the next
 * call, and those that were only peeked at are given again. */
bool source_append(source *self, size_t length, buffer *into, error *err);
bool source_peek_integers(source *self, size_t count, const int64_t **values, error *err);
bool source_take_integers(source *self, size_t count, const int64_t **values, error *err);
bool source_take_bytes(source *self, size_t count, const uint8_t **values, error *err);
bool source_peek_bits(source *self, size_t count, bit_run *bits, error *err);
bool source_take_bits(source *self, size_t count, bit_run *bits, error *err);

/* Whether all was read but the padding of a byte of bits. */
bool source_is_spent(const source *self);
