/* What `codegen` leaves in place of Sqoop's jar, for `merge`: the columns of a record and the
 * options that lay it out as text. */
#pragma once

#include "transfer/import/selection.h"

/* Writes NAME.jar into --bindir, or into a new temporary folder, and logs its path. */
bool record_save(const run *this_run, const selection *rows, error *err);

/* Adds the columns, and sets the options that the run was not given. A jar of Java classes gives
 * nothing. `table_name` is set to NULL or to a string in the columns' memory. */
bool record_load(const run *this_run, const char *path, schema *columns, const char **table_name,
                 error *err);
