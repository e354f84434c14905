/* The connections of an import, and their snapshot. */
#pragma once

#include "db/db.h"
#include "transfer/run.h"

typedef struct {
    const run *run;
    db_login login;
    db_connection **all; /* the first also plans */
    size_t count;
    size_t remote_count; /* those that read in their place, on other machines */
    db_snapshot snapshot;
    bool snapshot_required;
    bool can_repeat;  /* set by work that has failed and left no trace */
    unsigned retries; /* how often it was begun again */
} connection_pool;

bool pool_read_snapshot(const options *given, bool *required, error *err);

/* Opens the first connection and calls `work`, whose queries a cancellation of the job ends.
 * Closes all connections afterwards. After a passing fault it begins again, if the work can. */
bool pool_run(const run *this_run, db_access access,
              bool (*work)(connection_pool *pool, void *state, error *err), void *state,
              error *err);

/* Connects up to `wanted` in all, and starts to read. There may be fewer if the server has no
 * room; and only one if they cannot share a snapshot that `needs_one` or --snapshot asks for. */
bool pool_begin_read(connection_pool *pool, size_t wanted, const db_table *tables,
                     size_t table_count, bool needs_one, error *err);

/* Words for the summary. */
const char *pool_snapshot_name(const connection_pool *pool);
