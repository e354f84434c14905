#include "transfer/export/input.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "batch/decimal.h"
#include "batch/parse.h"
#include "batch/spell.h"
#include "format/names.h"
#include "transfer/pace.h"

static bool skip_reject(void *listener, const dataset_file *file, uint64_t line, slice text,
                        const error *why, error *err)
{
    (void)listener, (void)file, (void)line, (void)text, (void)why, (void)err;
    return true;
}

bool export_input_open(export_input *self, const export_plan *plan, export_reading how, error *err)
{
    bool again = how.rejects == NULL;
    *self = (export_input){
        .plan = plan, .read_losses = plan->read_losses, .load_losses = plan->load_losses};
    if (again) {
        self->read_losses.counts = calloc(plan->read.count + 1, sizeof(atomic_size_t));
        self->load_losses.counts = self->read_losses.counts;
        if (self->read_losses.counts == NULL)
            return error_memory(err);
    }
    if (plan->source->files == NULL)
        return true;
    dataset_request request = {.wanted = &plan->taken,
                               .losses = &self->read_losses,
                               .keep_misfits = true,
                               .absent_is_null = plan->source->absent_is_null,
                               .quiet = again,
                               .first_file = how.first_file,
                               .turn = how.turn,
                               .bytes_read = again ? NULL : &plan->run->progress->bytes,
                               .listener = how.rejects};
    if (option_given(plan->run->options, OPTION_REJECT_DIR))
        request.reject = again ? skip_reject : export_reject;
    return dataset_reader_open(plan->source->files, &request, &self->files, err);
}

void export_input_close(export_input *self)
{
    dataset_reader_free(self->files);
    caster_free(self->to_read.cast);
    caster_free(self->to_loaded.cast);
    free(self->to_read.sources);
    free(self->to_loaded.sources);
    buffer_free(&self->scratch);
    if (self->plan != NULL && self->read_losses.counts != self->plan->read_losses.counts)
        free(self->read_losses.counts);
    *self = (export_input){0};
}

dataset_place export_input_place(const export_input *self, size_t row)
{
    if (export_can_reread(self->plan))
        return dataset_place_of(self->files, row);
    return (dataset_place){NO_FILE, self->before + row, 0};
}

bool export_error_at(const export_plan *plan, dataset_place place, error *err)
{
    if (place.file != NO_FILE)
        return dataset_error_at(plan->source->files, place, err);
    return error_context(err, "row %" PRIu64, place.row + 1);
}

static bool explain(const export_input *self, const schema *columns, error *err)
{
    if (err->kind != ERROR_VALUE)
        return false;
    error plain = *err;
    error_set(err, "column %s %s", columns->fields[plain.column].name, plain.message);
    export_error_at(self->plan, export_input_place(self, plain.row), err);
    return error_hint(err, "%s", plain.hint);
}

static bool cast_by_name(export_input *self, named_cast *step, const schema *to,
                         const losses *policy, const batch **rows, error *err)
{
    const schema *from = (*rows)->schema;
    if (step->sources == NULL) {
        step->sources = calloc(to->count + 1, sizeof *step->sources);
        if (step->sources == NULL)
            return error_memory(err);
        names_match(to, from, step->sources);
        size_t needed = to == &self->plan->read ? self->plan->taken.count : to->count;
        for (size_t i = 0; i < needed; i++) {
            if (step->sources[i] == NO_COLUMN)
                return error_set(err, "the input has no column %s", to->fields[i].name);
        }
        cast_plan plan = {.from = from,
                          .to = to,
                          .sources = step->sources,
                          .losses = policy,
                          .keep_misfits = true};
        if (!caster_open(&plan, &step->cast, err))
            return false;
    }
    return caster_convert(step->cast, *rows, rows, err) || explain(self, to, err);
}

static bool lose_value(export_input *self, const batch *rows, size_t index, size_t row,
                       const char *problem, error *err)
{
    self->scratch.length = 0;
    spell_value(&self->scratch, &rows->schema->fields[index], &rows->columns[index], row, NULL);
    return loss_accept(&self->load_losses, row, index, "--allow-lossy takes the nearest value", err,
                       "holds %.*s, which %s", SLICE_EXCERPT(buffer_slice(&self->scratch)),
                       problem);
}

/* Servers round or cut a time to its column's digits without a word. */
static bool check_seconds(export_input *self, const batch *rows, size_t index, error *err)
{
    const column *values = &rows->columns[index];
    int scale = rows->schema->fields[index].scale;
    if (scale > 6 || (scale == 6 && values->misfits.length == 0))
        return true;
    int64_t unit = (int64_t)decimal_power(6 - scale);
    for (size_t row = 0; row < rows->length; row++) {
        bool finer = values->int64s[row] % unit != 0 ||
                     (values->misfits.length > 0 && column_find_misfit(values, row) != NULL);
        if (finer && !column_is_null(values, row) &&
            !lose_value(self, rows, index, row, "has more digits of a second than the column keeps",
                        err))
            return false;
    }
    return true;
}

static slice without_trailing_zeroes(slice plain)
{
    bool fraction = memchr(plain.data, '.', plain.length) != NULL;
    while (fraction && strchr("0.", plain.data[plain.length - 1]) != NULL)
        fraction = plain.data[--plain.length] != '.';
    return plain;
}

