/* Runs end with each group of rows, so a position in the row index never points into one. */
#include "format/orc/column_writer.h"

#include <stdlib.h>

#include "batch/calendar.h"
#include "format/orc/ranks.h"
#include "format/zigzag.h"

/* After this much, a column with over four distinct values in five gives up its dictionary. */
#define TRIAL_VALUES 10000
#define TRIAL_BYTES ((size_t)1 << 20)

typedef struct {
    uint64_t numbers[10];
    size_t count;
} positions;

typedef struct {
    summary values;
    positions present, data;
} group;

static size_t group_count(const orc_column *self)
{
    return self->groups.length / sizeof(group);
}

static group *group_at(const orc_column *self, size_t index)
{
    return (group *)self->groups.data + index;
}

static bool has_dictionary(const orc_column *self)
{
    return self->kind == ORC_STRING && !self->direct;
}

typedef enum { FORM_NONE, FORM_RAW, FORM_BITS, FORM_BYTES, FORM_SIGNED, FORM_UNSIGNED } stream_form;

/* How a stream that follows the rows is encoded. */
static stream_form form_of(const orc_column *self, stream_kind stream)
{
    static const stream_form forms[][STREAM_KINDS] = {
        [ORC_BOOLEAN] = {FORM_BITS, FORM_BITS},
        [ORC_BYTE] = {FORM_BITS, FORM_BYTES},
        [ORC_SHORT] = {FORM_BITS, FORM_SIGNED},
        [ORC_INT] = {FORM_BITS, FORM_SIGNED},
        [ORC_LONG] = {FORM_BITS, FORM_SIGNED},
        [ORC_FLOAT] = {FORM_BITS, FORM_RAW},
        [ORC_DOUBLE] = {FORM_BITS, FORM_RAW},
        [ORC_STRING] = {FORM_BITS, FORM_RAW, FORM_UNSIGNED},
        [ORC_BINARY] = {FORM_BITS, FORM_RAW, FORM_UNSIGNED},
        [ORC_TIMESTAMP] = {FORM_BITS, FORM_SIGNED, [STREAM_SECONDARY] = FORM_UNSIGNED},
        [ORC_DECIMAL] = {FORM_BITS, FORM_RAW, [STREAM_SECONDARY] = FORM_SIGNED},
        [ORC_DATE] = {FORM_BITS, FORM_SIGNED},
        [ORC_INSTANT] = {FORM_BITS, FORM_SIGNED, [STREAM_SECONDARY] = FORM_UNSIGNED},
    };
    if (has_dictionary(self) && stream != STREAM_PRESENT)
        return stream == STREAM_DATA ? FORM_UNSIGNED : FORM_NONE;
    return forms[self->kind][stream];
}

bool orc_column_has_stream(const orc_column *self, stream_kind kind)
{
    if (kind == STREAM_PRESENT)
        return self->stripe.has_null;
    return kind == STREAM_INDEX || form_of(self, kind) != FORM_NONE ||
           (has_dictionary(self) && (kind == STREAM_LENGTH || kind == STREAM_DICTIONARY));
}

static bool settle(orc_column *self, error *err)
{
    for (stream_kind kind = 0; kind < STREAM_KINDS; kind++) {
        if (!sink_settle(&self->streams[kind], &self->tools->chunks, err))
            return false;
    }
    return true;
}

static void end_runs(orc_column *self, stream_kind kind, bool is_last)
{
    stream_form form = form_of(self, kind);
    if (form == FORM_BITS)
        sink_end_bits(&self->streams[kind], is_last);
    else if (form == FORM_BYTES)
        sink_end_bytes(&self->streams[kind]);
    else if (form == FORM_SIGNED || form == FORM_UNSIGNED)
        sink_end_integers(&self->streams[kind], form == FORM_SIGNED);
}

static bool mark_stream(orc_column *self, stream_kind kind, positions *marks, error *err)
{
    sink *stream = &self->streams[kind];
    stream_form form = form_of(self, kind);
    if (form == FORM_NONE)
        return true;
    end_runs(self, kind, false);
    if (!sink_settle(stream, &self->tools->chunks, err))
        return false;
    bool has_chunks = self->tools->chunks.blocks != NULL;
    if (has_chunks)
        marks->numbers[marks->count++] = stream->packed_bytes;
    marks->numbers[marks->count++] = stream->plain.length + (has_chunks ? 0 : stream->packed_bytes);
    if (form != FORM_RAW)
        marks->numbers[marks->count++] = 0;
    if (form == FORM_BITS)
        marks->numbers[marks->count++] = stream->held_bits;
    return true;
}

