#include "format/orc/encode.h"

#include "format/bitmap.h"
#include "format/zigzag.h"

/* For each value in any mix of runs; the buffer's slack covers a last header. */
#define VALUE_ROOM 12

/* Shorter repeats cost less among their neighbours than as runs of their own. */
#define LONG_REPEAT 8

/* Beside the header of any run: the base's length, the patch list's, and that list. */
#define PATCH_BYTES 3

/* Where runs are being written. */
typedef struct {
    uint8_t *at;
    bool is_signed, is_tight;
    size_t spare_bytes; /* that tight runs would have saved */
} run_writer;

static HOT_PART uint64_t stored_form(int64_t value, bool is_signed)
{
    return is_signed ? zigzag_encode(value) : (uint64_t)value;
}

static unsigned bit_length(uint64_t all_bits)
{
    return 64 - (unsigned)__builtin_clzll(all_bits | 1);
}

/* Widths that keep values on whole bytes, or whole values in a byte: those compress well. */
static unsigned aligned_width(uint64_t all_bits)
{
    unsigned bits = bit_length(all_bits);
    return bits <= 2 ? bits : bits <= 4 ? 4 : (bits + 7) / 8 * 8;
}

static unsigned tight_width(uint64_t all_bits)
{
    return orc_widths[orc_width_code(bit_length(all_bits))];
}

static uint8_t *put_header(uint8_t *at, unsigned run, unsigned width, size_t count)
{
    at[0] = (uint8_t)(run << 6 | orc_width_code(width) << 1 | (count - 1) >> 8);
    at[1] = (uint8_t)(count - 1);
    return at + 2;
}

/* As many values at a step as fit SURE_BITS, or one. */
static HOT_PART void pack_by(uint8_t *at, const uint64_t *values, size_t count, size_t width,
                             size_t together)
{
    uint64_t word = 0;
    for (size_t i = 0, bits = 0; i < count; i += together, at += bits / 8, bits %= 8) {
        uint64_t step = values[i];
        for (size_t j = 1; j < together; j++)
            step = step << width | values[i + j];
        word = word << (together * width - 1) << 1 | step;
        bits += together * width;
        memcpy(at, &(uint64_t){htobe64(word << (64 - bits))}, 8);
    }
}

/* `values` has room for eight more. */
HOT_LOOP static uint8_t *put_packed(uint8_t *at, uint64_t *values, size_t count, unsigned width)
{
    memset(values + count, 0, 8 * sizeof *values);
    if (width <= SURE_BITS / 8)
        pack_by(at, values, count, width, 8);
    else if (width <= SURE_BITS / 4)
        pack_by(at, values, count, width, 4);
    else if (width <= SURE_BITS / 2)
        pack_by(at, values, count, width, 2);
    else
        pack_by(at, values, count, width, 1);
    return at + (count * width + 7) / 8;
}

static uint8_t *put_big_endian(uint8_t *at, uint64_t value, unsigned bytes)
{
    memcpy(at, &(uint64_t){htobe64(value << (64 - 8 * bytes))}, 8);
    return at + bytes;
}

/* Values that differ by `step`. There are at least three. */
static uint8_t *put_steps(uint8_t *at, uint64_t first, int64_t step, size_t count)
{
    if (step != 0 || count > 10)
        return zigzag_put(varint_put(put_header(at, RUN_DELTA, 0, count), first), step);
    unsigned bytes = (bit_length(first) + 7) / 8;
    *at = (uint8_t)(RUN_REPEAT << 6 | (bytes - 1) << 3 | (count - 3));
    return put_big_endian(at + 1, first, bytes);
}

typedef struct {
    uint64_t values, rises, falls, unevenness; /* each a bitwise OR over the run */
    size_t repeats;
    int64_t least, greatest;
} run_shape;

static HOT_PART run_shape survey(const int64_t *values, size_t count, bool is_signed)
{
    run_shape shape = {stored_form(values[0], is_signed), .least = values[0], values[0]};
    uint64_t step = count > 1 ? (uint64_t)values[1] - (uint64_t)values[0] : 0;
    for (size_t i = 1; i < count; i++) {
        uint64_t rise = (uint64_t)values[i] - (uint64_t)values[i - 1];
        shape.values |= stored_form(values[i], is_signed);
        shape.rises |= rise;
        shape.falls |= 0 - rise;
        shape.unevenness |= rise ^ step;
        shape.repeats += rise == 0;
        shape.least = values[i] < shape.least ? values[i] : shape.least;
        shape.greatest = values[i] > shape.greatest ? values[i] : shape.greatest;
    }
    return shape;
}

static HOT_PART uint8_t *put_direct(run_writer to, const int64_t *values, size_t count,
                                    unsigned width)
{
    uint64_t stored[ORC_RUN_VALUES + 8];
    for (size_t i = 0; i < count; i++)
        stored[i] = stored_form(values[i], to.is_signed);
    return put_packed(put_header(to.at, RUN_DIRECT, width, count), stored, count, width);
}

