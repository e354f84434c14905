/* MySQL cannot hand one connection's snapshot to another. So all take theirs at once, and we try to
 * prove that nothing was committed in between; or, if it matters, keep writers out for a moment. */
#include "db/mysql/connection.h"

#include <stdlib.h>

#define ATTEMPTS 3
#define LOCK_WAIT_SECONDS 2

#define PATIENCE "SET lock_wait_timeout = " DB_LOCK_PATIENCE_SECONDS "; "
#define RELAXED "SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED"
#define POSITION "; SHOW SESSION STATUS LIKE 'binlog_snapshot_%'"
#define SNAPSHOT                                                \
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ; " \
    "START TRANSACTION WITH CONSISTENT SNAPSHOT"

typedef struct {
    db_listener base;
    buffer text;
} transcript;

static bool transcribe(db_listener *listener, const slice *values, size_t count, error *err)
{
    buffer *text = &((transcript *)listener)->text;
    for (size_t i = 0; i < count; i++)
        buffer_format(text, "%.*s;", SLICE_FORMAT(values[i]));
    return buffer_check(text, err);
}

/* Each connection gets the statements before any is waited for. `first` takes what the first
 * answers, and *alike tells whether all others answer the same. */
static bool send_to_all(db_connection *const *all, size_t count, const char *first_sql,
                        const char *sql, transcript *first, bool *alike, error *err)
{
    bool done = true;
    for (size_t i = 0; done && i < count; i++)
        done = my_send((my_connection *)all[i], i == 0 ? first_sql : sql, err);
    transcript other = {.base = {.row = transcribe}};
    *alike = true;
    for (size_t i = 0; done && i < count; i++) {
        transcript *own = i == 0 && first != NULL ? first : &other;
        own->text.length = 0;
        done = my_take_results((my_connection *)all[i], &own->base, err);
        *alike &=
            first == NULL || slice_equal(buffer_slice(&own->text), buffer_slice(&first->text));
    }
    buffer_free(&other.text);
    return done;
}

static bool take_snapshots(db_connection *const *all, size_t count, error *err)
{
    return send_to_all(all, count, SNAPSHOT, PATIENCE SNAPSHOT, NULL, &(bool){false}, err);
}

typedef enum { PROOF_IMPOSSIBLE, PROOF_FAILED, PROOF_FOUND } proof;

/* MariaDB tells where in the binary log each snapshot stands; without a log, at 0. */
static bool prove_by_binlog(db_connection *const *all, size_t count, proof *result, error *err)
{
    transcript first = {.base = {.row = transcribe}};
    bool alike, done = send_to_all(all, count, SNAPSHOT POSITION, PATIENCE SNAPSHOT POSITION,
                                   &first, &alike, err) &&
                       buffer_text(&first.text, err) != NULL;
    const char *place = done ? strcasestr((const char *)first.text.data, "position;") : NULL;
    bool has_log = place != NULL && strtoll(place + strlen("position;"), NULL, 10) > 0;
    *result = !has_log ? PROOF_IMPOSSIBLE : alike ? PROOF_FOUND : PROOF_FAILED;
    buffer_free(&first.text);
    return done;
}

/* A transaction owns its GTID from before it becomes visible until it is listed as executed. */
static bool prove_by_gtid(db_connection *const *all, size_t count, proof *result, error *err)
{
    db_rows before = {0}, after[2] = {0};
    bool has_gtids = db_query(all[0], &before, err,
                              "SELECT @@global.gtid_executed, @@global.gtid_mode = 'ON'") &&
                     db_cell(&before, 0, 0) != NULL && db_cell_integer(&before, 0, 1, 0);
    bool done =
        take_snapshots(all, count, err) &&
        (!has_gtids ||
         db_query_several(all[0], "SELECT @@global.gtid_owned = ''; SELECT @@global.gtid_executed",
                          after, COUNT_OF(after), err));
    const char *executed = db_cell(&after[1], 0, 0);
    bool same = has_gtids && db_cell_integer(&after[0], 0, 0, false) && executed != NULL &&
                strcmp(executed, db_cell(&before, 0, 0)) == 0;
    *result = !has_gtids ? PROOF_IMPOSSIBLE : same ? PROOF_FOUND : PROOF_FAILED;
    db_rows_free(&before);
    db_rows_free(&after[0]);
    db_rows_free(&after[1]);
    return done;
}

/* Starting a transaction gives up a connection's locks, so the lock needs one of its own. */
static bool snapshot_under_lock(db_connection *const *all, size_t count,
                                const db_read_request *request, proof *result, error *err)
{
    buffer tables = {0};
    for (size_t i = 0; i < request->table_count; i++)
        buffer_format(&tables, "%s%s READ", i > 0 ? ", " : "", request->tables[i].sql_name);
    db_connection *guard = NULL;
    bool locked = buffer_text(&tables, err) != NULL &&
                  db_connect(all[0]->login, DB_READ_ONLY, all[0]->job, &guard, err) &&
                  db_query(guard, NULL, err, "SET lock_wait_timeout = %d; LOCK TABLES %s",
                           (int64_t)LOCK_WAIT_SECONDS, (const char *)tables.data);
    if (!locked)
        log_info(all[0]->job, "Could not lock the table for a moment: %s", err->message);
    bool done =
        !locked || (take_snapshots(all, count, err) && db_query(guard, NULL, err, "UNLOCK TABLES"));
    *result = locked ? PROOF_FOUND : *result;
    db_close(guard);
    buffer_free(&tables);
    return done;
}

bool my_begin_read(db_connection *const *all, size_t count, const db_read_request *request,
                   db_snapshot *obtained, error *err)
{
    *obtained = SNAPSHOT_NONE;
    if (request->relaxed)
        return send_to_all(all, count, RELAXED, PATIENCE RELAXED, NULL, &(bool){false}, err);
    bool transactional = true;
    for (size_t i = 0; i < request->table_count; i++)
        transactional &= request->tables[i].transactional;
    if (count == 1 || !transactional) {
        *obtained = transactional ? SNAPSHOT_SHARED : SNAPSHOT_NONE;
        return take_snapshots(all, count, err);
    }
    bool done = true, mariadb = mariadb_connection(((my_connection *)all[0])->handle);
    proof result = PROOF_FAILED;
    for (int i = 0; done && i < ATTEMPTS && result == PROOF_FAILED; i++)
        done = (mariadb ? prove_by_binlog : prove_by_gtid)(all, count, &result, err);
    if (done && result != PROOF_FOUND && request->insist_shared && request->table_count > 0)
        done = snapshot_under_lock(all, count, request, &result, err);
    *obtained = result == PROOF_FOUND ? SNAPSHOT_SHARED : SNAPSHOT_SEPARATE;
    return done;
}
