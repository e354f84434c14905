/* Inserts through COPY. */
#include <stdlib.h>

#include "db/load/values.h"
#include "db/postgres/load/load.h"

/* A refusal shows only at the end of a COPY, so a large input takes several. */
#define COPY_BYTES ((size_t)128 << 20)
#define MESSAGE_BYTES ((size_t)256 << 10)

typedef struct {
    pg_connection *connection;
    row_feed *feed;
    const batch *rows; /* the next to send */
    size_t sent;
    buffer sql, bytes;
} copier;

/* The context of a refusal ends in: COPY orders, line 7, column note: "..." */
static bool explain(const copier *self, const PGresult *result, size_t first_row, error *err)
{
    pg_fail_at(self->connection, result, ROW_UNKNOWN, err);
    const char *where = PQresultErrorField(result, PG_DIAG_CONTEXT);
    if (where != NULL && !text_starts_with(where, "COPY "))
        where = strstr(where, "\nCOPY ");
    const char *line = where != NULL ? strstr(where, ", line ") : NULL;
    if (err->kind != ERROR_VALUE || line == NULL)
        return false;
    char *rest;
    unsigned long long number = strtoull(line + strlen(", line "), &rest, 10);
    if (number > 0)
        err->row = first_row + number - 1;
    const schema *columns = self->feed->columns;
    const char *name = text_starts_with(rest, ", column ") ? rest + strlen(", column ") : "";
    const char *named = PQresultErrorField(result, PG_DIAG_COLUMN_NAME);
    if (named != NULL)
        err->column = schema_find(columns, named);
    for (size_t i = 0; i < columns->count; i++) {
        size_t length = strlen(columns->fields[i].name);
        if (strncmp(name, columns->fields[i].name, length) == 0 &&
            (name[length] == ':' || name[length] == '\0'))
            err->column = i;
    }
    return false;
}

static bool send_bytes(copier *self, error *err)
{
    for (size_t done = 0; done < self->bytes.length; done += MESSAGE_BYTES) {
        size_t left = self->bytes.length - done;
        if (PQputCopyData(self->connection->handle, (const char *)self->bytes.data + done,
                          (int)(left < MESSAGE_BYTES ? left : MESSAGE_BYTES)) != 1)
            return pg_fail(self->connection, NULL, err);
    }
    self->bytes.length = 0;
    return true;
}

static bool send_rows(copier *self, error *err)
{
    static const load_style style = {.offsets = true, .hex_prefix = "\\\\x"};
    for (size_t bytes = 0; self->rows != NULL && bytes < COPY_BYTES;) {
        if (!load_append_lines(self->rows, &style, &self->bytes, err))
            return false;
        bytes += self->bytes.length;
        self->sent += self->rows->length;
        if (!send_bytes(self, err) || !self->feed->next(self->feed, &self->rows, err))
            return false;
    }
    return true;
}

static bool copy_once(copier *self, const char *sql, error *err)
{
    pg_connection *connection = self->connection;
    size_t first_row = self->sent;
    PGresult *result = PQexec(connection->handle, sql);
    bool done = PQresultStatus(result) == PGRES_COPY_IN || pg_fail(connection, result, err);
    PQclear(result);
    if (!done)
        return false;
    done = send_rows(self, err);
    if (PQputCopyEnd(connection->handle, done ? NULL : "the export was abandoned") != 1)
        return done && pg_fail(connection, NULL, err);
    error later;
    for (; pg_next_result(connection, &result, done ? err : &later); PQclear(result)) {
        if (result == NULL)
            return done;
        if (done && PQresultStatus(result) != PGRES_COMMAND_OK)
            done = explain(self, result, first_row, err);
    }
    return false;
}

bool pg_insert(db_connection *db, const char *sql_name, row_feed *feed, error *err)
{
    copier self = {.connection = (pg_connection *)db, .feed = feed};
    buffer_format(&self.sql, "COPY %s (", sql_name);
    sql_list_columns(db, feed->columns, "", &self.sql);
    buffer_append_text(&self.sql, ") FROM STDIN");
    const char *sql = buffer_text(&self.sql, err);
    bool done = sql != NULL && feed->next(feed, &self.rows, err);
    while (done && self.rows != NULL)
        done = copy_once(&self, sql, err);
    buffer_free(&self.sql);
    buffer_free(&self.bytes);
    return done;
}
