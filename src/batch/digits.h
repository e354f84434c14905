/* The usual spellings of numbers, parsed eight digits at a time with no branch on their values. All
 * need BUFFER_SLACK bytes after the text; batch/parse.h takes whatever these refuse. */
#pragma once

#include "base/hot.h"
#include "batch/decimal.h"

static HOT_PART uint64_t word_at(const void *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* Each byte less '0' is a digit, the first in the lowest. Anything else sets bits in `odd`. */
static HOT_PART uint64_t digits_of_word(uint64_t word, uint64_t *odd)
{
    *odd |= (word | (word + 0x0606060606060606)) & 0xf0f0f0f0f0f0f0f0;
    word = word * (10 << 8 | 1) >> 8 & 0x00ff00ff00ff00ff;
    word = word * (100 << 16 | 1) >> 16 & 0x0000ffff0000ffff;
    return word * (UINT64_C(10000) << 32 | 1) >> 32;
}

/* The value of 0 to 8 digits. */
static HOT_PART uint64_t digits_short(const uint8_t *at, size_t count, uint64_t *odd)
{
    uint64_t word = word_at(at) ^ 0x3030303030303030;
    return digits_of_word(word << (32 - 4 * count) << (32 - 4 * count), odd);
}

/* The value of 0 to 19 digits. */
static HOT_PART uint64_t digits_value(const uint8_t *at, size_t count, uint64_t *odd)
{
    if (count <= 8)
        return digits_short(at, count, odd);
    uint64_t high = count <= 16 ? digits_short(at, count - 8, odd)
                                : digits_short(at, count - 16, odd) * 100000000 +
                                      digits_short(at + count - 16, 8, odd);
    return high * 100000000 + digits_short(at + count - 8, 8, odd);
}

/* A minus or no sign, digits, and unless `scale` is 0 a point and exactly that many more. */
typedef struct {
    uint64_t whole, fraction;
    bool negative;
} plain_number;

/* False if the text is anything else, or has more than `most` (up to 19) digits before its point.
 * The scale is at most 19. */
static HOT_PART bool digits_split(slice text, size_t most, size_t scale, plain_number *number)
{
    size_t sign = text.data[0] == '-', count = text.length - sign - scale - (scale > 0);
    if (count - 1 >= most)
        return false;
    uint64_t odd = scale > 0 ? text.data[sign + count] ^ '.' : 0;
    number->negative = sign;
    number->whole = digits_value(text.data + sign, count, &odd);
    number->fraction = scale > 0 ? digits_value(text.data + sign + count + 1, scale, &odd) : 0;
    return odd == 0;
}

/* A plain number without its point, from a text of at most 8 bytes, and more than `scale`. */
static HOT_PART bool digits_in_one_word(slice text, size_t scale, uint64_t *size, bool *negative)
{
    uint64_t word = word_at(text.data) ^ 0x3030303030303030, odd = 0;
    *negative = (uint8_t)word == ('-' ^ '0');
    word = (word & ~(*negative * UINT64_C(0xff))) << (64 - 8 * text.length);
    if (scale > 0) {
        uint64_t point = UINT64_C(1) << (56 - 8 * scale);
        word ^= point * ('.' ^ '0');
        odd = word & point * 0xff;
        word += (word & (point - 1)) * 0xff; /* moves the digits before the point onto it */
    }
    *size = digits_of_word(word, &odd);
    return odd == 0 && text.length > *negative + scale + (scale > 0);
}

static HOT_PART int64_t with_sign(uint64_t size, bool negative)
{
    return (int64_t)((size ^ (0 - (uint64_t)negative)) + negative);
}

/* Up to `most` in size, and so never the least of a type. */
static HOT_PART bool digits_integer(slice text, uint64_t most, int64_t *value)
{
    plain_number number;
    if (!(text.length - 1 < 8 ? digits_in_one_word(text, 0, &number.whole, &number.negative)
                              : digits_split(text, 19, 0, &number)))
        return false;
    *value = with_sign(number.whole, number.negative);
    return number.whole <= most;
}

/* A plain number of a type with at most 18 digits. */
static HOT_PART bool digits_decimal64(slice text, int precision, int scale, int64_t *unscaled)
{
    plain_number number;
    size_t most = precision > scale ? (size_t)(precision - scale) : 1;
    uint64_t size;
    if (text.length <= 8 && text.length > (size_t)scale) {
        if (!digits_in_one_word(text, (size_t)scale, &size, &number.negative))
            return false;
    } else {
        if (!digits_split(text, most, (size_t)scale, &number))
            return false;
        size = number.whole * powers_of_ten[scale] + number.fraction;
    }
    *unscaled = with_sign(size, number.negative);
    return size < powers_of_ten[precision];
}

static HOT_PART bool digits_decimal128(slice text, int precision, int scale, int128 *unscaled)
{
    plain_number number;
    size_t most = precision - scale < 19 ? (size_t)(precision - scale) : 19;
    if (scale > 19 || !digits_split(text, most, (size_t)scale, &number))
        return false;
    int128 size = (int128)number.whole * powers_of_ten[scale] + number.fraction;
    *unscaled = number.negative ? -size : size;
    return true;
}
