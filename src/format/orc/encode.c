#include "format/orc/encode.h"

#include "format/zigzag.h"

/* For 512 values in any mix of runs. */
#define RUN_ROOM (ORC_RUN_VALUES * (size_t)12)

/* Shorter repeats cost less among their neighbours than as runs of their own. */
#define LONG_REPEAT 8

static bool pack_chunk(sink *self, block_codec *blocks, slice plain, error *err)
{
    buffer *packed = &self->packed;
    buffer_append(packed, "\0\0", 3);
    size_t start = packed->length;
    if (!buffer_check(packed, err) || !block_compress(blocks, plain, packed, err))
        return false;
    bool original = packed->length - start >= plain.length;
    if (original) {
        packed->length = start;
        buffer_append_slice(packed, plain);
    }
    uint32_t header = htole32((uint32_t)(packed->length - start) * 2 + original);
    memcpy(packed->data + start - 3, &header, 3);
    return true;
}

bool sink_settle(sink *self, block_codec *blocks, bool all, error *err)
{
    if (!buffer_check(&self->held, err) || !buffer_check(&self->plain, err))
        return false;
    size_t least = all ? 1 : ORC_CHUNK_BYTES;
    if (blocks == NULL || self->plain.length < least)
        return true;
    cursor from = cursor_over(buffer_slice(&self->plain));
    for (size_t left; (left = cursor_left(&from)) >= least;) {
        slice chunk = cursor_take(&from, left < ORC_CHUNK_BYTES ? left : ORC_CHUNK_BYTES);
        if (!pack_chunk(self, blocks, chunk, err))
            return false;
    }
    self->plain.length = cursor_left(&from);
    memmove(self->plain.data, from.at, self->plain.length);
    if (all)
        buffer_free(&self->plain);
    return true;
}

void sink_free(sink *self)
{
    buffer_free(&self->held);
    buffer_free(&self->plain);
    buffer_free(&self->packed);
    *self = (sink){0};
}

static inline uint64_t stored_form(int64_t value, bool is_signed)
{
    return is_signed ? zigzag_encode(value) : (uint64_t)value;
}

/* Widths that keep values on whole bytes, or whole values in a byte: those compress well. */
static unsigned width_for(uint64_t all_bits)
{
    unsigned bits = 64 - (unsigned)__builtin_clzll(all_bits | 1);
    return bits <= 2 ? bits : bits <= 4 ? 4 : (bits + 7) / 8 * 8;
}

static uint8_t *put_header(uint8_t *at, unsigned run, unsigned width, size_t count)
{
    unsigned code = width == 0 ? 0 : width <= 24 ? width - 1 : 23 + width / 8;
    at[0] = (uint8_t)(run << 6 | code << 1 | (count - 1) >> 8);
    at[1] = (uint8_t)(count - 1);
    return at + 2;
}

/* `values` has room for eight more. */
static uint8_t *put_packed(uint8_t *at, uint64_t *values, size_t count, unsigned width)
{
    if (width >= 8) {
        for (size_t i = 0; i < count; i++, at += width / 8)
            memcpy(at, &(uint64_t){htobe64(values[i] << (64 - width))}, 8);
        return at;
    }
    memset(values + count, 0, 8 * sizeof *values);
    for (size_t i = 0; i < count; i += 8) {
        uint64_t word = 0;
#pragma GCC unroll 8
        for (size_t j = 0; j < 8; j++)
            word = word << width | values[i + j];
        memcpy(at + i / 8 * width, &(uint64_t){htobe64(word << (64 - 8 * width))}, 8);
    }
    return at + (count * width + 7) / 8;
}

/* Values that differ by `step`. There are at least three. */
static uint8_t *put_steps(uint8_t *at, uint64_t first, int64_t step, size_t count)
{
    if (step != 0 || count > 10)
        return zigzag_put(varint_put(put_header(at, RUN_DELTA, 0, count), first), step);
    unsigned bytes = (width_for(first) + 7) / 8;
    *at = (uint8_t)(RUN_REPEAT << 6 | (bytes - 1) << 3 | (count - 3));
    memcpy(at + 1, &(uint64_t){htobe64(first << (64 - 8 * bytes))}, 8);
    return at + 1 + bytes;
}

/* Each member but the last is the bitwise OR over a run. */
typedef struct {
    uint64_t values, rises, falls, unevenness;
    size_t repeats;
} run_shape;

static run_shape survey(const int64_t *values, size_t count, bool is_signed, uint64_t *stored)
{
    run_shape shape = {.values = stored[0] = stored_form(values[0], is_signed)};
    uint64_t step = count > 1 ? (uint64_t)values[1] - (uint64_t)values[0] : 0;
    for (size_t i = 1; i < count; i++) {
        uint64_t rise = (uint64_t)values[i] - (uint64_t)values[i - 1];
        shape.values |= stored[i] = stored_form(values[i], is_signed);
        shape.rises |= rise;
        shape.falls |= 0 - rise;
        shape.unevenness |= rise ^ step;
        shape.repeats += rise == 0;
    }
    return shape;
}

static uint8_t *put_repeats(uint8_t *at, const int64_t *values, size_t count, bool is_signed);

