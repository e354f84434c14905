#include "format/dense.h"

static HOT_PART size_t pick(uint8_t *to, const uint8_t *from, size_t width, uint32_t shift,
                            const uint8_t *validity, size_t rows)
{
    size_t count = 0;
    for (size_t row = 0; row < rows; row += 64) {
        for (uint64_t word = bitmap_word(validity, row, rows); word != 0; word &= word - 1) {
            const uint8_t *value = from + (row + (size_t)__builtin_ctzll(word)) * width;
            if (width == 4)
                ((uint32_t *)to)[count++] = *(const uint32_t *)value + shift;
            else
                memcpy(to + count++ * width, value, width);
        }
    }
    return count;
}

HOT_LOOP size_t dense_pick(const column *values, value_type type, size_t rows, int32_t shift,
                           void *to)
{
    const uint8_t *from = values->bools, *validity = values->validity;
    switch (type_width(type)) {
    case 1:
        return pick(to, from, 1, 0, validity, rows);
    case 4: /* a NULL has no bytes, so the ends of the others are enough */
        return pick(to, from + (type_is_bytes(type) ? 4 : 0), 4, (uint32_t)shift, validity, rows);
    case 8:
        return pick(to, from, 8, 0, validity, rows);
    default:
        return pick(to, from, 16, 0, validity, rows);
    }
}

static HOT_PART void spread_fixed(column *values, size_t first, size_t end, const uint8_t *dense,
                                  size_t width)
{
    uint8_t *slots = values->bools;
    memset(slots + first * width, 0, (end - first) * width);
    for (size_t row = first / 64 * 64; row < end; row += 64) {
        uint64_t word = bitmap_word(values->validity, row, end);
        if (row < first)
            word &= UINT64_MAX << (first - row);
        for (; word != 0; word &= word - 1, dense += width)
            memcpy(slots + (row + (size_t)__builtin_ctzll(word)) * width, dense, width);
    }
}

static HOT_PART void spread_offsets(column *values, size_t first, size_t end, int32_t *ends)
{
    int32_t *offsets = values->offsets;
    *--ends = offsets[first];
    for (size_t row = first; row < end; row += 8) { /* the surplus lands in unset slots */
        uint64_t present = bits_at(values->validity, row) & low_bits(smaller(end - row, 8));
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; i++)
            offsets[row + 1 + i] = *(ends += present >> i & 1);
    }
}

HOT_LOOP void dense_spread(column *values, value_type type, size_t first, size_t end, void *dense,
                           size_t first_misfit)
{
    size_t width = type_width(type);
    if (type_is_bytes(type))
        spread_offsets(values, first, end, dense);
    else if (width == 1)
        spread_fixed(values, first, end, dense, 1);
    else if (width == 4)
        spread_fixed(values, first, end, dense, 4);
    else if (width == 8)
        spread_fixed(values, first, end, dense, 8);
    else
        spread_fixed(values, first, end, dense, 16);
    misfit *misfits = (misfit *)values->misfits.data;
    for (size_t i = first_misfit, place = 0, row = first; i < column_misfit_count(values); row++) {
        if (!column_is_null(values, row) && misfits[i].row == place++)
            misfits[i++].row = (uint32_t)row;
    }
}

/* Each copy is of `copied` bytes, or if that is 0 of the text's own. */
static HOT_PART size_t copy_texts(dense_values entries, const uint32_t *indexes, size_t count,
                                  uint8_t *bytes, size_t length, int32_t *ends, size_t copied)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        slice text = dense_bytes(&entries, indexes[i]);
        if (copied > 0)
            memcpy(bytes + length, text.data, copied);
        else
            copy_with_slack(bytes + length, text.data, text.length);
        ends[i] = (int32_t)(length += text.length);
    }
    return length;
}

HOT_LOOP bool dense_look_up_texts(const dense_values *entries, size_t longest,
                                  const uint32_t *indexes, size_t count, buffer *into,
                                  int32_t *ends, error *err)
{
    size_t room = count * longest;
    if (longest > BUFFER_SLACK) {
        room = 0;
        for (size_t i = 0; i < count; i++)
            room += dense_bytes(entries, indexes[i]).length;
    }
    if (buffer_reserve(into, room) == NULL)
        return error_memory(err);
    if (longest <= 8)
        into->length = copy_texts(*entries, indexes, count, into->data, into->length, ends, 8);
    else if (longest <= 32)
        into->length = copy_texts(*entries, indexes, count, into->data, into->length, ends, 32);
    else
        into->length = copy_texts(*entries, indexes, count, into->data, into->length, ends, 0);
    return true;
}
