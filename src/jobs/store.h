/* Saved jobs and their runs, in SQLite, MySQL or PostgreSQL. docs/incremental.md has the format. */
#pragma once

#include "db/db.h"

typedef struct job_store job_store;

/* With no URL, the user's own store, which is created if need be. The user and the password may be
 * NULL. The store goes on working after the job is cancelled, to record that. */
bool job_store_open(const context *job, const char *url, const char *user, const char *password,
                    job_store **opened, error *err);
void job_store_close(job_store *store); /* takes NULL; gives up the lock */

/* A zeroed one is empty. */
typedef struct {
    const char *name, *tool;
    const char *definition;        /* as definition.h writes it */
    const char *last_value, *note; /* either may be NULL */
    arena memory;
} saved_job;

/* ERROR_EXISTS if the name is taken. */
bool job_store_add(job_store *store, const saved_job *job, error *err);

/* ERROR_NOT_FOUND if there is none. The caller frees the job's memory either way. */
bool job_store_read(job_store *store, const char *name, saved_job *job, error *err);

bool job_store_list(job_store *store, text_list *names, arena *memory, error *err);

/* These two take the job's lock, and give ERROR_BUSY if it is running. */
bool job_store_delete(job_store *store, const char *name, error *err);

/* Reads the job as job_store_read does. */
bool job_store_start_run(job_store *store, const char *name, saved_job *job, error *err);

/* For the run that was started. Fails if a later one has started since. */
bool job_store_save_place(job_store *store, const char *last_value, const char *note, error *err);

typedef struct {
    const char *outcome;
    int64_t rows;
    const char *lower_bound, *upper_bound, *message; /* each may be NULL */
    bool moves_place; /* to the next two, unless a later run has started */
    const char *last_value, *note;
} run_result;

bool job_store_finish_run(job_store *store, const run_result *result, error *err);

/* The oldest first, in these columns. */
enum {
    RUN_NUMBER,
    RUN_STARTED, /* microseconds since 1970 */
    RUN_MICROS,
    RUN_OUTCOME,
    RUN_ROWS,
    RUN_LOWER_BOUND,
    RUN_UPPER_BOUND,
    RUN_MESSAGE,
};
bool job_store_history(job_store *store, const char *name, db_rows *runs, error *err);
