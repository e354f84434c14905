/* Inserts through prepared statements of many rows, where LOAD DATA LOCAL is forbidden. */
#include <stdlib.h>

#include "db/mysql/load/load.h"

#define MOST_PARAMETERS 8192
#define SIZES 11 /* statements take 1, 2, 4 ... rows */

typedef struct {
    my_connection *connection;
    const char *sql_name;
    const schema *columns;
    MYSQL_STMT *statements[SIZES];
    size_t largest; /* the index of the largest size */
    MYSQL_BIND *binds;
    char (*texts)[SPELL_ROOM];
    size_t sent;
} inserter;

static bool fail(const inserter *self, MYSQL_STMT *statement, size_t count, error *err)
{
    return my_fail_at(mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement),
                      mysql_stmt_error(statement), (my_rows){self->columns, self->sent, count},
                      err);
}

static bool prepare(inserter *self, size_t size, error *err)
{
    const schema *columns = self->columns;
    buffer sql = {0};
    buffer_format(&sql, "INSERT INTO %s (", self->sql_name);
    sql_list_columns(&self->connection->base, columns, "", &sql);
    buffer_append_text(&sql, ") VALUES ");
    for (size_t row = 0; row < (size_t)1 << size; row++) {
        for (size_t i = 0; i < columns->count; i++) {
            bool instant = columns->fields[i].type == TYPE_INSTANT;
            buffer_append_text(&sql, i > 0 ? "," : row > 0 ? "),(" : "(");
            buffer_append_text(&sql, instant ? MY_INSTANT_BEFORE "?" MY_INSTANT_AFTER : "?");
        }
    }
    buffer_append_byte(&sql, ')');
    MYSQL_STMT *statement = self->statements[size] = mysql_stmt_init(self->connection->handle);
    bool done = statement != NULL && !sql.failed
                    ? mysql_stmt_prepare(statement, (const char *)sql.data, sql.length) == 0 ||
                          fail(self, statement, 0, err)
                    : error_memory(err);
    buffer_free(&sql);
    return done;
}

static enum enum_field_types wire_type(value_type type)
{
    switch (type) {
    case TYPE_BOOL:
        return MYSQL_TYPE_TINY;
    case TYPE_INT32:
        return MYSQL_TYPE_LONG;
    case TYPE_INT64:
    case TYPE_UINT64:
        return MYSQL_TYPE_LONGLONG;
    case TYPE_FLOAT:
        return MYSQL_TYPE_FLOAT;
    case TYPE_DOUBLE:
        return MYSQL_TYPE_DOUBLE;
    case TYPE_BINARY:
        return MYSQL_TYPE_BLOB;
    default:
        return MYSQL_TYPE_STRING;
    }
}

static void bind_value(MYSQL_BIND *bind, char *text, const field *type, const column *values,
                       size_t row)
{
    slice bytes;
    bind->is_null_value = false;
    if (column_is_null(values, row)) {
        bytes = load_misfit(values, row);
        bind->is_null_value = (my_bool)(bytes.length == 0);
    } else if (type_is_bytes(type->type)) {
        bytes = column_bytes(values, row);
    } else if (bind->buffer_type == MYSQL_TYPE_STRING) {
        bytes = slice_between(text, load_spell_fixed(text, type, values, row, &MY_LOAD_STYLE));
    } else {
        bytes = (slice){values->bools + row * type_width(type->type), type_width(type->type)};
    }
    bind->buffer = (void *)bytes.data;
    bind->length_value = bytes.length;
}

static bool insert_rows(inserter *self, const batch *rows, size_t first, size_t size, error *err)
{
    size_t count = (size_t)1 << size, width = self->columns->count;
    if (self->statements[size] == NULL && !prepare(self, size, err))
        return false;
    for (size_t row = 0, at = 0; row < count; row++) {
        for (size_t i = 0; i < width; i++, at++)
            bind_value(&self->binds[at], self->texts[at], &self->columns->fields[i],
                       &rows->columns[i], first + row);
    }
    MYSQL_STMT *statement = self->statements[size];
    if (mysql_stmt_bind_param(statement, self->binds) != 0 || mysql_stmt_execute(statement) != 0)
        return fail(self, statement, count, err);
    my_rows these = {self->columns, self->sent, count};
    self->sent += count;
    return my_check_warnings(self->connection, these, err);
}

static bool insert_batch(inserter *self, const batch *rows, error *err)
{
    size_t size = self->largest;
    for (size_t first = 0; first < rows->length; first += (size_t)1 << size) {
        while ((size_t)1 << size > rows->length - first)
            size--;
        if (!insert_rows(self, rows, first, size, err))
            return false;
    }
    return true;
}

static bool make_binds(inserter *self, error *err)
{
    size_t width = self->columns->count;
    while (self->largest + 1 < SIZES && width << (self->largest + 1) <= MOST_PARAMETERS)
        self->largest++;
    size_t count = width << self->largest;
    self->binds = calloc(count + 1, sizeof *self->binds);
    self->texts = calloc(count + 1, sizeof *self->texts);
    if (self->binds == NULL || self->texts == NULL)
        return error_memory(err);
    for (size_t at = 0; at < count; at++) {
        MYSQL_BIND *bind = &self->binds[at];
        value_type type = self->columns->fields[at % width].type;
        *bind = (MYSQL_BIND){.buffer_type = wire_type(type),
                             .is_unsigned = (my_bool)(type == TYPE_UINT64),
                             .length = &bind->length_value,
                             .is_null = &bind->is_null_value};
    }
    return true;
}

bool my_insert_prepared(my_connection *self, const char *sql_name, row_feed *feed, error *err)
{
    inserter state = {.connection = self, .sql_name = sql_name, .columns = feed->columns};
    bool done = make_binds(&state, err);
    const batch *rows;
    while (done && (done = feed->next(feed, &rows, err)) && rows != NULL)
        done = insert_batch(&state, rows, err);
    for (size_t i = 0; i < SIZES; i++) {
        if (state.statements[i] != NULL)
            mysql_stmt_close(state.statements[i]);
    }
    free(state.binds);
    free(state.texts);
    return done;
}