static bool mark_values(orc_column *self, group *begun, error *err)
{
    begun->data.count = 0;
    return mark_stream(self, STREAM_DATA, &begun->data, err) &&
           mark_stream(self, STREAM_LENGTH, &begun->data, err) &&
           mark_stream(self, STREAM_SECONDARY, &begun->data, err);
}

static bool begin_group(orc_column *self, error *err)
{
    group begun = {0};
    if (!mark_stream(self, STREAM_PRESENT, &begun.present, err) || !mark_values(self, &begun, err))
        return false;
    buffer_append(&self->groups, &begun, sizeof begun);
    return buffer_check(&self->groups, err);
}

static HOT_PART uint8_t *put_long_decimal(uint8_t *at, int128 unscaled)
{
    uint128 value = (uint128)unscaled << 1 ^ (uint128)(unscaled >> 127);
    for (; value >> 56 != 0; value >>= 56)
        at = mempcpy(at, &(uint64_t){htole64(varint_spread((uint64_t)value) | VARINT_MORE)}, 8);
    return varint_put_short(at, (uint64_t)value);
}

static HOT_PART void add_decimals(orc_column *self, dense_values added)
{
    buffer *data = &self->streams[STREAM_DATA].plain;
    uint8_t *at = buffer_reserve(data, added.count * (added.type == TYPE_DECIMAL64 ? 10 : 19));
    if (at == NULL)
        return;
    for (size_t i = 0; added.type == TYPE_DECIMAL64 && i < added.count; i++)
        at = zigzag_put(at, added.int64s[i]);
    for (size_t i = 0; added.type == TYPE_DECIMAL128 && i < added.count; i++)
        at = put_long_decimal(at, added.int128s[i]);
    buffer_end_at(data, at);
    sink_repeat_signed(&self->streams[STREAM_SECONDARY], self->field->scale, added.count);
}

/* Seconds are rounded as orc_reads_late says. Nanoseconds trade their last zeroes for a count. */
static HOT_PART void add_timestamps(orc_column *self, const dense_values *added, int64_t *work)
{
    int64_t *nanos = work + added->count;
    for (size_t i = 0; i < added->count; i++) {
        int64_t second = floor_divide(added->int64s[i], MICROS_PER_SECOND);
        uint32_t digits = (uint32_t)floor_modulo(added->int64s[i], MICROS_PER_SECOND), zeroes = 3;
        work[i] = second - ORC_EPOCH + (second < 0 && digits >= 1000);
        for (; digits != 0 && digits % 10 == 0; digits /= 10)
            zeroes++;
        nanos[i] = digits == 0 ? 0 : digits << 3 | (zeroes - 1);
    }
    sink_add_integers(&self->streams[STREAM_DATA], work, added->count, true);
    sink_add_integers(&self->streams[STREAM_SECONDARY], nanos, added->count, false);
}

/* Room for two integers for each of `count` values. */
static int64_t *work_room(orc_column *self, size_t count, error *err)
{
    uint8_t *room = buffer_reserve(&self->tools->work, 2 * count * sizeof(int64_t));
    if (room == NULL)
        error_memory(err);
    return (int64_t *)room;
}

static HOT_PART bool add_texts(orc_column *self, stream_kind kind, dense_values added,
                               int64_t *work, error *err)
{
    for (size_t i = 0; i < added.count; i++)
        work[i] = added.offsets[i + 1] - added.offsets[i];
    sink_add_integers(&self->streams[STREAM_LENGTH], work, added.count, false);
    slice bytes = {added.bytes + added.offsets[0], dense_size(&added)};
    return bytes.length == 0 ||
           sink_add_raw(&self->streams[kind], &self->tools->chunks, bytes, err);
}

static dense_values word_at(const orc_column *self, size_t index)
{
    return dense_part(dictionary_entries(&self->words, TYPE_STRING), index, 1);
}

/* Writes the stripe's values so far in full. */
static bool drop_dictionary(orc_column *self, error *err)
{
    const uint32_t *index = (const uint32_t *)self->indexes.data;
    self->direct = true;
    for (size_t i = 0; i < group_count(self); i++) {
        group *each = group_at(self, i);
        int64_t *work = work_room(self, each->values.count, err);
        if (work == NULL || !mark_values(self, each, err))
            return false;
        for (size_t left = each->values.count; left > 0;) {
            dense_values run = dictionary_run(&self->words, TYPE_STRING, index, left);
            statistics_add(&each->values.bounds, &run);
            if (!add_texts(self, STREAM_DATA, run, work, err))
                return false;
            index += run.count;
            left -= run.count;
        }
    }
    dictionary_free(&self->words);
    buffer_free(&self->indexes);
    return true;
}

