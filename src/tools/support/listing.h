#pragma once

#include "db/db.h"
#include "transfer/run.h"

/* Connects, and prints the names that `list` finds, one a line. */
bool listing_print(const run *this_run,
                   bool (*list)(db_connection *db, text_list *names, arena *memory, error *err),
                   error *err);
