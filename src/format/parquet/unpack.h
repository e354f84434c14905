/* The two encodings of integers, read a few values at a time. Their bytes need BUFFER_SLACK. Damage
 * shows in the `failed` of their cursor. */
#pragma once

#include "base/cursor.h"

/* Runs that repeat a value, and runs of values packed into bits. */
typedef struct {
    cursor from;
    unsigned bits;         /* at most 32 */
    size_t left;           /* of the current run */
    const uint8_t *packed; /* NULL in a run of `repeated` */
    size_t position;       /* in `packed`, in bits */
    uint32_t repeated;
} hybrid_reader;

hybrid_reader hybrid_over(slice bytes, unsigned bits);

/* Over a bitmap with no header. */
hybrid_reader hybrid_over_bitmap(slice bytes);

/* Returns the greatest of the values. */
uint32_t hybrid_read(hybrid_reader *self, uint32_t *values, size_t count);

/* For one-bit definition levels: clears the bits of NULLs from `row` on, and counts them. */
size_t hybrid_read_nulls(hybrid_reader *self, uint8_t *validity, size_t row, size_t count);

/* Differences, in blocks that consist of miniblocks. */
typedef struct {
    cursor from; /* past the last miniblock that was begun */
    uint64_t left, last, least;
    bool started;
    size_t miniblock_count, miniblock_size;
    slice widths;        /* of the block's miniblocks that are still ahead */
    size_t in_miniblock; /* values left there */
    const uint8_t *packed;
    size_t position;
    unsigned bits;
} delta_reader;

delta_reader delta_over(slice bytes);

/* Arithmetic wraps around: the low half is the value of a 32-bit column. */
void delta_read(delta_reader *self, uint64_t *values, size_t count);
