/* Matching the names of columns in files with those in tables. */
#pragma once

#include "batch/schema.h"

/* As schema_find; failing that, the only column whose name differs just as Sqoop changes names to
 * make them identifiers: order_date for "order date", _class for class. Else NO_COLUMN. */
size_t names_find(const schema *columns, const char *name);

/* For each column of `wanted`, its column in `offered` or NO_COLUMN. None is used twice. */
void names_match(const schema *wanted, const schema *offered, size_t *sources);
