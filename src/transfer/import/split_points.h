/* Values between two others, at which to cut a column's range. All are spelled as text. */
#pragma once

#include "batch/schema.h"

/* Adds up to `pieces` - 1 values above `low`, up to `high`, in rising order and about evenly
 * spaced; none if the two are too close. Binary values are in hexadecimal. */
bool split_points(const field *type, const char *low, const char *high, size_t pieces,
                  text_list *points, arena *memory, error *err);

/* Into how many part files Sqoop cuts the range for this -m and --split-limit (0 for none). */
size_t split_count(const field *type, const char *low, const char *high, size_t mappers,
                   int64_t limit);

/* Whether the server orders the points as they come. Text follows a collation instead, and clock
 * times may fall into a gap of the session's zone. */
bool split_order_is_certain(const field *type);
