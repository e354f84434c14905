#include "transfer/merge_copy.h"

static void copy_run(column *to, size_t at, const column *from, size_t row, size_t count,
                     value_type type)
{
    if (from->misfits.length > 0) {
        for (size_t i = 0; i < count; i++)
            column_copy_value(to, at + i, from, row + i, type);
        return;
    }
    if (type_is_bytes(type)) {
        const int32_t *offsets = from->offsets + row;
        int32_t *moved = to->offsets + at, shift = (int32_t)to->bytes.length - offsets[0];
        buffer_append(&to->bytes, from->bytes.data + offsets[0],
                      (size_t)(offsets[count] - offsets[0]));
        for (size_t i = 1; i <= count; i++)
            moved[i] = offsets[i] + shift;
    } else {
        size_t width = type_width(type);
        memcpy(to->bools + at * width, from->bools + row * width, count * width);
    }
    for (size_t i = 0; from->null_count > 0 && i < count;
         i += 56) { /* as many bits as one load has */
        uint64_t valid, word;
        memcpy(&valid, from->validity + (row + i) / 8, sizeof valid);
        memcpy(&word, to->validity + (at + i) / 8, sizeof word);
        uint64_t nulls =
            ~valid >> (row + i) % 8 & ((UINT64_C(1) << (count - i < 56 ? count - i : 56)) - 1);
        word &= ~(nulls << (at + i) % 8);
        memcpy(to->validity + (at + i) / 8, &word, sizeof word);
        to->null_count += (size_t)__builtin_popcountll(nulls);
    }
}

/* `first` is the mark of the batch's first row. */
static bool keep_unmarked(const batch *rows, const row_marks *marks, uint64_t first, batch *kept,
                          error *err)
{
    if (kept->capacity < rows->length) {
        batch_free(kept);
        if (!batch_init(kept, rows->schema, rows->capacity, err))
            return false;
    }
    batch_clear(kept);
    for (size_t row = 0, end; row < rows->length; row = end + 1) {
        end = (size_t)(marks_next(marks, first + row, first + rows->length) - first);
        for (size_t i = 0; end > row && i < rows->schema->count; i++)
            copy_run(&kept->columns[i], kept->length, &rows->columns[i], row, end - row,
                     rows->schema->fields[i].type);
        kept->length += end - row;
    }
    return batch_check(kept, err);
}

static bool copy_batch(const batch *rows, const row_marks *marks, uint64_t first, batch *kept,
                       part *to, error *err)
{
    if (marks_next(marks, first, first + rows->length) == first + rows->length)
        return to->functions->append(to, rows, err);
    if (!keep_unmarked(rows, marks, first, kept, err))
        return false;
    if (kept->length == 0 || to->functions->append(to, kept, err))
        return true;
    for (size_t row = 0; err->kind == ERROR_VALUE && row <= err->row; row++)
        err->row += marks_has(marks, first + row);
    return false;
}

static bool error_changed(const dataset_file *file, error *err)
{
    return error_set(err, "%s changed during the merge", file->label);
}

bool merge_copy_rows(const dataset *files, const row_span *spans, const row_marks *marks,
                     const dataset_request *request, part *to, const task_group *group, error *err)
{
    bool done = true;
    batch kept = {0};
    for (size_t i = 0; done && i < files->count; i++) {
        dataset one = {.options = files->options, .files = &files->files[i], .count = 1};
        dataset_reader *from = NULL;
        const batch *rows = NULL;
        uint64_t read = 0;
        done = dataset_reader_open(&one, request, &from, err);
        while (done && (done = dataset_next(from, &rows, err)) && rows != NULL) {
            done = (rows->length <= spans[i].count - read || error_changed(one.files, err)) &&
                   task_continues(group, err) &&
                   copy_batch(rows, marks, spans[i].first + read, &kept, to, err);
            if (!done && err->kind == ERROR_VALUE)
                dataset_explain(from, err);
            read += rows->length;
        }
        done = done && (read == spans[i].count || error_changed(one.files, err));
        batch_free(&kept);
        dataset_reader_free(from);
    }
    return done;
}
