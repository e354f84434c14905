/* A merge sort by the first 16 bytes, whose comparisons need no branch. */
#include "format/orc/ranks.h"

#include <endian.h>
#include <stdlib.h>

static uint128 prefix_of(slice word)
{
    uint64_t first = bits_at(word.data, 0) & low_bits(8 * word.length);
    uint64_t second = word.length > 8 ? bits_at(word.data, 64) & low_bits(8 * word.length - 64) : 0;
    return (uint128)be64toh(first) << 64 | be64toh(second);
}

static void merge(const dense_values *words, const uint128 *prefixes, const uint32_t *left,
                  const uint32_t *middle, const uint32_t *end, uint32_t *to)
{
    const uint32_t *right = middle;
    while (left < middle && right < end) {
        uint32_t a = *left, b = *right;
        size_t takes_right = prefixes[b] < prefixes[a];
        if (__builtin_expect(prefixes[a] == prefixes[b], 0))
            takes_right = slice_compare(dense_bytes(words, b), dense_bytes(words, a)) < 0;
        *to++ = a ^ ((a ^ b) & (uint32_t)-takes_right);
        right += takes_right;
        left += 1 - takes_right;
    }
    while (left < middle)
        *to++ = *left++;
    while (right < end)
        *to++ = *right++;
}

bool rank_words(const dense_values *words, uint32_t *order, uint32_t *ranks, error *err)
{
    size_t count = words->count;
    uint128 *prefixes = malloc((count + 1) * sizeof *prefixes);
    if (prefixes == NULL)
        return error_memory(err);
    for (uint32_t i = 0; i < count; i++) {
        prefixes[i] = prefix_of(dense_bytes(words, i));
        order[i] = i;
    }
    for (size_t run = 1; run < count; run *= 2) {
        for (size_t i = 0; i < count; i += 2 * run)
            merge(words, prefixes, order + i, order + smaller(i + run, count),
                  order + smaller(i + 2 * run, count), ranks + i);
        memcpy(order, ranks, count * sizeof *order);
    }
    for (uint32_t rank = 0; rank < count; rank++)
        ranks[order[rank]] = rank;
    free(prefixes);
    return true;
}
