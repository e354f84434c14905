/* The files of the Hive table that --hcatalog-table names, read as the table describes them. */
#pragma once

#include "format/format.h"
#include "transfer/run.h"

typedef struct {
    const char *name; /* its URL */
    uint64_t size;
} hive_file;

typedef struct {
    const char *label; /* database.table */
    schema columns;    /* partition keys last; nested columns have ORIGIN_UNREADABLE */
    hive_file *files;
    size_t file_count;
} hive_source;

/* Lists the files of the chosen partitions. Borrows the run. */
bool hive_source_open(const run *this_run, hive_source **opened, error *err);

/* A reader of one file that has the table's `columns`, can `select`, and owns its input. Safe from
 * many threads. */
bool hive_source_read(const hive_source *self, size_t file, reader **opened, error *err);

void hive_source_free(hive_source *self); /* takes NULL */
