#include "format/parquet/unpack.h"

#include "format/bitmap.h"

#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__)
#include <immintrin.h>
#define UNPACK_WITH_AVX2
#endif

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

#ifdef UNPACK_WITH_AVX2
/* Takes whole groups of eight from the start of a byte, and returns how many values that makes. */
__attribute__((target("avx2"))) static size_t unpack_groups(const uint8_t *packed, unsigned bits,
                                                            uint32_t *values, size_t count)
{
    __m256i starts =
        _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32((int)bits));
    __m256i low_word = _mm256_srli_epi32(starts, 5);
    __m256i high_word = _mm256_add_epi32(low_word, _mm256_set1_epi32(1));
    __m256i down = _mm256_and_si256(starts, _mm256_set1_epi32(31));
    __m256i up = _mm256_sub_epi32(_mm256_set1_epi32(32), down);
    __m256i mask = _mm256_set1_epi32((int)low_bits(bits));
    for (size_t i = 0; i + 8 <= count; i += 8, packed += bits) {
        __m256i words = _mm256_loadu_si256((const __m256i *)packed);
        __m256i low = _mm256_srlv_epi32(_mm256_permutevar8x32_epi32(words, low_word), down);
        __m256i high = _mm256_sllv_epi32(_mm256_permutevar8x32_epi32(words, high_word), up);
        _mm256_storeu_si256((__m256i *)(values + i),
                            _mm256_and_si256(_mm256_or_si256(low, high), mask));
    }
    return count / 8 * 8;
}
#endif

static HOT_PART void unpack(const uint8_t *packed, size_t position, unsigned bits, uint32_t *values,
                            size_t count)
{
    for (size_t i = 0; i < count; i++, position += bits) {
#ifdef UNPACK_WITH_AVX2
        if (count - i >= 8 && position % 8 == 0 && __builtin_cpu_supports("avx2")) {
            size_t taken = unpack_groups(packed + position / 8, bits, values + i, count - i);
            position += taken * bits;
            if ((i += taken) == count)
                break;
        }
#endif
        values[i] = (uint32_t)(bits_at(packed, position) & low_bits(bits));
    }
}

HOT_LOOP uint32_t hybrid_read(hybrid_reader *self, uint32_t *values, size_t count)
{
    size_t done = 0;
    while (done < count && have_run(self)) {
        size_t step = smaller(count - done, self->left);
        uint32_t repeated = self->repeated;
        if (self->packed != NULL)
            unpack(self->packed, self->position, self->bits, values + done, step);
        for (size_t i = 0; self->packed == NULL && i < step; i++)
            values[done + i] = repeated;
        self->position += step * self->bits;
        self->left -= step;
        done += step;
    }
    uint32_t greatest = 0;
    for (size_t i = 0; i < done; i++)
        greatest = values[i] > greatest ? values[i] : greatest;
    return greatest;
}

size_t hybrid_read_nulls(hybrid_reader *self, uint8_t *validity, size_t row, size_t count)
{
    size_t nulls = 0;
    while (count > 0 && have_run(self)) {
        size_t step = smaller(count, self->left);
        if (self->packed != NULL || self->repeated == 0)
            nulls += bitmap_clear_like(validity, row, self->packed, self->position, step);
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

HOT_LOOP void delta_read(delta_reader *self, uint64_t *values, size_t count)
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
