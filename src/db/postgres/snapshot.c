/* One connection takes a snapshot, and the others join it. */
#include "db/postgres/connection.h"

#define FIRST_WITH_IDLE_TIMEOUT 90600

/* A connection may be idle for long: while the target is slow, or others are still reading. */
static void append_begin(db_connection *db, buffer *sql)
{
    buffer_append_text(sql, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    if (PQserverVersion(((pg_connection *)db)->handle) >= FIRST_WITH_IDLE_TIMEOUT)
        buffer_append_text(sql, "; SET LOCAL idle_in_transaction_session_timeout = 0");
}

/* Runs the statements, if any, and then appends the snapshot's name. */
static bool export_snapshot(db_connection *db, const char *before, buffer *name, error *err)
{
    db_rows found = {0};
    bool done = db_query(db, &found, err, "%sSELECT pg_export_snapshot()", before);
    const char *text = db_cell(&found, 0, 0);
    buffer_append_text(name, text != NULL ? text : "");
    db_rows_free(&found);
    return done && buffer_text(name, err) != NULL;
}

bool pg_share_snapshot(db_connection *db, buffer *name, error *err)
{
    return export_snapshot(db, "", name, err);
}

static bool join_all(db_connection *const *all, size_t count, const char *name, error *err)
{
    buffer sql = {0};
    append_begin(all[0], &sql);
    db_format(all[0], &sql,
              "; SET TRANSACTION SNAPSHOT %T; SET LOCAL lock_timeout = '" DB_LOCK_PATIENCE_SECONDS
              "s'",
              name);
    bool done = buffer_text(&sql, err) != NULL;
    for (size_t i = 0; done && i < count; i++)
        done = pg_send((pg_connection *)all[i], (const char *)sql.data, err);
    for (size_t i = 0; done && i < count; i++)
        done = pg_take_results((pg_connection *)all[i], NULL, err);
    buffer_free(&sql);
    return done;
}

bool pg_join_snapshot(db_connection *db, const char *name, error *err)
{
    return join_all(&db, 1, name, err);
}

/* PostgreSQL never shows uncommitted rows, so a relaxed read is the same as any other. The locks
 * come before the snapshot: TRUNCATE and ALTER TABLE hide rows from older snapshots. */
bool pg_begin_read(db_connection *const *all, size_t count, const db_read_request *request,
                   db_snapshot *obtained, error *err)
{
    buffer sql = {0}, name = {0};
    append_begin(all[0], &sql);
    for (size_t i = 0; i < request->table_count; i++) {
        if (request->tables[i].lockable)
            buffer_format(&sql, "; LOCK TABLE %s IN ACCESS SHARE MODE",
                          request->tables[i].sql_name);
    }
    buffer_append_byte(&sql, ';');
    const char *text = buffer_text(&sql, err);
    bool done = text != NULL &&
                (count == 1 ? db_query(all[0], NULL, err, "%s", text)
                            : export_snapshot(all[0], text, &name, err) &&
                                  join_all(all + 1, count - 1, (const char *)name.data, err));
    buffer_free(&sql);
    buffer_free(&name);
    *obtained = SNAPSHOT_SHARED;
    return done;
}
