#include "format/orc/decode.h"

#include "format/bitmap.h"

#define READ_STEP ((size_t)128 << 10)
#define RUN_MAX_BYTES 4400 /* 512 values and 31 patches of 64 bits, and their header */

void source_reset(source *self, unpacker *chunks, input *in, uint64_t offset, uint64_t length)
{
    self->plain.length = self->run.length = 0;
    *self = (source){
        chunks,          in, offset, offset + length, .plain = self->plain, .share = self->share,
        .run = self->run};
}

void source_free(source *self)
{
    if (self->chunks != NULL)
        self->chunks->memory.left += self->share;
    buffer_free(&self->plain);
    buffer_free(&self->run);
}

static bool take_from_file(source *self, size_t length, buffer *into, error *err)
{
    if (length > self->end - self->offset)
        return orc_damaged(err, "a chunk is longer than its stream");
    self->offset += length;
    return input_read_at(self->in, self->offset - length, length, into, err);
}

static bool read_chunk(source *self, buffer *into, error *err)
{
    uint64_t left = self->end - self->offset;
    buffer *packed = &self->chunks->packed;
    if (self->chunks->blocks == NULL)
        return take_from_file(self, smaller(left, READ_STEP), into, err);
    packed->length = 0;
    if (!take_from_file(self, 3, packed, err))
        return false;
    size_t header = packed->data[0] | packed->data[1] << 8 | packed->data[2] << 16;
    packed->length = 0;
    if (header % 2 == 1)
        return take_from_file(self, header / 2, into, err);
    return take_from_file(self, header / 2, packed, err) &&
           block_decompress(self->chunks->blocks, buffer_slice(packed), self->chunks->chunk_bytes,
                            into, err);
}

bool source_peek(source *self, size_t wanted, cursor *ahead, error *err)
{
    static const uint8_t slack[BUFFER_SLACK];
    buffer *plain = &self->plain;
    while (plain->length - self->position < wanted && self->offset < self->end) {
        if (self->position > 0) {
            plain->length -= self->position;
            memmove(plain->data, plain->data + self->position, plain->length);
            self->position = 0;
        }
        if (!read_chunk(self, plain, err) ||
            !allowance_raise(&self->chunks->memory, &self->share, plain->length, err))
            return false;
    }
    *ahead = cursor_over(plain->length > 0 ? buffer_slice(plain) : (slice){slack, 0});
    cursor_take(ahead, self->position);
    return true;
}

bool source_pass(source *self, const cursor *ahead, error *err)
{
    self->position = self->plain.length - cursor_left(ahead);
    return !ahead->failed || orc_damaged(err, "a stream is malformed, or ends before its rows do");
}

/* Unpacks a chunk straight into its place, and takes back what is too much. */
static bool append_chunk(source *self, size_t *length, buffer *into, error *err)
{
    size_t start = into->length;
    if (!read_chunk(self, into, err))
        return false;
    size_t got = into->length - start, taken = smaller(got, *length);
    self->plain.length = self->position = 0;
    if (got > taken)
        buffer_append(&self->plain, into->data + start + taken, got - taken);
    into->length = start + taken;
    *length -= taken;
    return buffer_check(&self->plain, err) &&
           allowance_raise(&self->chunks->memory, &self->share, got - taken, err);
}

bool source_append(source *self, size_t length, buffer *into, error *err)
{
    while (length > 0) {
        if (length >= READ_STEP && self->position == self->plain.length &&
            self->offset < self->end) {
            if (!append_chunk(self, &length, into, err))
                return false;
            continue;
        }
        cursor from;
        if (!source_peek(self, 1, &from, err))
            return false;
        size_t left = cursor_left(&from);
        slice piece = cursor_take(&from, left > 0 ? smaller(left, length) : length);
        buffer_append_slice(into, piece);
        length -= piece.length;
        if (!source_pass(self, &from, err))
            return false;
    }
    return buffer_check(into, err);
}

