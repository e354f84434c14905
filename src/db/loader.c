#include "db/loader.h"

#include "plugins/db_loader.h"

static const db_loader *const loaders[] = {DB_LOADER_PLUGINS NULL};

bool db_loader_find(const db_driver *driver, const db_loader **found, error *err)
{
    for (const db_loader *const *each = loaders; *each != NULL; each++) {
        if (strcmp((*each)->name, driver->name) == 0) {
            *found = *each;
            return true;
        }
    }
    return error_set(err, "the %s driver cannot load tables", driver->name);
}

bool db_begin(const db_loader *loader, db_connection *db, error *err)
{
    if (loader->begin != NULL)
        return loader->begin(db, err);
    return db->driver->execute(db, "BEGIN", NULL, err);
}

bool db_finish(const db_loader *loader, db_connection *db, bool commit, error *err)
{
    if (loader->finish != NULL)
        return loader->finish(db, commit, err);
    return db->driver->execute(db, commit ? "COMMIT" : "ROLLBACK", NULL, err);
}

void row_statement_mark(row_statement *statement, size_t index)
{
    row_mark mark = {statement->sql.length, index};
    buffer_append(&statement->marks, &mark, sizeof mark);
    statement->sql.failed |= statement->marks.failed;
}

slice row_statement_piece(const row_statement *statement, size_t position)
{
    const row_mark *marks = (const row_mark *)statement->marks.data;
    size_t start = position > 0 ? marks[position - 1].offset : 0;
    bool last = position == row_statement_count(statement);
    size_t end = last ? statement->sql.length : marks[position].offset;
    return (slice){statement->sql.data + start, end - start};
}

void row_statement_render(const row_statement *statement, const char *placeholder, buffer *sql)
{
    sql->failed |= statement->sql.failed;
    buffer_append_slice(sql, row_statement_piece(statement, 0));
    for (size_t i = 1; i <= row_statement_count(statement); i++) {
        buffer_format(sql, placeholder, i);
        buffer_append_slice(sql, row_statement_piece(statement, i));
    }
}

void row_statement_free(row_statement *statement)
{
    buffer_free(&statement->sql);
    buffer_free(&statement->marks);
}

void row_statement_insert(db_connection *db, const char *sql_name, const schema *columns,
                          const char *overriding, row_statement *statement)
{
    buffer_format(&statement->sql, "INSERT INTO %s (", sql_name);
    sql_list_columns(db, columns, "", &statement->sql);
    buffer_format(&statement->sql, ") %s VALUES (", overriding != NULL ? overriding : "");
    for (size_t i = 0; i < columns->count; i++) {
        row_statement_mark(statement, i);
        buffer_append_text(&statement->sql, i + 1 < columns->count ? ", " : ")");
    }
}

void sql_list_columns(db_connection *db, const schema *columns, const char *alias, buffer *sql)
{
    for (size_t i = 0; i < columns->count; i++)
        db_format(db, sql, "%s%s%N", i > 0 ? ", " : "", alias, columns->fields[i].name);
}

static const char *key_name(const merge_plan *plan, size_t position)
{
    return plan->columns->fields[plan->keys[position]].name;
}

void sql_list_keys(db_connection *db, const merge_plan *plan, const char *alias, buffer *sql)
{
    for (size_t i = 0; i < plan->key_count; i++)
        db_format(db, sql, "%s%s%N", i > 0 ? ", " : "", alias, key_name(plan, i));
}

void sql_match_keys(db_connection *db, const merge_plan *plan, const char *left, const char *right,
                    buffer *sql)
{
    for (size_t i = 0; i < plan->key_count; i++) {
        const char *name = key_name(plan, i);
        db_format(db, sql, "%s%s%N = %s%N", i > 0 ? " AND " : "", left, name, right, name);
    }
}

bool sql_assign_values(db_connection *db, const merge_plan *plan, const char *left,
                       const char *right, buffer *sql)
{
    bool any = false;
    for (size_t i = 0; i < plan->columns->count; i++) {
        if (merge_is_key(plan, i))
            continue;
        const char *name = plan->columns->fields[i].name;
        db_format(db, sql, "%s%s%N = %s%N", any ? ", " : "", left, name, right, name);
        any = true;
    }
    return any;
}

bool merge_is_key(const merge_plan *plan, size_t index)
{
    for (size_t i = 0; i < plan->key_count; i++) {
        if (plan->keys[i] == index)
            return true;
    }
    return false;
}

bool merge_has_index(const merge_plan *plan)
{
    const db_table *table = plan->table;
    size_t covered = 0;
    for (size_t i = 0; i < plan->key_count; i++)
        covered += text_list_has(&table->key, key_name(plan, i));
    if (covered > 0 && covered == table->key.count)
        return true;
    return plan->key_count == 1 && text_list_has(&table->indexed, key_name(plan, 0));
}

bool merge_sql_build(db_connection *db, const merge_plan *plan, const char *assigned,
                     merge_sql *built, error *err)
{
    *built = (merge_sql){0};
    const char **places[] = {&built->columns, &built->scratch_columns, &built->keys,
                             &built->match,   &built->repeats,         &built->assignments};
    buffer texts[COUNT_OF(places)] = {0};
    sql_list_columns(db, plan->columns, "", &texts[0]);
    sql_list_columns(db, plan->columns, "s.", &texts[1]);
    sql_list_keys(db, plan, "", &texts[2]);
    sql_match_keys(db, plan, "t.", "s.", &texts[3]);
    sql_match_keys(db, plan, "r.", "s.", &texts[4]);
    bool assigns = sql_assign_values(db, plan, assigned, "s.", &texts[5]), done = true;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        done &= (*places[i] = arena_take(&built->memory, &texts[i], err)) != NULL;
    if (!assigns)
        built->assignments = NULL;
    return done;
}
