/* Finding uncommitted rows, as those that only a READ UNCOMMITTED statement sees. */
#pragma once

#include "db/pending.h"

bool mysql_lowest_uncommitted(const pending_rows *rows, const char *name, const char *range,
                              arena *memory, const char **lowest, error *err);
