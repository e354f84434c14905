#include "transfer/export/habits.h"

#include <ctype.h>
#include <math.h>

#include "batch/parse.h"
#include "batch/spell.h"

static bool is_one_of(slice text, size_t at, const char *set)
{
    return at < text.length && text.data[at] != '\0' && strchr(set, text.data[at]) != NULL;
}

static size_t skip_digits(slice text, size_t at)
{
    while (at < text.length && isdigit(text.data[at]))
        at++;
    return at;
}

static size_t skip_blanks(slice text, size_t at)
{
    while (is_one_of(text, at, " \t\n\v\f\r"))
        at++;
    return at;
}

/* Past the limit the server drops blanks, and refuses all else. */
static bool loses_blanks(slice text, size_t most)
{
    if (text.length <= most || text.data[text.length - 1] != ' ')
        return false;
    size_t characters = 0;
    for (size_t i = 0; i < text.length; i++)
        characters += (text.data[i] & 0xc0) != 0x80;
    return characters > most;
}

/* A fraction of days or hours, as in "1.5 hours", is none of a second. */
static bool has_finer_digits(slice text, int decimals, bool interval)
{
    for (size_t at = 0; at < text.length; at++) {
        size_t point = skip_digits(text, at);
        size_t end = is_one_of(text, point, ".") ? skip_digits(text, point + 1) : point;
        bool other_unit = interval && is_one_of(text, skip_blanks(text, end), "dhmwyDHMWY");
        for (; !other_unit && at < end; at++) {
            ptrdiff_t place = (ptrdiff_t)at - (ptrdiff_t)point + (at < point);
            if (at != point && place > decimals && text.data[at] != '0')
                return true;
        }
        at = end;
    }
    return false;
}

static bool looks_like_a_number(slice text)
{
    size_t start = skip_blanks(text, 0);
    start += is_one_of(text, start, "+-");
    size_t point = skip_digits(text, start);
    bool has_point = is_one_of(text, point, ".");
    size_t end = skip_digits(text, point + has_point);
    if (end == start + has_point)
        return false;
    size_t power = end + 1 + is_one_of(text, end + 1, "+-");
    if (is_one_of(text, end, "eE") && skip_digits(text, power) > power)
        end = skip_digits(text, power);
    return skip_blanks(text, end) == text.length;
}

static bool is_spelled_as_stored(slice text)
{
    char stored[SPELL_ROOM];
    int64_t whole;
    double number;
    if (parse_int64(text, &whole) == PARSE_OK)
        return slice_equal(text, slice_between(stored, spell_int64(stored, whole)));
    return parse_double(text, &number) <= PARSE_INEXACT && number != rint(number) &&
           slice_equal(text, slice_between(stored, spell_double(stored, number)));
}

static bool is_a_position(slice text, const char *choices)
{
    if (!looks_like_a_number(text))
        return false;
    while (text.data[text.length - 1] == ' ') /* the server matches values without them */
        text.length--;
    for (const char *at = choices; (at = strchr(at, '\'')) != NULL; at++) {
        if (strncmp(at + 1, (const char *)text.data, text.length) == 0 &&
            at[text.length + 1] == '\'')
            return false;
    }
    return true;
}

static const char *problem_in_text(const column_limit *limit, slice text)
{
    static const char cut[] = "is longer than the column";
    switch (limit->habit) {
    case CUTS_CHARACTERS:
        return loses_blanks(text, (size_t)limit->size) ? "with its blanks is longer than the column"
                                                       : NULL;
    case CUTS_BYTES:
        return text.length > (size_t)limit->size ? cut : NULL;
    case ROUNDS_NUMBERS:
    case ROUNDS_INTERVALS:
        return has_finer_digits(text, limit->size, limit->habit == ROUNDS_INTERVALS)
                   ? "the column would round"
                   : NULL;
    case REWRITES_NUMBERS:
        return looks_like_a_number(text) && !is_spelled_as_stored(text)
                   ? "would be rewritten as a number, as the column is not declared TEXT"
                   : NULL;
    case TAKES_AS_POSITION:
        return is_a_position(text, limit->choices)
                   ? "is none of the column's values, and would pick one by its position"
                   : NULL;
    default:
        return NULL;
    }
}

const char *habit_problem(const column_limit *limit, value_type type, const column *values,
                          size_t row)
{
    if (type_is_bytes(type))
        return problem_in_text(limit, column_bytes(values, row));
    bool short_year = limit->habit == GUESSES_THE_CENTURY && type == TYPE_INT32 &&
                      values->int32s[row] > 0 && values->int32s[row] < 100;
    return short_year ? "is a year without its century" : NULL;
}
