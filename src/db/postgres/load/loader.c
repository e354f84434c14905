#include <stdlib.h>

#include "db/postgres/load/load.h"

#define SCRATCH "pg_temp.ladle_rows"
#define OVERRIDING "OVERRIDING SYSTEM VALUE"
#define FIRST_WITH_GENERATED_COLUMNS 120000

bool pg_fail_at(pg_connection *self, const PGresult *result, size_t row, error *err)
{
    /* Bad data, constraints, check options, raised exceptions, and values too large to index. */
    static const char *const classes[] = {"22", "23", "44", "P0", "54"};
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    pg_fail(self, result, err);
    for (size_t i = 0; state != NULL && i < COUNT_OF(classes); i++) {
        if (text_starts_with(state, classes[i]))
            return error_at_value(err, row, NO_COLUMN);
    }
    return false;
}

/* Runs the statement and empties the buffer. */
static bool change(db_connection *db, buffer *sql, error *err)
{
    pg_connection *self = (pg_connection *)db;
    const char *text = buffer_text(sql, err);
    sql->length = 0;
    PGresult *result;
    if (text == NULL || !pg_await(self, PQsendQuery(self->handle, text), &result, err))
        return false;
    bool done =
        PQresultStatus(result) == PGRES_COMMAND_OK || pg_fail_at(self, result, ROW_UNKNOWN, err);
    db->affected_rows = done ? strtoll(PQcmdTuples(result), NULL, 10) : 0;
    PQclear(result);
    return done;
}

/* Money is rounded to its currency's digits. */
static bool size_money(db_connection *db, schema *columns, db_rows *found, error *err)
{
    for (field *each = columns->fields; each < columns->fields + columns->count; each++) {
        if (each->origin != PG_MONEY)
            continue;
        if (!db_query(db, found, err, "SELECT scale(0::money::numeric)"))
            return false;
        field_set_decimal(each, 19, (int)db_cell_integer(found, 0, 0, 2));
    }
    return true;
}

/* COPY ignores rules, and refuses views and row security. */
static bool pg_inspect(db_connection *db, const db_table *table, schema *columns,
                       load_traits *traits, error *err)
{
    db_rows found = {0};
    bool generates = PQserverVersion(((pg_connection *)db)->handle) >= FIRST_WITH_GENERATED_COLUMNS;
    bool done = db_query(db, &found, err,
                         "SELECT attname, (relhasrules OR row_security_active(c.oid))::int "
                         "FROM pg_catalog.pg_class c LEFT JOIN pg_catalog.pg_attribute "
                         "ON attrelid = c.oid AND %s WHERE c.oid = %T::regclass",
                         generates ? "attgenerated <> ''" : "false", table->sql_name) &&
                db_rows_to_list(&found, &traits->computed, &traits->memory, err);
    traits->row_by_row = db_cell_integer(&found, 0, 1, 0);
    done = done && size_money(db, columns, &found, err);
    db_rows_free(&found);
    return done;
}

static bool pg_create_scratch(db_connection *db, const merge_plan *plan, const char **sql_name,
                              error *err)
{
    db_rows may = {0};
    merge_sql parts;
    bool done =
        merge_sql_build(db, plan, "", &parts, err) &&
        db_query(db, &may, err, "SELECT has_database_privilege(current_database(), 'TEMP')::int");
    *sql_name = db_cell_integer(&may, 0, 0, 0) ? SCRATCH : NULL;
    if (done && *sql_name != NULL)
        done = db_query(db, NULL, err,
                        "CREATE TEMPORARY TABLE " SCRATCH
                        " ON COMMIT DROP AS SELECT %s, 0::int8 AS " SCRATCH_ORDER
                        " FROM %s WITH NO DATA",
                        parts.columns, plan->table->sql_name);
    db_rows_free(&may);
    arena_free(&parts.memory);
    return done;
}

static bool count_unmatched(db_connection *db, const merge_plan *plan, const merge_sql *parts,
                            uint64_t *unmatched, error *err)
{
    db_rows count = {0};
    bool done =
        db_query(db, &count, err,
                 "SELECT count(*) FROM " SCRATCH " s WHERE NOT EXISTS (SELECT FROM %s t WHERE %s)",
                 plan->table->sql_name, parts->match);
    *unmatched = (uint64_t)db_cell_integer(&count, 0, 0, 0);
    db_rows_free(&count);
    return done;
}

static bool apply(db_connection *db, const merge_plan *plan, const merge_sql *parts, buffer *sql,
                  uint64_t *unmatched, error *err)
{
    const char *table = plan->table->sql_name;
    if (!db_query(db, NULL, err, "ANALYZE " SCRATCH " (%s)", parts->keys) ||
        (!plan->inserts && !count_unmatched(db, plan, parts, unmatched, err)))
        return false;
    if (!plan->keys_unique &&
        !db_query(db, NULL, err,
                  "DELETE FROM " SCRATCH " s USING (SELECT %s, max(" SCRATCH_ORDER
                  ") AS " SCRATCH_ORDER " FROM " SCRATCH
                  " GROUP BY %s HAVING count(*) > 1) r WHERE %s AND s." SCRATCH_ORDER
                  " < r." SCRATCH_ORDER,
                  parts->keys, parts->keys, parts->repeats))
        return false;
    if (parts->assignments != NULL) {
        buffer_format(sql, "UPDATE %s t SET %s FROM " SCRATCH " s WHERE %s", table,
                      parts->assignments, parts->match);
        if (!change(db, sql, err))
            return false;
    }
    if (!plan->inserts)
        return true;
    buffer_format(sql,
                  "INSERT INTO %s (%s) " OVERRIDING " SELECT %s FROM " SCRATCH
                  " s WHERE NOT EXISTS "
                  "(SELECT FROM %s t WHERE %s) ORDER BY s." SCRATCH_ORDER,
                  table, parts->columns, parts->scratch_columns, table, parts->match);
    bool done = change(db, sql, err);
    *unmatched = (uint64_t)db->affected_rows;
    return done;
}

static bool pg_merge(db_connection *db, const merge_plan *plan, uint64_t rows, uint64_t *unmatched,
                     error *err)
{
    (void)rows;
    merge_sql parts;
    buffer sql = {0};
    /* The default of 4 MB would spill the joins to disk. */
    bool done = merge_sql_build(db, plan, "", &parts, err) &&
                db_query(db, NULL, err,
                         "SELECT set_config(name, '128MB', true) FROM pg_catalog.pg_settings "
                         "WHERE name = 'work_mem' AND source = 'default'") &&
                apply(db, plan, &parts, &sql, unmatched, err);
    buffer_free(&sql);
    arena_free(&parts.memory);
    return done;
}

const db_loader postgres_loader = {
    .name = "postgres",
    .scratch_in_transaction = true,
    .overriding = OVERRIDING,
    .inspect = pg_inspect,
    .begin = pg_begin,
    .commit = pg_commit,
    .find_outcome = pg_find_outcome,
    .insert = pg_insert,
    .each_row = pg_each_row,
    .describe_call = pg_describe_call,
    .create_scratch = pg_create_scratch,
    .merge = pg_merge,
};
