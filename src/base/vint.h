/* Hadoop's variable-length integer, for lengths. */
#pragma once

#include "base/cursor.h"

#define VINT_ROOM 5

static inline uint8_t *vint_put(uint8_t *at, size_t value)
{
    if (value <= 127) {
        *at = (uint8_t)value;
        return at + 1;
    }
    int count = 4 - __builtin_clz((uint32_t)value) / 8;
    *at++ = (uint8_t)(-112 - count);
    while (count-- > 0)
        *at++ = (uint8_t)(value >> 8 * count);
    return at;
}

/* Fails on a negative one. */
static inline size_t cursor_vint(cursor *from)
{
    uint8_t first = cursor_byte(from);
    if (first <= 127)
        return first;
    size_t value = 0;
    if (first < 0x8c || first > 0x8f)
        cursor_fail(from);
    for (unsigned count = 0x90U - first; !from->failed && count > 0; count--)
        value = value << 8 | cursor_byte(from);
    return value;
}
