#include "format/parquet/unpack.h"

/* A load of eight bytes yields this many bits wherever in a byte they start. */
#define SURE_BITS 56

static inline uint64_t bits_at(const uint8_t *packed, size_t position)
{
    uint64_t word;
    memcpy(&word, packed + position / 8, sizeof word);
    return word >> position % 8;
}

static inline uint64_t low_bits(unsigned count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

hybrid_reader hybrid_over(slice bytes, unsigned bits)
{
    hybrid_reader opened = {.from = cursor_over(bytes), .bits = bits};
    if (bits > 32)
        cursor_fail(&opened.from);
    return opened;
}

hybrid_reader hybrid_over_bitmap(slice bytes)
{
    return (hybrid_reader){.bits = 1, .left = bytes.length * 8, .packed = bytes.data};
}

static bool have_run(hybrid_reader *self)
{
    while (self->left == 0 && !self->from.failed) {
        uint64_t header = cursor_varint(&self->from);
        size_t count = (size_t)(header >> 1 & UINT32_MAX);
        if ((header & 1) != 0 && self->bits > 0) { /* some writers leave out the last padding */
            slice run =
                cursor_take(&self->from, smaller(count * self->bits, cursor_left(&self->from)));
            self->packed = run.data;
            self->position = 0;
            self->left = run.length * 8 / self->bits;
        } else {
            slice value = cursor_take(&self->from, (self->bits + 7) / 8);
            self->packed = NULL;
            self->repeated = 0;
            for (size_t i = 0; i < value.length; i++)
                self->repeated |= (uint32_t)value.data[i] << 8 * i;
            self->left = (header & 1) != 0 ? count * 8 : count;
            if (self->repeated > low_bits(self->bits))
                cursor_fail(&self->from);
        }
    }
    return !self->from.failed;
}

uint32_t hybrid_read(hybrid_reader *self, uint32_t *values, size_t count)
{
    uint32_t greatest = 0;
    while (count > 0 && have_run(self)) {
        size_t step = smaller(count, self->left), position = self->position, bits = self->bits;
        const uint8_t *packed = self->packed;
        uint32_t repeated = self->repeated, mask = (uint32_t)low_bits(self->bits);
        if (packed == NULL) {
            for (size_t i = 0; i < step; i++)
                values[i] = repeated;
            greatest = repeated > greatest ? repeated : greatest;
        } else {
            for (size_t i = 0; i < step; i++, position += bits) {
                values[i] = (uint32_t)bits_at(packed, position) & mask;
                greatest = values[i] > greatest ? values[i] : greatest;
            }
        }
        self->position = position;
        self->left -= step;
        values += step;
        count -= step;
    }
    return greatest;
}

size_t hybrid_read_nulls(hybrid_reader *self, uint8_t *validity, size_t row, size_t count)
{
    size_t nulls = 0;
    while (count > 0 && have_run(self)) {
        size_t step = smaller(count, self->left);
        if (self->packed != NULL || self->repeated == 0) {
            step = smaller(step, SURE_BITS);
            uint64_t levels = self->packed == NULL ? 0 : bits_at(self->packed, self->position);
            uint64_t missing = ~levels & low_bits((unsigned)step), word;
            memcpy(&word, validity + row / 8, sizeof word);
            word &= ~(missing << row % 8);
            memcpy(validity + row / 8, &word, sizeof word);
            nulls += (size_t)__builtin_popcountll(missing);
        }
        self->position += step;
        self->left -= step;
        row += step;
        count -= step;
    }
    return nulls;
}

delta_reader delta_over(slice bytes)
{
    delta_reader self = {.from = cursor_over(bytes)};
    uint64_t block_size = cursor_varint(&self.from);
    self.miniblock_count = (size_t)cursor_varint(&self.from);
    self.left = cursor_varint(&self.from);
    self.last = (uint64_t)zigzag_decode(cursor_varint(&self.from));
    if (self.miniblock_count > 0 && block_size <= INT32_MAX)
        self.miniblock_size = (size_t)block_size / self.miniblock_count;
    if (self.miniblock_size == 0 || self.miniblock_size % 8 != 0)
        cursor_fail(&self.from);
    return self;
}

static bool have_miniblock(delta_reader *self)
{
    if (self->in_miniblock > 0)
        return true;
    if (self->widths.length == 0) {
        self->least = (uint64_t)zigzag_decode(cursor_varint(&self->from));
        self->widths = cursor_take(&self->from, self->miniblock_count);
    }
    if (self->from.failed)
        return false;
    self->bits = self->widths.data[0];
    self->widths = (slice){self->widths.data + 1, self->widths.length - 1};
    self->in_miniblock = smaller(self->miniblock_size, (size_t)self->left);
    slice run = cursor_take(
        &self->from, smaller(self->miniblock_size / 8 * self->bits, cursor_left(&self->from)));
    self->packed = run.data;
    self->position = 0;
    if (self->bits > 64 || run.length * 8 < self->in_miniblock * self->bits)
        cursor_fail(&self->from);
    return !self->from.failed;
}

void delta_read(delta_reader *self, uint64_t *values, size_t count)
{
    if (count > self->left)
        cursor_fail(&self->from);
    if (self->from.failed)
        return;
    if (count > 0 && !self->started) {
        self->started = true;
        self->left--;
        *values++ = self->last;
        count--;
    }
    while (count > 0 && have_miniblock(self)) {
        size_t step = smaller(count, self->in_miniblock), position = self->position;
        const uint8_t *packed = self->packed;
        uint64_t last = self->last, least = self->least, mask = low_bits(self->bits);
        for (size_t i = 0, bits = self->bits; i < step; i++, position += bits) {
            uint64_t difference = bits_at(packed, position);
            if (bits > SURE_BITS)
                difference |= bits_at(packed, position + 32) << 32;
            values[i] = last += least + (difference & mask);
        }
        self->last = last;
        self->position = position;
        self->in_miniblock -= step;
        self->left -= step;
        values += step;
        count -= step;
    }
}
