#include "format/orc/column_reader.h"

#include "batch/decimal.h"
#include "batch/spell.h"

#define DECIMAL_MAX_BYTES 19
#define LAST_SECOND (INT64_MAX / MICROS_PER_SECOND - 4000 * INT64_C(86400))

/* Room for one read of a column. The values are those of the rows that are not NULL. */
typedef struct {
    int64_t *first, *second;
    uint8_t *present, *bytes;
    size_t rows, count;
} workspace;

static bool holds_texts(const orc_field *self)
{
    return self->kind == ORC_STRING || self->kind == ORC_BINARY || self->kind == ORC_VARCHAR ||
           self->kind == ORC_CHAR;
}

static bool read_dictionary(orc_field *self, size_t entries, error *err)
{
    allowance *memory = &self->streams[STREAM_DICTIONARY].chunks->memory;
    size_t end = 0, index_bytes = entries * sizeof end;
    if (!allowance_raise(memory, &self->dictionary_share, index_bytes, err))
        return false;
    self->words.length = self->word_ends.length = 0;
    buffer_append(&self->word_ends, &end, sizeof end);
    for (size_t i = 0; i < entries; i++) {
        int64_t length;
        if (!source_integers(&self->streams[STREAM_LENGTH], &length, 1, err))
            return false;
        /* Words are distinct, so they take about a byte each at least. */
        if ((uint64_t)length > VALUE_MAX_BYTES || i > (end += (size_t)length) + 1)
            return orc_damaged(err, "a dictionary is malformed, or has a word of more than 1 GiB");
        if (!allowance_raise(memory, &self->dictionary_share, index_bytes + end, err) ||
            !source_append(&self->streams[STREAM_DICTIONARY], (size_t)length, &self->words, err))
            return false;
        buffer_append(&self->word_ends, &end, sizeof end);
    }
    return buffer_check(&self->word_ends, err) &&
           (buffer_reserve(&self->words, 1) != NULL || error_memory(err));
}

bool orc_field_begin_stripe(orc_field *self, const Orc__Encoding *encoding, error *err)
{
    self->has_dictionary = encoding->kind % 2 == 1;
    if (encoding->kind > ENCODING_DICTIONARY_V2 || (self->has_dictionary && !holds_texts(self)))
        return orc_damaged(err, "a column has an unknown encoding");
    for (stream_kind kind = 0; kind < STREAM_INDEX; kind++)
        self->streams[kind].version_2 = encoding->kind >= ENCODING_DIRECT_V2;
    self->streams[STREAM_DATA].is_signed = !holds_texts(self);
    self->streams[STREAM_SECONDARY].is_signed = self->kind == ORC_DECIMAL;
    self->ahead.length = self->ahead_position = 0;
    return !self->has_dictionary || read_dictionary(self, encoding->entries, err);
}

bool orc_field_end_stripe(const orc_field *self, error *err)
{
    return source_is_spent(&self->streams[STREAM_DATA]) ||
           orc_damaged(err, "a stream holds more values than its stripe has rows");
}

static bool read_present(orc_field *self, size_t rows, workspace *work, error *err)
{
    int64_t *room = (int64_t *)buffer_reserve(&self->stripe->work, rows * 18);
    if (room == NULL)
        return error_memory(err);
    uint8_t *present = (uint8_t *)(room + 2 * rows);
    *work = (workspace){room, room + rows, present, present + rows, rows, rows};
    if (!self->has_present) {
        memset(present, 1, rows);
        return true;
    }
    if (!source_bits(&self->streams[STREAM_PRESENT], present, rows, err))
        return false;
    for (size_t row = 0; row < rows; row++)
        work->count -= !present[row];
    return true;
}

static slice word_at(const orc_field *self, int64_t index)
{
    const size_t *ends = (const size_t *)self->word_ends.data + index;
    return (slice){self->words.data + ends[0], ends[1] - ends[0]};
}

