/* One of an export's connections, and its transactions. */
#pragma once

#include <pthread.h>

#include "transfer/export/plan.h"

typedef struct {
    uint64_t rows;
    /* By --update-key: inserted if that is allowed, else dropped. Without one, those that the table
     * declined. */
    uint64_t unmatched;
} export_counts;

static inline uint64_t export_inserted_rows(const export_plan *plan, export_counts counts)
{
    if (plan->mode == EXPORT_UPSERT)
        return counts.unmatched;
    return plan->mode == EXPORT_INSERT ? counts.rows : 0;
}

/* A feed of one batch. */
typedef struct {
    row_feed base;
    const batch *rows;
} single_feed;

single_feed single_feed_of(const batch *rows);

/* A zeroed one is closed. One thread uses it, but any may cancel it. */
typedef struct {
    pthread_mutex_t lock;
    db_connection *db;
    bool committing; /* a commit is never cancelled, so that its outcome is known */
    commit_ticket ticket;
    bool has_connected;
    bool in_doubt;       /* the connection failed during a commit, whose end is unknown */
    bool at_risk;        /* a table that cannot roll back may have changed */
    const char *scratch; /* this transaction's temporary table, or NULL */
} export_session;

/* These close any earlier connection, which rolls its transaction back. The second waits for a
 * server that is full or, if this session has met it before, away. */
bool session_connect(export_session *self, const db_login *login, const context *job, error *err);
bool session_connect_patiently(export_session *self, const db_login *login, const context *job,
                               error *err);

bool session_prepare(export_session *self, const export_plan *plan, error *err);
void session_cancel(export_session *self);
void session_close(export_session *self);

/* `staging` tells whether the transaction loads the staging table. */
bool session_begin(export_session *self, const export_plan *plan, bool staging, error *err);

/* If the answer is lost, it connects again and asks, where the database can tell. */
bool session_commit(export_session *self, const export_plan *plan, error *err);

/* Takes all the feed's rows to the staging table if there is one, and else to the target, as the
 * plan says. Errors are the loader's. */
bool session_load(export_session *self, const export_plan *plan, row_feed *feed,
                  export_counts *counts, error *err);

/* The same straight into the target, never through another table, and a row at a time where order
 * matters; so that a refusal is of the rows at hand. */
bool session_load_directly(export_session *self, const export_plan *plan, row_feed *feed,
                           uint64_t *unmatched, error *err);

/* Moves the staging table's rows to the target. */
bool session_move_staged(export_session *self, const export_plan *plan, error *err);

bool session_count_rows(export_session *self, const db_table *table, uint64_t *count, error *err);
