/* Tables and partitions as the metastore describes them. All their memory is in the arena that was
 * given to whatever filled them. */
#pragma once

#include "base/arena.h"

#define HIVE_DEFAULT_PARTITION "__HIVE_DEFAULT_PARTITION__"

typedef struct {
    text_list names, values;
} hive_parameters;

typedef struct {
    const char *name, *type;
    const char *comment; /* or NULL */
} hive_column;

typedef struct {
    hive_column *items;
    size_t count;
} hive_columns;

/* Where files are and how they are read. */
typedef struct {
    hive_columns columns;
    const char *location; /* NULL for a view */
    const char *input_format, *output_format, *serde;
    hive_parameters serde_parameters;
    bool bucketed, list_bucketed;
    slice encoded; /* as the metastore sent it, with the fields that Ladle does not know */
} hive_storage;

/* A partition or, with no values, all of a table that has none. */
typedef struct {
    text_list values;
    hive_storage storage;
    hive_parameters parameters;
    slice encoded;
} hive_entry;

typedef struct {
    const char *database, *name;
    const char *kind; /* MANAGED_TABLE, EXTERNAL_TABLE, VIRTUAL_VIEW and so on */
    hive_columns keys;
    hive_entry whole;
} hive_table;

/* NULL if there is none. */
const char *hive_parameter(const hive_parameters *parameters, const char *name);
bool hive_parameter_is_true(const hive_parameters *parameters, const char *name);
bool hive_parameter_set(hive_parameters *parameters, arena *memory, const char *name,
                        const char *value, error *err);
bool hive_parameters_add(hive_parameters *parameters, arena *memory, const hive_parameters *added,
                         error *err);
void hive_parameter_remove(hive_parameters *parameters, const char *name);

/* Borrows the column's strings. */
bool hive_columns_add(hive_columns *columns, arena *memory, hive_column added, error *err);

/* In any letter case; SIZE_MAX if there is none. */
size_t hive_columns_find(const hive_columns *columns, const char *name);
bool hive_columns_same(const hive_columns *a, const hive_columns *b);

/* A copy in the lower case in which Hive keeps all names. */
const char *hive_name(arena *memory, slice name, error *err);

/* Appends one level of a partition's name, KEY=VALUE, after a slash unless it is the first. */
void hive_partition_append(buffer *name, const char *key, slice value);

/* Whether dropping the table deletes its files. */
bool hive_table_owns_files(const hive_table *table);

/* What the metastore says of an entry's files. */
typedef struct {
    int64_t rows; /* -1 if unknown */
    uint64_t files, bytes;
} hive_statistics;

/* The rows of an entry that has these files, or -1 if its statistics are not of them. */
int64_t hive_known_rows(const hive_parameters *parameters, uint64_t files, uint64_t bytes);

/* Replaces all statistics; NULL leaves none. */
bool hive_set_statistics(hive_parameters *parameters, arena *memory, const hive_statistics *known,
                         error *err);
