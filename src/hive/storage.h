/* Hive's storage formats, and which tables Ladle can read and write without Hive's engine. */
#pragma once

#include "hive/table.h"

typedef struct {
    const char *name;    /* Ladle's */
    const char *keyword; /* after STORED AS */
    const char *input_format, *output_format, *serde;
    const char *codec_property;
} hive_format;

/* By Ladle's name or Hive's keyword; NULL if there is none. */
const hive_format *hive_format_find(slice name);
void hive_storage_set_format(hive_storage *storage, const hive_format *chosen);

/* NULL for any other than text, Parquet, ORC and Avro. */
const hive_format *hive_storage_format(const hive_storage *storage);

/* The layout of a text table. */
typedef struct {
    int field_end, line_end, escape; /* a byte each; -1 for no escape */
    const char *null_marker;
    const char *encoding; /* NULL for UTF-8 */
    bool header;
} hive_text;

hive_text hive_storage_text(const hive_table *table, const hive_storage *storage);

/* Whether a file of one is a file of the other. */
bool hive_storage_same(const hive_table *table, const hive_storage *a, const hive_storage *b);

bool hive_table_is_transactional(const hive_table *table);

/* Each gives NULL if Ladle can do it, else words that follow the table's name: "is bucketed". */
const char *hive_why_unreadable(const hive_table *table, const hive_storage *storage);
const char *hive_why_unwritable(const hive_table *table);
