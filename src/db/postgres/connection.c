#include "db/postgres/connection.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "db/login.h"
#include "db/socket.h"

static const db_dialect dialect = {
    .quote_open = '"',
    .quote_close = '"',
    .now = "SELECT CURRENT_TIMESTAMP",
    .list_databases = "SELECT datname FROM pg_catalog.pg_database ORDER BY 1",
};

bool pg_fail(pg_connection *self, const PGresult *result, error *err)
{
    const char *primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    const char *hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    slice words = slice_trim(slice_of(primary != NULL ? primary : PQerrorMessage(self->handle)));
    error_set(err, "%.*s%s%s", SLICE_FORMAT(words), detail != NULL ? ": " : "",
              detail != NULL ? detail : "");
    for (char *at = err->message; (at = strpbrk(at, "\n\t")) != NULL;)
        *at = ' ';
    if (state != NULL && strcmp(state, "42P01") == 0)
        err->kind = ERROR_NOT_FOUND;
    return hint != NULL && error_hint(err, "%s", hint);
}

bool pg_receive(pg_connection *self, error *err)
{
    struct pollfd socket = {.fd = PQsocket(self->handle), .events = POLLIN};
    /* Returns now and then regardless, as TLS may hold bytes that the socket no longer has. */
    int ready = socket.fd >= 0 ? poll(&socket, 1, 100) : 1;
    if (ready < 0 && errno != EINTR)
        return error_errno(err, errno, "cannot wait for the server");
    double now = self->read_seconds > 0 ? clock_seconds() : 0;
    if (ready != 0 || self->silent_since == 0)
        self->silent_since = ready != 0 ? 0 : now;
    else if (now - self->silent_since > (double)self->read_seconds)
        return error_set(err, "the server sent nothing for %" PRId64 " seconds (socketTimeout)",
                         self->read_seconds);
    return PQconsumeInput(self->handle) == 1 || pg_fail(self, NULL, err);
}

bool pg_next_result(pg_connection *self, PGresult **result, error *err)
{
    *result = NULL;
    while (PQisBusy(self->handle)) {
        if (!pg_receive(self, err))
            return false;
    }
    *result = PQgetResult(self->handle);
    return true;
}

static bool pg_connect(const db_login *login, db_access access, const context *job,
                       db_connection **opened, error *err)
{
    pg_connection *self = calloc(1, sizeof *self);
    if (self == NULL)
        return error_memory(err);
    self->base = (db_connection){login->driver, &dialect, login, job, 0};
    self->read_only = access == DB_READ_ONLY;
    *opened = &self->base;
    if (!pg_open(self, err))
        return false;
    self->socket = PQsocket(self->handle);
    db_watch_peer(self->socket);
    return true;
}

static void pg_close(db_connection *db)
{
    pg_connection *self = (pg_connection *)db;
    PQfreeCancel(self->canceller);
    PQfinish(self->handle);
    buffer_free(&self->received);
    free(self);
}

static void pg_cancel(db_connection *db)
{
    pg_connection *self = (pg_connection *)db;
    char ignored[256];
    shutdown(self->socket, SHUT_RDWR);
    PQcancel(self->canceller, ignored, sizeof ignored);
}

/* As the JDBC driver reports it; 20 stands for anything wider. */
static size_t display_width(Oid type, int modifier)
{
    static const struct {
        Oid type;
        size_t width;
    } fixed[] = {{PG_BOOL, 1},    {PG_INT2, 6},  {PG_INT4, 11}, {PG_OID, 10},
                 {PG_FLOAT4, 15}, {PG_DATE, 13}, {PG_TIME, 15}};
    if ((type == PG_VARCHAR || type == PG_BPCHAR) && modifier > 0)
        return (size_t)modifier - 4;
    if (type == PG_NUMERIC && modifier > 0)
        return 1 + (size_t)((modifier - 4) >> 16) + (((modifier - 4) & 0xffff) != 0);
    if (type == PG_TIME && modifier >= 0)
        return 8 + (size_t)modifier + (modifier > 0);
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        if (fixed[i].type == type)
            return fixed[i].width;
    }
    return type == PG_BIT && modifier > 0 ? (size_t)modifier : 20;
}

static bool deliver(const PGresult *result, bool first, db_listener *listener, error *err)
{
    arena memory = {0};
    size_t count = (size_t)PQnfields(result);
    slice *values = arena_array(&memory, count, sizeof *values, err);
    bool done = values != NULL;
    if (done && first && listener->columns != NULL) {
        const char **names = arena_array(&memory, count, sizeof *names, err);
        size_t *widths = arena_array(&memory, count, sizeof *widths, err);
        done = names != NULL && widths != NULL;
        for (int i = 0; done && i < (int)count; i++) {
            names[i] = PQfname(result, i);
            widths[i] = display_width(PQftype(result, i), PQfmod(result, i));
        }
        done = done && listener->columns(listener, names, widths, count, err);
    }
    for (int row = 0; done && row < PQntuples(result); row++) {
        for (int i = 0; i < (int)count; i++)
            values[i] =
                PQgetisnull(result, row, i) ? (slice){0} : slice_of(PQgetvalue(result, row, i));
        done = listener->row(listener, values, count, err);
    }
    arena_free(&memory);
    return done;
}

