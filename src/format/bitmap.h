/* Bitmaps like a column's validity: lowest bit first, and with slack after them. */
#pragma once

#include "base/buffer.h"
#include "base/hot.h"

/* A load of eight bytes yields this many bits wherever in a byte they start. */
#define SURE_BITS 56

static HOT_PART size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static HOT_PART uint64_t low_bits(size_t count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* At least SURE_BITS bits from `first` on; 64 if that starts a byte. */
static HOT_PART uint64_t bits_at(const uint8_t *bitmap, size_t first)
{
    uint64_t word;
    memcpy(&word, bitmap + first / 8, sizeof word);
    return word >> first % 8;
}

/* 64 bits from `first`, which starts a byte; zero from bit `end` on. */
static HOT_PART uint64_t bitmap_word(const uint8_t *bitmap, size_t first, size_t end)
{
    return bits_at(bitmap, first) & low_bits(end - first);
}

/* How many of those bits are set. */
size_t bitmap_count(const uint8_t *bitmap, size_t first, size_t count);

/* Appends bits to the `held` ones that the buffer has. The rest of the last byte is zero. */
void bitmap_append(buffer *to, size_t held, const uint8_t *bitmap, size_t first, size_t count);

/* Clears each bit from `row` on whose match in `bitmap` is clear, and counts those. A NULL `bitmap`
 * is all clear. */
size_t bitmap_clear_like(uint8_t *to, size_t row, const uint8_t *bitmap, size_t first,
                         size_t count);

/* Packs bytes of 0 and 1, which have slack, into bits; in place if need be. */
void bitmap_from_bools(uint8_t *bitmap, const uint8_t *bools, size_t count);

/* Turns each byte round, for formats that fill one from its highest bit. */
void bitmap_mirror(uint8_t *bitmap, size_t bytes);
