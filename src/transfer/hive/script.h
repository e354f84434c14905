/* Loads a Hive table through Hive itself: the rows wait in a folder, and HiveQL moves them in. */
#pragma once

#include "transfer/hive/columns.h"
#include "transfer/hive/target.h"
#include "transfer/import/destination.h"

/* Set the first two members and zero the rest. */
typedef struct {
    hive_target *target;
    const hive_match *match;
    /* The table that the files are written for. Where they cannot be the target's own, it is a
     * temporary one of text, which has a column for each of `match`. */
    hive_table staged;
    bool moves_files;
    location place;
    publication *files;
    bool removes_folder;
} hive_script;

bool hive_script_plan(hive_script *self, error *err);

/* Opens the publication for the files. */
bool hive_script_begin(hive_script *self, const selection *rows, error *err);

bool hive_script_commit(hive_script *self, error *err);
void hive_script_free(hive_script *self);
