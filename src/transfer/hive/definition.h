/* The definition of a new Hive table, from the source's columns and the options. */
#pragma once

#include "batch/schema.h"
#include "transfer/hive/request.h"

/* `comment` may be NULL. The table has a location only if one was asked for. The last two results
 * are those of hive_stanza_apply; with no stanza, NULL and true. */
bool hive_define_table(const run *this_run, const hive_request *request, const schema *source,
                       const char *comment, arena *memory, hive_table *table,
                       const char **storage_clauses, bool *understood, error *err);

/* Makes the storage text from which Hive reads every string back as it was. Keeps the delimiters
 * that are set. */
bool hive_define_exact_text(hive_storage *storage, arena *memory, error *err);
