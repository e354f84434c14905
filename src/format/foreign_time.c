#include "format/foreign_time.h"

#include <stdio.h>

#include "batch/spell.h"

#define FIRST_GREGORIAN_DAY (-141427)
#define JULIAN_MARCH_OF_YEAR_0 (-719470)

void column_note_nanos(column *values, size_t row, const field *type, int64_t micros,
                       uint32_t nanos)
{
    /* An odd microsecond is spelled with all six digits, which the true nine then replace. */
    int64_t fraction = floor_modulo(micros, MICROS_PER_SECOND), odd = micros | 1;
    column sample = {.int64s = &odd};
    char plain[2 * SPELL_ROOM], exact[2 * SPELL_ROOM];
    char *end = spell_fixed(plain, type, &sample, 0, NULL);
    char *point = memchr(plain, '.', (size_t)(end - plain));
    if (point == NULL || end - point < 7)
        return;
    char *at = mempcpy(exact, plain, (size_t)(point + 1 - plain));
    at = spell_digits(at, (uint32_t)(fraction / 1000), 3);
    at = spell_digits(at, (uint32_t)(fraction % 1000), 3);
    at = spell_digits(at, nanos, 3);
    while (at[-1] == '0')
        at--;
    at = mempcpy(at, point + 7, (size_t)(end - point - 7));
    column_add_misfit(values, row, slice_between(exact, at), NULL);
}

int32_t days_from_hybrid(int32_t days)
{
    if (days >= FIRST_GREGORIAN_DAY)
        return days;
    /* Counted from 1 March, the calendars differ by the leap days that only the Julian has. */
    int64_t year = floor_divide(((int64_t)days - JULIAN_MARCH_OF_YEAR_0) * 4 + 3, 1461);
    return (int32_t)(days + 2 - floor_divide(year, 100) + floor_divide(year, 400));
}

int64_t micros_from_hybrid(int64_t micros)
{
    if (micros >= FIRST_GREGORIAN_DAY * MICROS_PER_DAY)
        return micros;
    int32_t days = (int32_t)floor_divide(micros, MICROS_PER_DAY);
    return micros + (days_from_hybrid(days) - days) * MICROS_PER_DAY;
}

bool foreign_zone_open(slice name, bool old_java, named_zone **opened, error *err)
{
    char text[96];
    snprintf(text, sizeof text, "%.*s", SLICE_EXCERPT(name));
    if ((*opened = named_zone_open(text, old_java)) != NULL)
        return true;
    error_set(err, "the file's times are in the zone \"%s\", which this system does not know",
              text);
    return error_hint(err, "install or update the package tzdata");
}
