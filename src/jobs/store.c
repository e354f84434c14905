#include "jobs/store.h"

#include <stdlib.h>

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

/* Appends `before`, then a literal or NULL. */
static void append_text(job_store *store, const char *before, const char *text, buffer *sql)
{
    buffer repaired = {0};
    buffer_format(sql, "%s%s", before, text == NULL ? "NULL" : "");
    if (text == NULL)
        return;
    utf8_repair(slice_of(text), &repaired); /* a message may be cut anywhere */
    store->base.db->driver->quote_text(store->base.db, buffer_slice(&repaired), sql);
    sql->failed |= repaired.failed;
    buffer_free(&repaired);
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

#define READ_JOB \
    "SELECT name, tool, definition, watermark, note, run FROM ladle_jobs WHERE name = %T"
enum { JOB_NAME, JOB_TOOL, JOB_DEFINITION, JOB_WATERMARK, JOB_NOTE, JOB_RUN };

/* Takes over the result's memory. */
static saved_job job_of(const db_rows *result)
{
    return (saved_job){db_cell(result, 0, JOB_NAME),       db_cell(result, 0, JOB_TOOL),
                       db_cell(result, 0, JOB_DEFINITION), db_cell(result, 0, JOB_WATERMARK),
                       db_cell(result, 0, JOB_NOTE),       result->memory};
}

bool job_store_read(job_store *store, const char *name, saved_job *job, error *err)
{
    db_rows result = {0};
    bool done = check_name(name, err) && db_query(store->base.db, &result, err, READ_JOB, name) &&
                (result.length == 1 || no_such_job(store, name, err));
    *job = job_of(&result);
    return done;
}

bool job_store_add(job_store *store, const saved_job *job, error *err)
{
    buffer literal = {0};
    append_text(store, "", job->last_value, &literal);
    const char *last_value = arena_take(&store->memory, &literal, err);
    if (last_value == NULL || !check_name(job->name, err))
        return false;
    if (db_query(store->base.db, NULL, err,
                 "INSERT INTO ladle_jobs (name, tool, definition, watermark, run, saves)"
                 " VALUES (%T, %T, %T, %s, 0, 0)",
                 job->name, job->tool, job->definition, last_value))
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

/* All in one round trip. After a failure the store is only closed, which rolls it back. */
static bool record_start(job_store *store, const char *name, db_rows *job, error *err)
{
    return db_query(
        store->base.db, job, err,
        "%s; UPDATE ladle_jobs SET run = run + 1 WHERE name = %T;"
        " UPDATE ladle_runs SET outcome = 'killed' WHERE job = %T AND outcome = 'running';"
        " DELETE FROM ladle_runs WHERE job = %T"
        " AND run <= (SELECT run - %d FROM ladle_jobs WHERE name = %T);"
        " INSERT INTO ladle_runs (job, run, started, outcome)"
        " SELECT name, run, %d, 'running' FROM ladle_jobs WHERE name = %T; " READ_JOB "; COMMIT",
        store->base.begin, name, name, name, RUNS_KEPT, name, clock_milliseconds() * 1000, name,
        name);
}

bool job_store_start_run(job_store *store, const char *name, saved_job *job, error *err)
{
    db_rows result = {0};
    store->started = clock_seconds();
    bool done = lock_job(store, name, err) && record_start(store, name, &result, err) &&
                (result.length == 1 || no_such_job(store, name, err)) &&
                (store->running = arena_copy(&store->memory, slice_of(name), err)) != NULL;
    store->run = db_cell_integer(&result, 0, JOB_RUN, 0);
    *job = job_of(&result);
    return done;
}

/* MySQL counts only rows that change, and the count of saves always does. */
static void append_place(job_store *store, const char *last_value, const char *note, buffer *sql)
{
    append_text(store, "UPDATE ladle_jobs SET watermark = ", last_value, sql);
    append_text(store, ", note = ", note, sql);
    db_format(store->base.db, sql, ", saves = saves + 1 WHERE name = %T AND run = %d",
              store->running, store->run);
}

bool job_store_save_place(job_store *store, const char *last_value, const char *note, error *err)
{
    buffer sql = {0};
    append_place(store, last_value, note, &sql);
    if (!backend_write(&store->base, store->running, &sql, err))
        return error_context(err, "saving the last value in %s", store->base.login.label);
    return store->base.db->affected_rows == 1 ||
           error_set(err, "job %s was deleted or run again while this run had lost its lock",
                     store->running);
}

bool job_store_finish_run(job_store *store, const run_result *result, error *err)
{
    buffer sql = {0};
    buffer_format(&sql, "%s; ", store->base.begin);
    if (result->moves_place) {
        append_place(store, result->last_value, result->note, &sql);
        buffer_append_text(&sql, "; ");
    }
    append_text(store, "UPDATE ladle_runs SET outcome = ", result->outcome, &sql);
    append_text(store, ", message = ", result->message, &sql);
    append_text(store, ", lower_bound = ", result->lower_bound, &sql);
    append_text(store, ", upper_bound = ", result->upper_bound, &sql);
    db_format(store->base.db, &sql, ", moved = %d, micros = %d WHERE job = %T AND run = %d; COMMIT",
              result->rows, (int64_t)((clock_seconds() - store->started) * 1e6), store->running,
              store->run);
    return backend_write(&store->base, store->running, &sql, err);
}

bool job_store_history(job_store *store, const char *name, db_rows *runs, error *err)
{
    return db_query(store->base.db, runs, err,
                    "SELECT run, started, micros, outcome, moved, lower_bound, upper_bound, message"
                    " FROM ladle_runs WHERE job = %T ORDER BY run",
                    name);
}
