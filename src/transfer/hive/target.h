/* The Hive table that an import is to fill: the one that exists, or the definition of a new one. */
#pragma once

#include "transfer/hive/request.h"
#include "transfer/import/selection.h"

typedef struct {
    const run *run;
    hive_request request;
    metastore *store; /* NULL where all goes through HiveQL */
    hive_table table;
    bool is_new;
    bool replaces;               /* a table of that name is dropped first */
    const char *storage_clauses; /* the storage stanza's, or NULL */
    const char *needs_engine;    /* why only Hive can write it, as in hive/storage.h; or NULL */
    arena memory;
} hive_target;

/* Only looks. The caller frees the target either way. */
bool hive_target_open(const run *this_run, const selection *rows, const schema *columns,
                      hive_target *target, error *err);

/* Appends the statements that make a new table. */
bool hive_target_hiveql(const hive_target *target, buffer *sql, error *err);

/* Makes a new table, with no rows. */
bool hive_target_create(hive_target *target, error *err);

void hive_target_free(hive_target *target);
