#include "db/mysql/connection.h"

#include "batch/parse.h"

bool my_list_tables(db_connection *db, text_list *names, arena *memory, error *err)
{
    db_rows found = {0};
    bool done =
        db_query(db, &found, err, "SHOW TABLES") && db_rows_to_list(&found, names, memory, err);
    db_rows_free(&found);
    return done;
}

/* The catalog does not say what a view reads, so any table beside it may be one. */
static bool judge_view(db_connection *db, const char *place, db_table *view, error *err)
{
    db_rows found = {0};
    bool done = db_query(
        db, &found, err,
        "SELECT 1 FROM INFORMATION_SCHEMA.TABLES JOIN INFORMATION_SCHEMA.ENGINES USING (ENGINE) "
        "WHERE TABLE_SCHEMA = %s AND TRANSACTIONS <> 'YES' LIMIT 1",
        place);
    view->transactional = found.length == 0;
    db_rows_free(&found);
    return done;
}

/* `place` is SQL for the name of the table's database. */
static bool look_up(db_connection *db, const char *place, const char *name, db_table *table,
                    db_rows *found, error *err)
{
    if (!db_query(db, found, err,
                  "SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE LIKE '%%VIEW', TABLE_ROWS, "
                  "DATA_LENGTH, TABLE_COMMENT, ENGINE IN (SELECT ENGINE FROM "
                  "INFORMATION_SCHEMA.ENGINES WHERE TRANSACTIONS = 'YES') FROM "
                  "INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA = %s AND TABLE_NAME = %T",
                  place, name))
        return false;
    if (found->length == 0)
        return true;
    buffer quoted = {0};
    db_format(db, &quoted, "%N.%N", db_cell(found, 0, 0), db_cell(found, 0, 1));
    table->sql_name = arena_take(&table->memory, &quoted, err);
    table->is_view = db_cell_integer(found, 0, 2, 0);
    table->rows = db_cell_integer(found, 0, 3, -1);
    table->bytes = db_cell_integer(found, 0, 4, -1);
    table->transactional = db_cell_integer(found, 0, 6, true);
    const char *comment = table->is_view ? NULL : db_cell(found, 0, 5);
    if (comment != NULL && *comment != '\0' &&
        (table->comment = arena_copy(&table->memory, slice_of(comment), err)) == NULL)
        return false;
    return table->sql_name != NULL && (!table->is_view || judge_view(db, place, table, err)) &&
           db_query(
               db, found, err,
               "SELECT 'key', COLUMN_NAME, NULL, SEQ_IN_INDEX FROM INFORMATION_SCHEMA.STATISTICS "
               "WHERE TABLE_SCHEMA = %s AND TABLE_NAME = %T AND INDEX_NAME = 'PRIMARY' UNION ALL "
               "SELECT 'index', COLUMN_NAME, NULL, 0 FROM INFORMATION_SCHEMA.STATISTICS "
               "WHERE TABLE_SCHEMA = %s AND TABLE_NAME = %T AND SEQ_IN_INDEX = 1 "
               "AND INDEX_TYPE = 'BTREE' AND SUB_PART IS NULL UNION ALL "
               "SELECT 'comment', COLUMN_NAME, COLUMN_COMMENT, 0 FROM INFORMATION_SCHEMA.COLUMNS "
               "WHERE TABLE_SCHEMA = %s AND TABLE_NAME = %T AND COLUMN_COMMENT <> '' ORDER BY 4",
               place, name, place, name, place, name) &&
           db_table_add_facts(table, found, err);
}

bool my_find_table(db_connection *db, const char *name, db_table *table, error *err)
{
    db_rows found = {0};
    buffer place = {0};
    const char *dot = strchr(name, '.');
    bool done = look_up(db, "DATABASE()", name, table, &found, err);
    if (done && table->sql_name == NULL && dot != NULL) {
        db->driver->quote_text(db, slice_between(name, dot), &place);
        done = buffer_text(&place, err) != NULL &&
               look_up(db, (const char *)place.data, dot + 1, table, &found, err);
    }
    buffer_free(&place);
    db_rows_free(&found);
    if (done && table->sql_name == NULL)
        return error_set_kind(err, ERROR_NOT_FOUND, "%s has no table %s that this user may see",
                              db->login->label, name);
    return done;
}

/* Takes from EXPLAIN, for each SELECT of a union, the rows of its largest table. */
typedef struct {
    db_listener base;
    size_t rows_column;
    int64_t *rows;
    size_t count;
} plan_reader;

static bool find_rows_column(db_listener *listener, const char *const *names, const size_t *widths,
                             size_t count, error *err)
{
    (void)widths, (void)err;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(names[i], "rows") == 0)
            ((plan_reader *)listener)->rows_column = i;
    }
    return true;
}

static bool read_plan_row(db_listener *listener, const slice *values, size_t count, error *err)
{
    (void)err;
    plan_reader *self = (plan_reader *)listener;
    int64_t select = 1, rows = 0;
    if (self->rows_column >= count ||
        (self->count > 1 && parse_int64(values[0], &select) != PARSE_OK))
        return true;
    if (parse_int64(values[self->rows_column], &rows) != PARSE_OK)
        rows = 0; /* the optimizer saw that there are none */
    if (select >= 1 && (size_t)select <= self->count && rows > self->rows[select - 1])
        self->rows[select - 1] = rows;
    return true;
}

bool my_estimate(db_connection *db, const text_list *queries, int64_t *rows, error *err)
{
    bool mariadb = mariadb_connection(((my_connection *)db)->handle);
    buffer sql = {0};
    buffer_append_text(&sql, mariadb ? "EXPLAIN " : "EXPLAIN /*!80032 FORMAT=TRADITIONAL */ ");
    for (size_t i = 0; i < queries->count; i++) {
        buffer_format(&sql, "%s%s", i > 0 ? " UNION ALL " : "", queries->items[i]);
        rows[i] = -1;
    }
    plan_reader plan = {{find_rows_column, read_plan_row}, SIZE_MAX, rows, queries->count};
    const char *text = buffer_text(&sql, err);
    bool done = text != NULL;
    /* EXPLAIN on a view needs a privilege that reading it does not. */
    if (done && !db->driver->execute(db, text, &plan.base, err))
        log_detail(db->job, "no estimate of the rows: %s", err->message);
    buffer_free(&sql);
    return done;
}
