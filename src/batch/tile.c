#include "batch/tile.h"

HOT_LOOP void column_begin_tile(column *values, value_type type, tile rows, uint64_t present)
{
    uint64_t nulls = tile_all(rows) & ~present;
    if (nulls == 0)
        return;
    values->null_count += (size_t)__builtin_popcountll(nulls);
    uint128 bits;
    memcpy(&bits, values->validity + rows.first / 8, sizeof bits);
    bits &= ~((uint128)nulls << rows.first % 8);
    memcpy(values->validity + rows.first / 8, &bits, sizeof bits);
    size_t width = type_width(type);
    memset(values->bools + (rows.first + type_is_bytes(type)) * width, 0, rows.length * width);
}

typedef int32_t four_offsets __attribute__((vector_size(16), aligned(4), may_alias));

static HOT_PART four_offsets larger(four_offsets a, four_offsets b)
{
    for (int i = 0; i < 4; i++)
        a[i] = a[i] > b[i] ? a[i] : b[i];
    return a;
}

/* A NULL's offset is still zero, and becomes the largest before it. */
HOT_LOOP void column_end_tile(column *values, value_type type, tile rows, uint64_t present)
{
    if (!type_is_bytes(type) || present == tile_all(rows))
        return;
    int32_t *offsets = values->offsets + rows.first;
    four_offsets before = (four_offsets){0} + offsets[0];
    for (size_t place = 1; place <= rows.length; place += 4) {
        four_offsets ends = *(four_offsets *)(offsets + place);
        ends = larger(ends, __builtin_shufflevector(ends, ends, 0, 0, 1, 2));
        ends = larger(larger(ends, __builtin_shufflevector(ends, ends, 0, 0, 0, 1)), before);
        *(four_offsets *)(offsets + place) = ends;
        before = __builtin_shufflevector(ends, ends, 3, 3, 3, 3);
    }
}