/* Each statement is made read-only by itself: a setting of the session would outlive us behind a
 * connection pool. */
static bool send_statement(pg_connection *self, const char *sql, error *err)
{
    buffer guarded = {0};
    if (self->read_only && PQtransactionStatus(self->handle) == PQTRANS_IDLE) {
        buffer_format(&guarded, "SET TRANSACTION READ ONLY; %s", sql);
        sql = buffer_text(&guarded, err);
    }
    bool sent = sql != NULL && (PQsendQuery(self->handle, sql) == 1 || pg_fail(self, NULL, err));
    buffer_free(&guarded);
    return sent;
}

static bool pg_execute(db_connection *db, const char *sql, db_listener *listener, error *err)
{
    pg_connection *self = (pg_connection *)db;
    if (!send_statement(self, sql, err))
        return false;
    PQsetSingleRowMode(self->handle);
    bool done = true, first = true;
    error later;
    for (PGresult *result; pg_next_result(self, &result, done ? err : &later); PQclear(result)) {
        if (result == NULL)
            return done;
        ExecStatusType status = PQresultStatus(result);
        if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT) {
            PQclear(result);
            return error_set(err, "COPY from or to the client is what export and import do");
        }
        if (done && status == PGRES_FATAL_ERROR)
            done = pg_fail(self, result, err);
        if (done && listener != NULL && PQnfields(result) > 0)
            done = deliver(result, first, listener, err);
        first = status != PGRES_SINGLE_TUPLE;
        db->affected_rows = strtoll(PQcmdTuples(result), NULL, 10);
    }
    return false;
}

static void pg_quote_text(db_connection *db, slice text, buffer *sql)
{
    (void)db;
    if (text.length > 0 && memchr(text.data, '\\', text.length) != NULL)
        buffer_append_text(sql, " E");
    db_enclose(text, '\'', '\'', '\\', sql);
}

/* The lock comes before the snapshot: TRUNCATE and ALTER TABLE hide rows from older snapshots. */
static bool begin_first(db_connection *db, const db_read_request *request, error *err)
{
    buffer sql = {0};
    buffer_append_text(&sql, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    for (size_t i = 0; i < request->table_count; i++) {
        if (request->tables[i].lockable)
            buffer_format(&sql, "; LOCK TABLE %s IN ACCESS SHARE MODE",
                          request->tables[i].sql_name);
    }
    const char *text = buffer_text(&sql, err);
    bool done = text != NULL && pg_execute(db, text, NULL, err);
    buffer_free(&sql);
    return done;
}

/* The snapshot ends with its transaction, which may now be idle for long. */
static bool pg_share_snapshot(db_connection *db, buffer *name, error *err)
{
    db_rows found = {0};
    bool done = db_query(db, &found, err,
                         "SELECT pg_export_snapshot(), "
                         "set_config('idle_in_transaction_session_timeout', '0', true)");
    const char *text = db_cell(&found, 0, 0);
    buffer_append_text(name, text != NULL ? text : "");
    db_rows_free(&found);
    return done && buffer_text(name, err) != NULL;
}

static bool pg_join_snapshot(db_connection *db, const char *name, error *err)
{
    return db_query(db, NULL, err,
                    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT %T; "
                    "SET LOCAL lock_timeout = '" DB_LOCK_PATIENCE_SECONDS "s'",
                    name);
}

/* PostgreSQL never shows uncommitted rows, so a relaxed read is the same as any other. */
static bool pg_begin_read(db_connection *const *all, size_t count, const db_read_request *request,
                          db_snapshot *obtained, error *err)
{
    buffer name = {0};
    bool done =
        begin_first(all[0], request, err) && (count == 1 || pg_share_snapshot(all[0], &name, err));
    for (size_t i = 1; done && i < count; i++)
        done = pg_join_snapshot(all[i], (const char *)name.data, err);
    buffer_free(&name);
    *obtained = SNAPSHOT_SHARED;
    return done;
}

const db_driver postgres_driver = {
    .name = "postgres",
    .prefixes = {"jdbc:postgresql:"},
    .parse_url = db_url_parse,
    .check_login = pg_check_login,
    .connect = pg_connect,
    .close = pg_close,
    .cancel = pg_cancel,
    .execute = pg_execute,
    .quote_text = pg_quote_text,
    .list_tables = pg_list_tables,
    .find_table = pg_find_table,
    .describe = pg_describe,
    .estimate = pg_estimate,
    .page_range = pg_page_range,
    .begin_read = pg_begin_read,
    .share_snapshot = pg_share_snapshot,
    .join_snapshot = pg_join_snapshot,
    .select_as = pg_select_as,
    .start = pg_start,
    .next = pg_next,
    .rows_are_untyped = true,
};