/* Whether the number in `text` reads back from an integer or a double. Appends to `text`. */
static bool survives_as_double(buffer *text)
{
    enum { SURE_DIGITS = 15 };
    size_t length = text->length;
    int64_t whole;
    double number;
    char shortest[SPELL_ROOM];
    if (length <= SURE_DIGITS || parse_int64(buffer_slice(text), &whole) == PARSE_OK)
        return true;
    if (parse_double(buffer_slice(text), &number) > PARSE_INEXACT ||
        parse_numeric(slice_between(shortest, spell_double(shortest, number)), 0, 0, text) !=
            PARSE_OK ||
        text->failed)
        return false;
    return slice_equal(
        without_trailing_zeroes((slice){text->data, length}),
        without_trailing_zeroes((slice){text->data + length, text->length - length}));
}

static bool check_digits(export_input *self, const batch *rows, size_t index, error *err)
{
    const field *type = &rows->schema->fields[index];
    if (type->precision > 0 && type->precision <= 15)
        return true;
    for (size_t row = 0; row < rows->length; row++) {
        self->scratch.length = 0;
        if (!column_is_null(&rows->columns[index], row) &&
            spell_value(&self->scratch, type, &rows->columns[index], row, NULL) &&
            !survives_as_double(&self->scratch) &&
            !lose_value(self, rows, index, row,
                        "has more digits than this database keeps of a number", err))
            return false;
    }
    return buffer_check(&self->scratch, err);
}

/* A value that was rounded before may be off in its last bits. */
static bool check_rounding(export_input *self, const batch *rows, size_t index, error *err)
{
    const field *type = &rows->schema->fields[index];
    const column *values = &rows->columns[index];
    bool single = type->type == TYPE_FLOAT;
    double unit = pow(10, type->scale), leeway = 2 * (single ? FLT_EPSILON : DBL_EPSILON);
    for (size_t row = 0; row < rows->length; row++) {
        double scaled = unit * (single ? values->floats[row] : values->doubles[row]);
        if (fabs(scaled - rint(scaled)) > leeway * fmax(fabs(scaled), unit) &&
            !lose_value(self, rows, index, row, "has more decimals than the column keeps", err))
            return false;
    }
    return true;
}

static bool check_column(export_input *self, const batch *rows, size_t index, error *err)
{
    const load_traits *traits = &self->plan->traits;
    const field *each = &rows->schema->fields[index];
    if (type_is_temporal(each->type) && each->type != TYPE_DATE)
        return check_seconds(self, rows, index, err);
    if (type_is_decimal(each->type) && traits->decimals_are_doubles)
        return check_digits(self, rows, index, err);
    bool floats = each->type == TYPE_FLOAT || each->type == TYPE_DOUBLE;
    return !floats || !traits->floats_are_rounded || each->precision == 0 ||
           check_rounding(self, rows, index, err);
}

static bool check_values(export_input *self, const batch *rows, error *err)
{
    for (size_t i = 0; i < rows->schema->count; i++) {
        if (!check_column(self, rows, i, err))
            return explain(self, rows->schema, err);
    }
    return true;
}

static bool next_from_source(export_input *self, const batch **rows, error *err)
{
    const export_plan *plan = self->plan;
    bool done = self->files != NULL ? dataset_next(self->files, rows, err)
                                    : context_continues(plan->run->job, err) &&
                                          plan->source->next(plan->source->state, rows, err);
    if (!done || *rows == NULL || (self->files != NULL && plan->taken.count == plan->read.count))
        return done;
    return cast_by_name(self, &self->to_read, &plan->read, &self->read_losses, rows, err);
}

bool export_input_next(export_input *self, const batch **rows, error *err)
{
    const export_plan *plan = self->plan;
    const export_source *source = plan->source;
    self->before += self->length;
    do {
        if (!next_from_source(self, rows, err))
            return false;
        if (*rows == NULL)
            return true;
        if (source->transform != NULL && !source->transform(source->state, *rows, rows, err))
            return false;
        self->length = (*rows)->length;
    } while (self->length == 0);
    return cast_by_name(self, &self->to_loaded, &plan->loaded, &self->load_losses, rows, err) &&
           check_values(self, *rows, err) && pace_wait(plan->run, *rows, err);
}

static void copy_column(column *to, const column *from, value_type type, size_t length)
{
    size_t width = type_width(type);
    memcpy(to->values, from->values, (length + type_is_bytes(type)) * width);
    if (type_is_bytes(type))
        buffer_append(&to->bytes, from->bytes.data, (size_t)from->offsets[length]);
    if (from->null_count > 0)
        memcpy(to->validity, from->validity, (length + 7) / 8);
    to->null_count = from->null_count;
    buffer_append_slice(&to->misfits, buffer_slice(&from->misfits));
    buffer_append_slice(&to->misfit_text, buffer_slice(&from->misfit_text));
}

bool export_copy_rows(batch *to, const batch *from, size_t first, size_t count, error *err)
{
    if (to->capacity < count) {
        batch_free(to);
        if (!batch_init(to, from->schema, count, err))
            return false;
    }
    batch_clear(to);
    if (count == from->length) {
        for (size_t i = 0; i < from->schema->count; i++)
            copy_column(&to->columns[i], &from->columns[i], from->schema->fields[i].type, count);
        to->length = count;
    }
    while (to->length < count)
        batch_copy_row(to, from, first + to->length);
    return batch_check(to, err);
}
