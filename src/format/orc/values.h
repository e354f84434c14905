/* Decoded numbers as the values of a column. Each function sets `count` slots, and is false if one
 * of the values is not of the type. */
#pragma once

#include "base/cursor.h"
#include "format/foreign_time.h"
#include "format/orc/orc.h"

/* How the writer of a stripe told the time. */
typedef struct {
    bool hybrid_calendar;
    named_zone *zone;     /* NULL for UTC */
    int32_t epoch_offset; /* of that zone at ORC_EPOCH */
} orc_clock;

/* For ORC_SHORT, ORC_INT and ORC_DATE. */
bool orc_narrow(orc_kind kind, const orc_clock *clock, const int64_t *numbers, size_t count,
                int32_t *slots);

/* `from` needs slack. The slots of a NUMERIC are the ends of the column's bytes. */
bool orc_take_decimals(const field *type, cursor *from, const int64_t *scales, size_t count,
                       void *slots, column *values);

/* A misfit's row is its place among the values. */
bool orc_join_timestamps(const field *type, orc_clock clock, const int64_t *seconds,
                         const int64_t *nanos, size_t count, int64_t *slots, column *values);
