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
    uint8_t bits, bit_count;
} source;

/* Moves to another range, keeping the memory. */
void source_reset(source *self, unpacker *chunks, input *in, uint64_t offset, uint64_t length);
void source_free(source *self);

/* A cursor over at least `wanted` bytes, or all that are left; source_pass then moves on to it. */
bool source_peek(source *self, size_t wanted, cursor *ahead, error *err);
bool source_pass(source *self, const cursor *ahead, error *err);

/* In each of these, a stream that ends too early is an error. */
bool source_append(source *self, size_t length, buffer *into, error *err);
bool source_integers(source *self, int64_t *values, size_t count, error *err);
bool source_bytes(source *self, uint8_t *values, size_t count, error *err);
bool source_bits(source *self, uint8_t *values, size_t count, error *err); /* a byte for each */

/* Whether all was read but the padding of a byte of bits. */
bool source_is_spent(const source *self);
