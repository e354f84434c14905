/* Inserts through prepared statements of many rows. */
#include <stdlib.h>

#include "db/mysql/load/load.h"

#define MOST_PARAMETERS 8192
#define SIZES 11 /* statements take 1, 2, 4 ... rows */

#define PARAMETER_BYTES (SPELL_ROOM + 16) /* the most that one takes, beside a string's bytes */

typedef struct my_statements {
    MYSQL_STMT *of_size[SIZES];
    size_t largest; /* the index of the largest size */
    MYSQL_BIND *binds;
    char (*texts)[SPELL_ROOM];
} my_statements;

static bool fail(const my_insertion *self, MYSQL_STMT *statement, size_t count, error *err)
{
    if (my_is_lost(self->connection))
        return my_fail(self->connection, err);
    return my_fail_at(mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement),
                      mysql_stmt_error(statement),
                      (my_rows){self->feed->columns, self->sent, count}, err);
}

static bool prepare(my_insertion *self, size_t size, error *err)
{
    const schema *columns = self->feed->columns;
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
    MYSQL_STMT *statement = self->statements->of_size[size] =
        mysql_stmt_init(self->connection->handle);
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

static bool insert_rows(my_insertion *self, size_t first, size_t size, error *err)
{
    my_statements *own = self->statements;
    const schema *columns = self->feed->columns;
    size_t count = (size_t)1 << size;
    if (own->of_size[size] == NULL && !prepare(self, size, err))
        return false;
    for (size_t row = 0, at = 0; row < count; row++) {
        for (size_t i = 0; i < columns->count; i++, at++)
            bind_value(&own->binds[at], own->texts[at], &columns->fields[i],
                       &self->rows->columns[i], first + row);
    }
    MYSQL_STMT *statement = own->of_size[size];
    if (mysql_stmt_bind_param(statement, own->binds) != 0 || mysql_stmt_execute(statement) != 0)
        return fail(self, statement, count, err);
    my_rows these = {columns, self->sent, count};
    self->sent += count;
    return my_check_warnings(self->connection, these, err);
}

static bool make_statements(my_insertion *self, error *err)
{
    my_statements *own = self->statements = calloc(1, sizeof *own);
    if (own == NULL)
        return error_memory(err);
    size_t width = self->feed->columns->count;
    while (own->largest + 1 < SIZES && width << (own->largest + 1) <= MOST_PARAMETERS)
        own->largest++;
    size_t count = width << own->largest;
    own->binds = calloc(count + 1, sizeof *own->binds);
    own->texts = calloc(count + 1, sizeof *own->texts);
    if (own->binds == NULL || own->texts == NULL)
        return error_memory(err);
    for (size_t at = 0; at < count; at++) {
        MYSQL_BIND *bind = &own->binds[at];
        value_type type = self->feed->columns->fields[at % width].type;
        *bind = (MYSQL_BIND){.buffer_type = wire_type(type),
                             .is_unsigned = (my_bool)(type == TYPE_UINT64),
                             .length = &bind->length_value,
                             .is_null = &bind->is_null_value};
    }
    return true;
}

static size_t string_bytes(const batch *rows, size_t first, size_t count)
{
    size_t bytes = 0;
    for (size_t i = 0; i < rows->schema->count; i++) {
        if (type_is_bytes(rows->schema->fields[i].type))
            bytes +=
                (size_t)(rows->columns[i].offsets[first + count] - rows->columns[i].offsets[first]);
    }
    return bytes;
}

static bool fits(const my_insertion *self, size_t first, size_t count)
{
    const batch *rows = self->rows;
    return count <= rows->length - first &&
           string_bytes(rows, first, count) + count * rows->schema->count * PARAMETER_BYTES <=
               self->packet_bytes;
}

/* The server would hang up on such a packet. */
static bool refuse_long_row(const my_insertion *self, error *err)
{
    error_set(err, "the row is longer than the server's max_allowed_packet, %zu bytes",
              self->packet_bytes);
    error_hint(err, "raise that setting on the server");
    return error_at_value(err, self->sent, NO_COLUMN);
}

bool my_insert_prepared(my_insertion *self, error *err)
{
    if (self->statements == NULL && !make_statements(self, err))
        return false;
    for (size_t first = 0, size; first < self->rows->length; first += (size_t)1 << size) {
        for (size = self->statements->largest; size > 0 && !fits(self, first, (size_t)1 << size);)
            size--;
        if (size == 0 && string_bytes(self->rows, first, 1) >= self->packet_bytes)
            return refuse_long_row(self, err);
        if (!insert_rows(self, first, size, err))
            return false;
    }
    return true;
}

void my_free_statements(my_statements *statements)
{
    if (statements == NULL)
        return;
    for (size_t i = 0; i < SIZES; i++) {
        if (statements->of_size[i] != NULL)
            mysql_stmt_close(statements->of_size[i]);
    }
    free(statements->binds);
    free(statements->texts);
    free(statements);
}
