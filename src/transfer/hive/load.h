/* Publishes files in a Hive table's folders, in step with its metastore. */
#pragma once

#include "transfer/hive/columns.h"
#include "transfer/hive/target.h"
#include "transfer/import/destination.h"

/* The new files of one partition, or of a table that has none. */
typedef struct {
    file_set files;
    atomic_uint_least64_t rows; /* whoever writes them adds to this */
} hive_share;

typedef struct hive_load hive_load;

/* Takes the table or partition for this run, and mends what a killed run left there. Shares get
 * their format from `like`. Borrows all arguments. */
bool hive_load_begin(hive_target *target, const hive_match *match, const file_set *like,
                     hive_load **opened, error *err);

publication *hive_load_publication(const hive_load *self);

/* The share of the partition with these values, one for each key and each ending in a NUL; with no
 * dynamic key, of the only one. Safe from many threads. */
bool hive_load_share(hive_load *self, slice values, hive_share **share, error *err);

bool hive_load_commit(hive_load *self, error *err);

/* Leaves things as they were, unless committed. Takes NULL. */
void hive_load_free(hive_load *self);
