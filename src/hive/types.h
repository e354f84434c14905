/* Hive's types: what they hold, and which a new table gets. */
#pragma once

#include "batch/schema.h"

typedef struct {
    field values;          /* has no name */
    size_t max_characters; /* of CHAR and VARCHAR; else 0 */
} hive_type;

/* False for nested types, and for whatever else Ladle has no values of. */
bool hive_type_parse(const char *text, hive_type *parsed);

/* Sqoop has one set of types for each way into Hive. */
typedef enum {
    HIVE_TYPES_NATIVE,
    HIVE_TYPES_SQOOP_TEXT,
    HIVE_TYPES_SQOOP_PARQUET,
    HIVE_TYPES_SQOOP_HCATALOG,
} hive_type_set;

/* A type that holds every value of the column. */
type_label hive_type_for(const field *source, hive_type_set set);

/* The type as the metastore spells it, so that INTEGER is int. */
type_label hive_type_label(const char *text, const hive_type *type);
