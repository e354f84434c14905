#include "format/orc/decode.h"

#define READ_STEP ((size_t)256 << 10)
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

static bool read_chunk(source *self, error *err)
{
    uint64_t left = self->end - self->offset;
    buffer *packed = &self->chunks->packed;
    if (self->chunks->blocks == NULL)
        return take_from_file(self, left < READ_STEP ? left : READ_STEP, &self->plain, err);
    packed->length = 0;
    if (!take_from_file(self, 3, packed, err))
        return false;
    size_t header = packed->data[0] | packed->data[1] << 8 | packed->data[2] << 16;
    packed->length = 0;
    if (header % 2 == 1)
        return take_from_file(self, header / 2, &self->plain, err);
    return take_from_file(self, header / 2, packed, err) &&
           block_decompress(self->chunks->blocks, buffer_slice(packed), self->chunks->chunk_bytes,
                            &self->plain, err);
}

bool source_peek(source *self, size_t wanted, cursor *ahead, error *err)
{
    buffer *plain = &self->plain;
    while (plain->length - self->position < wanted && self->offset < self->end) {
        if (self->position > 0) {
            plain->length -= self->position;
            memmove(plain->data, plain->data + self->position, plain->length);
            self->position = 0;
        }
        if (!read_chunk(self, err) ||
            !allowance_raise(&self->chunks->memory, &self->share, plain->length, err))
            return false;
    }
    *ahead = cursor_over(plain->length > 0 ? buffer_slice(plain) : slice_of(""));
    cursor_take(ahead, self->position);
    return true;
}

bool source_pass(source *self, const cursor *ahead, error *err)
{
    self->position = self->plain.length - cursor_left(ahead);
    return !ahead->failed || orc_damaged(err, "a stream is malformed, or ends before its rows do");
}

bool source_append(source *self, size_t length, buffer *into, error *err)
{
    while (length > 0) {
        cursor from;
        if (!source_peek(self, 1, &from, err))
            return false;
        size_t left = cursor_left(&from);
        slice piece = cursor_take(&from, left > 0 && left < length ? left : length);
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
           self->run_position == self->run.length;
}

static inline uint64_t plain_form(uint64_t stored, bool is_signed)
{
    return is_signed ? (uint64_t)zigzag_decode(stored) : stored;
}

/* Reads whole words, which the slack of the buffer under the cursor allows. */
static void unpack_bits(cursor *from, uint64_t *values, size_t count, unsigned width)
{
    slice bytes = cursor_take(from, (count * width + 7) / 8);
    if (from->failed)
        memset(values, 0, count * sizeof *values);
    for (size_t i = 0, bit = 0; bytes.length > 0 && i < count; i++, bit += width) {
        uint64_t word;
        memcpy(&word, bytes.data + bit / 8, sizeof word);
        values[i] = be64toh(word) << bit % 8 >> (64 - width);
    }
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

static void decode_deltas(cursor *from, uint64_t *values, size_t count, unsigned code,
                          bool is_signed)
{
    values[0] = plain_form(cursor_varint(from), is_signed);
    int64_t step = zigzag_decode(cursor_varint(from));
    if (code != 0 && count > 2)
        unpack_bits(from, values + 2, count - 2, orc_widths[code]);
    for (size_t i = 1; i < count; i++) {
        uint64_t change = code == 0 || i == 1 ? (uint64_t)step
                          : step < 0          ? 0 - values[i]
                                              : values[i];
        values[i] = values[i - 1] + change;
    }
}

static void decode_patched(cursor *from, uint64_t *values, size_t count, unsigned width)
{
    uint8_t third = cursor_byte(from), fourth = cursor_byte(from);
    unsigned base_bits = 8 * (third / 32U + 1), patch_bits = orc_widths[third % 32];
    unsigned entry_bits = patch_bits + fourth / 32U + 1, code = 0;
    uint64_t base = 0, patches[32] = {0}, sign = UINT64_C(1) << (base_bits - 1);
    unpack_bits(from, &base, 1, base_bits);
    unpack_bits(from, values, count, width);
    if (entry_bits > 64 || width == 64) {
        cursor_fail(from);
        return;
    }
    while (orc_widths[code] < entry_bits)
        code++;
    unpack_bits(from, patches, fourth % 32U, orc_widths[code]);
    for (size_t i = 0, index = 0; i < fourth % 32U && !from->failed; i++) {
        if ((index += patches[i] >> patch_bits) >= count)
            cursor_fail(from);
        else
            values[index] |= (patches[i] & ((UINT64_C(1) << patch_bits) - 1)) << width;
    }
    for (size_t i = 0; i < count; i++)
        values[i] += base & sign ? sign - base : base;
}

static size_t decode_version_2(cursor *from, uint64_t *values, bool is_signed)
{
    uint8_t first = cursor_byte(from);
    unsigned run = first >> 6, code = first >> 1 & 31;
    size_t count = run == RUN_REPEAT ? first % 8U + 3 : (first % 2U << 8 | cursor_byte(from)) + 1;
    if (run == RUN_DELTA) {
        decode_deltas(from, values, count, code, is_signed);
    } else if (run == RUN_PATCHED) {
        decode_patched(from, values, count, orc_widths[code]);
    } else {
        size_t packed = run == RUN_REPEAT ? 1 : count;
        unpack_bits(from, values, packed,
                    run == RUN_REPEAT ? first / 8U * 8 + 8 : orc_widths[code]);
        for (size_t i = 0; i < count; i++)
            values[i] = i < packed ? plain_form(values[i], is_signed) : values[0];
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

static bool read_run(source *self, size_t width, error *err)
{
    cursor from;
    self->run.length = self->run_position = 0;
    void *room = buffer_reserve(&self->run, ORC_RUN_VALUES * width);
    if (room == NULL)
        return error_memory(err);
    if (!source_peek(self, RUN_MAX_BYTES, &from, err))
        return false;
    size_t count = width == 1        ? decode_bytes(&from, room)
                   : self->version_2 ? decode_version_2(&from, room, self->is_signed)
                                     : decode_version_1(&from, room, self->is_signed);
    self->run.length = count * width;
    return source_pass(self, &from, err);
}

static bool read_runs(source *self, uint8_t *values, size_t count, size_t width, error *err)
{
    for (size_t wanted = count * width, taken; wanted > 0; values += taken, wanted -= taken) {
        if (self->run_position == self->run.length && !read_run(self, width, err))
            return false;
        taken = self->run.length - self->run_position;
        taken = taken < wanted ? taken : wanted;
        memcpy(values, self->run.data + self->run_position, taken);
        self->run_position += taken;
    }
    return true;
}

bool source_integers(source *self, int64_t *values, size_t count, error *err)
{
    return read_runs(self, (uint8_t *)values, count, sizeof *values, err);
}

bool source_bytes(source *self, uint8_t *values, size_t count, error *err)
{
    return read_runs(self, values, count, 1, err);
}

bool source_bits(source *self, uint8_t *values, size_t count, error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (self->bit_count == 0) {
            if (!source_bytes(self, &self->bits, 1, err))
                return false;
            self->bit_count = 8;
        }
        values[i] = self->bits >> --self->bit_count & 1;
    }
    return true;
}
