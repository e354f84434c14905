/* Signed varints, as Avro and ORC write one for each value. */
#pragma once

#include "base/cursor.h"

/* No branch depends on the length of a value of up to 56 bits. Writes up to 10 bytes. */
static inline uint8_t *zigzag_put(uint8_t *at, int64_t signed_value)
{
    uint64_t value = zigzag_encode(signed_value);
    if (__builtin_expect(value >> 56 != 0, 0))
        return varint_put(at, value);
    unsigned more = (unsigned)(63 - __builtin_clzll(value | 1)) * 37 >> 8; /* divided by 7 */
    value = (value & 0x000000000fffffff) | (value & 0x00fffffff0000000) << 4;
    value = (value & 0x00003fff00003fff) | (value & 0x0fffc0000fffc000) << 2;
    value = (value & 0x007f007f007f007f) | (value & 0x3f803f803f803f80) << 1;
    value = htole64(value | (0x8080808080808080 & ((UINT64_C(1) << 8 * more) - 1)));
    memcpy(at, &value, sizeof value);
    return at + more + 1;
}
