/* The folders of tables and partitions. */
#pragma once

#include "fs/fs.h"
#include "hive/table.h"

/* Whether `url` is another spelling of the place. */
bool hive_folder_is(const location *place, const char *url, bool *same, error *err);

/* The files at or below `path`, on the place's file system. Their rows are unknown. */
bool hive_folder_measure(const location *place, const char *path, hive_statistics *found,
                         error *err);

/* A load claims the folder of one partition, or that of the table, and then calls this on the other
 * kind: of two that meet, at least one sees the other. ERROR_BUSY for a live run; a killed one is
 * settled, and sets *found. `path` is on the place's file system. */
bool hive_folder_settle(const location *place, const char *path, bool *found, error *err);
