/* Matching the names of columns in files with those in tables. */
#pragma once

#include "batch/schema.h"

/* As schema_find; failing that, the column whose name Sqoop would make of this one, or the reverse;
 * failing that, the only one that differs just in punctuation: order_date for "order date". */
size_t names_find(const schema *columns, const char *name);

/* For each column of `wanted`, its column in `offered` or NO_COLUMN. None is used twice. */
void names_match(const schema *wanted, const schema *offered, size_t *sources);
