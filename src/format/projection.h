/* What readers do to leave columns out. */
#pragma once

#include "format/format.h"

/* Keeps the listed columns, in that order. The schema's memory stays. */
bool columns_narrow(schema *columns, const size_t *indexes, size_t count, error *err);

/* Refuses, by its name, a column of ORIGIN_UNREADABLE. */
bool columns_are_readable(const schema *columns, error *err);