bool source_is_spent(const source *self)
{
    return self->offset == self->end && self->position == self->plain.length &&
           self->run_position + (self->bit_position > 0) == self->run.length;
}

static HOT_PART uint64_t plain_form(uint64_t stored, bool is_signed)
{
    return is_signed ? (uint64_t)zigzag_decode(stored) : stored;
}

/* As many values at a load as fit SURE_BITS, or one. */
static HOT_PART void unpack_by(const uint8_t *packed, uint64_t *values, size_t count, size_t width,
                               size_t together)
{
    uint64_t mask = low_bits(width);
    for (size_t i = 0; i < count; i += together) {
        uint64_t word = be64toh(bits_at(packed + i * width / 8, 0)) << i * width % 8;
        for (size_t j = 0; j < together; j++) {
            word = word << width % 64 | word >> -width % 64;
            values[i + j] = word & mask;
        }
    }
}

/* Reads into the slack of the buffer under the cursor, and sets up to 7 values more. */
HOT_LOOP static void unpack_bits(cursor *from, uint64_t *values, size_t count, unsigned width)
{
    const uint8_t *packed = cursor_take(from, (count * width + 7) / 8).data;
    if (from->failed)
        memset(values, 0, count * sizeof *values);
    else if (width <= 8)
        unpack_by(packed, values, count, width, 8);
    else if (width <= SURE_BITS / 4 || width == 16)
        unpack_by(packed, values, count, width, 4);
    else if (width <= SURE_BITS / 2 || width == 32)
        unpack_by(packed, values, count, width, 2);
    else
        unpack_by(packed, values, count, width, 1);
}

static size_t decode_version_1(cursor *from, uint64_t *values, bool is_signed)
{
    uint8_t control = cursor_byte(from);
    size_t count = control < 128 ? control + 3U : 256U - control;
    uint64_t step = control < 128 ? (uint64_t)(int8_t)cursor_byte(from) : 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = control < 128 && i > 0 ? values[i - 1] + step
                                           : plain_form(cursor_varint(from), is_signed);
    }
    return count;
}

static HOT_PART void decode_deltas(cursor *from, uint64_t *values, size_t count, unsigned code,
                                   bool is_signed)
{
    uint64_t value = plain_form(cursor_varint(from), is_signed);
    uint64_t step = (uint64_t)zigzag_decode(cursor_varint(from));
    size_t even = code == 0 ? count : smaller(count, 2);
    for (size_t i = 0; i < even; i++, value += step)
        values[i] = value;
    if (even == count)
        return;
    unpack_bits(from, values + 2, count - 2, orc_widths[code]);
    uint64_t direction = (int64_t)step < 0 ? UINT64_MAX : 1;
    value = values[1];
    for (size_t i = 2; i < count; i++)
        values[i] = value += values[i] * direction;
}

static HOT_PART void decode_patched(cursor *from, uint64_t *values, size_t count, unsigned width)
{
    uint8_t third = cursor_byte(from), fourth = cursor_byte(from);
    unsigned base_bits = 8 * (third / 32U + 1), patch_bits = orc_widths[third % 32];
    unsigned entry_bits = patch_bits + fourth / 32U + 1;
    uint64_t patches[32 + 8], sign = UINT64_C(1) << (base_bits - 1);
    unpack_bits(from, patches, 1, base_bits);
    uint64_t base = patches[0] & sign ? sign - patches[0] : patches[0];
    unpack_bits(from, values, count, width);
    if (entry_bits > 64 || width == 64) {
        cursor_fail(from);
        return;
    }
    unpack_bits(from, patches, fourth % 32U, orc_widths[orc_width_code(entry_bits)]);
    for (size_t i = 0, index = 0; i < fourth % 32U && !from->failed; i++) {
        if ((index += patches[i] >> patch_bits) >= count)
            cursor_fail(from);
        else
            values[index] |= (patches[i] & ((UINT64_C(1) << patch_bits) - 1)) << width;
    }
    for (size_t i = 0; i < count; i++)
        values[i] += base;
}

