/* SQLite lets any column hold any value. A column gets the type that it was declared with, and a
 * value that does not fit is a misfit: text shows it as it is, and typed formats stop. */
#include "db/sqlite/connection.h"

#include <math.h>
#include <stdlib.h>

#include "batch/decimal.h"
#include "batch/parse_usual.h"
#include "batch/spell.h"

#define ROWS_TO_GUESS_FROM 1000

/* The first whose name is part of the declared type applies. */
static const field declared_types[] = {
    {.name = "BOOL", .type = TYPE_BOOL, .jdbc = JDBC_BIT},
    {.name = "INT", .type = TYPE_INT64, .jdbc = JDBC_BIGINT},
    {.name = "CHAR", .type = TYPE_STRING, .jdbc = JDBC_VARCHAR},
    {.name = "BLOB", .type = TYPE_BINARY, .jdbc = JDBC_VARBINARY},
    {.name = "BINARY", .type = TYPE_BINARY, .jdbc = JDBC_VARBINARY},
    {.name = "REAL", .type = TYPE_DOUBLE, .jdbc = JDBC_DOUBLE},
    {.name = "FLOA", .type = TYPE_DOUBLE, .jdbc = JDBC_DOUBLE},
    {.name = "DOUB", .type = TYPE_DOUBLE, .jdbc = JDBC_DOUBLE},
    {.name = "DEC", .type = TYPE_NUMERIC, .jdbc = JDBC_DECIMAL},
    {.name = "NUM", .type = TYPE_NUMERIC, .jdbc = JDBC_NUMERIC},
    {.name = "DATETIME", .type = TYPE_TIMESTAMP, .jdbc = JDBC_TIMESTAMP, .scale = 6},
    {.name = "TIMESTAMP", .type = TYPE_TIMESTAMP, .jdbc = JDBC_TIMESTAMP, .scale = 6},
    {.name = "DATE", .type = TYPE_DATE, .jdbc = JDBC_DATE},
    {.name = "TIME", .type = TYPE_TIME, .jdbc = JDBC_TIME, .scale = 6},
    {.name = "", .type = TYPE_STRING, .jdbc = JDBC_VARCHAR},
};

static field describe_type(const char *declared)
{
    const field *known = declared_types;
    while (strcasestr(declared, known->name) == NULL)
        known++;
    field found = *known;
    char *size = strchr(declared, '(');
    if (found.type == TYPE_NUMERIC && size != NULL) {
        long precision = strtol(size + 1, &size, 10);
        size += strspn(size, " ");
        long scale = *size == ',' ? strtol(size + 1, NULL, 10) : 0;
        if (scale >= 0 && scale <= precision && precision <= 1000)
            field_set_decimal(&found, (int)precision, (int)scale);
    }
    return found;
}

static void end_statement(lite_connection *self)
{
    sqlite3_finalize(self->statement);
    self->statement = NULL;
}

bool lite_start(db_connection *db, const char *sql, const schema *columns, error *err)
{
    lite_connection *self = (lite_connection *)db;
    end_statement(self);
    if (sqlite3_prepare_v2(self->handle, sql, -1, &self->statement, NULL) != SQLITE_OK)
        return lite_fail(self, err);
    size_t count = (size_t)sqlite3_column_count(self->statement);
    if (count == 0)
        return error_set(err, "the SQL returns no rows");
    return columns == NULL || count == columns->count ||
           error_set(err, "the number of columns changed during the import");
}

/* An expression has no declared type, so its first values decide. `origin` collects their kinds. */
static bool guess_types(lite_connection *self, field *fields, size_t count, error *err)
{
    int status = SQLITE_ROW;
    for (int row = 0;
         row < ROWS_TO_GUESS_FROM && (status = sqlite3_step(self->statement)) == SQLITE_ROW;
         row++) {
        for (size_t i = 0; i < count; i++)
            fields[i].origin |= 1U << sqlite3_column_type(self->statement, (int)i);
    }
    for (size_t i = 0; i < count; i++) {
        unsigned kinds = fields[i].origin & ~(1U << SQLITE_NULL);
        const char *name = fields[i].name;
        if (sqlite3_column_decltype(self->statement, (int)i) == NULL)
            fields[i] = describe_type(kinds == 0 || kinds & 1U << SQLITE_TEXT ? ""
                                      : kinds & 1U << SQLITE_BLOB             ? "BLOB"
                                      : kinds & 1U << SQLITE_FLOAT            ? "REAL"
                                                                              : "INT");
        fields[i].name = name;
        fields[i].origin = 0;
    }
    return status == SQLITE_ROW || status == SQLITE_DONE || lite_fail(self, err);
}

bool lite_describe(db_connection *db, const char *sql, schema *columns, error *err)
{
    lite_connection *self = (lite_connection *)db;
    size_t first = columns->count;
    bool done = lite_start(db, sql, NULL, err), all_declared = true;
    for (int i = 0; done && i < sqlite3_column_count(self->statement); i++) {
        const char *declared = sqlite3_column_decltype(self->statement, i);
        field each = describe_type(declared != NULL ? declared : "");
        each.name = sqlite3_column_name(self->statement, i);
        all_declared &= declared != NULL;
        done = each.name != NULL ? schema_add(columns, &each, err) : error_memory(err);
    }
    if (done && !all_declared)
        done = guess_types(self, columns->fields + first, columns->count - first, err);
    end_statement(self);
    return done;
}

