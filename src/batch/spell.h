/* Values as text, spelled as Sqoop spells them. The functions that take `at` write at most
 * SPELL_ROOM bytes there, some of them past the end that they return, and no terminator. */
#pragma once

#include "batch/batch.h"
#include "batch/calendar.h"

#define SPELL_ROOM 64

/* The four digits of each number below 10,000, with leading zeroes. */
extern const char spell_quads[10000][4];

/* Exactly `count` digits, from 1 to 4. */
static inline char *spell_digits(char *at, uint32_t value, size_t count)
{
    uint32_t quad;
    memcpy(&quad, spell_quads[value], 4);
    quad >>= 8 * (4 - count);
    memcpy(at, &quad, 4);
    return at + count;
}

char *spell_large(char *at, uint64_t value);

static inline char *spell_uint64(char *at, uint64_t value)
{
    if (value >= 100000000)
        return spell_large(at, value);
    uint32_t high, low;
    memcpy(&high, spell_quads[(uint32_t)value / 10000], 4);
    memcpy(&low, spell_quads[(uint32_t)value % 10000], 4);
    uint64_t digits = (uint64_t)low << 32 | high;
    unsigned zeroes = (unsigned)__builtin_ctzll((digits & 0x0f0f0f0f0f0f0f0f) | 1ULL << 56) / 8;
    digits >>= 8 * zeroes;
    memcpy(at, &digits, 8);
    return at + 8 - zeroes;
}

static inline char *spell_int64(char *at, int64_t value)
{
    *at = '-';
    return spell_uint64(at + (value < 0), value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

/* The shortest digits that read back, in Java's layout: 1.5, 100.0, 1.0E-4, NaN, -Infinity. */
char *spell_float(char *at, float value);
char *spell_double(char *at, double value);

/* Plain notation with exactly `scale` (0 to 38) digits after the point. */
char *spell_decimal64(char *at, int64_t unscaled, int scale);
char *spell_decimal128(char *at, int128 unscaled, int scale);

char *spell_date(char *at, int32_t days);        /* 2024-02-29, 0044-03-15 BC */
char *spell_time(char *at, int64_t micros);      /* 01:02:03, 01:02:03.45, -30:00:00 */
char *spell_timestamp(char *at, int64_t micros); /* 2024-02-29 13:14:15.0 */

/* "00 ff 10"; needs three bytes of room for each byte. */
char *spell_hex(char *at, slice bytes);

/* A value of any type but those of bytes. An instant is shown on the clock of `zone`, or with no
 * zone in UTC followed by "+00:00". */
char *spell_fixed(char *at, const field *type, const column *values, size_t row, local_zone *zone);

/* Appends a value of any type, or its misfit's spelling. False, appending nothing, for NULL. */
bool spell_value(buffer *text, const field *type, const column *values, size_t row,
                 local_zone *zone);

/* Appends a number in plain notation as Java's BigDecimal.toString spells it: 1E-30. */
void spell_scientific(buffer *text, slice plain);
