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
    int64_t kept_rows; /* or -1 */
} hive_slot;

/* Set the first four members and zero the rest. `place` is needed after the first fetch. */
typedef struct {
    hive_target *target;
    const location *place; /* the publication's */
    bool spans_table;      /* whether that is the table's folder, not the only slot's */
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

/* Whether `place` is the folder of the table that will be dropped, and would go with it. */
bool hive_entries_owns_folder(const hive_entries *self, const location *place, bool *owns,
                              error *err);

/* Once the publication has settled the files: mends what a killed run left in the metastore. */
bool hive_entries_mend(hive_entries *self, error *err);

/* The stages of a commit. `show` points the only slot at a folder that stands in for its own. */
bool hive_entries_prepare(hive_entries *self, error *err);
bool hive_entries_show(hive_entries *self, const char *path, error *err);
bool hive_entries_register(hive_entries *self, error *err);
void hive_entries_conclude(hive_entries *self, bool committed);

/* After a failure: false if the entry may point at a stand-in and the metastore does not answer.
 * The stand-in must then stay. */
bool hive_entries_can_return(hive_entries *self);

void hive_entries_free(hive_entries *self);

bool hive_folder_has_files(const location *place, bool *has_files, error *err);
