#include "jobs/store.h"

#include <stdlib.h>
#include <time.h>

#include "batch/utf8.h"
#include "jobs/backend.h"

#define NAME_MAX_BYTES 255
#define RUNS_KEPT INT64_C(1000)

/* A server needs a moment to notice that a killed run's connection is gone. */
#define SERVER_PATIENCE_SECONDS 0.25

struct job_store {
    backend base;
    const char *running; /* the job whose run was started, or NULL */
    int64_t run;
    double started;
    arena memory;
};

bool job_store_open(const context *job, const char *url, const char *user, const char *password,
                    job_store **opened, error *err)
{
    job_store *store = calloc(1, sizeof *store);
    if (store == NULL)
        return error_memory(err);
    if (!backend_open(&store->base, job, url, user, password, err)) {
        job_store_close(store);
        return false;
    }
    *opened = store;
    return true;
}

void job_store_close(job_store *store)
{
    if (store == NULL)
        return;
    backend_close(&store->base);
    arena_free(&store->memory);
    free(store);
}

/* Literals for texts that may be NULL, joined by commas, each after its prefix. */
static const char *literals(job_store *store, const char *const *pairs, size_t count, error *err)
{
    buffer sql = {0}, text = {0};
    for (size_t i = 0; i < count; i += 2) {
        buffer_format(&sql, "%s%s%s", i > 0 ? ", " : "", pairs[i], pairs[i + 1] ? "" : "NULL");
        if (pairs[i + 1] == NULL)
            continue;
        text.length = 0;
        utf8_repair(slice_of(pairs[i + 1]), &text); /* a message may be cut anywhere */
        store->base.db->driver->quote_text(store->base.db, buffer_slice(&text), &sql);
    }
    sql.failed |= text.failed;
    buffer_free(&text);
    return arena_take(&store->memory, &sql, err);
}

static bool no_such_job(const job_store *store, const char *name, error *err)
{
    return error_set_kind(err, ERROR_NOT_FOUND, "there is no job %s in %s", name,
                          store->base.login.label);
}

static bool check_name(const char *name, error *err)
{
    bool plain = name[0] != '\0' && strlen(name) <= NAME_MAX_BYTES && utf8_is_valid(slice_of(name));
    for (const char *at = name; *at != '\0'; at++)
        plain &= (uint8_t)*at >= ' ';
    return plain || error_set(err,
                              "a job's name is 1 to %d bytes of UTF-8, with no control "
                              "characters",
                              NAME_MAX_BYTES);
}

bool job_store_read(job_store *store, const char *name, saved_job *job, error *err)
{
    db_rows result = {0};
    bool done = check_name(name, err) &&
                db_query(store->base.db, &result, err,
                         "SELECT name, tool, definition, watermark, note FROM ladle_jobs"
                         " WHERE name = %T",
                         name) &&
                (result.length == 1 || no_such_job(store, name, err));
    *job = (saved_job){db_cell(&result, 0, 0), db_cell(&result, 0, 1), db_cell(&result, 0, 2),
                       db_cell(&result, 0, 3), db_cell(&result, 0, 4), result.memory};
    return done;
}

bool job_store_add(job_store *store, const saved_job *job, error *err)
{
    const char *pairs[] = {"", job->name, "", job->tool, "", job->definition, "", job->last_value};
    const char *values = literals(store, pairs, COUNT_OF(pairs), err);
    if (values == NULL || !check_name(job->name, err))
        return false;
    if (db_query(store->base.db, NULL, err,
                 "INSERT INTO ladle_jobs (name, tool, definition, watermark, run, saves)"
                 " VALUES (%s, 0, 0)",
                 values))
        return true;
    saved_job old;
    error ignored;
    bool exists = job_store_read(store, job->name, &old, &ignored);
    arena_free(&old.memory);
    return exists && error_set_kind(err, ERROR_EXISTS, "job %s exists already", job->name);
}

bool job_store_list(job_store *store, text_list *names, arena *memory, error *err)
{
    db_rows result = {0};
    bool done = db_query(store->base.db, &result, err, "SELECT name FROM ladle_jobs ORDER BY 1") &&
                db_rows_to_list(&result, names, memory, err);
    db_rows_free(&result);
    return done;
}

static bool lock_job(job_store *store, const char *name, error *err)
{
    double patience = store->base.lock_file >= 0 ? 0 : SERVER_PATIENCE_SECONDS;
    bool taken;
    if (!check_name(name, err) || !backend_lock(&store->base, name, patience, &taken, err))
        return false;
    if (taken)
        return true;
    (void)error_set_kind(err, ERROR_BUSY, "job %s is already running", name);
    return error_hint(err, "try again when that run has ended");
}

