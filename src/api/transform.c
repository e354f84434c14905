/* A transform reads the rows as they came, and what it sets is noted beside them. Only the columns
 * that it touched are rebuilt, so rows that pass through cost nothing. */
#include "api/job.h"

#include <stdlib.h>

#include "batch/parse.h"
#include "batch/spell.h"

typedef struct {
    size_t start, length; /* in `texts` */
    enum { UNCHANGED, SET_NULL, SET_TEXT } kind;
} change;

typedef struct {
    buffer changes; /* a `change` for each row, or none */
    buffer spelled; /* for ladle_get_text */
} column_notes;

struct ladle_rows {
    transformer base;
    const ladle_job *job;
    const schema *columns;
    size_t count; /* of the columns, which may be gone when this is freed */
    const batch *in;
    batch rebuilt, result; /* the result owns only its array of columns */
    buffer texts;
    buffer dropped; /* a byte for each row, or none */
    bool failed;
    error failure;
    local_zone zone;
    column_notes notes[];
};

size_t ladle_row_count(const ladle_rows *rows)
{
    return rows->in->length;
}

size_t ladle_column_count(const ladle_rows *rows)
{
    return rows->columns->count;
}

#define fail(rows, ...) \
    ((rows)->failed = (rows)->failed || !error_set(&(rows)->failure, __VA_ARGS__))

bool ladle_fail(ladle_rows *rows, const char *message)
{
    return !fail(rows, "%s", message);
}

static bool is_there(ladle_rows *rows, size_t row, size_t index)
{
    return (row < rows->in->length && index < rows->columns->count) ||
           !fail(rows, "there is no row %zu or no column %zu", row, index);
}

const char *ladle_column_name(ladle_rows *rows, size_t index)
{
    return is_there(rows, 0, index) ? rows->columns->fields[index].name : "";
}

size_t ladle_column(ladle_rows *rows, const char *name)
{
    size_t index = schema_find(rows->columns, name);
    if (index == NO_COLUMN)
        fail(rows, "there is no column %s", name);
    return index;
}

bool ladle_is_null(ladle_rows *rows, size_t row, size_t index)
{
    if (!is_there(rows, row, index) || index >= rows->in->schema->count)
        return true;
    const column *values = &rows->in->columns[index];
    return column_is_null(values, row) && column_find_misfit(values, row) == NULL;
}

const char *ladle_get_text(ladle_rows *rows, size_t row, size_t index, size_t *length)
{
    if (length != NULL)
        *length = 0;
    if (ladle_is_null(rows, row, index))
        return NULL;
    buffer *text = &rows->notes[index].spelled;
    text->length = 0;
    if (rows->columns->fields[index].type == TYPE_BINARY)
        buffer_append_slice(text, column_bytes(&rows->in->columns[index], row));
    else
        spell_value(text, &rows->columns->fields[index], &rows->in->columns[index], row,
                    &rows->zone);
    if (buffer_text(text, &rows->failure) == NULL) {
        rows->failed = true;
        return "";
    }
    if (length != NULL)
        *length = text->length;
    return (const char *)text->data;
}

/* The column, if its slots hold the row's value as that type. */
static const column *holding(const ladle_rows *rows, size_t index, value_type type)
{
    const column *values = &rows->in->columns[index];
    return rows->columns->fields[index].type == type && values->misfits.length == 0 ? values : NULL;
}

int64_t ladle_get_integer(ladle_rows *rows, size_t row, size_t index)
{
    const column *values;
    int64_t value = 0;
    if (ladle_is_null(rows, row, index))
        return 0;
    if ((values = holding(rows, index, TYPE_INT64)) != NULL)
        return values->int64s[row];
    if ((values = holding(rows, index, TYPE_INT32)) != NULL)
        return values->int32s[row];
    if ((values = holding(rows, index, TYPE_BOOL)) != NULL)
        return values->bools[row];
    slice text = slice_of(ladle_get_text(rows, row, index, NULL));
    if (parse_int64(text, &value) != PARSE_OK)
        fail(rows, "column %s holds '%.*s', which is no 64-bit integer",
             ladle_column_name(rows, index), SLICE_EXCERPT(text));
    return value;
}

double ladle_get_double(ladle_rows *rows, size_t row, size_t index)
{
    const column *values;
    double value = 0;
    if (ladle_is_null(rows, row, index))
        return 0;
    if ((values = holding(rows, index, TYPE_DOUBLE)) != NULL)
        return values->doubles[row];
    slice text = slice_of(ladle_get_text(rows, row, index, NULL));
    if (parse_double(text, &value) != PARSE_OK)
        fail(rows, "column %s holds '%.*s', which is no number", ladle_column_name(rows, index),
             SLICE_EXCERPT(text));
    return value;
}

/* A zeroed item for each row, made when first needed. */
static void *per_row(ladle_rows *rows, buffer *items, size_t size)
{
    size_t bytes = rows->in->length * size;
    uint8_t *room = items->length == 0 ? buffer_reserve(items, bytes) : NULL;
    if (room != NULL) {
        memset(room, 0, bytes);
        items->length = bytes;
    }
    if (items->failed)
        fail(rows, "out of memory");
    return items->failed ? NULL : items->data;
}

