/* A tile is up to 64 neighbouring rows of a batch. Code that turns rows into columns, or back,
 * takes a tile a column at a time: it looks at a type once for 64 values, visits only those that
 * are not NULL, and the processor can overlap them. Sets of a tile's rows are bits, lowest first.
 */
#pragma once

#include "base/hot.h"
#include "batch/batch.h"

#define TILE_ROWS 64

typedef struct {
    size_t first, length; /* the length is not 0 */
} tile;

static inline uint64_t tile_all(tile rows)
{
    return ~UINT64_C(0) >> (TILE_ROWS - rows.length) % TILE_ROWS;
}

/* Removes the lowest row from a set that is not empty, and returns its place in the tile. */
static inline size_t tile_take(uint64_t *set)
{
    size_t place = (size_t)__builtin_ctzll(*set);
    *set &= *set - 1;
    return place;
}

/* Makes the rows NULL but for those `present`, which the caller sets in order before it ends the
 * tile. */
void column_begin_tile(column *values, value_type type, tile rows, uint64_t present);
void column_end_tile(column *values, value_type type, tile rows, uint64_t present);

/* Sets a tile's values in a column of bytes, with its buffer's state in registers. */
typedef struct {
    buffer *bytes;
    buffer copy;
    int32_t *ends;
} bytes_filler;

static HOT_PART bytes_filler filler_begin(column *values, tile rows)
{
    return (bytes_filler){&values->bytes, values->bytes, values->offsets + rows.first + 1};
}

static HOT_PART void filler_end(const bytes_filler *self)
{
    self->bytes->length = self->copy.length;
}

/* BUFFER_SLACK bytes must follow the value. */
static HOT_PART void filler_set(bytes_filler *self, size_t place, slice value)
{
    size_t end = self->copy.length + value.length;
    if (__builtin_expect(end >= self->copy.capacity, 0)) {
        filler_end(self);
        buffer_append_slice(self->bytes, value);
        self->copy = *self->bytes;
    } else {
        copy_with_slack(self->copy.data + self->copy.length, value.data, value.length);
        self->copy.length = end;
    }
    self->ends[place] = (int32_t)self->copy.length;
}
