#include "batch/spell.h"

#include <math.h>

#include "batch/decimal.h"
#include "batch/shims.h"

/* clang-format off */
#define ONES(p) p "0", p "1", p "2", p "3", p "4", p "5", p "6", p "7", p "8", p "9"
#define TENS(p) ONES(p "0"), ONES(p "1"), ONES(p "2"), ONES(p "3"), ONES(p "4"), \
                ONES(p "5"), ONES(p "6"), ONES(p "7"), ONES(p "8"), ONES(p "9")
#define HUNDREDS(p) TENS(p "0"), TENS(p "1"), TENS(p "2"), TENS(p "3"), TENS(p "4"), \
                    TENS(p "5"), TENS(p "6"), TENS(p "7"), TENS(p "8"), TENS(p "9")
const char spell_quads[10000][4] = {
    HUNDREDS("0"), HUNDREDS("1"), HUNDREDS("2"), HUNDREDS("3"), HUNDREDS("4"),
    HUNDREDS("5"), HUNDREDS("6"), HUNDREDS("7"), HUNDREDS("8"), HUNDREDS("9"),
};
/* clang-format on */

static inline char *spell_word(char *at, const char *word)
{
    return mempcpy(at, word, strlen(word));
}

/* Exactly `count` digits, at least one. */
static inline char *spell_padded(char *at, uint64_t value, size_t count)
{
    if (count <= 4)
        return spell_digits(at, (uint32_t)value, count);
    char *end = at + count;
    for (; count >= 4; count -= 4, value /= 10000)
        memcpy(at + count - 4, spell_quads[value % 10000], 4);
    for (; count > 0; count--, value /= 10)
        at[count - 1] = (char)('0' + value % 10);
    return end;
}

char *spell_large(char *at, uint64_t value)
{
    uint32_t low = (uint32_t)(value % 100000000);
    at = spell_uint64(at, value / 100000000);
    return spell_digits(spell_digits(at, low / 10000, 4), low % 10000, 4);
}

static inline int digit_count(uint64_t value)
{
    int guess = (64 - __builtin_clzll(value | 1)) * 1233 >> 12;
    return guess + (value >= powers_of_ten[guess]);
}

char *spell_decimal64(char *at, int64_t unscaled, int scale)
{
    if (scale == 0)
        return spell_int64(at, unscaled);
    uint64_t size = unscaled < 0 ? 0 - (uint64_t)unscaled : (uint64_t)unscaled;
    uint64_t whole = scale == 2 ? size / 100 : scale < 20 ? size / powers_of_ten[scale] : 0;
    *at = '-';
    at = spell_uint64(at + (unscaled < 0), whole);
    *at = '.';
    return spell_padded(at + 1, scale < 20 ? size - whole * powers_of_ten[scale] : size,
                        (size_t)scale);
}

char *spell_decimal128(char *at, int128 unscaled, int scale)
{
    if (unscaled == (int64_t)unscaled)
        return spell_decimal64(at, (int64_t)unscaled, scale);
    uint128 size = unscaled < 0 ? 0 - (uint128)unscaled : (uint128)unscaled;
    uint128 high = size / powers_of_ten[19];
    char digits[48];
    digits[0] = (char)('0' + high / powers_of_ten[19]);
    spell_padded(digits + 1, (uint64_t)(high % powers_of_ten[19]), 19);
    spell_padded(digits + 20, (uint64_t)(size % powers_of_ten[19]), 19);
    size_t point = 39 - (size_t)scale, first = 0;
    while (first + 1 < point && digits[first] == '0')
        first++;
    *at = '-';
    at = mempcpy(at + (unscaled < 0), digits + first, point - first);
    *at = '.';
    return mempcpy(at + (scale > 0), digits + point, (size_t)scale);
}

static char *spell_shortest(char *at, shortest_decimal number)
{
    int count = digit_count(number.digits), magnitude = count + number.exponent - 1;
    bool plain = magnitude >= -3 && magnitude < 7;
    if (plain && number.exponent < 0)
        return spell_decimal64(at, (int64_t)number.digits, -number.exponent);
    if (plain)
        return spell_word(spell_uint64(at, number.digits * powers_of_ten[number.exponent]), ".0");
    char *end = spell_uint64(at + 1, number.digits);
    at[0] = at[1];
    at[1] = '.';
    return spell_int64(spell_word(end, count == 1 ? "0E" : "E"), magnitude);
}

/* Spells the sign; and all of a value that has no digits, in which case it returns true. */
static bool spell_sign_or_all(char **at, double value)
{
    **at = '-';
    *at += signbit(value) && !isnan(value);
    if (isfinite(value) && value != 0)
        return false;
    *at = spell_word(*at, isnan(value) ? "NaN" : value == 0 ? "0.0" : "Infinity");
    return true;
}

char *spell_float(char *at, float value)
{
    return spell_sign_or_all(&at, value) ? at : spell_shortest(at, shim_shortest_float(value));
}

char *spell_double(char *at, double value)
{
    return spell_sign_or_all(&at, value) ? at : spell_shortest(at, shim_shortest_double(value));
}

static inline char *spell_pair(char *at, char before, uint32_t value)
{
    *at = before;
    memcpy(at + 1, spell_quads[value] + 2, 2);
    return at + 3;
}

