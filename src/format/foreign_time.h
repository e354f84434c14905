/* Times as other programs store them: in nanoseconds, Java's old calendar or a named zone. */
#pragma once

#include "batch/batch.h"
#include "batch/calendar.h"
#include "format/named_zone.h"

/* Notes the misfit of a TIME, TIMESTAMP or INSTANT that has from 1 to 999 further nanoseconds. */
void column_note_nanos(column *values, size_t row, const field *type, int64_t micros,
                       uint32_t nanos);

static inline void column_set_nanos(column *values, size_t row, const field *type, int64_t micros,
                                    uint32_t nanos)
{
    values->int64s[row] = micros;
    if (nanos != 0)
        column_note_nanos(values, row, type, micros, nanos);
}

/* Java's old calendar is Julian before 15 October 1582. Each gives the value that shows the same
 * date in ours; a 29 February that ours lacks becomes 1 March. */
int32_t days_from_hybrid(int32_t days);
int64_t micros_from_hybrid(int64_t micros);

/* named_zone_open for a name from a file. */
bool foreign_zone_open(slice name, bool old_java, named_zone **opened, error *err);
