/* Which columns an export reads and loads, and as what types. */
#pragma once

#include "transfer/export/plan.h"

/* Fills the plan's `read`, `taken` and `loaded` from all the columns of its target. */
bool export_choose_columns(export_plan *plan, const db_dialect *dialect, const schema *all,
                           error *err);

/* Returns false. */
bool export_no_such_column(const export_plan *plan, const char *name, const char *option,
                           error *err);