static uint8_t *put_run(uint8_t *at, const int64_t *values, size_t count, bool is_signed,
                        bool may_split)
{
    uint64_t stored[ORC_RUN_VALUES + 8];
    if (count == 0)
        return at;
    run_shape shape = survey(values, count, is_signed, stored);
    bool has_steps = count >= 3 && shape.values >> 62 == 0; /* none of them overflows */
    int64_t step = has_steps ? values[1] - values[0] : 0;
    if (has_steps && shape.unevenness == 0)
        return put_steps(at, stored[0], step, count);
    if (may_split && shape.repeats > count - count / LONG_REPEAT)
        return put_repeats(at, values, count, is_signed);
    unsigned width = width_for(shape.values);
    unsigned step_width = width_for((step < 0 ? shape.falls : shape.rises) | 2);
    if (!has_steps || step_width >= width)
        return put_packed(put_header(at, RUN_DIRECT, width, count), stored, count, width);
    at = zigzag_put(varint_put(put_header(at, RUN_DELTA, step_width, count), stored[0]), step);
    for (size_t i = 2; i < count; i++)
        stored[i] = (uint64_t)(step < 0 ? values[i - 1] - values[i] : values[i] - values[i - 1]);
    return put_packed(at, stored + 2, count - 2, step_width);
}

static uint8_t *put_repeats(uint8_t *at, const int64_t *values, size_t count, bool is_signed)
{
    size_t written = 0;
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && values[end] == values[start])
            end++;
        if (end - start >= LONG_REPEAT) {
            at = put_run(at, values + written, start - written, is_signed, false);
            at = put_steps(at, stored_form(values[start], is_signed), 0, end - start);
            written = end;
        }
    }
    return put_run(at, values + written, count - written, is_signed, false);
}

static void append_run(sink *self, const int64_t *values, size_t count, bool is_signed)
{
    uint8_t *room = buffer_reserve(&self->plain, RUN_ROOM);
    if (room != NULL)
        buffer_end_at(&self->plain, put_run(room, values, count, is_signed, true));
}

void sink_end_integers(sink *self, bool is_signed)
{
    if (self->held.length > 0)
        append_run(self, (const int64_t *)self->held.data, self->held.length / 8, is_signed);
    self->held.length = 0;
}

void sink_add_integers(sink *self, const int64_t *values, size_t count, bool is_signed)
{
    for (size_t taken; count > 0; values += taken, count -= taken) {
        taken = ORC_RUN_VALUES - self->held.length / 8;
        taken = taken < count ? taken : count;
        if (taken == ORC_RUN_VALUES)
            append_run(self, values, taken, is_signed);
        else
            buffer_append(&self->held, values, taken * 8);
        if (self->held.length / 8 == ORC_RUN_VALUES)
            sink_end_integers(self, is_signed);
    }
}

void sink_repeat_signed(sink *self, int64_t value, size_t count)
{
    for (size_t taken; count > 0; count -= taken) {
        uint8_t run[32];
        taken = count < ORC_RUN_VALUES ? count : ORC_RUN_VALUES;
        uint8_t *end = taken >= 3 ? put_steps(run, zigzag_encode(value), 0, taken)
                                  : put_run(run, (int64_t[]){value, value}, taken, true, false);
        buffer_append_slice(&self->plain, slice_between(run, end));
    }
}

/* ORC fills each byte from its highest bit. */
static uint64_t mirror_bytes(uint64_t word)
{
    word = (word >> 1 & 0x5555555555555555) | (word & 0x5555555555555555) << 1;
    word = (word >> 2 & 0x3333333333333333) | (word & 0x3333333333333333) << 2;
    return (word >> 4 & 0x0f0f0f0f0f0f0f0f) | (word & 0x0f0f0f0f0f0f0f0f) << 4;
}

void sink_add_bits(sink *self, const uint8_t *bitmap, size_t first, size_t count)
{
    uint8_t *at = buffer_reserve(&self->held, count / 8 + 1);
    if (at == NULL)
        return;
    for (size_t taken; count > 0; first += taken, count -= taken) {
        uint64_t word;
        taken = count < 56 ? count : 56;
        memcpy(&word, bitmap + first / 8, sizeof word);
        self->bits |= (word >> first % 8 & ((UINT64_C(1) << taken) - 1)) << self->bit_count;
        memcpy(at, &(uint64_t){mirror_bytes(self->bits)}, 8);
        size_t bytes = (self->bit_count + taken) / 8;
        at += bytes;
        self->bits >>= 8 * bytes;
        self->bit_count = (self->bit_count + taken) % 8;
    }
    buffer_end_at(&self->held, at);
}

void sink_pad_bits(sink *self)
{
    if (self->bit_count > 0)
        buffer_append_byte(&self->held, (uint8_t)mirror_bytes(self->bits));
    self->bits = self->bit_count = 0;
}

static bool starts_repeat(const uint8_t *bytes, size_t left)
{
    return left >= 3 && ((bytes[0] ^ bytes[1]) | (bytes[0] ^ bytes[2])) == 0;
}

void sink_end_bytes(sink *self)
{
    const uint8_t *bytes = self->held.data;
    for (size_t left = self->held.length, taken; left > 0; bytes += taken, left -= taken) {
        bool repeat = starts_repeat(bytes, left);
        for (taken = 1; taken < left && taken < (repeat ? 130 : 128); taken++) {
            if (repeat ? bytes[taken] != bytes[0] : starts_repeat(bytes + taken, left - taken))
                break;
        }
        buffer_append_byte(&self->plain, (uint8_t)(repeat ? taken - 3 : 256 - taken));
        buffer_append(&self->plain, bytes, repeat ? 1 : taken);
    }
    self->held.length = 0;
}