/* The values never fall, or never rise. */
static HOT_PART uint8_t *put_deltas(run_writer to, const int64_t *values, size_t count,
                                    unsigned width)
{
    uint64_t stored[ORC_RUN_VALUES + 8];
    int64_t step = values[1] - values[0];
    for (size_t i = 2; i < count; i++)
        stored[i] = (uint64_t)(step < 0 ? values[i - 1] - values[i] : values[i] - values[i - 1]);
    uint8_t *at = put_header(to.at, RUN_DELTA, width, count);
    at = zigzag_put(varint_put(at, stored_form(values[0], to.is_signed)), step);
    return put_packed(at, stored + 2, count - 2, width);
}

/* Distances from the least value. Readers insist on a patch, so there is one that changes nothing.
 */
static HOT_PART uint8_t *put_based(uint8_t *at, const int64_t *values, size_t count, int64_t least,
                                   unsigned width)
{
    uint64_t stored[ORC_RUN_VALUES + 8], size = (uint64_t)(least < 0 ? -least : least);
    for (size_t i = 0; i < count; i++)
        stored[i] = (uint64_t)(values[i] - least);
    unsigned bytes = bit_length(size) / 8 + 1;
    at = put_header(at, RUN_PATCHED, width, count);
    *at++ = (uint8_t)((bytes - 1) << 5);
    *at++ = 1;
    at = put_big_endian(at, size | (uint64_t)(least < 0) << (8 * bytes - 1), bytes);
    at = put_packed(at, stored, count, width);
    *at = 0;
    return at + 1;
}

static HOT_PART void put_unordered(run_writer *to, const int64_t *values, size_t count,
                                   run_shape shape)
{
    unsigned width = tight_width(shape.values), aligned = aligned_width(shape.values);
    /* Java's reader has had faults with bases of eight bytes. */
    unsigned based = shape.values >> 54 == 0
                         ? tight_width((uint64_t)shape.greatest - (uint64_t)shape.least)
                         : width;
    size_t direct_bytes = count * width / 8;
    size_t based_bytes = count * based / 8 + width / 8 + 1 + PATCH_BYTES;
    if (!to->is_tight) {
        to->spare_bytes += count * aligned / 8 - smaller(direct_bytes, based_bytes);
        to->at = put_direct(*to, values, count, aligned);
    } else {
        to->at = based_bytes < direct_bytes ? put_based(to->at, values, count, shape.least, based)
                                            : put_direct(*to, values, count, width);
    }
}

/* False, and nothing is written, if it `may_split` the values and they mostly repeat. */
HOT_LOOP static bool put_run(run_writer *to, const int64_t *values, size_t count, bool may_split)
{
    if (count == 0)
        return true;
    run_shape shape = to->is_signed ? survey(values, count, true) : survey(values, count, false);
    bool has_steps = count >= 3 && shape.values >> 62 == 0; /* none of them overflows */
    int64_t step = has_steps ? values[1] - values[0] : 0;
    unsigned step_width = aligned_width((step < 0 ? shape.falls : shape.rises) | 2);
    if (has_steps && shape.unevenness == 0)
        to->at = put_steps(to->at, stored_form(values[0], to->is_signed), step, count);
    else if (may_split && shape.repeats > count - count / LONG_REPEAT)
        return false;
    else if (has_steps && step_width < aligned_width(shape.values))
        to->at = put_deltas(*to, values, count, step_width);
    else
        put_unordered(to, values, count, shape);
    return true;
}

static void put_repeats(run_writer *to, const int64_t *values, size_t count)
{
    size_t written = 0;
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && values[end] == values[start])
            end++;
        if (end - start >= LONG_REPEAT) {
            put_run(to, values + written, start - written, false);
            to->at = put_steps(to->at, stored_form(values[start], to->is_signed), 0, end - start);
            written = end;
        }
    }
    put_run(to, values + written, count - written, false);
}

static void append_run(sink *self, const int64_t *values, size_t count, bool is_signed)
{
    uint8_t *room = buffer_reserve(&self->plain, count * VALUE_ROOM);
    if (room == NULL)
        return;
    run_writer to = {room, is_signed, self->stored_chunks > 0, 0};
    if (!put_run(&to, values, count, true))
        put_repeats(&to, values, count);
    self->spare_bytes += to.spare_bytes;
    self->run_bytes += to.is_tight ? 0 : (size_t)(to.at - room);
    buffer_end_at(&self->plain, to.at);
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
        taken = smaller(ORC_RUN_VALUES - self->held.length / 8, count);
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
        taken = smaller(count, ORC_RUN_VALUES);
        if (taken >= 3)
            buffer_append_slice(&self->plain,
                                slice_between(run, put_steps(run, zigzag_encode(value), 0, taken)));
        else
            append_run(self, (int64_t[]){value, value}, taken, true);
    }
}

void sink_add_bits(sink *self, const uint8_t *bitmap, size_t first, size_t count)
{
    bitmap_append(&self->held, self->held_bits, bitmap, first, count);
    self->held_bits += self->held.failed ? 0 : count;
}

void sink_end_bits(sink *self, bool pad)
{
    self->held_bits = pad ? 0 : self->held_bits % 8;
    uint8_t rest = self->held_bits > 0 ? self->held.data[--self->held.length] : 0;
    bitmap_mirror(self->held.data, self->held.length);
    sink_end_bytes(self);
    buffer_append(&self->held, &rest, self->held_bits > 0);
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
