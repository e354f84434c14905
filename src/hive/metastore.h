/* The Hive metastore's Thrift service, in the calls that Hive 2.3 to 4 share. One thread uses a
 * client at a time. Results live in the given arena. Calls and connections that fail are tried
 * again as Hive's properties say. */
#pragma once

#include "hive/table.h"
#include "hive/transport.h"

typedef struct metastore metastore;

/* Gives NULL if the configuration names no metastore. Connects at the first call, to the first
 * URI that answers. */
bool metastore_open(const context *job, const config *site, metastore **opened, error *err);

/* The next call connects again, as it does by itself after a long pause. */
void metastore_disconnect(metastore *self);
void metastore_close(metastore *self); /* takes NULL */

/* The folder of a database's tables. */
bool metastore_database_location(metastore *self, const char *database, arena *memory,
                                 const char **location, error *err);

bool metastore_get_table(metastore *self, const char *database, const char *name, arena *memory,
                         hive_table *table, bool *found, error *err);

/* ERROR_EXISTS if there is one of that name. */
bool metastore_create_table(metastore *self, const hive_table *table, error *err);
bool metastore_drop_table(metastore *self, const hive_table *table, bool with_files, error *err);

/* Fails on a site whose partitions of NULL have a name of its own. */
bool metastore_check_null_partition(const metastore *self, error *err);

bool metastore_partition_names(metastore *self, const hive_table *table, arena *memory,
                               text_list *names, error *err);

/* An entry for each name, in the same order; zeroed where there is no such partition. */
bool metastore_get_partitions(metastore *self, const hive_table *table, const text_list *names,
                              arena *memory, hive_entry **entries, error *err);

/* These go in batches, each of which is atomic. Adding a partition that exists is ERROR_EXISTS,
 * also where the call that added it had to be repeated. */
bool metastore_add_partitions(metastore *self, const hive_table *table, const hive_entry *entries,
                              size_t count, error *err);
bool metastore_alter(metastore *self, const hive_table *table, const hive_entry *entries,
                     size_t count, error *err);

/* Leaves its files. */
bool metastore_drop_partition(metastore *self, const hive_table *table, const text_list *values,
                              error *err);
