#include "format/parquet/decode.h"

#include "format/dense.h"
#include "format/parquet/convert.h"

#define BAD_DICTIONARY "a dictionary cannot be read"
#define BAD_VALUES "a page's values cannot be decoded"

static bool is_fixed_decimal(const file_column *stored)
{
    return stored->described.type == TYPE_DECIMAL64 || stored->described.type == TYPE_DECIMAL128;
}

/* Each keeps `skipped` bytes less than it has as a plain value. */
static bool keep_texts(page_decoder *self, cursor *from, size_t count, size_t skipped, error *err)
{
    int32_t *offsets = (int32_t *)buffer_reserve(&self->dictionary.offsets, 4 * (count + 1));
    uint8_t *start = buffer_reserve(&self->dictionary.bytes, cursor_left(from)), *at = start;
    if (offsets == NULL || start == NULL)
        return error_memory(err);
    offsets[0] = 0;
    for (size_t i = 0; i < count; i++) {
        slice text = cursor_take(from, cursor_le32(from));
        if (from->failed)
            return error_damaged(err, BAD_DICTIONARY);
        size_t length = text.length + 4 - skipped;
        at = copy_with_slack(at, text.data - 4 + skipped, length);
        offsets[i + 1] = (int32_t)(at - start);
        if (length > self->dictionary.longest)
            self->dictionary.longest = length;
    }
    return true;
}

bool decode_dictionary(page_decoder *self, const page *entries, error *err)
{
    const file_column *stored = self->stored;
    size_t width = layout_width(stored->layout), count = entries->count;
    cursor from = cursor_over(entries->bytes);
    if (count * (width > 0 ? width : 4) > cursor_left(&from) ||
        (entries->encoding != ENCODING_PLAIN && entries->encoding != ENCODING_PLAIN_DICTIONARY))
        return error_damaged(err, BAD_DICTIONARY);
    self->dictionary.count = count;
    self->dictionary.longest = width;
    size_t size =
        is_fixed_decimal(stored) ? count * type_width(stored->described.type) : cursor_left(&from);
    if (!allowance_raise(self->memory, &self->dictionary.share, size, err))
        return false;
    if (width == 0 && !is_fixed_decimal(stored))
        return keep_texts(self, &from, count, convert_is_copy(stored) ? 4 : 0, err);
    uint8_t *room = buffer_reserve(&self->dictionary.bytes, size);
    if (room == NULL)
        return error_memory(err);
    if (is_fixed_decimal(stored))
        return convert_plain(stored, &from, count, room, NULL, err);
    if (size > 0)
        memcpy(room, from.at, size);
    return true;
}

/* Moves past a stream of lengths, which has to be read to find its end. Adds the greatest of them
 * to the weight. */
static delta_reader skip_lengths(page_decoder *self, size_t most)
{
    delta_reader start = delta_over(cursor_take(&self->bytes, cursor_left(&self->bytes)));
    delta_reader ahead = start;
    uint64_t *lengths = self->scratch->numbers[0];
    uint32_t greatest = 0;
    if (ahead.left > most)
        cursor_fail(&ahead.from);
    while (ahead.left > 0 && !ahead.from.failed) {
        size_t step = ahead.left < DECODE_STEP ? (size_t)ahead.left : DECODE_STEP;
        delta_read(&ahead, lengths, step);
        for (size_t i = 0; i < step; i++)
            greatest = (uint32_t)lengths[i] > greatest ? (uint32_t)lengths[i] : greatest;
    }
    self->weight += greatest;
    self->bytes = ahead.from;
    return start;
}

static bool encoding_suits(int64_t encoding, physical_type physical)
{
    switch (encoding) {
    case ENCODING_PLAIN:
        return true;
    case ENCODING_PLAIN_DICTIONARY:
    case ENCODING_RLE_DICTIONARY:
        return physical != PHYSICAL_BOOLEAN;
    case ENCODING_RLE:
        return physical == PHYSICAL_BOOLEAN;
    case ENCODING_DELTA:
        return physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64;
    case ENCODING_DELTA_LENGTH:
    case ENCODING_DELTA_BYTES:
        return physical >= PHYSICAL_BYTES;
    case ENCODING_STREAM_SPLIT:
        return physical != PHYSICAL_BOOLEAN && physical != PHYSICAL_BYTES;
    default:
        return false;
    }
}

