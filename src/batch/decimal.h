/* Decimals as typed formats store them: unscaled, in big-endian two's complement. */
#pragma once

#include "batch/schema.h"

/* The most digits that a decimal stored as bytes may have. */
#define DECIMAL_MAX_DIGITS 1000

extern const uint64_t powers_of_ten[20];

/* 10 to the power of 0 to 38. */
static inline int128 decimal_power(int exponent)
{
    if (exponent < 20)
        return powers_of_ten[exponent];
    return (int128)powers_of_ten[19] * powers_of_ten[exponent - 19];
}

/* Writes the fewest bytes that hold the value, at most 16, and returns their number. */
size_t decimal_to_bytes(int128 unscaled, uint8_t *bytes);

/* False if there are no bytes or the value needs more than 128 bits. */
bool decimal_from_bytes(slice bytes, int128 *unscaled);

/* The same for a NUMERIC value of any size; its scale is the number of digits after its point.
 * Each appends its result, and is false if the number is malformed or has too many digits. */
bool numeric_to_bytes(slice plain, buffer *bytes, int *scale);
bool numeric_from_bytes(slice bytes, int scale, buffer *plain);
