/* A binary numeric is a header and digits in base 10,000; the first has the place `weight`. */
#include "db/postgres/connection.h"

#include "base/cursor.h"
#include "batch/decimal.h"
#include "batch/spell.h"

enum { POSITIVE = 0, NEGATIVE = 0x4000, NOT_A_NUMBER = 0xc000, PLUS_INFINITY = 0xd000 };

typedef struct {
    int count, weight, scale;
    bool negative;
    const uint8_t *digits;
} numeric;

static inline uint32_t digit_at(const numeric *number, int index)
{
    if ((unsigned)index >= (unsigned)number->count)
        return 0;
    uint32_t digit = (uint32_t)number->digits[2 * index] << 8 | number->digits[2 * index + 1];
    return digit < 10000 ? digit : 0;
}

static void append_plain(const numeric *number, buffer *text)
{
    size_t whole = number->weight >= 0 ? (size_t)number->weight + 1 : 1;
    char *at = (char *)buffer_reserve(text, 4 * whole + (size_t)number->scale + SPELL_ROOM);
    if (at == NULL)
        return;
    *at = '-';
    at = spell_uint64(at + number->negative, number->weight >= 0 ? digit_at(number, 0) : 0);
    for (int i = 1; i <= number->weight; i++)
        at = spell_digits(at, digit_at(number, i), 4);
    *at = '.';
    for (int done = 0; done < number->scale; done += 4)
        spell_digits(at + 1 + done, digit_at(number, number->weight + 1 + done / 4), 4);
    buffer_end_at(text, at + number->scale + (number->scale > 0));
}

/* False if it does not fit the field, as when the column was altered. */
static inline bool to_unscaled(const numeric *number, const field *wanted, int128 *unscaled)
{
    int last = number->weight + wanted->scale / 4, rest = wanted->scale % 4;
    if (number->scale > wanted->scale || last > (wanted->precision - rest + 3) / 4 - 1)
        return number->count == 0;
    uint128 value = 0;
    for (int i = 0; i <= last; i++)
        value = value * 10000 + digit_at(number, i);
    if (rest > 0)
        value = value * powers_of_ten[rest] +
                digit_at(number, last + 1) / (uint32_t)powers_of_ten[4 - rest];
    *unscaled = (int128)(number->negative ? 0 - value : value);
    return value < (uint128)decimal_power(wanted->precision);
}

bool pg_set_numeric(column *to, size_t row, const field *wanted, slice bytes)
{
    cursor from = cursor_over(bytes);
    uint64_t header = cursor_be64(&from);
    unsigned sign = header >> 16 & 0xffff;
    numeric number = {(int)(header >> 48), (int16_t)(header >> 32), (int)(header & 0xffff),
                      sign == NEGATIVE, from.at};
    if (from.failed || cursor_left(&from) != 2 * (size_t)number.count)
        return false;
    int128 unscaled = 0;
    if (sign != POSITIVE && sign != NEGATIVE) {
        const char *word = sign == NOT_A_NUMBER    ? "NaN"
                           : sign == PLUS_INFINITY ? "Infinity"
                                                   : "-Infinity";
        column_set_null(to, row, wanted->type);
        column_add_misfit(to, row, slice_of(word), NULL);
    } else if (wanted->type == TYPE_NUMERIC) {
        append_plain(&number, &to->bytes);
        column_end_bytes(to, row);
    } else if (!to_unscaled(&number, wanted, &unscaled)) {
        return false;
    } else if (wanted->type == TYPE_DECIMAL64) {
        to->int64s[row] = (int64_t)unscaled;
    } else {
        to->int128s[row] = unscaled;
    }
    return true;
}