/* Damage shows when values are taken: a page of NULLs need not hold even a header. */
bool decode_start(page_decoder *self, const page *data, slice bytes, error *err)
{
    physical_type physical = self->stored->layout.physical;
    if (!encoding_suits(data->encoding, physical))
        return error_set(err, "it has encoding number %lld, which Ladle does not read for its type",
                         (long long)data->encoding);
    self->encoding = data->encoding == ENCODING_PLAIN_DICTIONARY ? ENCODING_RLE_DICTIONARY
                                                                 : (parquet_encoding)data->encoding;
    self->bytes = cursor_over(bytes);
    self->weight = bytes.length / (data->count + 1);
    self->taken = 0; /* `previous` stays: parquet-mr before 1.8 shared prefixes across pages */
    if (self->encoding == ENCODING_RLE) {
        self->indexes = hybrid_over(cursor_take(&self->bytes, cursor_le32(&self->bytes)), 1);
    } else if (physical == PHYSICAL_BOOLEAN) {
        self->indexes = hybrid_over_bitmap(bytes);
    } else if (self->encoding == ENCODING_RLE_DICTIONARY) {
        unsigned bits = cursor_byte(&self->bytes);
        self->indexes = hybrid_over(cursor_take(&self->bytes, cursor_left(&self->bytes)), bits);
        self->weight = self->dictionary.longest;
    } else if (self->encoding == ENCODING_DELTA) {
        self->numbers = delta_over(bytes);
    } else if (self->encoding == ENCODING_DELTA_LENGTH || self->encoding == ENCODING_DELTA_BYTES) {
        self->weight = 0;
        if (self->encoding == ENCODING_DELTA_BYTES)
            self->prefixes = skip_lengths(self, data->count);
        self->numbers = skip_lengths(self, data->count);
    }
    return true;
}

static HOT_PART void pick_fixed(uint8_t *to, const uint8_t *entries, const uint32_t *indexes,
                                size_t count, size_t width, size_t copied)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * width, entries + indexes[i] * width, copied);
}

static void look_up_fixed(const page_decoder *self, size_t count, size_t width, uint8_t *to)
{
    const uint8_t *entries = self->dictionary.bytes.data;
    const uint32_t *indexes = self->scratch->indexes;
    if (width == 4)
        pick_fixed(to, entries, indexes, count, 4, 4);
    else if (width == 8)
        pick_fixed(to, entries, indexes, count, 8, 8);
    else if (width <= 16)
        pick_fixed(to, entries, indexes, count, width, 16);
    else
        pick_fixed(to, entries, indexes, count, width, width);
}

static bool look_up_texts(const page_decoder *self, size_t count, buffer *into, int32_t *ends,
                          error *err)
{
    dense_values entries = {TYPE_BINARY,
                            self->dictionary.count,
                            {self->dictionary.offsets.data},
                            self->dictionary.bytes.data};
    return dense_look_up_texts(&entries, self->dictionary.longest, self->scratch->indexes, count,
                               into, ends, err);
}

/* Each of the next four writes `count` plain values, and is false if the page is damaged. */

static bool undo_deltas(page_decoder *self, size_t count, uint8_t *to)
{
    uint64_t *numbers = self->scratch->numbers[0];
    delta_read(&self->numbers, numbers, count);
    if (self->stored->layout.physical == PHYSICAL_INT64) {
        memcpy(to, numbers, count * sizeof *numbers);
    } else {
        for (size_t i = 0; i < count; i++)
            memcpy(to + 4 * i, &numbers[i], 4);
    }
    return !self->numbers.from.failed;
}

static bool join_streams(page_decoder *self, size_t count, uint8_t *to)
{
    size_t width = layout_width(self->stored->layout), total = cursor_left(&self->bytes) / width;
    if (cursor_left(&self->bytes) % width != 0 || count > total - self->taken)
        return false;
    for (size_t stream = 0; stream < width; stream++) {
        const uint8_t *from = self->bytes.at + stream * total + self->taken;
        for (size_t i = 0; i < count; i++)
            to[i * width + stream] = from[i];
    }
    self->taken += count;
    return true;
}

