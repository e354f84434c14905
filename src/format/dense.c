#include "format/dense.h"

FOR_EACH_WIDTH size_t pick_valid(uint8_t *to, const uint8_t *from, size_t width,
                                 const uint8_t *validity, size_t rows)
{
    size_t count = 0;
    for (size_t row = 0; row < rows; row += 64) {
        for (uint64_t word = bitmap_word(validity, row, rows); word != 0; word &= word - 1)
            memcpy(to + count++ * width, from + (row + (size_t)__builtin_ctzll(word)) * width,
                   width);
    }
    return count;
}

bool dense_from_column(const column *values, value_type type, size_t first, size_t count,
                       buffer *scratch, dense_values *dense, error *err)
{
    size_t width = type_width(type);
    const uint8_t *from = values->bools + first * width, *validity = values->validity + first / 8;
    *dense = (dense_values){type, count, {from}, values->bytes.data};
    if (values->null_count == 0)
        return true;
    scratch->length = 0;
    uint8_t *to = buffer_reserve(scratch, (count + 1) * width);
    if (to == NULL)
        return error_memory(err);
    dense->values = to;
    if (type_is_bytes(type)) { /* a NULL has no bytes, so the ends of the others are enough */
        memcpy(to, from, width);
        to += width;
        from += width;
    }
    if (width == 1)
        dense->count = pick_valid(to, from, 1, validity, count);
    else if (width == 4)
        dense->count = pick_valid(to, from, 4, validity, count);
    else if (width == 8)
        dense->count = pick_valid(to, from, 8, validity, count);
    else
        dense->count = pick_valid(to, from, 16, validity, count);
    return true;
}
