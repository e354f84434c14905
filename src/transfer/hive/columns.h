/* How the source's columns become those of a Hive table, and what Hive can hold in them. */
#pragma once

#include "format/format.h"
#include "hive/types.h"
#include "transfer/hive/request.h"

typedef struct {
    const char *value; /* as Hive spells it; NULL where each row has its own */
    size_t column;     /* where the source has one of that name; else NO_COLUMN */
} hive_key;

/* What Hive can hold in one column. */
typedef struct {
    size_t max_characters;
    bool is_avro, is_parquet;
    bool is_key;
    const char *key_value; /* that every row must have, or NULL */
} hive_limit;

/* A zeroed one is empty. */
typedef struct hive_match {
    schema columns;  /* the table's, then those of the source that are partition keys */
    schema stored;   /* the table's alone */
    size_t *sources; /* as in cast_plan */
    hive_key *keys;  /* one for each of the table's */
    bool is_dynamic;
    hive_limit *limits;
    arena memory;
} hive_match;

/* Matches by name. The table's other columns get NULL; the source's other columns are an error. */
bool hive_match_columns(const context *job, const hive_request *request, const hive_table *table,
                        const schema *source, hive_match *match, error *err);

/* For rows of `columns`: what their types hold, but Hive's would cut or turn into NULL. */
bool hive_match_check(const hive_match *match, const batch *rows, const losses *policy, error *err);

void hive_match_free(hive_match *match);

/* Appends a partition key's value as Hive spells it. */
void hive_spell_key(buffer *text, const field *type, const column *values, size_t row);

/* The same for a value that a user gives. NULL if the key's type does not hold it. */
const char *hive_key_value(const hive_column *key, const char *given, arena *memory, error *err);

/* Adds Hive's columns to a schema; one of a nested type becomes a string, and ORIGIN_UNREADABLE. */
bool hive_schema_add(schema *columns, const hive_columns *added, error *err);

/* Lays the table's delimiters, null marker and encoding over `layout`. */
bool hive_text_layout(const hive_table *table, const hive_storage *storage, arena *memory,
                      text_layout *layout, error *err);