/* Text that reads as a date, but says more or something else than the date would. */
static bool means_more(slice text, value_type type)
{
    moment parts;
    return type != TYPE_TIME && type_is_temporal(type) && text.length > strlen("2024-02-29") &&
           parse_moment(text, &parts) <= PARSE_INEXACT && parts.offset != 0;
}

static bool set_usual_time(column *to, size_t row, const field *wanted, slice text)
{
    uint8_t copy[SPELL_ROOM + BUFFER_SLACK] = {0};
    if (text.length > SPELL_ROOM)
        return false;
    memcpy(copy, text.data, text.length);
    return parse_usual(&(slice){copy, text.length}, (tile){row, 1}, 1, wanted, to, NULL) == 0;
}

/* SQLite keeps a decimal as a double. One of up to 15 digits is the only such one to give that
 * double, so that its digits need not be searched for. */
static bool set_short_decimal(column *to, size_t row, const field *wanted, double value)
{
    if (wanted->precision == 0 || wanted->scale > 15)
        return false;
    double unit = (double)powers_of_ten[wanted->scale], scaled = value * unit;
    if (!(fabs(scaled) <
          (double)powers_of_ten[wanted->precision < 15 ? wanted->precision : 15] - 1))
        return false;
    int64_t unscaled = (int64_t)(scaled + copysign(0.5, scaled));
    if ((double)unscaled / unit != value)
        return false;
    if (wanted->type == TYPE_DECIMAL64) {
        to->int64s[row] = unscaled;
    } else if (wanted->type == TYPE_DECIMAL128) {
        to->int128s[row] = unscaled;
    } else {
        char *at = (char *)buffer_reserve(&to->bytes, SPELL_ROOM);
        if (at != NULL)
            buffer_end_at(&to->bytes, spell_decimal64(at, unscaled, wanted->scale));
        column_end_bytes(to, row);
    }
    return true;
}

static void set_from_text(column *to, size_t row, const field *wanted, slice text, int kind)
{
    if (wanted->type == TYPE_STRING || wanted->type == TYPE_BINARY) {
        column_set_bytes(to, row, text);
    } else if (type_is_temporal(wanted->type) && kind == SQLITE_TEXT && text.data != NULL &&
               set_usual_time(to, row, wanted, text)) {
        return;
    } else if ((type_is_temporal(wanted->type) && kind != SQLITE_TEXT) ||
               means_more(text, wanted->type)) {
        column_set_null(to, row, wanted->type);
        column_add_misfit(to, row, text, NULL);
    } else if (parse_value(text, wanted, to, row, NULL) != PARSE_OK) {
        column_add_misfit(to, row, text, NULL);
    }
}

static void set_value(column *to, size_t row, const field *wanted, sqlite3_value *value)
{
    char spelled[SPELL_ROOM];
    int kind = sqlite3_value_type(value);
    slice text;
    if (kind == SQLITE_NULL) {
        column_set_null(to, row, wanted->type);
        return;
    }
    if (type_is_decimal(wanted->type) && (kind == SQLITE_INTEGER || kind == SQLITE_FLOAT) &&
        set_short_decimal(to, row, wanted, sqlite3_value_double(value)))
        return;
    if (kind == SQLITE_INTEGER) {
        int64_t number = sqlite3_value_int64(value);
        if (wanted->type == TYPE_INT64) {
            to->int64s[row] = number;
            return;
        }
        text = slice_between(spelled, spell_int64(spelled, number));
        if (wanted->type == TYPE_DOUBLE && (int128)(double)number != number) {
            to->doubles[row] = (double)number;
            column_add_misfit(to, row, text, NULL);
            return;
        }
    } else if (kind == SQLITE_FLOAT) {
        if (wanted->type == TYPE_DOUBLE) {
            to->doubles[row] = sqlite3_value_double(value);
            return;
        }
        text = slice_between(spelled, spell_double(spelled, sqlite3_value_double(value)));
    } else {
        text.data = kind == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);
        text.length = (size_t)sqlite3_value_bytes(value);
        to->bytes.failed |= kind == SQLITE_TEXT && text.data == NULL;
    }
    set_from_text(to, row, wanted, text, kind);
}

bool lite_next(db_connection *db, batch *rows, error *err)
{
    lite_connection *self = (lite_connection *)db;
    batch_clear(rows);
    for (size_t bytes = 0;
         self->statement != NULL && rows->length < rows->capacity && bytes < BATCH_BYTES;) {
        int status = sqlite3_step(self->statement);
        if (status == SQLITE_DONE) {
            end_statement(self);
            break;
        }
        if (status != SQLITE_ROW)
            return lite_fail(self, err);
        bytes = 0;
        for (size_t i = 0; i < rows->schema->count; i++) {
            column *to = &rows->columns[i];
            set_value(to, rows->length, &rows->schema->fields[i],
                      sqlite3_column_value(self->statement, (int)i));
            bytes += to->bytes.length + to->misfit_text.length;
        }
        rows->length++;
    }
    return batch_check(rows, err);
}
