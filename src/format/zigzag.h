/* Signed varints, as Avro and ORC have one for each value. */
#pragma once

#include "base/cursor.h"

#define VARINT_MORE UINT64_C(0x8080808080808080)

/* Seven bits of the low 56 to each byte, and back. */
static inline uint64_t varint_spread(uint64_t value)
{
    value = (value & 0x000000000fffffff) | (value & 0x00fffffff0000000) << 4;
    value = (value & 0x00003fff00003fff) | (value & 0x0fffc0000fffc000) << 2;
    return (value & 0x007f007f007f007f) | (value & 0x3f803f803f803f80) << 1;
}

static inline uint64_t varint_join(uint64_t bytes)
{
    bytes = (bytes & 0x007f007f007f007f) | (bytes & 0x7f007f007f007f00) >> 1;
    bytes = (bytes & 0x00003fff00003fff) | (bytes & 0x3fff00003fff0000) >> 2;
    return (bytes & 0x000000000fffffff) | (bytes & 0x0fffffff00000000) >> 4;
}

/* For up to 56 bits, with no branch on their number. Writes 8 bytes. */
static inline uint8_t *varint_put_short(uint8_t *at, uint64_t value)
{
    unsigned more = (unsigned)(63 - __builtin_clzll(value | 1)) * 37 >> 8; /* divided by 7 */
    value = htole64(varint_spread(value) | (VARINT_MORE & ((UINT64_C(1) << 8 * more) - 1)));
    memcpy(at, &value, sizeof value);
    return at + more + 1;
}

/* Writes up to 10 bytes. */
static inline uint8_t *zigzag_put(uint8_t *at, int64_t signed_value)
{
    uint64_t value = zigzag_encode(signed_value);
    return __builtin_expect(value >> 56 != 0, 0) ? varint_put(at, value)
                                                 : varint_put_short(at, value);
}
