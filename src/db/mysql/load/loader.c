#include <errmsg.h>
#include <mysqld_error.h>
#include <stdlib.h>

#include "db/mysql/load/load.h"

/* The message says: for column 'note', or: for column `shop`.`orders`.`note` */
static size_t named_column(const schema *columns, const char *message)
{
    const char *mention = strcasestr(message, "column ");
    for (size_t i = 0; mention != NULL && columns != NULL && i < columns->count; i++) {
        const char *name = columns->fields[i].name;
        size_t length = strlen(name);
        for (const char *at = mention; length > 0 && (at = strstr(at + 1, name)) != NULL;) {
            if (strchr("'`", at[-1]) != NULL && at[length] == at[-1] && at[length + 1] != '.')
                return i;
        }
    }
    return NO_COLUMN;
}

/* Takes " at row 7" off the message, as that counts within one statement. 0 if it is not there. */
static size_t take_row_number(char *message)
{
    char *last = NULL, *end;
    for (char *at = message; (at = strstr(at, " at row ")) != NULL; at++)
        last = at;
    size_t number = last != NULL ? strtoull(last + strlen(" at row "), &end, 10) : 0;
    if (number == 0 || (*end != '\0' && strcmp(end, ".") != 0))
        return 0;
    *last = '\0';
    return number;
}

static bool is_about_data(unsigned code, const char *state)
{
    static const char *const classes[] = {"22", "23", "01", "44", "45"};
    enum { MYSQL_CHECK_VIOLATED = 3819, MYSQL_IMPOSSIBLE_CONVERSION = 3988 };
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (text_starts_with(state, classes[i]))
            return true;
    }
    return code == ER_TRUNCATED_WRONG_VALUE_FOR_FIELD || code == MYSQL_CHECK_VIOLATED ||
           code == MYSQL_IMPOSSIBLE_CONVERSION || code == ER_NO_PARTITION_FOR_GIVEN_VALUE ||
           code == ER_WARN_INVALID_TIMESTAMP;
}

bool my_fail_at(unsigned code, const char *state, const char *message, my_rows rows, error *err)
{
    my_fail_with(code, message, err);
    size_t number = take_row_number(err->message);
    if (code == ER_NO_DEFAULT_FOR_FIELD || !is_about_data(code, state))
        return false;
    if (rows.count == 1)
        number = 1;
    bool known = rows.first != ROW_UNKNOWN && number > 0 && number <= rows.count;
    return error_at_value(err, known ? rows.first + number - 1 : ROW_UNKNOWN,
                          named_column(rows.columns, message));
}

bool my_fail_last(my_connection *self, my_rows rows, error *err)
{
    MYSQL *handle = self->handle;
    return my_fail_at(mysql_errno(handle), mysql_sqlstate(handle), mysql_error(handle), rows, err);
}

static bool is_harmless(int64_t code, const char *message)
{
    return text_starts_with(message, "Combining the storage engines") ||
           code == ER_BINLOG_UNSAFE_STATEMENT || code == ER_WARN_DEPRECATED_SYNTAX ||
           code == ER_SP_FETCH_NO_DATA || code == ER_WARN_DEPRECATED_SYNTAX_NO_REPLACEMENT;
}

bool my_check_warnings(my_connection *self, my_rows rows, error *err)
{
    size_t count = mysql_warning_count(self->handle);
    if (count == 0)
        return true;
    db_rows warnings = {0};
    bool done = db_query(&self->base, &warnings, err, "SHOW WARNINGS");
    for (size_t i = 0; done && i < warnings.length; i++) {
        int64_t code = db_cell_integer(&warnings, i, 1, 0);
        const char *message = db_cell(&warnings, i, 2);
        if (message != NULL && !is_harmless(code, message))
            done = my_fail_at((unsigned)code, "01000", message, rows, err);
    }
    if (done && warnings.length < count)
        done = error_set(err, "the server gave %zu warnings, and does not show them all", count);
    db_rows_free(&warnings);
    return done;
}

/* Takes the digits of DOUBLE(10,2). */
static void size_float(field *each, const char *declared)
{
    char *rest = strchr(declared, '(');
    if ((each->type != TYPE_FLOAT && each->type != TYPE_DOUBLE) || rest == NULL)
        return;
    each->precision = (int)strtol(rest + 1, &rest, 10);
    each->scale = *rest == ',' ? (int)strtol(rest + 1, NULL, 10) : 0;
}

