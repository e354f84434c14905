/* The metastore's side of a load. Two things hold at every moment: an entry that is being replaced
 * points at a folder with all of its old files or all of its new ones, and has statistics only if
 * they are those of its files. */
#pragma once

#include "fs/fs.h"
#include "transfer/hive/target.h"

/* A partition that is being loaded, or all of a table that has none. */
typedef struct {
    const char *name; /* "" for a table */
    text_list values;
    const char *path; /* of its folder, on the load's file system */
    int64_t rows;     /* the new ones */

    /* Set by hive_entries_fetch and later. */
    const char *folder; /* as the metastore spells it */
    bool is_registered;
    hive_entry entry;
    int64_t kept_rows;           /* or -1 */
    bool is_present, is_foreign; /* it was there when it was to be added; in another folder */
} hive_slot;

/* Set the first five members and zero the rest. `place` is needed after the first fetch. */
typedef struct {
    hive_target *target;
    const location *place; /* the publication's */
    bool spans_table;      /* whether that is the table's folder, not the only slot's */
    bool shares_table;     /* whether other runs may have claimed its partitions */
    bool overwrites;

    hive_slot **slots;
    size_t count;
    hive_table current; /* if `exists` */
    bool exists;
    const char *table_folder;
    bool is_away, is_stranded, has_created, has_added;
    arena memory;
} hive_entries;

bool hive_entries_add(hive_entries *self, hive_slot *slot, error *err);

/* Reads the table and each slot's entry. */
bool hive_entries_fetch(hive_entries *self, error *err);

/* Reads only the table; and fails unless that is as it was planned. */
bool hive_entries_fetch_table(hive_entries *self, error *err);
bool hive_entries_check_table(const hive_entries *self, error *err);

/* The entry's own folder, even while it points at a stand-in. */
const char *hive_entry_home(const hive_entry *entry);

/* Once the publication has settled the files: mends what a killed run left in the metastore. */
bool hive_entries_mend(hive_entries *self, error *err);

/* The same after a killed load of dynamic partitions: clears the statistics that are wrong. */
bool hive_entries_mend_all(hive_entries *self, const char *table_path, error *err);

/* The stages of a commit. `show` points the only slot at a folder that stands in for its own. */
bool hive_entries_prepare(hive_entries *self, error *err);
bool hive_entries_show(hive_entries *self, const char *path, error *err);
bool hive_entries_register(hive_entries *self, error *err);
void hive_entries_conclude(hive_entries *self, bool committed);

/* After a failure: false if the entry may point at a stand-in and the metastore does not answer.
 * The stand-in must then stay. */
bool hive_entries_can_return(hive_entries *self);

void hive_entries_free(hive_entries *self);
