/* Finds the data files that a path stands for, as Hadoop's readers do. */
#pragma once

#include "fs/fs.h"

/* A folder called key=value, with Hive's %XX escapes undone. */
typedef struct {
    const char *key;
    const char *value; /* NULL for __HIVE_DEFAULT_PARTITION__ */
} partition_folder;

typedef struct {
    const char *path;     /* absolute, for the driver */
    const char *relative; /* from the folder that was named or matched; a lone file's name */
    uint64_t size;
    int64_t modified;
    const partition_folder *partitions; /* of all folders in `path`, outermost first */
    size_t outer_partitions;            /* how many of them are the named folder or above it */
    size_t partition_count;
} found_file;

typedef struct {
    found_file *files; /* folder by folder, in order of name */
    size_t count;
    uint64_t size; /* of all */
    /* "Delta Lake" or "Hudi", if a folder has such a table's log; else NULL. */
    const char *table_kind;
    arena memory;
} found_files;

/* Adds the file at `path`, or all files below it but for names that start with _ or a dot.
 * A missing path is ERROR_NOT_FOUND. Starts with a zeroed list; the caller frees it. */
bool fs_walk(file_system *fs, const char *path, found_files *found, error *err);

/* The same for a path as a user gives it. Unless it exists as it is, it is a pattern with *, ?,
 * [a-z], [^a], {a,b} and \ as in Hadoop. No match is ERROR_NOT_FOUND. */
bool fs_find(const location *place, found_files *found, error *err);

void found_files_free(found_files *found);

/* Whether readers ignore a file or folder of this name. */
bool fs_name_is_hidden(const char *name);
