#include "format/bitmap.h"

HOT_LOOP size_t bitmap_count(const uint8_t *bitmap, size_t first, size_t count)
{
    size_t set = 0;
    for (size_t done = 0; done < count; done += SURE_BITS)
        set += (size_t)__builtin_popcountll(bits_at(bitmap, first + done) &
                                            low_bits(smaller(count - done, SURE_BITS)));
    return set;
}

HOT_LOOP void bitmap_append(buffer *to, size_t held, const uint8_t *bitmap, size_t first,
                            size_t count)
{
    if (buffer_reserve(to, count / 8 + 1) == NULL)
        return;
    uint8_t *at = to->data + held / 8;
    size_t shift = held % 8;
    uint64_t word = shift > 0 ? *at : 0;
    for (size_t done = 0; done < count; done += SURE_BITS, at += SURE_BITS / 8) {
        word |= (bits_at(bitmap, first + done) & low_bits(smaller(count - done, SURE_BITS)))
                << shift;
        memcpy(at, &word, sizeof word);
        word >>= SURE_BITS;
    }
    to->length = (held + count + 7) / 8;
}

HOT_LOOP size_t bitmap_clear_like(uint8_t *to, size_t row, const uint8_t *bitmap, size_t first,
                                  size_t count)
{
    size_t cleared = 0;
    for (size_t done = 0, step; done < count; done += step) {
        size_t at = row + done;
        step = smaller(smaller(count - done, 64 - at % 64), 32);
        uint64_t missing = ~(bitmap != NULL ? bits_at(bitmap, first + done) : 0) & low_bits(step);
        uint64_t word = bits_at(to, at / 64 * 64) & ~(missing << at % 64);
        memcpy(to + at / 64 * 8, &word, sizeof word);
        cleared += (size_t)__builtin_popcountll(missing);
    }
    return cleared;
}

void bitmap_from_bools(uint8_t *bitmap, const uint8_t *bools, size_t count)
{
    for (size_t i = 0; i < count; i += 8) {
        uint64_t eight = bits_at(bools + i, 0) & low_bits(8 * (count - i));
        bitmap[i / 8] = (uint8_t)(eight * UINT64_C(0x0102040810204080) >> 56); /* byte i to bit i */
    }
}

HOT_LOOP void bitmap_mirror(uint8_t *bitmap, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        uint8_t byte = (uint8_t)((bitmap[i] >> 1 & 0x55) | (bitmap[i] & 0x55) << 1);
        byte = (uint8_t)((byte >> 2 & 0x33) | (byte & 0x33) << 2);
        bitmap[i] = (uint8_t)(byte >> 4 | byte << 4);
    }
}