static bool my_inspect(db_connection *db, const db_table *table, schema *columns,
                       load_traits *traits, error *err)
{
    enum { NAME, TYPE, EXTRA = 5 };
    db_rows found = {0};
    bool done = db_query(db, &found, err, "SHOW COLUMNS FROM %s", table->sql_name);
    traits->floats_are_rounded = true;
    for (size_t i = 0; done && i < found.length; i++) {
        const char *name = db_cell(&found, i, NAME), *extra = db_cell(&found, i, EXTRA);
        size_t index = schema_find(columns, name);
        if (index != NO_COLUMN)
            size_float(&columns->fields[index], db_cell(&found, i, TYPE));
        if (extra != NULL && (strstr(extra, "VIRTUAL") != NULL || strstr(extra, "STORED") != NULL ||
                              strstr(extra, "PERSISTENT") != NULL))
            done = text_list_add(&traits->computed, &traits->memory, slice_of(name), err);
    }
    db_rows_free(&found);
    return done;
}

/* A zone that turns its clocks back shows two instants alike, so instants are loaded in UTC;
 * unless a default or a trigger would then put another time of day into the table. */
static bool choose_zone(db_connection *db, const db_table *table, error *err)
{
    db_rows found = {0};
    bool done = db_query(db, &found, err,
                         "SHOW COLUMNS FROM %s WHERE Type NOT LIKE 'timestamp%%' AND LOWER(CONVERT("
                         "CONCAT_WS(' ', `Default`, Extra) USING utf8mb4)) REGEXP 'cur|now|time'",
                         table->sql_name);
    if (done && found.length == 0)
        done = db_query(db, &found, err,
                        "SELECT 1 FROM INFORMATION_SCHEMA.TRIGGERS WHERE LOCATE(CONCAT('`', "
                        "EVENT_OBJECT_SCHEMA, '`.`', EVENT_OBJECT_TABLE, '`'), %T) = 1",
                        table->sql_name);
    bool matters = found.length > 0;
    db_rows_free(&found);
    return done && (matters || db_query(db, NULL, err, "SET time_zone = '+00:00'"));
}

static bool my_prepare_session(db_connection *db, const db_table *table, const schema *columns,
                               error *err)
{
    bool instants = false, clocks = false;
    for (size_t i = 0; i < columns->count; i++) {
        const field *each = &columns->fields[i];
        instants |= each->type == TYPE_INSTANT;
        clocks |= each->type != TYPE_INSTANT && each->origin == MYSQL_TYPE_TIMESTAMP;
    }
    /* A 0 in an AUTO_INCREMENT column is a value, unless the user has chosen the mode. */
    const char *variables = db_parameter(db->login, "sessionVariables");
    bool own_mode = variables != NULL && strcasestr(variables, "sql_mode") != NULL;
    return db_query(db, NULL, err,
                    "SET sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES%s'), "
                    "sql_safe_updates = 0, sql_big_selects = 1",
                    own_mode ? "" : ",NO_AUTO_VALUE_ON_ZERO") &&
           (table == NULL || !instants || clocks || choose_zone(db, table, err));
}

static bool my_finish(db_connection *db, bool commit, error *err)
{
    if (db_query(db, NULL, err, commit ? "COMMIT" : "ROLLBACK"))
        return true;
    unsigned code = mysql_errno(((my_connection *)db)->handle);
    return code == ER_LOCK_DEADLOCK && error_at_value(err, ROW_UNKNOWN, NO_COLUMN);
}

static bool my_insert(db_connection *db, const char *sql_name, row_feed *feed, error *err)
{
    db_rows setting = {0};
    bool allowed = true;
    bool done = db_parameter_bool(db->login, "allowLoadLocalInfile", &allowed, err) &&
                db_parameter_bool(db->login, "allowLocalInfile", &allowed, err) &&
                (!allowed || db_query(db, &setting, err, "SELECT @@local_infile"));
    allowed = db_cell_integer(&setting, 0, 0, 0) == 1;
    db_rows_free(&setting);
    return done &&
           (allowed ? my_load_data : my_insert_prepared)((my_connection *)db, sql_name, feed, err);
}

const db_loader mysql_loader = {
    .name = "mysql",
    .inspect = my_inspect,
    .prepare = my_prepare_session,
    .finish = my_finish,
    .insert = my_insert,
    .each_row = my_each_row,
    .describe_call = my_describe_call,
    .create_scratch = my_create_scratch,
    .merge = my_merge,
};
