/* A consumer may move any child out and release it by itself, so each owns its memory. */
#include "api/arrow.h"

#include <stdio.h>
#include <stdlib.h>

void arrow_adapt(schema *columns)
{
    for (field *each = columns->fields; each < columns->fields + columns->count; each++) {
        if (each->type == TYPE_DECIMAL64) /* few readers know Arrow's narrow decimals */
            each->type = TYPE_DECIMAL128;
        if (each->type == TYPE_NUMERIC)
            each->type = TYPE_STRING;
    }
}

static void release_schema(struct ArrowSchema *self)
{
    for (int64_t i = 0; i < self->n_children; i++) {
        if (self->children[i]->release != NULL)
            self->children[i]->release(self->children[i]);
    }
    free(self->private_data);
    self->release = NULL;
}

static bool give_field(const field *type, struct ArrowSchema *given)
{
    static const char *const formats[] = {[TYPE_BOOL] = "b",
                                          [TYPE_INT32] = "i",
                                          [TYPE_INT64] = "l",
                                          [TYPE_UINT64] = "L",
                                          [TYPE_FLOAT] = "f",
                                          [TYPE_DOUBLE] = "g",
                                          [TYPE_DECIMAL128] = "d:%d,%d",
                                          [TYPE_DATE] = "tdD",
                                          [TYPE_TIME] = "ttu",
                                          [TYPE_TIMESTAMP] = "tsu:",
                                          [TYPE_INSTANT] = "tsu:UTC",
                                          [TYPE_STRING] = "u",
                                          [TYPE_BINARY] = "z"};
    enum { FORMAT_ROOM = 32 };
    char *strings = malloc(FORMAT_ROOM + strlen(type->name) + 1);
    if (strings == NULL)
        return false;
    snprintf(strings, FORMAT_ROOM, formats[type->type], type->precision, type->scale);
    *given = (struct ArrowSchema){strings, strcpy(strings + FORMAT_ROOM, type->name),
                                  .flags = ARROW_FLAG_NULLABLE, .release = release_schema,
                                  .private_data = strings};
    return true;
}

bool arrow_give_schema(const schema *columns, struct ArrowSchema *given, error *err)
{
    struct ArrowSchema **children =
        calloc(columns->count + 1, sizeof *children + sizeof **children);
    if (children == NULL)
        return error_memory(err);
    *given = (struct ArrowSchema){"+s", "", .children = children, .release = release_schema,
                                  .private_data = children};
    for (size_t i = 0; i < columns->count; i++, given->n_children++) {
        children[i] = (struct ArrowSchema *)(children + columns->count) + i;
        if (!give_field(&columns->fields[i], children[i])) {
            release_schema(given);
            return error_memory(err);
        }
    }
    return true;
}

typedef struct {
    column values;
    const void *buffers[3];
} given_column;

static void release_column(struct ArrowArray *self)
{
    column_free(&((given_column *)self->private_data)->values);
    free(self->private_data);
    self->release = NULL;
}

static void release_rows(struct ArrowArray *self)
{
    for (int64_t i = 0; i < self->n_children; i++) {
        if (self->children[i]->release != NULL)
            self->children[i]->release(self->children[i]);
    }
    free(self->private_data);
    self->release = NULL;
}

static bool copy_column(const column *from, value_type type, size_t length, column *to, error *err)
{
    if (!column_init(to, type, length, err))
        return false;
    memcpy(to->values, from->values, (length + type_is_bytes(type)) * type_width(type));
    memcpy(to->validity, from->validity, (length + 7) / 8);
    to->null_count = from->null_count;
    buffer_append_slice(&to->bytes, buffer_slice(&from->bytes));
    return buffer_check(&to->bytes, err);
}

static void pack_bools(uint8_t *values, size_t length)
{
    for (size_t row = 0; row < length; row += 8) {
        uint64_t eight;
        memcpy(&eight, values + row, sizeof eight);
        values[row / 8] = (uint8_t)((eight & 0x0101010101010101) * 0x0102040810204080 >> 56);
    }
}

static bool give_column(const batch *rows, size_t index, bool take, struct ArrowArray *given,
                        error *err)
{
    value_type type = rows->schema->fields[index].type;
    given_column *own = calloc(1, sizeof *own);
    if (own == NULL)
        return error_memory(err);
    *given = (struct ArrowArray){.length = (int64_t)rows->length,
                                 .n_buffers = 2 + type_is_bytes(type),
                                 .buffers = own->buffers,
                                 .release = release_column,
                                 .private_data = own};
    if (!(take ? column_take(&rows->columns[index], type, &own->values, err)
               : copy_column(&rows->columns[index], type, rows->length, &own->values, err)))
        return false;
    if (type == TYPE_BOOL)
        pack_bools(own->values.bools, rows->length);
    given->null_count = (int64_t)own->values.null_count;
    own->buffers[0] = own->values.validity;
    own->buffers[1] = own->values.values;
    own->buffers[2] = own->values.bytes.data;
    return true;
}

bool arrow_give_rows(const batch *rows, bool take, struct ArrowArray *given, error *err)
{
    size_t count = rows->schema->count;
    /* The slot after the children's addresses is the array's one buffer: no row is NULL. */
    struct ArrowArray **children = calloc(count + 1, sizeof *children + sizeof **children);
    if (children == NULL)
        return error_memory(err);
    *given = (struct ArrowArray){.length = (int64_t)rows->length,
                                 .n_buffers = 1,
                                 .buffers = (const void **)(children + count),
                                 .children = children,
                                 .release = release_rows,
                                 .private_data = children};
    for (size_t i = 0; i < count; i++) {
        children[given->n_children++] = (struct ArrowArray *)(children + count + 1) + i;
        if (!give_column(rows, i, take, children[i], err)) {
            release_rows(given);
            return false;
        }
    }
    return true;
}
