#include "db/postgres/connection.h"

#include <inttypes.h>
#include <stdlib.h>

/* Older servers scan the whole table for a range of pages. */
#define FIRST_WITH_PAGE_RANGES 140000

bool pg_list_tables(db_connection *db, text_list *names, arena *memory, error *err)
{
    const char *place = db->login->schema;
    db_rows found = {0};
    /* A partition's rows are its parent's too. */
    bool done =
        db_query(db, &found, err,
                 "SELECT relname FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n "
                 "ON n.oid = relnamespace WHERE relkind IN ('r', 'p') AND NOT relispartition "
                 "AND nspname = COALESCE(NULLIF(%T, ''), current_schema()) ORDER BY 1",
                 place != NULL ? place : "") &&
        db_rows_to_list(&found, names, memory, err);
    db_rows_free(&found);
    return done;
}

/* `dot`, unless NULL, divides the name into a schema's and a table's. */
static bool look_up(db_connection *db, const char *name, const char *dot, db_rows *found,
                    error *err)
{
    buffer quoted = {0};
    const char *place = db->login->schema;
    if (dot != NULL || place != NULL) {
        db_enclose(dot != NULL ? slice_between(name, dot) : slice_of(place), '"', '"', '\0',
                   &quoted);
        buffer_append_byte(&quoted, '.');
    }
    db_quote_name(db, dot != NULL ? dot + 1 : name, &quoted);
    const char *text = buffer_text(&quoted, err);
    bool done =
        text != NULL &&
        db_query(
            db, found, err,
            "SELECT c.oid, quote_ident(nspname) || '.' || quote_ident(relname), relkind, "
            "reltuples::int8, pg_relation_size(c.oid) / current_setting('block_size')::int, "
            "pg_relation_size(c.oid) + COALESCE(pg_relation_size(NULLIF(reltoastrelid, 0)), 0), "
            "relhassubclass::int, has_table_privilege(c.oid, 'SELECT')::int, "
            "(SELECT description FROM pg_catalog.pg_description WHERE objoid = c.oid "
            "AND classoid = c.tableoid AND objsubid = 0) "
            "FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace "
            "WHERE c.oid = to_regclass(%T) AND relkind IN ('r', 'p', 'v', 'm', 'f')",
            text);
    buffer_free(&quoted);
    return done;
}

static bool fill_table(db_connection *db, const db_rows *found, db_table *table, error *err)
{
    char kind = db_cell(found, 0, 2)[0];
    const char *comment = db_cell(found, 0, 8);
    bool stored_here = (kind == 'r' || kind == 'm') && !db_cell_integer(found, 0, 6, 0);
    /* Locks and ctid need the privilege on the table; that on some columns is not enough. */
    bool whole = db_cell_integer(found, 0, 7, 0);
    table->is_view = kind == 'v';
    table->transactional = true;
    table->lockable = whole && (kind == 'r' || kind == 'p');
    table->rows = db_cell_integer(found, 0, 3, -1);
    table->bytes = stored_here ? db_cell_integer(found, 0, 5, -1) : -1;
    if (stored_here && whole &&
        PQserverVersion(((pg_connection *)db)->handle) >= FIRST_WITH_PAGE_RANGES)
        table->pages = db_cell_integer(found, 0, 4, 0);
    table->sql_name = arena_copy(&table->memory, slice_of(db_cell(found, 0, 1)), err);
    return table->sql_name != NULL &&
           (comment == NULL ||
            (table->comment = arena_copy(&table->memory, slice_of(comment), err)) != NULL);
}

bool pg_find_table(db_connection *db, const char *name, db_table *table, error *err)
{
    db_rows found = {0};
    const char *dot = strchr(name, '.');
    bool done = look_up(db, name, NULL, &found, err) &&
                (found.length > 0 || dot == NULL || look_up(db, name, dot, &found, err));
    if (done && found.length == 0) {
        error_set_kind(err, ERROR_NOT_FOUND, "%s has no table %s", db->login->label, name);
        done = error_hint(err, "letter case matters, and -- --schema NAME picks another schema");
    }
    int64_t oid = db_cell_integer(&found, 0, 0, 0);
    done = done && fill_table(db, &found, table, err) &&
           db_query(
               db, &found, err,
               "SELECT 'key', attname, NULL, array_position(indkey::int2[], attnum) "
               "FROM pg_catalog.pg_index, pg_catalog.pg_attribute WHERE indrelid = %d "
               "AND attrelid = indrelid AND indisprimary AND attnum = ANY (indkey) UNION ALL "
               "SELECT 'index', attname, NULL, 0 FROM pg_catalog.pg_index, pg_catalog.pg_attribute "
               "WHERE indrelid = %d AND attrelid = indrelid AND attnum = indkey[0] "
               "AND indpred IS NULL AND pg_index_column_has_property(indexrelid, 1, 'orderable') "
               "UNION ALL SELECT 'comment', attname, description, 0 "
               "FROM pg_catalog.pg_description, pg_catalog.pg_attribute WHERE objoid = %d "
               "AND classoid = 'pg_catalog.pg_class'::regclass AND attrelid = objoid "
               "AND attnum = objsubid ORDER BY 4",
               oid, oid, oid) &&
           db_table_add_facts(table, &found, err);
    db_rows_free(&found);
    return done;
}

bool pg_estimate(db_connection *db, const text_list *queries, int64_t *rows, error *err)
{
    buffer sql = {0};
    for (size_t i = 0; i < queries->count; i++) {
        buffer_format(&sql, "EXPLAIN %s\n;", queries->items[i]);
        rows[i] = -1;
    }
    db_rows plans = {0};
    const char *text = buffer_text(&sql, err);
    bool done = text != NULL && db_query(db, &plans, err, "%s", text);
    for (size_t line = 0, i = 0; line < plans.length && i < queries->count; line++) {
        /* Only the top of a plan is not indented. */
        const char *step = db_cell(&plans, line, 0), *figure = strstr(step, " rows=");
        if (step[0] != ' ' && figure != NULL)
            rows[i++] = strtoll(figure + strlen(" rows="), NULL, 10);
    }
    db_rows_free(&plans);
    buffer_free(&sql);
    return done;
}

void pg_page_range(int64_t first, int64_t end, buffer *sql)
{
    buffer_format(sql, "ctid >= '(%" PRId64 ",0)'", first);
    if (end > 0)
        buffer_format(sql, " AND ctid < '(%" PRId64 ",0)'", end);
}
