#include "transfer/incremental/bound.h"

#include "batch/calendar.h"

#define HOUR (3600 * MICROS_PER_SECOND)

/* A statement reads the clock a moment before others can see that it runs. */
#define GRACE (MICROS_PER_SECOND / 10)

/* From this many rows on, a scan takes longer than waiting for the next second. */
#define SLOW_SCAN_ROWS 2000000

static int64_t round_down(int64_t micros, int64_t tick)
{
    return micros - floor_modulo(micros, tick);
}

/* Until the second of `written` is over. */
static bool wait_out(window *range, int64_t written, server_clock *clock, error *err)
{
    int64_t end = round_down(written, MICROS_PER_SECOND) + MICROS_PER_SECOND + GRACE;
    if (clock->now >= end)
        return true;
    double seconds = (double)(end - clock->now) / MICROS_PER_SECOND;
    return context_sleep(range->run->job, seconds + 0.002, err) && window_clock(range, clock, err);
}

/* The latest time that a row written by now can show: some columns round up. */
static int64_t latest_time(const server_clock *clock)
{
    return round_down(clock->now, MICROS_PER_SECOND) + MICROS_PER_SECOND;
}

static bool append_bound(window *range, check_value *upper, error *err)
{
    const char *newer = window_since_last(range, 0, AT_MOST, (check_value){0}, err);
    if (!window_highest(range, 0, newer, upper, err))
        return false;
    if (upper->text == NULL || !window_is_timed(range))
        return true;
    server_clock clock;
    if (!window_clock(range, &clock, err))
        return false;
    if (range->watched.by_clock && clock.set_back && upper->micros >= clock.now - HOUR) {
        check_value limit;
        return window_time(range, clock.now - HOUR, &limit, err) &&
               window_highest(range, 0, window_since_last(range, 0, BELOW, limit, err), upper, err);
    }
    if (range->watched.by_clock && upper->micros <= latest_time(&clock))
        return wait_out(range, upper->micros, &clock, err);
    if (upper->micros + range->tick > clock.now)
        log_warning(range->run->job,
                    "%s is not over on the server's clock: append will not take "
                    "rows that are added later with a value up to that; "
                    "--incremental lastmodified would",
                    upper->text);
    return true;
}

static bool scans_slowly(const window *range, const char *name)
{
    const db_table *table = range->watched.table;
    return table != NULL && table->rows > SLOW_SCAN_ROWS && !text_list_has(&table->indexed, name);
}

/* The latest time in any check column from `from` on that is not in the future, or INT64_MIN. */
static bool newest_time(window *range, int64_t from, const server_clock *clock, int64_t *newest,
                        error *err)
{
    check_value low, high;
    *newest = INT64_MIN;
    if (!window_time(range, from, &low, err) || !window_time(range, latest_time(clock), &high, err))
        return false;
    for (size_t i = 0; i < range->columns.count; i++) {
        check_value found = {.text = "", .micros = clock->now};
        bool guess = !clock->is_replica && clock->ahead == 0 &&
                     scans_slowly(range, range->columns.fields[i].name);
        if (!guess &&
            !window_highest(range, i, window_range(range, i, AT_LEAST, low, AT_MOST, high, err),
                            &found, err))
            return false;
        if (found.text != NULL && found.micros > *newest)
            *newest = found.micros;
    }
    return true;
}

/* A replica may lag, and is known to be up to date only as far as its newest row. */
static bool replica_bound(window *range, const server_clock *clock, int64_t *bound, error *err)
{
    int64_t oldest = clock->now - clock->ahead - PENDING_HORIZON_SECONDS * MICROS_PER_SECOND;
    int64_t newest, now = clock->now - GRACE;
    if (!newest_time(range, oldest, clock, &newest, err))
        return false;
    *bound = newest < oldest ? oldest : newest < now ? newest : now;
    return true;
}

/* Whoever wrote rows just before the run expects them in it, so their second is waited out.
 *
 * A column without a zone may be filled from an earlier clock than the session's, often UTC; a
 * bound in that clock's future would pass over rows to come. So the bound goes beyond the earliest
 * likely clock only as far as rows show that their own has come. */
static bool primary_bound(window *range, server_clock *clock, int64_t *bound, error *err)
{
    int64_t ahead = clock->ahead, newest = INT64_MIN;
    int64_t early = round_down(clock->now - ahead - GRACE, MICROS_PER_SECOND);
    bool waits = range->tick == MICROS_PER_SECOND;
    if ((waits || ahead > 0) && !newest_time(range, early, clock, &newest, err))
        return false;
    range->behind = newest <= latest_time(clock) - ahead ? ahead : 0;
    if (waits && newest != INT64_MIN && !wait_out(range, newest + range->behind, clock, err))
        return false;
    *bound = clock->now - range->behind - GRACE;
    if (range->behind < ahead && newest + MICROS_PER_SECOND < *bound)
        *bound = newest + MICROS_PER_SECOND;
    return true;
}

static bool clock_bound(window *range, check_value *upper, error *err)
{
    server_clock clock;
    int64_t bound;
    if (!window_clock(range, &clock, err) ||
        !(clock.is_replica ? replica_bound(range, &clock, &bound, err)
                           : primary_bound(range, &clock, &bound, err)))
        return false;
    if (clock.set_back && bound > clock.now - HOUR)
        bound = clock.now - HOUR;
    bound = round_down(bound, range->tick);
    *upper = (check_value){0};
    return (range->last.text != NULL && bound <= range->last.micros) ||
           window_time(range, bound, upper, err);
}

bool upper_bound_find(window *range, check_value *upper, error *err)
{
    return range->appends ? append_bound(range, upper, err) : clock_bound(range, upper, err);
}