void ladle_set_text(ladle_rows *rows, size_t row, size_t index, const char *text, size_t length)
{
    change *changes = is_there(rows, row, index)
                          ? per_row(rows, &rows->notes[index].changes, sizeof(change))
                          : NULL;
    if (changes == NULL)
        return;
    changes[row] = (change){rows->texts.length, length, text != NULL ? SET_TEXT : SET_NULL};
    if (text != NULL)
        buffer_append(&rows->texts, text, length);
}

void ladle_set_null(ladle_rows *rows, size_t row, size_t index)
{
    ladle_set_text(rows, row, index, NULL, 0);
}

void ladle_set_integer(ladle_rows *rows, size_t row, size_t index, int64_t value)
{
    char text[SPELL_ROOM];
    ladle_set_text(rows, row, index, text, (size_t)(spell_int64(text, value) - text));
}

void ladle_set_double(ladle_rows *rows, size_t row, size_t index, double value)
{
    char text[SPELL_ROOM];
    ladle_set_text(rows, row, index, text, (size_t)(spell_double(text, value) - text));
}

void ladle_drop_row(ladle_rows *rows, size_t row)
{
    uint8_t *dropped = is_there(rows, row, 0) ? per_row(rows, &rows->dropped, 1) : NULL;
    if (dropped != NULL)
        dropped[row] = true;
}

static bool set_changed(ladle_rows *self, const change *noted, size_t index, size_t row, error *err)
{
    const field *type = &self->columns->fields[index];
    column *to = &self->rebuilt.columns[index];
    slice text = {self->texts.data + noted->start, noted->length};
    parse_result result = PARSE_OK;
    if (type->type == TYPE_BINARY)
        column_set_bytes(to, row, text);
    else
        result = parse_value(text, type, to, row, &self->zone);
    return result == PARSE_OK ||
           error_set(err, "the transform set column %s to '%.*s', which %s %s", type->name,
                     SLICE_EXCERPT(text), parse_problem(result), field_type_label(type).text);
}

static bool rebuild_column(ladle_rows *self, size_t index, error *err)
{
    const buffer *changes = &self->notes[index].changes;
    value_type type = self->columns->fields[index].type;
    if (self->rebuilt.capacity < self->in->length) {
        batch_free(&self->rebuilt);
        if (!batch_init(&self->rebuilt, self->columns, self->in->length, err))
            return false;
    }
    column *to = &self->rebuilt.columns[index];
    column_clear(to, self->rebuilt.capacity);
    size_t kept = 0;
    for (size_t row = 0; row < self->in->length; row++) {
        if (self->dropped.length > 0 && self->dropped.data[row])
            continue;
        const change *noted =
            changes->length > 0 ? (const change *)changes->data + row : &(change){0};
        if (noted->kind == UNCHANGED && index < self->in->schema->count)
            column_copy_value(to, kept, &self->in->columns[index], row, type);
        else if (noted->kind != SET_TEXT)
            column_set_null(to, kept, type);
        else if (!set_changed(self, noted, index, kept, err))
            return false;
        kept++;
    }
    self->result.length = kept;
    self->result.columns[index] = *to;
    return true;
}

static bool apply(transformer *base, const batch *rows, const batch **changed, error *err)
{
    ladle_rows *self = (ladle_rows *)base;
    self->in = rows;
    self->texts.length = self->dropped.length = 0;
    if (!self->job->transform(self->job->transform_state, self))
        ladle_fail(self, "it returned false");
    if (self->failed) {
        *err = self->failure;
        return error_context(err, "in the transform");
    }
    self->result.length = rows->length;
    self->result.capacity = rows->capacity;
    for (size_t i = 0; i < self->columns->count; i++) {
        if (i < rows->schema->count && self->notes[i].changes.length == 0 &&
            self->dropped.length == 0)
            self->result.columns[i] = rows->columns[i];
        else if (!buffer_check(&self->texts, err) || !rebuild_column(self, i, err))
            return false;
        self->notes[i].changes.length = 0;
    }
    *changed = &self->result;
    return batch_check(&self->result, err);
}

static void free_transformer(transformer *base)
{
    ladle_rows *self = (ladle_rows *)base;
    for (size_t i = 0; i < self->count; i++) {
        buffer_free(&self->notes[i].changes);
        buffer_free(&self->notes[i].spelled);
    }
    batch_free(&self->rebuilt);
    free(self->result.columns);
    buffer_free(&self->texts);
    buffer_free(&self->dropped);
    free(self);
}

static bool open_transformer(void *job, const schema *columns, transformer **opened, error *err)
{
    ladle_rows *self = calloc(1, sizeof *self + columns->count * sizeof(column_notes));
    if (self == NULL)
        return error_memory(err);
    self->base = (transformer){apply, free_transformer};
    self->job = job;
    self->columns = columns;
    self->count = columns->count;
    self->result = (batch){columns, calloc(columns->count + 1, sizeof(column)), 0, 0};
    *opened = &self->base;
    return (self->result.columns != NULL && buffer_reserve(&self->texts, 1) != NULL) ||
           error_memory(err);
}

void ladle_job_transform(ladle_job *job, bool (*transform)(void *state, ladle_rows *rows),
                         void *state)
{
    job->transform = transform;
    job->transform_state = state;
    job->hooks.open_transformer = transform != NULL ? open_transformer : NULL;
}

void ladle_job_add_column(ladle_job *job, const char *name, const char *type)
{
    field added = {.name = name};
    job->spoiled = job->spoiled || !field_set_type(&added, type, &job->early_error) ||
                   !schema_add(&job->hooks.added, &added, &job->early_error);
}
