/* The types and names that Sqoop gives to the columns of Avro and Parquet files. */
#pragma once

#include "format/format.h"

/* The first step of `adapt` for the format called `format_name`, under either --types.
 *
 * A decimal with no precision takes that of sqoop.avro.logical_types.decimal.default.*, or becomes
 * a string. Under --types sqoop, decimals become strings unless the format's property
 * sqoop.FORMAT.logical_types.decimal.enable is set; dates, times and unsigned integers become
 * TYPE_INT64; every column may be NULL; and names are changed as by sqoop_rename_columns. */
bool sqoop_adapt(const format_options *options, const char *format_name, schema *columns,
                 error *err);

/* Gives columns the names of Sqoop's Avro fields: all of them, or only those whose names Avro does
 * not allow. Refuses two columns that would share a name. */
bool sqoop_rename_columns(schema *columns, bool all, error *err);

/* Each appends a name: Sqoop's Java identifier for a table or column, and its Avro field. */
void sqoop_java_name(const char *name, buffer *into);
void sqoop_field_name(const char *name, buffer *into);