static bool join_texts(page_decoder *self, size_t count, buffer *plain)
{
    uint64_t *lengths = self->scratch->numbers[0], *prefixes = self->scratch->numbers[1];
    bool shares = self->encoding == ENCODING_DELTA_BYTES;
    size_t fixed = self->stored->layout.length;
    delta_read(&self->numbers, lengths, count);
    if (shares)
        delta_read(&self->prefixes, prefixes, count);
    if (self->numbers.from.failed || (shares && self->prefixes.from.failed))
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t shared = shares ? (uint32_t)prefixes[i] : 0;
        slice rest = cursor_take(&self->bytes, (uint32_t)lengths[i]);
        if (shared > self->previous.length || (fixed > 0 && shared + rest.length != fixed))
            return false;
        self->previous.length = shared;
        buffer_append_slice(&self->previous, rest);
        if (self->previous.data == NULL || self->previous.failed)
            break;
        if (fixed == 0)
            buffer_append_le32(plain, (uint32_t)self->previous.length);
        buffer_append_slice(plain, buffer_slice(&self->previous));
    }
    plain->failed |= self->previous.failed;
    return !self->bytes.failed;
}

/* For the encodings of values of one width, but for those with lengths. */
static bool undo_fixed(page_decoder *self, size_t count, uint8_t *to)
{
    if (self->encoding == ENCODING_DELTA)
        return undo_deltas(self, count, to);
    if (self->encoding == ENCODING_STREAM_SPLIT)
        return join_streams(self, count, to);
    if (self->encoding == ENCODING_RLE_DICTIONARY) {
        look_up_fixed(self, count, layout_width(self->stored->layout), to);
    } else {
        for (size_t i = 0; i < count; i++)
            to[i] = (uint8_t)self->scratch->indexes[i];
    }
    return true;
}

/* Rewrites the values as plain ones in the scratch buffer. */
static bool make_plain(page_decoder *self, size_t count, error *err)
{
    buffer *plain = &self->scratch->plain;
    size_t width = layout_width(self->stored->layout);
    plain->length = 0;
    if (self->encoding == ENCODING_DELTA_LENGTH || self->encoding == ENCODING_DELTA_BYTES)
        return join_texts(self, count, plain) ? buffer_check(plain, err)
                                              : error_damaged(err, BAD_VALUES);
    if (width == 0)
        return look_up_texts(self, count, plain, (int32_t *)self->scratch->numbers[0], err);
    if (self->encoding == ENCODING_STREAM_SPLIT && count * width > cursor_left(&self->bytes))
        return error_damaged(err, BAD_VALUES);
    if (buffer_reserve(plain, count * width) == NULL)
        return error_memory(err);
    plain->length = count * width;
    return undo_fixed(self, count, plain->data) || error_damaged(err, BAD_VALUES);
}

bool decode_values(page_decoder *self, size_t count, void *slots, column *values, error *err)
{
    if (count == 0)
        return true;
    physical_type physical = self->stored->layout.physical;
    bool indexed = self->encoding == ENCODING_RLE_DICTIONARY;
    if (indexed || physical == PHYSICAL_BOOLEAN) {
        uint32_t greatest = hybrid_read(&self->indexes, self->scratch->indexes, count);
        if (self->indexes.from.failed || (indexed && greatest >= self->dictionary.count))
            return error_damaged(err, BAD_VALUES);
    } else if (self->encoding == ENCODING_PLAIN) {
        return convert_plain(self->stored, &self->bytes, count, slots, values, err);
    }
    if (indexed && is_fixed_decimal(self->stored)) {
        look_up_fixed(self, count, type_width(self->stored->described.type), slots);
        return true;
    }
    if (convert_is_copy(self->stored) && physical != PHYSICAL_BYTES)
        return undo_fixed(self, count, slots) || error_damaged(err, BAD_VALUES);
    if (convert_is_copy(self->stored) && indexed)
        return look_up_texts(self, count, &values->bytes, slots, err);
    if (!make_plain(self, count, err))
        return false;
    cursor plain = cursor_over(buffer_slice(&self->scratch->plain));
    return convert_plain(self->stored, &plain, count, slots, values, err);
}

void decode_free(page_decoder *self)
{
    buffer_free(&self->previous);
    buffer_free(&self->dictionary.bytes);
    buffer_free(&self->dictionary.offsets);
}
