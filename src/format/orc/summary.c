#include "format/orc/summary.h"

#include <math.h>

#include "batch/spell.h"

static bool is_real(value_type type)
{
    return type == TYPE_FLOAT || type == TYPE_DOUBLE;
}

void summary_add(summary *self, const dense_values *added)
{
    self->count += added->count;
    if (type_is_bytes(added->type)) {
        self->total += dense_size(added);
        return;
    }
    statistics_add(&self->bounds, added);
    uint64_t trues = 0;
    double sum = 0;
    for (size_t i = 0; added->type == TYPE_BOOL && i < added->count; i++)
        trues += added->bools[i];
    for (size_t i = 0; is_real(added->type) && i < added->count; i++)
        sum += added->type == TYPE_FLOAT ? added->floats[i] : added->doubles[i];
    self->total += trues;
    self->sum += sum;
}

static bool is_below(const extreme *a, const extreme *b, value_type type)
{
    if (!type_is_bytes(type))
        return is_real(type) ? a->real < b->real : a->integer < b->integer;
    return slice_compare((slice){a->text.data, a->text.length},
                         (slice){b->text.data, b->text.length}) < 0;
}

void summary_merge(summary *self, const summary *part, value_type type)
{
    statistics *bounds = &self->bounds;
    if (part->bounds.any && (!bounds->any || is_below(&part->bounds.least, &bounds->least, type)))
        bounds->least = part->bounds.least;
    if (part->bounds.any &&
        (!bounds->any || is_below(&bounds->greatest, &part->bounds.greatest, type)))
        bounds->greatest = part->bounds.greatest;
    bounds->any |= part->bounds.any;
    bounds->has_nan |= part->bounds.has_nan;
    self->count += part->count;
    self->total += part->total;
    self->sum += part->sum;
    self->has_null |= part->has_null;
}

/* A message with room for all that it points to. */
typedef struct {
    Orc__Summary whole;
    Orc__Summary__Integers integers;
    Orc__Summary__Reals reals;
    Orc__Summary__Texts texts;
    Orc__Summary__Booleans booleans;
    Orc__Summary__Binaries binaries;
    Orc__Summary__Times times;
    text_bound lower, upper;
    uint64_t trues;
} message;

/* Java orders NaN above all else, and the negative zero below the other. */
static void describe_reals(const summary *self, message *made)
{
    const statistics *bounds = &self->bounds;
    double least = bounds->any ? bounds->least.real : NAN;
    double greatest = bounds->has_nan ? NAN : bounds->greatest.real;
    made->reals.least = least == 0 ? -0.0 : least;
    made->reals.greatest = greatest == 0 ? 0.0 : greatest;
    made->reals.sum = self->sum;
    made->whole.reals = &made->reals;
}

/* Java's readers compare in UTF-16, where the characters past U+FFFF come before U+E000. The
 * bounds must hold in that order too. */
static bool bound_strings(const summary *self, message *made)
{
    if (!statistics_text_bounds(&self->bounds, TYPE_STRING, &made->lower, &made->upper))
        return false;
    for (size_t i = 0; i < made->lower.length; i++) {
        if (made->lower.data[i] >= 0xee)
            made->lower.length = i;
    }
    for (size_t i = 0; i < made->upper.length; i++) {
        if (made->upper.data[i] >= 0xf0)
            return false;
    }
    made->texts.has_total_bytes = true;
    made->texts.total_bytes = (int64_t)self->total;
    return true;
}

static void bound_decimal(int128 unscaled, int scale, text_bound *bound)
{
    char *text = (char *)bound->data;
    _Static_assert(sizeof bound->data >= SPELL_ROOM, "room for a decimal");
    bound->length = (size_t)(spell_decimal128(text, unscaled, scale) - text);
}

static void describe(const summary *self, const field *described, message *made)
{
    int128 least = self->bounds.least.integer, greatest = self->bounds.greatest.integer;
    value_type type = described->type;
    if (type == TYPE_BOOL) {
        made->trues = self->total;
        made->booleans.n_trues = 1;
        made->booleans.trues = &made->trues;
        made->whole.booleans = &made->booleans;
    } else if (is_real(type)) {
        describe_reals(self, made);
    } else if (type == TYPE_BINARY) {
        made->binaries.total_bytes = (int64_t)self->total;
        made->whole.binaries = &made->binaries;
    } else if (type == TYPE_STRING) {
        made->whole.strings = bound_strings(self, made) ? &made->texts : NULL;
    } else if (type_is_decimal(type)) {
        bound_decimal(least, described->scale, &made->lower);
        bound_decimal(greatest, described->scale, &made->upper);
        made->whole.decimals = &made->texts;
    } else if (type == TYPE_TIMESTAMP || type == TYPE_INSTANT) {
        greatest += orc_reads_late((int64_t)greatest) ? MICROS_PER_SECOND : 0;
        made->times.least_millis = floor_divide((int64_t)least, 1000);
        made->times.greatest_millis =
            floor_divide((int64_t)greatest, 1000) + (greatest % 1000 != 0);
        made->whole.times = &made->times;
    } else {
        made->integers.least = (int64_t)least;
        made->integers.greatest = (int64_t)greatest;
        *(type == TYPE_DATE ? &made->whole.dates : &made->whole.integers) = &made->integers;
    }
}

ProtobufCBinaryData summary_pack(const summary *self, const field *described, uint8_t *room)
{
    message made = {.whole = ORC__SUMMARY__INIT,
                    .integers = ORC__SUMMARY__INTEGERS__INIT,
                    .reals = ORC__SUMMARY__REALS__INIT,
                    .texts = ORC__SUMMARY__TEXTS__INIT,
                    .booleans = ORC__SUMMARY__BOOLEANS__INIT,
                    .binaries = ORC__SUMMARY__BINARIES__INIT,
                    .times = ORC__SUMMARY__TIMES__INIT};
    made.whole.count = self->count;
    made.whole.has_null = self->has_null;
    if (described != NULL && self->count > 0)
        describe(self, described, &made);
    made.texts.least = (ProtobufCBinaryData){made.lower.length, made.lower.data};
    made.texts.greatest = (ProtobufCBinaryData){made.upper.length, made.upper.data};
    return (ProtobufCBinaryData){orc__summary__pack(&made.whole, room), room};
}
