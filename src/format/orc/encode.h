/* The streams of a stripe as they are written: run-length encoded, then compressed in chunks. */
#pragma once

#include "format/orc/orc.h"

#define ORC_CHUNK_BYTES ((size_t)128 << 10)

/* A zeroed sink is empty. A failed allocation shows in sink_settle. */
typedef struct {
    buffer held; /* integers or bytes that are not yet in runs */
    buffer plain, packed;
    uint64_t bits; /* fewer than 8 between calls, lowest first */
    unsigned bit_count;
} sink;

/* Compresses the whole chunks, or `all`. `blocks` is NULL in a file with no compression. */
bool sink_settle(sink *self, block_codec *blocks, bool all, error *err);

/* What is to be written, once all is settled. */
static inline slice sink_contents(const sink *self)
{
    return buffer_slice(self->packed.length > 0 ? &self->packed : &self->plain);
}

static inline size_t sink_memory(const sink *self)
{
    return self->held.capacity + self->plain.capacity + self->packed.length;
}

void sink_free(sink *self);

/* Integers, in version 2 of the run-length encoding. */
void sink_add_integers(sink *self, const int64_t *values, size_t count, bool is_signed);
void sink_end_integers(sink *self, bool is_signed);
void sink_repeat_signed(sink *self, int64_t value, size_t count); /* holds nothing back */

/* Bits `first` to `first + count` of a bitmap like a column's validity, with slack after it. They
 * join `held` as they fill bytes. */
void sink_add_bits(sink *self, const uint8_t *bitmap, size_t first, size_t count);
void sink_pad_bits(sink *self);

/* Encodes the bytes in `held`. */
void sink_end_bytes(sink *self);
