/* A stream of the stripe that is being written, compressed in chunks as it grows. */
#pragma once

#include "format/orc/orc.h"
#include "format/spool.h"

/* What the streams of a file share. */
typedef struct {
    block_codec *blocks; /* NULL for no compression */
    spool file;
} packer;

/* A zeroed sink is empty. A failed allocation shows in sink_settle. */
typedef struct {
    buffer held; /* integers, bytes or bits that are not yet in runs */
    size_t held_bits;
    buffer plain;
    buffer spans; /* of the chunks in the spool */
    size_t packed_bytes;
    /* While compression is not worth its time, integers are packed tightly instead. To compare the
     * two, the bytes that tight runs would have saved since the last chunk are counted. */
    unsigned stored_chunks;
    size_t spare_bytes, run_bytes;
} sink;

/* Moves the whole chunks of `plain` to the spool. */
bool sink_settle(sink *self, packer *chunks, error *err);

/* Appends to `plain` and settles, without a copy of what is long. */
bool sink_add_raw(sink *self, packer *chunks, slice bytes, error *err);

/* Writes the stream to the file, gives its length there, and empties the sink. */
bool sink_write(sink *self, packer *chunks, uint64_t *length, error *err);

/* Beside its chunks in the spool. */
static inline size_t sink_memory(const sink *self)
{
    return self->held.capacity + self->plain.capacity;
}

/* Leaves it empty, and keeps what it has learnt of its data. */
void sink_free(sink *self);
