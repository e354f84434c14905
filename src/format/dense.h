/* Values with the NULLs left out, which is how columnar files store them. */
#pragma once

#include "batch/batch.h"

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

/* The values of `count` rows from `first`, which is a multiple of 64. They borrow the column and,
 * if it has NULLs, `scratch`. */
bool dense_from_column(const column *values, value_type type, size_t first, size_t count,
                       buffer *scratch, dense_values *dense, error *err);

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

/* For a loop that is written once and compiled for each width that its callers pass. */
#define FOR_EACH_WIDTH static inline __attribute__((always_inline))

/* Up to 64 bits of a bitmap, from bit `first`, a multiple of 64; zero from bit `end` on. */
static inline uint64_t bitmap_word(const uint8_t *bitmap, size_t first, size_t end)
{
    uint64_t word;
    memcpy(&word, bitmap + first / 8, sizeof word);
    return end - first >= 64 ? word : word & ((UINT64_C(1) << (end - first)) - 1);
}
