#include "options/options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

static const option_entry entries[OPTION_COUNT] = {
#define SECTION(title)
#define OPTION(id, name, alias, argument, audience, traits, help) \
    {name, alias, argument, audience, traits, help},
#include "options/table.inc"
#undef OPTION
#undef SECTION
};

const option_entry *option_describe(option_id id)
{
    return &entries[id];
}

const char *option_section(option_id id)
{
    static const char *const headings_and_gaps[] = {
#define SECTION(title) title,
#define OPTION(...) NULL,
#include "options/table.inc"
#undef OPTION
#undef SECTION
    };
    size_t at = 0;
    for (size_t passed = 0; passed < id || headings_and_gaps[at] != NULL; at++)
        passed += headings_and_gaps[at] == NULL;
    return headings_and_gaps[at - 1];
}

const char *option_dashes(const option_entry *entry)
{
    return entry->name[1] != '\0' ? "--" : "-";
}

bool options_set(options *given, option_id id, const char *value, error *err)
{
    given->values[id] = value != NULL ? arena_copy(&given->memory, slice_of(value), err) : NULL;
    return value == NULL || given->values[id] != NULL;
}

void options_free(options *given)
{
    arena_free(&given->memory);
    *given = (options){0};
}

bool options_refuse_unsupported(const options *given, error *err)
{
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        if (option_given(given, id) && entries[id].traits & OPTION_REFUSED) {
            error_set(err, "Ladle does not have --%s", entries[id].name);
            return error_hint(err, "%s", entries[id].help);
        }
    }
    return true;
}

bool option_integer(const options *given, option_id id, int64_t least, int64_t most, int64_t *value,
                    error *err)
{
    const char *text = given->values[id];
    if (text == NULL)
        return true;
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    bool in_bytes = strcmp(entries[id].argument, "BYTES") == 0 && *end != '\0';
    const char *units = "kmgt", *unit = in_bytes ? strchr(units, tolower((uint8_t)*end)) : NULL;
    bool digits = end > text;
    if (unit != NULL && !__builtin_mul_overflow(number, 1024LL << 10 * (unit - units), &number))
        end += 1 + (tolower((uint8_t)end[1]) == 'b');
    if (!digits || *end != '\0' || errno != 0 || number < least || number > most)
        return error_set(err, "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                         entries[id].name, least, most, text);
    *value = number;
    return true;
}

bool option_choice(const options *given, option_id id, const char *const *choices, int *value,
                   error *err)
{
    for (int i = 0; option_given(given, id) && choices[i] != NULL; i++) {
        if (strcasecmp(given->values[id], choices[i]) == 0) {
            *value = i;
            return true;
        }
    }
    return !option_given(given, id) || error_set(err, "--%s takes %s, not '%s'", entries[id].name,
                                                 entries[id].argument, given->values[id]);
}

bool options_exclude(const options *given, option_id one, option_id other, error *err)
{
    return !option_given(given, one) || !option_given(given, other) ||
           error_set(err, "--%s and --%s exclude each other", entries[one].name,
                     entries[other].name);
}

bool options_need(const options *given, option_id one, option_id needed, error *err)
{
    return !option_given(given, one) || option_given(given, needed) ||
           error_set(err, "--%s needs --%s", entries[one].name, entries[needed].name);
}

bool options_require(const options *given, option_id needed, error *err)
{
    return option_given(given, needed) ||
           error_set(err, "--%s is missing: %s", entries[needed].name, entries[needed].help);
}