static inline char *spell_civil(char *at, civil_date date)
{
    uint32_t year = (uint32_t)(date.year > 0 ? date.year : 1 - date.year);
    at = year < 10000 ? spell_digits(at, year, 4) : spell_uint64(at, year);
    return spell_pair(spell_pair(at, '-', date.month), '-', date.day);
}

char *spell_date(char *at, int32_t days)
{
    civil_date date = calendar_date(days);
    at = spell_civil(at, date);
    return date.year > 0 ? at : spell_word(at, " BC");
}

/* The fraction has no trailing zeroes, and so may be missing. */
static inline char *spell_clock(char *at, uint64_t micros)
{
    uint64_t seconds = micros / MICROS_PER_SECOND, hours = seconds / 3600;
    uint32_t fraction = (uint32_t)(micros % MICROS_PER_SECOND);
    at = hours < 100 ? spell_digits(at, (uint32_t)hours, 2) : spell_uint64(at, hours);
    at = spell_pair(spell_pair(at, ':', (uint32_t)(seconds / 60 % 60)), ':', seconds % 60);
    if (fraction == 0)
        return at;
    at = spell_digits(spell_pair(at, '.', fraction / 10000), fraction % 10000, 4);
    while (at[-1] == '0')
        at--;
    return at;
}

char *spell_time(char *at, int64_t micros)
{
    *at = '-';
    return spell_clock(at + (micros < 0), micros < 0 ? 0 - (uint64_t)micros : (uint64_t)micros);
}

static inline char *spell_moment(char *at, int64_t micros, const char *offset)
{
    civil_date date = calendar_date((int32_t)floor_divide(micros, MICROS_PER_DAY));
    at = spell_civil(at, date);
    *at = ' ';
    at = spell_clock(at + 1, (uint64_t)floor_modulo(micros, MICROS_PER_DAY));
    if (date.year <= 0)
        return spell_word(spell_word(at, offset), " BC");
    return spell_word(micros % MICROS_PER_SECOND == 0 ? spell_word(at, ".0") : at, offset);
}

char *spell_timestamp(char *at, int64_t micros)
{
    return spell_moment(at, micros, "");
}

char *spell_hex(char *at, slice bytes)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.length; i++, at += 3) {
        at[0] = digits[bytes.data[i] >> 4];
        at[1] = digits[bytes.data[i] & 15];
        at[2] = ' ';
    }
    return at - (bytes.length > 0);
}

char *spell_fixed(char *at, const field *type, const column *values, size_t row, local_zone *zone)
{
    switch (type->type) {
    case TYPE_BOOL:
        return values->bools[row] ? spell_word(at, "true") : spell_word(at, "false");
    case TYPE_INT32:
        return spell_int64(at, values->int32s[row]);
    case TYPE_INT64:
        return spell_int64(at, values->int64s[row]);
    case TYPE_UINT64:
        return spell_uint64(at, values->uint64s[row]);
    case TYPE_FLOAT:
        return spell_float(at, values->floats[row]);
    case TYPE_DOUBLE:
        return spell_double(at, values->doubles[row]);
    case TYPE_DECIMAL64:
        return spell_decimal64(at, values->int64s[row], type->scale);
    case TYPE_DECIMAL128:
        return spell_decimal128(at, values->int128s[row], type->scale);
    case TYPE_DATE:
        return spell_date(at, values->int32s[row]);
    case TYPE_TIME:
        return spell_time(at, values->int64s[row]);
    case TYPE_TIMESTAMP:
        return spell_timestamp(at, values->int64s[row]);
    case TYPE_INSTANT:
        if (zone == NULL)
            return spell_moment(at, values->int64s[row], "+00:00");
        return spell_timestamp(at, zone_clock(zone, values->int64s[row]));
    default:
        return at;
    }
}

bool spell_value(buffer *text, const field *type, const column *values, size_t row,
                 local_zone *zone)
{
    const misfit *odd = values->misfits.length > 0 ? column_find_misfit(values, row) : NULL;
    if (odd != NULL) {
        buffer_append_slice(text, column_misfit_text(values, odd));
    } else if (column_is_null(values, row)) {
        return false;
    } else if (type->type == TYPE_BINARY) {
        slice bytes = column_bytes(values, row);
        char *room = (char *)buffer_reserve(text, 3 * bytes.length);
        if (room != NULL)
            buffer_end_at(text, spell_hex(room, bytes));
    } else if (type_is_bytes(type->type)) {
        buffer_append_slice(text, column_bytes(values, row));
    } else {
        char *room = (char *)buffer_reserve(text, SPELL_ROOM);
        if (room != NULL)
            buffer_end_at(text, spell_fixed(room, type, values, row, zone));
    }
    return true;
}

void spell_scientific(buffer *text, slice plain)
{
    /* Java turns to an exponent once six zeroes follow the point. */
    size_t sign = plain.length > 0 && plain.data[0] == '-', first = sign + 8;
    if (plain.length <= first || memcmp(plain.data + sign, "0.000000", 8) != 0) {
        buffer_append_slice(text, plain);
        return;
    }
    while (first + 1 < plain.length && plain.data[first] == '0')
        first++;
    slice rest = {plain.data + first + 1, plain.length - first - 1};
    buffer_format(text, "%s%c%s%.*sE-%zu", sign ? "-" : "", plain.data[first],
                  rest.length > 0 ? "." : "", SLICE_FORMAT(rest), first - sign - 1);
}