static bool look_ahead(orc_field *self, size_t rows, error *err)
{
    workspace work;
    source *numbers = &self->streams[self->has_dictionary ? STREAM_DATA : STREAM_LENGTH];
    size_t limit =
        self->has_dictionary ? self->word_ends.length / sizeof(size_t) - 1 : VALUE_MAX_BYTES + 1;
    int64_t *ahead = (int64_t *)buffer_reserve(&self->ahead, rows * sizeof *ahead);
    if (ahead == NULL)
        return error_memory(err);
    if (!read_present(self, rows, &work, err) ||
        !source_integers(numbers, work.first, work.count, err))
        return false;
    for (size_t i = 0; i < work.count; i++) {
        if ((uint64_t)work.first[i] >= limit)
            return orc_damaged(err, "a string is not in its dictionary, or longer than 1 GiB");
    }
    for (size_t row = 0, i = 0; row < rows; row++)
        ahead[row] = work.present[row] ? work.first[i++] : -1;
    buffer_end_at(&self->ahead, ahead + rows);
    return true;
}

bool orc_field_weigh(orc_field *self, size_t count, size_t *weights, error *err)
{
    if (!holds_texts(self))
        return true;
    if (self->ahead_position > 0) {
        self->ahead.length -= self->ahead_position;
        memmove(self->ahead.data, self->ahead.data + self->ahead_position, self->ahead.length);
        self->ahead_position = 0;
    }
    size_t known = self->ahead.length / sizeof(int64_t);
    if (known < count && !look_ahead(self, count - known, err))
        return false;
    const int64_t *ahead = (const int64_t *)self->ahead.data;
    for (size_t row = 0; row < count; row++) {
        if (ahead[row] >= 0)
            weights[row] +=
                self->has_dictionary ? word_at(self, ahead[row]).length : (size_t)ahead[row];
    }
    return true;
}

static bool read_texts(orc_field *self, column *values, size_t rows, error *err)
{
    const int64_t *ahead = (const int64_t *)self->ahead.data;
    size_t total = 0;
    self->ahead_position = rows * sizeof *ahead;
    for (size_t row = 0; row < rows; row++) {
        if (ahead[row] < 0)
            column_set_null(values, row, TYPE_STRING);
        else if (self->has_dictionary)
            column_set_bytes(values, row, word_at(self, ahead[row]));
        else
            total += (size_t)ahead[row];
        if (!self->has_dictionary)
            values->offsets[row + 1] = (int32_t)total;
    }
    return source_append(&self->streams[STREAM_DATA], total, &values->bytes, err);
}

static int128 take_unscaled(cursor *from)
{
    uint128 value = 0;
    for (unsigned shift = 0; shift < 128; shift += 7) {
        uint8_t byte = cursor_byte(from);
        value |= (uint128)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return (int128)(value >> 1 ^ (0 - (value & 1)));
    }
    cursor_fail(from);
    return 0;
}

/* Each value has a scale of its own; in the first files, the type has none. */
static bool set_decimal(int128 unscaled, int64_t scale, const field *type, column *values,
                        size_t row)
{
    int64_t wanted = type->type != TYPE_NUMERIC ? type->scale : scale < 0 ? 0 : scale;
    if (scale < wanted - 38 || scale > 38)
        return false;
    if (scale < wanted &&
        __builtin_mul_overflow(unscaled, decimal_power((int)(wanted - scale)), &unscaled))
        return false;
    if (scale > wanted) {
        int128 divisor = decimal_power((int)(scale - wanted));
        if (unscaled % divisor != 0)
            return false;
        unscaled /= divisor;
    }
    int128 limit = decimal_power(type->type == TYPE_NUMERIC ? 38 : type->precision);
    if (unscaled >= limit || unscaled <= -limit)
        return false;
    char text[SPELL_ROOM];
    if (type->type == TYPE_DECIMAL64)
        values->int64s[row] = (int64_t)unscaled;
    else if (type->type == TYPE_DECIMAL128)
        values->int128s[row] = unscaled;
    else
        column_set_bytes(values, row,
                         slice_between(text, spell_decimal128(text, unscaled, (int)wanted)));
    return true;
}

