#include "transfer/import/steady.h"

#include <ctype.h>

#include "transfer/import/query_text.h"

/* A query or a view's name, and the definitions of the views under it. */
typedef struct {
    text_list texts;
    bool some_hidden, some_foreign;
    arena memory;
} sources;

/* Any name may be a view's, as it is spelled or in the lower case that the server folds it to. */
static bool list_names(db_connection *db, sources *self, size_t first, buffer *list, error *err)
{
    buffer_append_text(list, "''");
    for (size_t i = first; i < self->texts.count; i++) {
        const char *rest = self->texts.items[i];
        for (slice word; (word = query_next_name(&rest, db->dialect)).length > 0;) {
            char *name = arena_copy(&self->memory, word, err);
            if (name == NULL)
                return false;
            db_format(db, list, ", %T", name);
            for (char *at = name; *at != '\0'; at++)
                *at = (char)tolower((uint8_t)*at);
            if (!slice_equal(word, slice_of(name)))
                db_format(db, list, ", %T", name);
        }
    }
    return buffer_text(list, err) != NULL;
}

/* Adds the views that the texts from `first` on name. */
static bool add_views(db_connection *db, sources *self, size_t first, error *err)
{
    buffer names = {0};
    db_rows found = {0};
    bool done = list_names(db, self, first, &names, err);
    if (done &&
        !db_query(db, &found, err, db->dialect->view_definitions, (const char *)names.data)) {
        done = err->kind == ERROR_GENERAL;
        self->some_hidden = true;
    }
    for (size_t row = 0; done && row < found.length; row++) {
        const char *definition = db_cell(&found, row, 0);
        if (definition == NULL)
            self->some_foreign = true;
        else if (definition[0] == '\0')
            self->some_hidden = true;
        else if (!text_list_has(&self->texts, definition))
            done = text_list_add(&self->texts, &self->memory, slice_of(definition), err);
    }
    db_rows_free(&found);
    buffer_free(&names);
    return done;
}

static bool find_sources(const splitter *split, sources *self, error *err)
{
    const selection *rows = split->rows;
    const char *top = rows->query != NULL ? rows->query : rows->table.sql_name;
    bool done = text_list_add(&self->texts, &self->memory, slice_of(top), err);
    for (size_t first = 0, end; done && (end = self->texts.count) > first; first = end)
        done = rows->dialect->view_definitions == NULL || add_views(split->db, self, first, err);
    return done;
}

static bool judge_sources(const splitter *split, sources *self, const char **why, error *err)
{
    const db_dialect *dialect = split->rows->dialect;
    /* A table's key is no row number, and nor is a time. */
    if (self->some_hidden && !split->type.in_key && !type_is_temporal(split->type.type))
        *why = "a view's definition is hidden (SHOW VIEW), and the split column is no primary key";
    for (size_t i = 0; i < self->texts.count; i++) {
        const char *text = self->texts.items[i], *rest = split->sql;
        query_traits traits = query_examine(text, dialect);
        if (traits.varies || traits.limited)
            *why = "a view has a limit, a window or a random function";
        for (slice word; (word = query_next_name(&rest, dialect)).length > 0;) {
            const char *name = arena_format(&self->memory, err, "\"%.*s\"", SLICE_FORMAT(word));
            if (name == NULL)
                return false;
            if (query_trace_column(text, dialect, name).reads_clock)
                *why = "its split column changes with the time";
        }
    }
    return true;
}

bool steady_find_doubt(const splitter *split, bool relaxed, const char **why, error *err)
{
    const selection *rows = split->rows;
    *why = NULL;
    if (rows->condition != NULL && query_examine(rows->condition, rows->dialect).varies)
        *why = "its condition has a row number or a random function";
    if (*why != NULL || split->sql == NULL)
        return true;
    sources found = {.some_foreign = rows->table.is_foreign};
    bool done = (rows->query == NULL && !rows->table.is_view) ||
                (find_sources(split, &found, err) && judge_sources(split, &found, why, err));
    if (found.some_foreign && !relaxed)
        *why = "several would not share a snapshot of a foreign table (see --relaxed-isolation)";
    arena_free(&found.memory);
    return done;
}
