#include "batch/batch.h"

#include <stdlib.h>

/* Small enough that a batch stays in the second-level cache between its writer and its reader. */
#define FIXED_WIDTH_BYTES ((size_t)192 << 10)

static size_t suitable_capacity(const schema *columns)
{
    size_t row_bytes = 1;
    for (size_t i = 0; i < columns->count; i++)
        row_bytes += type_width(columns->fields[i].type);
    size_t rows = FIXED_WIDTH_BYTES / row_bytes + 1;
    return rows < BATCH_MAX_ROWS ? rows : BATCH_MAX_ROWS;
}

bool column_init(column *values, value_type type, size_t capacity, error *err)
{
    *values = (column){.values = calloc(1, (capacity + 1) * type_width(type) + BUFFER_SLACK),
                       .validity = calloc(1, capacity / 8 + BUFFER_SLACK),
                       .home = values,
                       .capacity = capacity};
    if (values->values == NULL || values->validity == NULL ||
        (type_is_bytes(type) && buffer_reserve(&values->bytes, 1) == NULL))
        return error_memory(err);
    memset(values->validity, 0xff, (capacity + 7) / 8);
    return true;
}

void column_free(column *values)
{
    free(values->values);
    free(values->validity);
    buffer_free(&values->bytes);
    buffer_free(&values->misfits);
    buffer_free(&values->misfit_text);
}

bool column_take(const column *borrowed, value_type type, column *taken, error *err)
{
    column *home = borrowed->home;
    *taken = *home;
    taken->home = taken;
    if (!column_init(home, type, taken->capacity, err))
        return false;
    /* The next rows are likely to be as long as these. */
    buffer_reserve(&home->bytes,
                   taken->bytes.length < BATCH_BYTES ? taken->bytes.length * 17 / 16 : 0);
    return true;
}

bool batch_init(batch *rows, const schema *columns, size_t capacity, error *err)
{
    capacity = ((capacity > 0 ? capacity : suitable_capacity(columns)) + 63) / 64 * 64;
    *rows = (batch){columns, calloc(columns->count + 1, sizeof(column)), 0, capacity};
    bool made = rows->columns != NULL;
    for (size_t i = 0; made && i < columns->count; i++)
        made = column_init(&rows->columns[i], columns->fields[i].type, capacity, err);
    if (!made)
        batch_free(rows);
    return made || error_memory(err);
}

void batch_free(batch *rows)
{
    /* The columns end in a zeroed one, so the schema may be gone already. */
    for (column *values = rows->columns; values != NULL && values->capacity > 0; values++)
        column_free(values);
    free(rows->columns);
    *rows = (batch){0};
}

void column_clear(column *values, size_t capacity)
{
    if (values->null_count > 0)
        memset(values->validity, 0xff, capacity / 8);
    values->null_count = values->zero_dates = 0;
    values->bytes.length = values->misfits.length = values->misfit_text.length = 0;
    /* Else every column would keep the room for its largest value. */
    if (values->bytes.capacity > 8 * BATCH_BYTES) {
        uint8_t *smaller = realloc(values->bytes.data, BATCH_BYTES + BUFFER_SLACK);
        if (smaller != NULL)
            values->bytes = (buffer){smaller, 0, BATCH_BYTES, values->bytes.failed};
    }
}

void batch_clear(batch *rows)
{
    for (size_t i = 0; i < rows->schema->count; i++)
        column_clear(&rows->columns[i], rows->capacity);
    rows->length = 0;
}

bool batch_is_sparse(const batch *rows)
{
    size_t nulls = 0;
    for (size_t i = 0; i < rows->schema->count; i++)
        nulls += rows->columns[i].null_count;
    return nulls * 5 > rows->length * rows->schema->count;
}

void batch_truncate(batch *rows, size_t length)
{
    for (size_t i = 0; i < rows->schema->count; i++) {
        column *values = &rows->columns[i];
        for (size_t row = length; row <= rows->length && row < rows->capacity; row++) {
            values->null_count -= column_is_null(values, row);
            column_mark_present(values, row);
        }
        if (type_is_bytes(rows->schema->fields[i].type))
            values->bytes.length = (size_t)values->offsets[length];
        size_t misfits = column_misfit_count(values);
        while (misfits > 0 && column_misfit_at(values, misfits - 1)->row >= length)
            misfits--;
        values->misfits.length = misfits * sizeof(misfit);
    }
    rows->length = length;
}

size_t batch_bytes(const batch *rows)
{
    size_t bytes = 0;
    for (size_t i = 0; i < rows->schema->count; i++)
        bytes += rows->columns[i].bytes.length;
    return bytes;
}

bool batch_check(const batch *rows, error *err)
{
    for (size_t i = 0; i < rows->schema->count; i++) {
        const column *values = &rows->columns[i];
        if (values->bytes.failed || values->misfits.failed || values->misfit_text.failed)
            return error_memory(err);
        if (values->bytes.length > INT32_MAX)
            return error_set(err, "column %s holds a value of more than 1 GiB",
                             rows->schema->fields[i].name);
    }
    return true;
}

void column_copy_value(column *to, size_t to_row, const column *from, size_t from_row,
                       value_type type)
{
    size_t width = type_width(type);
    if (column_is_null(from, from_row))
        column_set_null(to, to_row, type);
    else if (type_is_bytes(type))
        column_set_bytes(to, to_row, column_bytes(from, from_row));
    else /* one fixed-size move; the surplus lands in slots that are still unset */
        memcpy(to->bools + to_row * width, from->bools + from_row * width, 16);
    const misfit *odd = from->misfits.length > 0 ? column_find_misfit(from, from_row) : NULL;
    if (odd != NULL)
        column_add_misfit(to, to_row, column_misfit_text(from, odd), odd->hint);
}

void batch_copy_row(batch *to, const batch *from, size_t row)
{
    for (size_t i = 0; i < to->schema->count; i++)
        column_copy_value(&to->columns[i], to->length, &from->columns[i], row,
                          to->schema->fields[i].type);
    to->length++;
}

void column_add_misfit(column *values, size_t row, slice spelling, const char *hint)
{
    misfit odd = {(uint32_t)row, (uint32_t)values->misfit_text.length, (uint32_t)spelling.length,
                  hint};
    buffer_append_slice(&values->misfit_text, spelling);
    if (!values->misfit_text.failed)
        buffer_append(&values->misfits, &odd, sizeof odd);
}

const misfit *column_find_misfit(const column *values, size_t row)
{
    size_t low = 0, high = column_misfit_count(values);
    while (low < high) {
        const misfit *middle = column_misfit_at(values, (low + high) / 2);
        if (middle->row == row)
            return middle;
        if (middle->row < row)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    return NULL;
}
