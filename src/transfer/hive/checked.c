#include "transfer/hive/checked.h"

#include <stdlib.h>

typedef struct {
    part base;
    hive_checks checks;
    part *inner;
    batch stripped; /* made when first needed */
} checked_part;

static void strip_value(slice text, const char *replacement, buffer *into)
{
    size_t start = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == '\n' || text.data[i] == '\r' || text.data[i] == '\001') {
            buffer_append(into, text.data + start, i - start);
            buffer_append_text(into, replacement);
            start = i + 1;
        }
    }
    buffer_append(into, text.data + start, text.length - start);
}

/* --hive-drop-import-delims and --hive-delims-replacement, where no text writer sees to them. */
static bool strip_delimiters(checked_part *self, const batch *rows, error *err)
{
    batch *copy = &self->stripped;
    if (copy->capacity < rows->length) {
        batch_free(copy);
        if (!batch_init(copy, rows->schema, rows->capacity, err))
            return false;
    }
    batch_clear(copy);
    for (size_t i = 0; i < rows->schema->count; i++) {
        const column *from = &rows->columns[i];
        value_type type = rows->schema->fields[i].type;
        for (size_t row = 0; row < rows->length; row++) {
            if (type != TYPE_STRING || column_is_null(from, row)) {
                column_copy_value(&copy->columns[i], row, from, row, type);
            } else {
                strip_value(column_bytes(from, row), self->checks.replacement,
                            &copy->columns[i].bytes);
                column_end_bytes(&copy->columns[i], row);
            }
        }
    }
    copy->length = rows->length;
    return batch_check(copy, err);
}

static bool append_checked(part *base, const batch *rows, error *err)
{
    checked_part *self = (checked_part *)base;
    if (self->checks.replacement != NULL && rows->length > 0) {
        if (!strip_delimiters(self, rows, err))
            return false;
        rows = &self->stripped;
    }
    batch passed = *rows;
    passed.schema = self->checks.passed;
    if (self->checks.rows != NULL)
        *self->checks.rows += rows->length;
    return hive_match_check(self->checks.match, rows, self->checks.policy, err) &&
           self->inner->functions->append(self->inner, &passed, err);
}

static bool finish_checked(part *base, error *err)
{
    part *inner = ((checked_part *)base)->inner;
    return inner->functions->finish(inner, err);
}

static void free_checked(part *base)
{
    part *inner = ((checked_part *)base)->inner;
    inner->functions->free(inner);
    batch_free(&((checked_part *)base)->stripped);
    free(base);
}

bool hive_checked_open(const hive_checks *checks, part *inner, part **opened, error *err)
{
    static const part_functions functions = {append_checked, finish_checked, free_checked};
    checked_part *self = malloc(sizeof *self);
    if (self == NULL) {
        inner->functions->free(inner);
        return error_memory(err);
    }
    *self = (checked_part){{&functions}, *checks, .inner = inner};
    *opened = &self->base;
    return true;
}
