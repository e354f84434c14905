#include "batch/calendar.h"

#include <time.h>

#include "base/error.h"

/* About six days: no zone changes its offset and back within that time. */
#define SPAN_BITS 19

static int32_t system_offset(int64_t second)
{
    struct tm parts;
    return localtime_r(&(time_t){second}, &parts) != NULL ? (int32_t)parts.tm_gmtoff : 0;
}

static struct local_zone_span measure_span(int64_t number)
{
    int64_t low = number * (1 << SPAN_BITS), high = low + (1 << SPAN_BITS);
    struct local_zone_span span = {0, system_offset(low), system_offset(high), high};
    while (span.before != span.after && span.change - low > 1) {
        int64_t middle = low + (span.change - low) / 2;
        if (system_offset(middle) == span.before)
            low = middle;
        else
            span.change = middle;
    }
    return span;
}

static int64_t offset_at(local_zone *zone, int64_t second)
{
    int64_t number = second >> SPAN_BITS;
    int32_t tag = (int32_t)(number + (number >= 0));
    struct local_zone_span *span = &zone->spans[(uint64_t)number % COUNT_OF(zone->spans)];
    if (span->number != tag) {
        *span = measure_span(number);
        span->number = tag;
    }
    return second < span->change ? span->before : span->after;
}

static int64_t shifted(int64_t micros, int64_t seconds)
{
    int64_t sum;
    return __builtin_add_overflow(micros, seconds * MICROS_PER_SECOND, &sum) ? micros : sum;
}

int64_t zone_clock(local_zone *zone, int64_t instant)
{
    return shifted(instant, offset_at(zone, floor_divide(instant, MICROS_PER_SECOND)));
}

bool zone_instant(local_zone *zone, int64_t clock, int64_t *instant)
{
    int64_t second = floor_divide(clock, MICROS_PER_SECOND);
    int64_t offset = offset_at(zone, second + 86400);
    bool exists = offset_at(zone, second - offset) == offset;
    if (!exists) {
        offset = offset_at(zone, second - 86400);
        exists = offset_at(zone, second - offset) == offset;
    }
    *instant = shifted(clock, -offset);
    return exists;
}