static bool is_too_varied(const orc_column *self)
{
    return self->words.count * 5 >= self->indexes.length / sizeof(uint32_t) * 4;
}

static bool add_words(orc_column *self, const dense_values *added, error *err)
{
    uint32_t *indexes = (uint32_t *)buffer_reserve(&self->indexes, added->count * sizeof *indexes);
    if (indexes == NULL)
        return error_memory(err);
    if (!dictionary_add(&self->words, added, indexes, err))
        return false;
    buffer_end_at(&self->indexes, indexes + added->count);
    bool tried = self->indexes.length >= TRIAL_VALUES * sizeof *indexes ||
                 self->words.bytes.length >= TRIAL_BYTES;
    return !tried || !is_too_varied(self) || drop_dictionary(self, err);
}

static bool add_strings(orc_column *self, const dense_values *added, summary *seen, error *err)
{
    if (has_dictionary(self) && dense_size(added) > 4 * BATCH_BYTES && !drop_dictionary(self, err))
        return false;
    summary_add(seen, added);
    if (has_dictionary(self))
        return add_words(self, added, err);
    if (added->type == TYPE_STRING)
        statistics_add(&seen->bounds, added);
    int64_t *work = work_room(self, added->count, err);
    return work != NULL && add_texts(self, STREAM_DATA, *added, work, err);
}

HOT_LOOP static bool add_numbers(orc_column *self, const dense_values *added, summary *seen,
                                 error *err)
{
    sink *data = &self->streams[STREAM_DATA];
    size_t count = added->count;
    const int32_t *narrow = added->int32s;
    int64_t *work = work_room(self, count, err);
    if (work == NULL)
        return false;
    summary_add(seen, added);
    if (self->kind == ORC_BOOLEAN) {
        bitmap_from_bools((uint8_t *)work, added->bools, count);
        sink_add_bits(data, (uint8_t *)work, 0, count);
    } else if (self->kind == ORC_BYTE) {
        for (size_t i = 0; i < count; i++)
            ((uint8_t *)work)[i] = (uint8_t)narrow[i];
        buffer_append(&data->held, work, count);
    } else if (self->kind == ORC_DECIMAL) {
        add_decimals(self, *added);
    } else if (self->kind == ORC_FLOAT || self->kind == ORC_DOUBLE) {
        buffer_append(&data->plain, added->values, dense_size(added));
    } else if (self->kind == ORC_TIMESTAMP || self->kind == ORC_INSTANT) {
        add_timestamps(self, added, work);
    } else if (self->kind == ORC_LONG) {
        sink_add_integers(data, added->int64s, count, true);
    } else {
        for (size_t i = 0; i < count; i++)
            work[i] = narrow[i];
        sink_add_integers(data, work, count, true);
    }
    return true;
}

bool orc_column_append(void *writing, const dense_rows *rows, error *err)
{
    orc_column *self = writing;
    for (size_t row = 0, next_value = 0, count; row < rows->count; row += count) {
        if (self->group_rows == 0 && !begin_group(self, err))
            return false;
        summary *seen = &group_at(self, group_count(self) - 1)->values;
        count = smaller(ORC_GROUP_ROWS - self->group_rows, rows->count - row);
        self->group_rows = (self->group_rows + count) % ORC_GROUP_ROWS;
        if (self->kind == ORC_STRUCT) {
            seen->count += count;
            continue;
        }
        size_t present = bitmap_count(rows->validity, row, count);
        dense_values part = dense_part(rows->values, next_value, present);
        next_value += present;
        seen->has_null |= present < count;
        sink_add_bits(&self->streams[STREAM_PRESENT], rows->validity, row, count);
        if (present > 0 &&
            !(type_is_bytes(part.type) ? add_strings : add_numbers)(self, &part, seen, err))
            return false;
    }
    return settle(self, err);
}

