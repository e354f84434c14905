/* --incremental: narrows an import to the rows since the last value, and gives the next one. */
#pragma once

#include "transfer/import/destination.h"

typedef struct incremental incremental;

/* Checks the options, with no connection. Sets those that they imply, such as --append. */
bool incremental_check_options(const run *this_run, error *err);

/* Finds the bounds and restricts the selection. Runs after the destination's `begin`, which a dry
 * run skips, and before the snapshot; `db` is outside a transaction before and after.
 * Sets *nothing_new if no row can qualify: then no part is opened, and no commit follows. */
bool incremental_begin(const run *this_run, db_connection *db, selection *rows, destination *target,
                       incremental **opened, bool *nothing_new, error *err);

/* Stands in for the destination's `commit`, which it calls unless there was nothing new; then
 * saves and prints the next last value. */
bool incremental_commit(incremental *self, destination *target, error *err);

void incremental_free(incremental *self); /* takes NULL */
