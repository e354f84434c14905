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
    bool binary; /* until a batch comes that only text can express */
    const char *sql_name, *columns;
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
        if (!pg_flush(self->connection, err))
            return false;
    }
    self->bytes.length = 0;
    return true;
}

static bool take_rows(copier *self, error *err)
{
    if (!self->feed->next(self->feed, &self->rows, err))
        return false;
    self->binary = self->binary && (self->rows == NULL || pg_binary_suits_rows(self->rows));
    return true;
}

static bool send_rows(copier *self, error *err)
{
    static const load_style style = {.offsets = true, .hex_prefix = "\\\\x"};
    bool binary = self->binary;
    if (binary)
        pg_binary_start(&self->bytes);
    for (size_t bytes = 0; self->rows != NULL && bytes < COPY_BYTES && binary == self->binary;) {
        if (!(binary ? pg_binary_append(self->rows, &self->bytes, err)
                     : load_append_lines(self->rows, &style, &self->bytes, err)))
            return false;
        bytes += self->bytes.length;
        self->sent += self->rows->length;
        if (!send_bytes(self, err) || !take_rows(self, err))
            return false;
    }
    if (binary)
        pg_binary_end(&self->bytes);
    return buffer_check(&self->bytes, err) && send_bytes(self, err);
}

static bool copy_once(copier *self, error *err)
{
    pg_connection *connection = self->connection;
    size_t first_row = self->sent;
    self->sql.length = 0;
    buffer_format(&self->sql, "COPY %s (%s) FROM STDIN%s", self->sql_name, self->columns,
                  self->binary ? " (FORMAT binary)" : "");
    const char *sql = buffer_text(&self->sql, err);
    PGresult *result;
    if (sql == NULL || !pg_await(connection, PQsendQuery(connection->handle, sql), &result, err))
        return false;
    bool done = PQresultStatus(result) == PGRES_COPY_IN || pg_fail(connection, result, err);
    PQclear(result);
    if (!done)
        return false;
    if (!send_rows(self, err) ||
        !pg_await(connection, PQputCopyEnd(connection->handle, NULL), &result, err))
        return false;
    done = PQresultStatus(result) == PGRES_COMMAND_OK || explain(self, result, first_row, err);
    if (done)
        self->feed->declined += self->sent - first_row - strtoull(PQcmdTuples(result), NULL, 10);
    PQclear(result);
    return done;
}

bool pg_insert(db_connection *db, const char *sql_name, row_feed *feed, error *err)
{
    copier self = {.connection = (pg_connection *)db,
                   .feed = feed,
                   .sql_name = sql_name,
                   .binary = pg_binary_suits_columns(feed->columns)};
    buffer columns = {0};
    sql_list_columns(db, feed->columns, "", &columns);
    self.columns = buffer_text(&columns, err);
    bool done = self.columns != NULL && take_rows(&self, err);
    while (done && self.rows != NULL)
        done = copy_once(&self, err);
    buffer_free(&columns);
    buffer_free(&self.sql);
    buffer_free(&self.bytes);
    return done;
}