HOT_LOOP static bool write_ranks(orc_column *self, const uint32_t *order, const uint32_t *ranks,
                                 error *err)
{
    const uint32_t *index = (const uint32_t *)self->indexes.data;
    int64_t *work = work_room(self, ORC_GROUP_ROWS, err);
    if (work == NULL)
        return false;
    for (size_t i = 0; i < group_count(self); i++) {
        group *each = group_at(self, i);
        size_t count = each->values.count;
        uint32_t least = UINT32_MAX, greatest = 0;
        for (size_t j = 0; j < count; j++) {
            uint32_t rank = ranks[*index++];
            least = rank < least ? rank : least;
            greatest = rank > greatest ? rank : greatest;
            work[j] = rank;
        }
        if (!mark_values(self, each, err))
            return false;
        sink_add_integers(&self->streams[STREAM_DATA], work, count, false);
        for (int end = 0; end < 2 && count > 0; end++) {
            dense_values word = word_at(self, order[end == 0 ? least : greatest]);
            statistics_add(&each->values.bounds, &word);
        }
    }
    return true;
}

static bool write_dictionary(orc_column *self, error *err)
{
    dense_values entries = dictionary_entries(&self->words, TYPE_STRING);
    uint32_t *order = calloc(2 * entries.count, sizeof *order);
    if (order == NULL)
        return error_memory(err);
    uint32_t *ranks = order + entries.count;
    bool done = rank_words(&entries, order, ranks, err);
    for (size_t rank = 0; done && rank < entries.count; rank++)
        done = add_texts(self, STREAM_DICTIONARY, word_at(self, order[rank]), &(int64_t){0}, err);
    sink_end_integers(&self->streams[STREAM_LENGTH], false);
    done = done && write_ranks(self, order, ranks, err);
    free(order);
    return done;
}

static void write_index_entry(orc_column *self, const group *described)
{
    uint8_t summary_room[SUMMARY_ROOM], room[2 * SUMMARY_ROOM];
    positions all = self->stripe.has_null ? described->present : (positions){0};
    for (size_t i = 0; i < described->data.count; i++)
        all.numbers[all.count++] = described->data.numbers[i];
    Orc__Group entry = ORC__GROUP__INIT;
    entry.n_positions = all.count;
    entry.positions = all.numbers;
    entry.has_summary = true;
    entry.summary = summary_pack(&described->values, self->field, summary_room);
    Orc__List index = ORC__LIST__INIT;
    index.n_items = 1;
    index.items = &(ProtobufCBinaryData){orc__group__pack(&entry, room), room};
    orc_append_message(&self->streams[STREAM_INDEX].plain, &index.base);
}

bool orc_column_end_stripe(orc_column *self, Orc__Encoding *encoding, error *err)
{
    if (has_dictionary(self) &&
        !(is_too_varied(self) ? drop_dictionary(self, err) : write_dictionary(self, err)))
        return false;
    value_type type = self->field != NULL ? self->field->type : TYPE_BOOL;
    for (size_t i = 0; i < group_count(self); i++)
        summary_merge(&self->stripe, &group_at(self, i)->values, type);
    summary_merge(&self->file, &self->stripe, type);
    for (size_t i = 0; i < group_count(self); i++)
        write_index_entry(self, group_at(self, i));
    bool has_integers = false;
    for (stream_kind kind = 0; kind < STREAM_INDEX; kind++) {
        end_runs(self, kind, true);
        has_integers |= form_of(self, kind) >= FORM_SIGNED;
    }
    if (!self->stripe.has_null)
        sink_free(&self->streams[STREAM_PRESENT]);
    encoding->has_kind = true;
    encoding->kind = has_dictionary(self) ? ENCODING_DICTIONARY_V2
                     : has_integers       ? ENCODING_DIRECT_V2
                                          : ENCODING_DIRECT;
    encoding->has_entries = has_dictionary(self);
    encoding->entries = (uint32_t)self->words.count;
    dictionary_free(&self->words);
    buffer_free(&self->indexes);
    return true;
}

size_t orc_column_memory(const orc_column *self)
{
    size_t bytes = self->groups.capacity + self->indexes.capacity +
                   dictionary_memory(&self->words) + self->words.count * RANKING_BYTES_A_WORD;
    for (stream_kind kind = 0; kind < STREAM_KINDS; kind++)
        bytes += sink_memory(&self->streams[kind]);
    return bytes;
}

void orc_column_clear(orc_column *self)
{
    for (stream_kind kind = 0; kind < STREAM_KINDS; kind++)
        sink_free(&self->streams[kind]);
    buffer_free(&self->groups);
    buffer_free(&self->indexes);
    dictionary_free(&self->words);
    self->group_rows = 0;
    self->direct = false;
    self->stripe = (summary){0};
}
