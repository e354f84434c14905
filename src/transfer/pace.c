#include "transfer/pace.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    double per_second;
    bool of_bytes;
} rate;

static bool read_rate(const char *text, rate *limit, error *err)
{
    static const char *const units[] = {"B", "KB", "MB", "GB"};
    char *unit;
    *limit = (rate){strtod(text, &unit), false};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcasecmp(unit, units[i]) == 0)
            *limit = (rate){ldexp(limit->per_second, 10 * (int)i), true};
    }
    return (limit->per_second >= 1 && (limit->of_bytes || *unit == '\0')) ||
           error_set(err, "--max-rate takes rows a second, or bytes with KB, MB or GB; not '%s'",
                     text);
}

bool pace_check(const options *given, error *err)
{
    return !option_given(given, OPTION_MAX_RATE) ||
           read_rate(option_text(given, OPTION_MAX_RATE), &(rate){0}, err);
}

static size_t bytes_of(const batch *rows)
{
    size_t bytes = batch_bytes(rows);
    for (size_t i = 0; i < rows->schema->count; i++)
        bytes +=
            (rows->length - rows->columns[i].null_count) * type_width(rows->schema->fields[i].type);
    return bytes;
}

bool pace_wait(const run *this_run, const batch *rows, error *err)
{
    const char *text = option_text(this_run->options, OPTION_MAX_RATE);
    rate limit;
    if (text == NULL || !read_rate(text, &limit, err))
        return text == NULL;
    double cost = (double)(limit.of_bytes ? bytes_of(rows) : rows->length) / limit.per_second;
    /* Time in which no rows came earns no burst. */
    double now = clock_seconds(), before = this_run->progress->due, due;
    do {
        due = fmax(before + cost, now);
    } while (!atomic_compare_exchange_weak(&this_run->progress->due, &before, due));
    return context_sleep(this_run->job, due - now, err);
}
