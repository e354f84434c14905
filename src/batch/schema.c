#include "batch/schema.h"

#include <stdio.h>
#include <stdlib.h>

bool schema_add(schema *columns, const field *added, error *err)
{
    if (columns->count == SCHEMA_MAX_COLUMNS)
        return error_set(err, "there are more than %d columns", SCHEMA_MAX_COLUMNS);
    field copy = *added;
    const char **strings[] = {&copy.name, &copy.comment, &copy.source_name};
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        if (*strings[i] != NULL &&
            (*strings[i] = arena_copy(&columns->memory, slice_of(*strings[i]), err)) == NULL)
            return false;
    }
    if ((columns->count & (columns->count - 1)) == 0) {
        field *fields = reallocarray(columns->fields, columns->count * 2 + 1, sizeof *fields);
        if (fields == NULL)
            return error_memory(err);
        columns->fields = fields;
    }
    columns->fields[columns->count++] = copy;
    return true;
}

bool schema_copy(schema *to, const schema *from, error *err)
{
    for (size_t i = 0; i < from->count; i++) {
        if (!schema_add(to, &from->fields[i], err))
            return false;
    }
    return true;
}

size_t schema_find(const schema *columns, const char *name)
{
    size_t found = NO_COLUMN;
    for (size_t i = 0; i < columns->count; i++) {
        if (strcmp(columns->fields[i].name, name) == 0)
            return i;
        if (found == NO_COLUMN && strcasecmp(columns->fields[i].name, name) == 0)
            found = i;
    }
    return found;
}

void schema_free(schema *columns)
{
    free(columns->fields);
    arena_free(&columns->memory);
    *columns = (schema){0};
}

void field_set_decimal(field *changed, int precision, int scale)
{
    changed->precision = precision;
    changed->scale = scale;
    if (precision < 1 || precision > 38)
        changed->type = TYPE_NUMERIC;
    else
        changed->type = precision <= 18 ? TYPE_DECIMAL64 : TYPE_DECIMAL128;
}

bool field_same_type(const field *a, const field *b)
{
    if (a->type != b->type)
        return false;
    if (type_is_decimal(a->type))
        return a->precision == b->precision && (a->precision == 0 || a->scale == b->scale);
    return a->type != TYPE_INT32 || a->bits == b->bits;
}

type_label field_type_label(const field *described)
{
    static const char *const names[] = {
        [TYPE_BOOL] = "boolean",       [TYPE_INT32] = "int",
        [TYPE_INT64] = "bigint",       [TYPE_UINT64] = "bigint unsigned",
        [TYPE_FLOAT] = "float",        [TYPE_DOUBLE] = "double",
        [TYPE_DECIMAL64] = "decimal",  [TYPE_DECIMAL128] = "decimal",
        [TYPE_DATE] = "date",          [TYPE_TIME] = "time",
        [TYPE_TIMESTAMP] = "timestamp", [TYPE_INSTANT] = "timestamp with time zone",
        [TYPE_NUMERIC] = "decimal",    [TYPE_STRING] = "string",
        [TYPE_BINARY] = "binary",
    };
    const char *name = names[described->type];
    if (described->type == TYPE_INT32 && described->bits != 0)
        name = described->bits == 8 ? "tinyint" : "smallint";
    bool sized = type_is_decimal(described->type) && described->precision > 0;
    type_label label;
    snprintf(label.text, sizeof label.text, sized ? "%s(%d,%d)" : "%s", name, described->precision,
             described->scale);
    return label;
}