HOT_LOOP static size_t decode_version_2(cursor *from, uint64_t *values, bool is_signed)
{
    uint8_t first = cursor_byte(from);
    unsigned run = first >> 6, code = first >> 1 & 31;
    size_t count = run == RUN_REPEAT ? first % 8U + 3 : (first % 2U << 8 | cursor_byte(from)) + 1;
    if (run == RUN_DELTA) {
        decode_deltas(from, values, count, code, is_signed);
    } else if (run == RUN_PATCHED) {
        decode_patched(from, values, count, orc_widths[code]);
    } else if (run == RUN_REPEAT) {
        unpack_bits(from, values, 1, first / 8U * 8 + 8);
        uint64_t value = plain_form(values[0], is_signed);
        for (size_t i = 0; i < count; i++)
            values[i] = value;
    } else {
        unpack_bits(from, values, count, orc_widths[code]);
        for (size_t i = 0; is_signed && i < count; i++)
            values[i] = plain_form(values[i], true);
    }
    return count;
}

static size_t decode_bytes(cursor *from, uint8_t *values)
{
    uint8_t control = cursor_byte(from);
    if (control < 128) {
        memset(values, cursor_byte(from), control + 3U);
        return control + 3U;
    }
    slice bytes = cursor_take(from, 256U - control);
    memcpy(values, bytes.data, bytes.length);
    return bytes.length;
}

typedef enum { OF_INTEGERS, OF_BYTES, OF_BITS } run_kind;

static bool read_run(source *self, run_kind kind, error *err)
{
    cursor from;
    void *room = buffer_reserve(&self->run, kind == OF_INTEGERS ? ORC_RUN_VALUES * 8 : 130);
    if (room == NULL)
        return error_memory(err);
    if (!source_peek(self, RUN_MAX_BYTES, &from, err))
        return false;
    size_t size = kind != OF_INTEGERS ? decode_bytes(&from, room)
                  : self->version_2   ? 8 * decode_version_2(&from, room, self->is_signed)
                                      : 8 * decode_version_1(&from, room, self->is_signed);
    if (kind == OF_BITS)
        bitmap_mirror(room, size);
    self->run.length += size;
    return source_pass(self, &from, err);
}

/* Has that many decoded bytes from `run_position` on. */
static bool have_runs(source *self, size_t size, run_kind kind, error *err)
{
    buffer *run = &self->run;
    if (run->length - self->run_position >= size && run->data != NULL)
        return true;
    if (buffer_reserve(run, 0) == NULL)
        return error_memory(err);
    run->length -= self->run_position;
    memmove(run->data, run->data + self->run_position, run->length);
    self->run_position = 0;
    while (run->length < size) {
        if (!read_run(self, kind, err))
            return false;
    }
    return true;
}

bool source_peek_integers(source *self, size_t count, const int64_t **values, error *err)
{
    if (!have_runs(self, count * sizeof **values, OF_INTEGERS, err))
        return false;
    *values = (const int64_t *)(self->run.data + self->run_position);
    return true;
}

bool source_take_integers(source *self, size_t count, const int64_t **values, error *err)
{
    if (!source_peek_integers(self, count, values, err))
        return false;
    self->run_position += count * sizeof **values;
    return true;
}

bool source_take_bytes(source *self, size_t count, const uint8_t **values, error *err)
{
    if (!have_runs(self, count, OF_BYTES, err))
        return false;
    *values = self->run.data + self->run_position;
    self->run_position += count;
    return true;
}

bool source_peek_bits(source *self, size_t count, bit_run *bits, error *err)
{
    if (!have_runs(self, (self->bit_position + count + 7) / 8, OF_BITS, err))
        return false;
    *bits = (bit_run){self->run.data + self->run_position, self->bit_position};
    return true;
}

bool source_take_bits(source *self, size_t count, bit_run *bits, error *err)
{
    if (!source_peek_bits(self, count, bits, err))
        return false;
    self->run_position += (self->bit_position + count) / 8;
    self->bit_position = (self->bit_position + count) % 8;
    return true;
}
