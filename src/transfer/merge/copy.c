#include "transfer/merge/copy.h"

#include "engine/channel.h"

#define PARCEL_COUNT 4

/* Rows on their way from the thread that reads to the one that writes. */
typedef struct {
    batch rows;
    dataset_place place; /* of the first row that was read, kept or not */
} parcel;

typedef struct {
    const merge_copy *plan;
    channel *empty, *full;
    parcel parcels[PARCEL_COUNT];
} conveyor;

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
static bool keep_unmarked(const batch *rows, const schema *columns, const row_marks *marks,
                          uint64_t first, batch *kept, error *err)
{
    if (kept->capacity < rows->length) {
        batch_free(kept);
        if (!batch_init(kept, columns, rows->capacity, err))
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

static bool error_changed(const dataset_file *file, error *err)
{
    return error_set(err, "%s changed during the merge", file->label);
}

static bool send_rows(conveyor *self, const batch *rows, dataset_place place, error *err)
{
    const merge_copy *plan = self->plan;
    row_span span = plan->spans[place.file];
    if (rows->length > span.count - place.row)
        return error_changed(&plan->files->files[place.file], err);
    parcel *next = channel_take(self->empty);
    if (next == NULL)
        return error_set_kind(err, ERROR_CANCELLED, "interrupted");
    next->place = place;
    return keep_unmarked(rows, plan->request->wanted, plan->marks, span.first + place.row,
                         &next->rows, err) &&
           (channel_put(self->full, next) || error_set_kind(err, ERROR_CANCELLED, "interrupted"));
}

static bool read_file(conveyor *self, size_t index, error *err)
{
    const merge_copy *plan = self->plan;
    dataset one = {
        .options = plan->files->options, .files = plan->files->files + index, .count = 1};
    dataset_place place = {.file = index};
    dataset_reader *from = NULL;
    const batch *rows = NULL;
    bool done = dataset_reader_open(&one, plan->request, &from, err);
    while (done && (done = dataset_next(from, &rows, err)) && rows != NULL) {
        done = task_continues(plan->group, err) && send_rows(self, rows, place, err);
        place.row += rows->length;
    }
    dataset_reader_free(from);
    return done && (place.row == plan->spans[index].count || error_changed(one.files, err));
}

/* Says where the value came from that the writer refused. */
static bool explain(const merge_copy *plan, dataset_place place, error *err)
{
    error plain = *err;
    uint64_t first = plan->spans[place.file].first + place.row;
    for (size_t row = 0; row <= plain.row; row++)
        plain.row += marks_has(plan->marks, first + row);
    place.row += plain.row;
    error_set(err, "column %s %s", plan->request->wanted->fields[plain.column].name, plain.message);
    dataset_error_at(plan->files, place, err);
    return error_hint(err, "%s", plain.hint);
}

static bool write_rows(conveyor *self, error *err)
{
    part *to = self->plan->to;
    for (parcel *next; (next = channel_take(self->full)) != NULL;) {
        if (next->rows.length > 0 && !to->functions->append(to, &next->rows, err))
            return err->kind == ERROR_VALUE && explain(self->plan, next->place, err);
        if (!channel_put(self->empty, next))
            break;
    }
    return true;
}

static bool convey(void *shared, size_t index, const task_group *group, error *err)
{
    conveyor *self = shared;
    (void)group;
    if (index == 1)
        return write_rows(self, err);
    for (size_t i = 0; i < self->plan->files->count; i++) {
        if (!read_file(self, i, err))
            return false;
    }
    channel_close(self->full);
    return true;
}

static void halt(void *shared)
{
    conveyor *self = shared;
    channel_close(self->empty);
    channel_close(self->full);
}

bool merge_copy_rows(const merge_copy *plan, error *err)
{
    conveyor self = {.plan = plan};
    bool done = (self.empty = channel_new(PARCEL_COUNT, err)) != NULL &&
                (self.full = channel_new(PARCEL_COUNT, err)) != NULL;
    for (size_t i = 0; done && i < PARCEL_COUNT; i++)
        done = channel_put(self.empty, &self.parcels[i]);
    done = done && engine_run(plan->files->options.job, &(task_plan){2, convey, halt, &self}, err);
    for (size_t i = 0; i < PARCEL_COUNT; i++)
        batch_free(&self.parcels[i].rows);
    channel_free(self.empty);
    channel_free(self.full);
    return done;
}
