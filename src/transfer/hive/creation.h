/* Creating the table of a load, perhaps in place of an old one. */
#pragma once

#include "transfer/hive/entries.h"

/* Whether `place` is the folder of the table that will be dropped, and would go with it. */
bool hive_creation_owns_folder(const hive_entries *self, const location *place, bool *owns,
                               error *err);

/* Asks the metastore whether it will take the new table, before the old one goes. */
bool hive_creation_try(hive_entries *self, error *err);

bool hive_creation_perform(hive_entries *self, error *err);

/* Drops the new table, unless it has partitions, which are then another run's. */
bool hive_creation_undo(hive_entries *self, error *err);
