#include "db/postgres/numeric.h"

static uint32_t digit_at(const pg_numeric *number, int index)
{
    if ((unsigned)index >= (unsigned)number->count)
        return 0;
    uint32_t digit = (uint32_t)number->digits[2 * index] << 8 | number->digits[2 * index + 1];
    return digit < 10000 ? digit : 0;
}

static void append_plain(const pg_numeric *number, buffer *text)
{
    size_t whole = number->weight >= 0 ? (size_t)number->weight + 1 : 1;
    char *at = (char *)buffer_reserve(text, 4 * whole + (size_t)number->scale + SPELL_ROOM);
    if (at == NULL)
        return;
    *at = '-';
    at = spell_uint64(at + (number->sign == PG_NEGATIVE),
                      number->weight >= 0 ? digit_at(number, 0) : 0);
    for (int i = 1; i <= number->weight; i++)
        at = spell_digits(at, digit_at(number, i), 4);
    *at = '.';
    for (int done = 0; done < number->scale; done += 4)
        spell_digits(at + 1 + done, digit_at(number, number->weight + 1 + done / 4), 4);
    buffer_end_at(text, at + number->scale + (number->scale > 0));
}

void pg_numeric_set_spelled(column *to, size_t row, value_type type, pg_numeric number)
{
    if (pg_numeric_is_finite(&number)) {
        append_plain(&number, &to->bytes);
        column_end_bytes(to, row);
        return;
    }
    const char *word = number.sign == PG_NOT_A_NUMBER    ? "NaN"
                       : number.sign == PG_PLUS_INFINITY ? "Infinity"
                                                         : "-Infinity";
    column_set_null(to, row, type);
    column_add_misfit(to, row, slice_of(word), NULL);
}