bool job_store_delete(job_store *store, const char *name, error *err)
{
    if (!lock_job(store, name, err) || !backend_begin(&store->base, err))
        return false;
    db_connection *db = store->base.db;
    bool done = db_query(db, NULL, err, "DELETE FROM ladle_jobs WHERE name = %T", name) &&
                (db->affected_rows > 0 || no_such_job(store, name, err)) &&
                db_query(db, NULL, err, "DELETE FROM ladle_runs WHERE job = %T", name);
    return backend_end(&store->base, done, err);
}

static bool record_start(job_store *store, const char *name, error *err)
{
    db_connection *db = store->base.db;
    db_rows result = {0};
    struct timespec now = {0};
    bool done =
        db_query(db, NULL, err, "UPDATE ladle_jobs SET run = run + 1 WHERE name = %T", name) &&
        db_query(db, &result, err, "SELECT run FROM ladle_jobs WHERE name = %T", name) &&
        (result.length == 1 || no_such_job(store, name, err));
    store->run = db_cell_integer(&result, 0, 0, 0);
    db_rows_free(&result);
    (void)clock_gettime(CLOCK_REALTIME, &now); /* that clock always exists */
    return done &&
           db_query(db, NULL, err,
                    "UPDATE ladle_runs SET outcome = 'killed' WHERE job = %T AND run = %d"
                    " AND outcome = 'running'",
                    name, store->run - 1) &&
           db_query(db, NULL, err, "DELETE FROM ladle_runs WHERE job = %T AND run <= %d", name,
                    store->run - RUNS_KEPT) &&
           db_query(db, NULL, err,
                    "INSERT INTO ladle_runs (job, run, started, outcome)"
                    " VALUES (%T, %d, %d, 'running')",
                    name, store->run, (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000);
}

bool job_store_start_run(job_store *store, const char *name, error *err)
{
    store->started = clock_seconds();
    return lock_job(store, name, err) && backend_begin(&store->base, err) &&
           backend_end(&store->base, record_start(store, name, err), err) &&
           (store->running = arena_copy(&store->memory, slice_of(name), err)) != NULL;
}

static bool record_place(job_store *store, const char *last_value, const char *note, error *err)
{
    const char *pairs[] = {"watermark = ", last_value, "note = ", note};
    const char *changes = literals(store, pairs, COUNT_OF(pairs), err);
    db_connection *db = store->base.db;
    /* MySQL counts only rows that change, and the count of saves always does. */
    if (changes == NULL ||
        !db_query(db, NULL, err,
                  "UPDATE ladle_jobs SET %s, saves = saves + 1 WHERE name = %T AND run = %d",
                  changes, store->running, store->run))
        return error_context(err, "saving the last value in %s", store->base.login.label);
    return db->affected_rows == 1 ||
           error_set(err, "job %s was deleted or run again while this run had lost its lock",
                     store->running);
}

bool job_store_save_place(job_store *store, const char *last_value, const char *note, error *err)
{
    return backend_revive(&store->base, store->running, err) &&
           record_place(store, last_value, note, err);
}

static bool record_result(job_store *store, const run_result *result, error *err)
{
    const char *pairs[] = {
        "outcome = ",     result->outcome,     "message = ",     result->message,
        "lower_bound = ", result->lower_bound, "upper_bound = ", result->upper_bound};
    const char *changes = literals(store, pairs, COUNT_OF(pairs), err);
    return changes != NULL &&
           db_query(store->base.db, NULL, err,
                    "UPDATE ladle_runs SET %s, moved = %d, micros = %d WHERE job = %T AND run = %d",
                    changes, result->rows, (int64_t)((clock_seconds() - store->started) * 1e6),
                    store->running, store->run);
}

bool job_store_finish_run(job_store *store, const run_result *result, error *err)
{
    if (!backend_revive(&store->base, store->running, err) || !backend_begin(&store->base, err))
        return false;
    bool done =
        (!result->moves_place || record_place(store, result->last_value, result->note, err)) &&
        record_result(store, result, err);
    return backend_end(&store->base, done, err);
}

bool job_store_history(job_store *store, const char *name, db_rows *runs, error *err)
{
    return db_query(store->base.db, runs, err,
                    "SELECT run, started, micros, outcome, moved, lower_bound, upper_bound, message"
                    " FROM ladle_runs WHERE job = %T ORDER BY run",
                    name);
}
