/* MySQL cannot hand one connection's snapshot to another. So all take theirs at once, and we try to
 * prove that nothing was committed in between; or, if it matters, keep writers out for a moment. */
#include "db/mysql/connection.h"

#define ATTEMPTS 3
#define LOCK_WAIT_SECONDS 2

#define PATIENCE "SET lock_wait_timeout = " DB_LOCK_PATIENCE_SECONDS "; "
#define RELAXED "SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED"
#define SNAPSHOT                                                \
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ; " \
    "START TRANSACTION WITH CONSISTENT SNAPSHOT"

/* Each connection gets the statements before any is waited for. */
static bool send_to_all(db_connection *const *all, size_t count, const char *first_sql,
                        const char *sql, error *err)
{
    for (size_t i = 0; i < count; i++) {
        const char *own = i == 0 ? first_sql : sql;
        if (mysql_send_query(((my_connection *)all[i])->handle, own, strlen(own)) != 0)
            return my_fail((my_connection *)all[i], err);
    }
    for (size_t i = 0; i < count; i++) {
        MYSQL *handle = ((my_connection *)all[i])->handle;
        int status = mysql_read_query_result(handle) == 0 ? 0 : 1;
        while (status == 0)
            status = mysql_next_result(handle);
        if (status > 0)
            return my_fail((my_connection *)all[i], err);
    }
    return true;
}

static bool take_snapshots(db_connection *const *all, size_t count, error *err)
{
    return send_to_all(all, count, SNAPSHOT, PATIENCE SNAPSHOT, err);
}

static bool same_cell(const db_rows *a, const db_rows *b, size_t row, size_t index)
{
    const char *one = db_cell(a, row, index), *other = db_cell(b, row, index);
    return one != NULL && other != NULL && strcmp(one, other) == 0;
}

typedef enum { PROOF_IMPOSSIBLE, PROOF_FAILED, PROOF_FOUND } proof;

/* MariaDB tells where in the binary log each snapshot stands. */
static bool prove_by_binlog(db_connection *const *all, size_t count, db_rows *first, db_rows *other,
                            proof *result, error *err)
{
    static const char position[] = "SHOW SESSION STATUS LIKE 'binlog_snapshot_%%'";
    if (!take_snapshots(all, count, err) || !db_query(all[0], first, err, position))
        return false;
    *result = db_cell_integer(first, 1, 1, 0) > 0 ? PROOF_FOUND : PROOF_IMPOSSIBLE;
    for (size_t i = 1; i < count && *result == PROOF_FOUND; i++) {
        if (!db_query(all[i], other, err, position))
            return false;
        if (!same_cell(first, other, 0, 1) || !same_cell(first, other, 1, 1))
            *result = PROOF_FAILED;
    }
    return true;
}

/* A transaction owns its GTID from before it becomes visible until it is listed as executed. */
static bool prove_by_gtid(db_connection *const *all, size_t count, db_rows *before, db_rows *after,
                          proof *result, error *err)
{
    static const char executed[] = "SELECT @@global.gtid_executed, @@global.gtid_mode = 'ON'";
    *result = PROOF_IMPOSSIBLE;
    bool has_gtids = db_query(all[0], before, err, executed) && db_cell_integer(before, 0, 1, 0);
    if (!take_snapshots(all, count, err))
        return false;
    if (!has_gtids)
        return true;
    if (!db_query(all[0], after, err, "SELECT @@global.gtid_owned = ''"))
        return false;
    bool none_owned = db_cell_integer(after, 0, 0, 0);
    if (!db_query(all[0], after, err, executed))
        return false;
    *result = none_owned && same_cell(before, after, 0, 0) ? PROOF_FOUND : PROOF_FAILED;
    return true;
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
        return send_to_all(all, count, RELAXED, PATIENCE RELAXED, err);
    bool transactional = true;
    for (size_t i = 0; i < request->table_count; i++)
        transactional &= request->tables[i].transactional;
    if (count == 1 || !transactional) {
        *obtained = transactional ? SNAPSHOT_SHARED : SNAPSHOT_NONE;
        return take_snapshots(all, count, err);
    }
    bool done = true, mariadb = mariadb_connection(((my_connection *)all[0])->handle);
    proof result = PROOF_FAILED;
    db_rows one = {0}, other = {0};
    for (int i = 0; done && i < ATTEMPTS && result == PROOF_FAILED; i++)
        done = (mariadb ? prove_by_binlog : prove_by_gtid)(all, count, &one, &other, &result, err);
    db_rows_free(&one);
    db_rows_free(&other);
    if (done && result != PROOF_FOUND && request->insist_shared && request->table_count > 0)
        done = snapshot_under_lock(all, count, request, &result, err);
    *obtained = result == PROOF_FOUND ? SNAPSHOT_SHARED : SNAPSHOT_SEPARATE;
    return done;
}
