#include "batch/schema.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "batch/letters.h"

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
    field *fields = array_grow(NULL, columns->fields, columns->count, sizeof *fields, err);
    if (fields == NULL)
        return false;
    columns->fields = fields;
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
        if (found == NO_COLUMN && letters_equal_but_for_case(columns->fields[i].name, name))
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

static const char *const type_names[] = {
    [TYPE_BOOL] = "boolean",        [TYPE_INT32] = "int",
    [TYPE_INT64] = "bigint",        [TYPE_UINT64] = "bigint unsigned",
    [TYPE_FLOAT] = "float",         [TYPE_DOUBLE] = "double",
    [TYPE_DECIMAL64] = "decimal",   [TYPE_DECIMAL128] = "decimal",
    [TYPE_DATE] = "date",           [TYPE_TIME] = "time",
    [TYPE_TIMESTAMP] = "timestamp", [TYPE_INSTANT] = "timestamp with time zone",
    [TYPE_NUMERIC] = "decimal",     [TYPE_STRING] = "string",
    [TYPE_BINARY] = "binary",
};

type_label field_type_label(const field *described)
{
    const char *name = type_names[described->type];
    if (described->type == TYPE_INT32 && described->bits != 0)
        name = described->bits == 8 ? "tinyint" : "smallint";
    bool sized = type_is_decimal(described->type) && described->precision > 0;
    type_label label;
    snprintf(label.text, sizeof label.text, sized ? "%s(%d,%d)" : "%s", name, described->precision,
             described->scale);
    return label;
}

bool field_set_type(field *changed, const char *label, error *err)
{
    char *rest = strchrnul(label, '(');
    slice name = slice_trim(slice_between(label, rest));
    long precision = *rest == '(' ? strtol(rest + 1, &rest, 10) : 0;
    long scale = *rest == ',' ? strtol(rest + 1, &rest, 10) : 0;
    for (value_type type = 0; type < COUNT_OF(type_names); type++) {
        bool sized = type_is_decimal(type) && scale >= 0 && scale <= precision && precision <= 1000;
        if (!slice_is_word(name, type_names[type]) ||
            strcmp(rest, sized && precision > 0 ? ")" : "") != 0)
            continue;
        changed->type = type;
        changed->scale = type_is_temporal(type) && type != TYPE_DATE ? 6 : 0;
        if (type_is_decimal(type))
            field_set_decimal(changed, (int)precision, (int)scale);
        changed->jdbc = type_usual_jdbc(type);
        return true;
    }
    return error_set(err, "there is no type called %s", label);
}

jdbc_type type_usual_jdbc(value_type type)
{
    static const jdbc_type usual[] = {
        [TYPE_BOOL] = JDBC_BIT,
        [TYPE_INT32] = JDBC_INTEGER,
        [TYPE_INT64] = JDBC_BIGINT,
        [TYPE_UINT64] = JDBC_BIGINT,
        [TYPE_FLOAT] = JDBC_REAL,
        [TYPE_DOUBLE] = JDBC_DOUBLE,
        [TYPE_DECIMAL64] = JDBC_DECIMAL,
        [TYPE_DECIMAL128] = JDBC_DECIMAL,
        [TYPE_DATE] = JDBC_DATE,
        [TYPE_TIME] = JDBC_TIME,
        [TYPE_TIMESTAMP] = JDBC_TIMESTAMP,
        [TYPE_INSTANT] = JDBC_TIMESTAMP,
        [TYPE_NUMERIC] = JDBC_DECIMAL,
        [TYPE_STRING] = JDBC_VARCHAR,
        [TYPE_BINARY] = JDBC_VARBINARY,
    };
    return usual[type];
}