/* Arrow writes negative nanoseconds before 1970; the others round such seconds towards zero. */
static bool set_timestamp(const orc_field *self, int64_t second, int64_t nanos, const field *type,
                          column *values, size_t row)
{
    const named_zone *zone = self->kind == ORC_TIMESTAMP ? self->stripe->zone : NULL;
    int zeroes = (nanos & 7) == 0 ? 0 : (int)(nanos & 7) + 1;
    if (__builtin_mul_overflow(nanos >> 3, (int64_t)decimal_power(zeroes), &nanos) ||
        nanos > 999999999 || nanos < -999999999 || second > LAST_SECOND - ORC_EPOCH ||
        second < -LAST_SECOND)
        return false;
    second += ORC_EPOCH - (zone != NULL ? self->stripe->epoch_offset : 0);
    second -= second < 0 && nanos > 999999;
    if (zone != NULL)
        second += named_zone_offset(zone, second - (nanos < 0));
    int64_t micros = second * MICROS_PER_SECOND + floor_divide(nanos, 1000);
    if (self->stripe->hybrid_calendar)
        micros = micros_from_hybrid(micros);
    column_set_nanos(values, row, type, micros, (uint32_t)floor_modulo(nanos, 1000));
    return true;
}

/* Sets the row to value `index` of the workspace, or the next of `raw`. */
static inline bool set_value(const orc_field *self, const workspace *work, size_t index,
                             cursor *raw, const field *type, column *values, size_t row)
{
    switch (self->kind) {
    case ORC_BOOLEAN:
        values->bools[row] = work->bytes[index];
        return true;
    case ORC_BYTE:
        values->int32s[row] = (work->bytes[index] ^ 0x80) - 0x80;
        return true;
    case ORC_LONG:
        values->int64s[row] = work->first[index];
        return true;
    case ORC_FLOAT:
        values->int32s[row] = (int32_t)cursor_le32(raw);
        return true;
    case ORC_DOUBLE:
        values->uint64s[row] = cursor_le64(raw);
        return true;
    case ORC_DECIMAL:
        return set_decimal(take_unscaled(raw), work->second[index], type, values, row);
    case ORC_TIMESTAMP:
    case ORC_INSTANT:
        return set_timestamp(self, work->first[index], work->second[index], type, values, row);
    default: {
        int64_t value = work->first[index];
        bool hybrid = self->kind == ORC_DATE && self->stripe->hybrid_calendar;
        values->int32s[row] = hybrid ? days_from_hybrid((int32_t)value) : (int32_t)value;
        return self->kind == ORC_SHORT ? value == (int16_t)value : value == (int32_t)value;
    }
    }
}

static bool decode_values(orc_field *self, const workspace *work, error *err)
{
    source *data = &self->streams[STREAM_DATA], *secondary = &self->streams[STREAM_SECONDARY];
    switch (self->kind) {
    case ORC_BOOLEAN:
        return source_bits(data, work->bytes, work->count, err);
    case ORC_BYTE:
        return source_bytes(data, work->bytes, work->count, err);
    case ORC_FLOAT:
    case ORC_DOUBLE:
        return true;
    case ORC_DECIMAL:
        return source_integers(secondary, work->second, work->count, err);
    case ORC_TIMESTAMP:
    case ORC_INSTANT:
        return source_integers(data, work->first, work->count, err) &&
               source_integers(secondary, work->second, work->count, err);
    default:
        return source_integers(data, work->first, work->count, err);
    }
}

bool orc_field_read(orc_field *self, const field *type, column *values, size_t count, error *err)
{
    if (holds_texts(self))
        return read_texts(self, values, count, err);
    workspace work;
    cursor raw;
    source *data = &self->streams[STREAM_DATA];
    bool is_raw = self->kind == ORC_FLOAT || self->kind == ORC_DOUBLE || self->kind == ORC_DECIMAL;
    if (!read_present(self, count, &work, err) || !decode_values(self, &work, err) ||
        !source_peek(data, is_raw ? work.count * DECIMAL_MAX_BYTES : 0, &raw, err))
        return false;
    for (size_t row = 0, index = 0; row < count; row++) {
        if (!work.present[row])
            column_set_null(values, row, type->type);
        else if (!set_value(self, &work, index++, &raw, type, values, row))
            return error_set(err, "the ORC file is damaged: it holds a value that is no %s",
                             field_type_label(type).text);
    }
    return source_pass(data, &raw, err);
}

void orc_field_free(orc_field *self)
{
    for (stream_kind kind = 0; kind < STREAM_INDEX; kind++)
        source_free(&self->streams[kind]);
    buffer_free(&self->words);
    buffer_free(&self->word_ends);
    buffer_free(&self->ahead);
}
