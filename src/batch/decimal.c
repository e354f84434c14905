#include "batch/decimal.h"

/* A decimal digit takes less than half a byte. */
#define MAX_BYTES (DECIMAL_MAX_DIGITS / 2)

const uint64_t powers_of_ten[20] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
    10000000000000000,
    100000000000000000,
    1000000000000000000,
    10000000000000000000U,
};

size_t decimal_to_bytes(int128 unscaled, uint8_t *bytes)
{
    uint128 significant = (uint128)(unscaled < 0 ? ~unscaled : unscaled);
    uint64_t high = (uint64_t)(significant >> 64), low = (uint64_t)significant;
    int bits = high != 0 ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll(low | 1);
    size_t length = (size_t)bits / 8 + 1;
    for (size_t i = 0; i < length; i++)
        bytes[i] = (uint8_t)(unscaled >> 8 * (length - 1 - i));
    return length;
}

/* Without the leading bytes that only repeat the sign. */
static slice without_padding(slice bytes)
{
    while (bytes.length > 1 && bytes.data[0] == (bytes.data[1] >= 0x80 ? 0xff : 0))
        bytes = (slice){bytes.data + 1, bytes.length - 1};
    return bytes;
}

bool decimal_from_bytes(slice bytes, int128 *unscaled)
{
    if (bytes.length > 16)
        bytes = without_padding(bytes);
    if (bytes.length == 0 || bytes.length > 16)
        return false;
    uint128 value = bytes.data[0] >= 0x80 ? ~(uint128)0 : 0;
    for (size_t i = 0; i < bytes.length; i++)
        value = value << 8 | bytes.data[i];
    *unscaled = (int128)value;
    return true;
}

static void negate(uint8_t *bytes, size_t length)
{
    unsigned carry = 1;
    while (length-- > 0) {
        carry += (uint8_t)~bytes[length];
        bytes[length] = (uint8_t)carry;
        carry >>= 8;
    }
}

bool numeric_to_bytes(slice plain, buffer *bytes, int *scale)
{
    uint8_t number[MAX_BYTES + 2] = {0};
    size_t length = plain.length / 2 + 1;
    if (plain.length == 0 || plain.length > DECIMAL_MAX_DIGITS + 3)
        return false;
    bool negative = plain.data[0] == '-';
    *scale = 0;
    for (size_t at = negative; at < plain.length; at++) {
        unsigned carry = plain.data[at] - (unsigned)'0';
        if (plain.data[at] == '.' && *scale == 0) {
            *scale = (int)(plain.length - at - 1);
            continue;
        }
        if (carry > 9)
            return false;
        for (size_t i = length; i-- > 0; carry >>= 8) {
            carry += number[i] * 10U;
            number[i] = (uint8_t)carry;
        }
    }
    if (negative)
        negate(number, length);
    buffer_append_slice(bytes, without_padding((slice){number, length}));
    return true;
}

bool numeric_from_bytes(slice bytes, int scale, buffer *plain)
{
    uint8_t number[MAX_BYTES];
    char digits[3 * MAX_BYTES]; /* lowest first */
    bytes = without_padding(bytes);
    if (bytes.length == 0 || bytes.length > MAX_BYTES || scale > DECIMAL_MAX_DIGITS ||
        scale < -DECIMAL_MAX_DIGITS)
        return false;
    memcpy(number, bytes.data, bytes.length);
    if (number[0] >= 0x80) {
        negate(number, bytes.length);
        buffer_append_byte(plain, '-');
    }
    int count = 0;
    for (unsigned left = 1; left != 0 || count <= scale;) {
        unsigned rest = left = 0;
        for (size_t i = 0; i < bytes.length; i++) {
            rest = rest << 8 | number[i];
            left |= number[i] = (uint8_t)(rest / 10);
            rest %= 10;
        }
        digits[count++] = (char)('0' + rest);
    }
    bool zero = count == 1 && digits[0] == '0';
    while (count-- > 0) {
        buffer_append_byte(plain, (uint8_t)digits[count]);
        if (count == scale && scale > 0)
            buffer_append_byte(plain, '.');
    }
    for (; scale < 0 && !zero; scale++)
        buffer_append_byte(plain, '0');
    return true;
}
