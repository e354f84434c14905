/* Words of 64 bits, as sets of rows or of columns. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/hot.h"

/* Mirrors a square of 64 words on its diagonal, by exchanging ever smaller quarters. */
static HOT_PART void bits_transpose(uint64_t *words)
{
    uint64_t mask = 0xffffffff;
#pragma GCC unroll 6
    for (size_t half = 32; half > 0; half /= 2, mask ^= mask << half) {
        for (uint64_t *upper = words; upper < words + 64; upper += 2 * half) {
            for (size_t i = 0; i < half; i++) {
                uint64_t differing = (upper[i] >> half ^ upper[i + half]) & mask;
                upper[i] ^= differing << half;
                upper[i + half] ^= differing;
            }
        }
    }
}
