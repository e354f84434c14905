/* The clauses of CREATE TABLE that --hcatalog-storage-stanza gives. */
#pragma once

#include "hive/table.h"

/* Sets what these clauses say in the table: COMMENT, PARTITIONED BY, ROW FORMAT DELIMITED,
 * STORED AS with one of Ladle's formats, LOCATION and TBLPROPERTIES. With anything else, only Hive
 * can make the table: *understood is false. *storage_clauses is what follows PARTITIONED BY. */
bool hive_stanza_apply(const char *stanza, hive_table *table, arena *memory, bool *understood,
                       const char **storage_clauses, error *err);
