#include "batch/parse.h"

#include <ctype.h>

#include "base/cursor.h"

static bool next_is_digit(const cursor *from)
{
    return from->at < from->end && (unsigned)(*from->at - '0') <= 9;
}

/* Takes the next byte if it is one of `choices`, and returns it; else 0. */
static inline uint8_t accept(cursor *from, const char *choices)
{
    for (; from->at < from->end && *choices != '\0'; choices++) {
        if (*from->at == (uint8_t)*choices)
            return *from->at++;
    }
    return 0;
}

/* Takes the word, in any letter case, with a blank before it or none. */
static bool accept_word(cursor *from, const char *word)
{
    cursor ahead = *from;
    accept(&ahead, " ");
    if (!slice_is_word(cursor_take(&ahead, strlen(word)), word))
        return false;
    *from = ahead;
    return true;
}

static inline uint32_t take_number(cursor *from, size_t least, size_t most)
{
    uint32_t value = 0;
    size_t count = 0;
    for (; count < most && next_is_digit(from); count++)
        value = value * 10 + (*from->at++ - '0');
    if (count < least)
        cursor_fail(from);
    return value;
}

/* From 1 to 12 for a month's English name or its first three letters, else 0. */
static uint32_t take_month_name(cursor *from)
{
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    const uint8_t *start = from->at;
    while (from->at < from->end && isalpha(*from->at))
        from->at++;
    size_t length = (size_t)(from->at - start);
    for (uint32_t i = 0; i < 12; i++) {
        if ((length == 3 || length == strlen(names[i])) &&
            strncasecmp((const char *)start, names[i], length) == 0)
            return i + 1;
    }
    return 0;
}

static civil_date take_date(cursor *from)
{
    civil_date date = {0};
    const uint8_t *start = from->at;
    uint32_t first = take_number(from, 0, 8);
    size_t digits = (size_t)(from->at - start);
    if (digits == 8)
        return (civil_date){(int32_t)(first / 10000), first / 100 % 100, first % 100};
    if (digits >= 4) {
        date.year = (int32_t)first;
        uint8_t separator = accept(from, "-/.");
        date.month = next_is_digit(from) ? take_number(from, 1, 2) : take_month_name(from);
        if (separator == 0 || cursor_byte(from) != separator)
            cursor_fail(from);
        date.day = take_number(from, 1, 2);
        return date;
    }
    /* With the year last, only a month's name says which number is the day. */
    accept(from, "-/ ");
    date.month = take_month_name(from);
    accept(from, "-/ ");
    date.day = digits > 0 ? first : take_number(from, 1, 2);
    accept(from, ",");
    accept(from, " ");
    date.year = (int32_t)take_number(from, 4, 4);
    return date;
}

/* Sets *cut if digits past the microsecond are not all zero. */
static int64_t take_clock(cursor *from, size_t hour_digits, bool *cut)
{
    int64_t hours = take_number(from, 1, hour_digits), micros = 0;
    if (!accept(from, ":"))
        cursor_fail(from);
    int64_t minutes = take_number(from, 2, 2);
    bool has_seconds = accept(from, ":");
    int64_t seconds = has_seconds ? take_number(from, 2, 2) : 0;
    if (has_seconds && accept(from, ".")) {
        for (int64_t place = 100000; next_is_digit(from); place /= 10, from->at++) {
            micros += place * (*from->at - '0');
            *cut |= place == 0 && *from->at != '0';
        }
    }
    if (from->at < from->end && hours >= 1 && hours <= 12) {
        if (accept_word(from, "am"))
            hours %= 12;
        else if (accept_word(from, "pm"))
            hours = hours % 12 + 12;
    }
    if (minutes > 59 || seconds > 59)
        cursor_fail(from);
    return (hours * 3600 + minutes * 60 + seconds) * MICROS_PER_SECOND + micros;
}

static void take_offset(cursor *from, moment *value)
{
    bool west = accept_word(from, "-");
    if (!west && !accept_word(from, "+")) {
        value->has_offset = accept_word(from, "z") || accept_word(from, "utc");
        return;
    }
    uint32_t seconds = take_number(from, 1, 2) * 3600;
    for (uint32_t unit = 60; unit > 0 && (accept(from, ":") || next_is_digit(from)); unit /= 60)
        seconds += unit * take_number(from, 2, 2);
    if (seconds > 18 * 3600)
        cursor_fail(from);
    value->has_offset = true;
    value->offset = west ? -(int32_t)seconds : (int32_t)seconds;
}

parse_result parse_moment(slice text, moment *value)
{
    cursor from = cursor_over(text);
    civil_date date = take_date(&from);
    int64_t clock = 0;
    bool cut = false;
    *value = (moment){0};
    if (cursor_left(&from) > strlen(" BC") && accept(&from, " Tt")) {
        clock = take_clock(&from, 2, &cut);
        if (from.at < from.end)
            take_offset(&from, value);
    }
    if (date.year == 0)
        return PARSE_INVALID;
    if (from.at < from.end && accept_word(&from, "bc"))
        date.year = 1 - date.year;
    if (from.failed || from.at < from.end || clock >= MICROS_PER_DAY || !calendar_is_valid(date))
        return PARSE_INVALID;
    if (date.year < -290000 || date.year > 290000)
        return PARSE_RANGE;
    value->micros = calendar_days(date) * MICROS_PER_DAY + clock;
    return cut ? PARSE_INEXACT : PARSE_OK;
}

parse_result parse_time(slice text, int64_t *micros)
{
    cursor from = cursor_over(text);
    bool negative = accept(&from, "-"), cut = false;
    *micros = take_clock(&from, 3, &cut) * (negative ? -1 : 1);
    if (from.failed || from.at < from.end)
        return PARSE_INVALID;
    return cut ? PARSE_INEXACT : PARSE_OK;
}
