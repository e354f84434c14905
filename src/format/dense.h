/* Values with the NULLs left out, which is how columnar files store them. */
#pragma once

#include "batch/batch.h"
#include "format/bitmap.h"

/* Borrowed, and laid out as in a column, slack included. The first offset need not be zero. */
typedef struct {
    value_type type;
    size_t count;
    union {
        const void *values;
        const uint8_t *bools;
        const int32_t *int32s;
        const int64_t *int64s;
        const uint64_t *uint64s;
        const float *floats;
        const double *doubles;
        const int128 *int128s;
        const int32_t *offsets;
    };
    const uint8_t *bytes;
} dense_values;

static inline slice dense_bytes(const dense_values *dense, size_t index)
{
    return (slice){dense->bytes + dense->offsets[index],
                   (size_t)(dense->offsets[index + 1] - dense->offsets[index])};
}

/* The bytes of all values together, without offsets. */
static inline size_t dense_size(const dense_values *dense)
{
    if (dense->count > 0 && type_is_bytes(dense->type))
        return (size_t)(dense->offsets[dense->count] - dense->offsets[0]);
    return dense->count * type_width(dense->type);
}

static inline dense_values dense_part(dense_values whole, size_t first, size_t count)
{
    whole.bools += first * type_width(whole.type);
    whole.count = count;
    return whole;
}

/* Copies the values of the first `rows` that are not NULL; of bytes, the offsets of their ends plus
 * `shift`. Returns their number. */
size_t dense_pick(const column *values, value_type type, size_t rows, int32_t shift, void *to);

/* The reverse, for rows `first` to `end`, whose validity is set. Ends of bytes need room for one
 * more before them. The misfits from `first_misfit` on have their place among the values as their
 * row, and get the right one. */
void dense_spread(column *values, value_type type, size_t first, size_t end, void *dense,
                  size_t first_misfit);

/* Appends the listed ones of some texts, none of which is longer than `longest`, and notes where
 * each ends. */
bool dense_look_up_texts(const dense_values *entries, size_t longest, const uint32_t *indexes,
                         size_t count, buffer *into, int32_t *ends, error *err);

/* Whether all unscaled decimals lie between `limit` and its negative. */
static HOT_PART bool decimals_are_below(const int64_t *values, size_t count, int64_t limit)
{
    int64_t outside = 0;
    for (size_t i = 0; i < count; i++)
        outside |= (values[i] >= limit) | (values[i] <= -limit);
    return outside == 0;
}
