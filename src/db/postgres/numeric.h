/* A binary numeric is a header and digits in base 10,000; the first has the place `weight`. */
#pragma once

#include "base/cursor.h"
#include "base/hot.h"
#include "batch/decimal.h"
#include "batch/spell.h"

enum { PG_NEGATIVE = 0x4000, PG_NOT_A_NUMBER = 0xc000, PG_PLUS_INFINITY = 0xd000 };

typedef struct {
    int count, weight, scale;
    unsigned sign;
    const uint8_t *digits;
} pg_numeric;

/* False if the bytes, which BUFFER_SLACK more must follow, are not those of one. */
static HOT_PART bool pg_numeric_open(slice bytes, pg_numeric *number)
{
    cursor from = cursor_over(bytes);
    uint64_t header = cursor_be64(&from);
    *number = (pg_numeric){(int)(header >> 48), (int16_t)(header >> 32), (int)(header & 0xffff),
                           header >> 16 & 0xffff, from.at};
    return bytes.length == sizeof header + 2 * (size_t)number->count;
}

static HOT_PART bool pg_numeric_is_finite(const pg_numeric *number)
{
    return (number->sign & ~(unsigned)PG_NEGATIVE) == 0;
}

/* The four digits up to index `last`, from 0 to 15, with zeroes for those missing. */
static HOT_PART uint64_t pg_numeric_digits(const pg_numeric *number, int last)
{
    int first = last > 3 ? last - 3 : 0, there = number->count - first;
    there = there < 0 ? 0 : there < 4 ? there : 4;
    uint64_t word;
    memcpy(&word, number->digits + 2 * first, sizeof word);
    return (be64toh(word) & ~(~UINT64_C(0) >> 8 * there >> 8 * there)) >> 16 * (3 - (last - first));
}

/* And their value. */
static HOT_PART uint64_t pg_numeric_four(const pg_numeric *number, int last)
{
    uint64_t word = pg_numeric_digits(number, last);
    word = (word >> 16 & 0x0000ffff0000ffff) * 10000 + (word & 0x0000ffff0000ffff);
    return (word >> 32) * 100000000 + (word & 0xffffffff);
}

/* Spells a finite number with up to eight decimal digits on each side of its point; else NULL. */
static HOT_PART char *pg_numeric_spell_short(char *at, const pg_numeric *number)
{
    if ((unsigned)(number->weight + 2) > 3 || number->scale > 8)
        return NULL;
    uint64_t word = pg_numeric_digits(number, number->weight + 2);
    if (((word | (word + 0x0001000100010001 * (0x8000 - 10000))) & 0x8000800080008000) != 0)
        return NULL;
    *at = '-';
    at = spell_trimmed(at + (number->sign != 0), spell_two_quads(word >> 48, word >> 32 & 0xffff),
                       1);
    uint64_t fraction = spell_two_quads(word >> 16 & 0xffff, word & 0xffff);
    *at = '.';
    memcpy(at + 1, &fraction, sizeof fraction);
    return at + number->scale + (number->scale > 0);
}

/* The size of a finite number at that scale; more than any decimal's if it has none there. */
static HOT_PART uint128 pg_numeric_unscaled(const pg_numeric *number, int scale)
{
    /* The last digit ends in `spare` zeroes. A product with an inverse divides them out. */
    static const uint64_t inverses[] = {1, 0xcccccccccccccccd, 0x8f5c28f5c28f5c29,
                                        0x1cac083126e978d5};
    int last = number->weight + (scale + 3) / 4, spare = -scale & 3;
    if (__builtin_expect(number->scale > scale || (unsigned)last > 10, 0))
        return number->count == 0 ? 0 : ~(uint128)0;
    uint64_t low = (pg_numeric_four(number, last) >> spare) * inverses[spare];
    if (last < 4)
        return low;
    uint128 high = pg_numeric_four(number, last - 4);
    if (last >= 8)
        high += (uint128)pg_numeric_four(number, last - 8) * powers_of_ten[16];
    return high < (uint128)decimal_power(22 + spare) ? high * powers_of_ten[16 - spare] + low
                                                     : ~(uint128)0;
}

/* Sets the row to a number that is not finite, or of a NUMERIC column. */
void pg_numeric_set_spelled(column *to, size_t row, value_type type, pg_numeric number);
