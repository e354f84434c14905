/* Snappy's form for bytes that stay as they are: their length, then one literal. Version 1 pages
 * have no other way to say so, and the library would search or copy them. */
#pragma once

#include "base/cursor.h"

#define STORED_PREFIX_ROOM (VARINT_ROOM + 5)
#define LITERAL_WITH_LENGTH 60 /* and up: its length less one follows, in 1 to 4 bytes */

/* Writes what comes before the `length` bytes at `start`, and returns its size. */
static inline size_t stored_put_prefix(uint8_t *start, size_t length)
{
    uint8_t prefix[STORED_PREFIX_ROOM], *at = varint_put(prefix, length);
    if (length > 0) {
        *at++ = (LITERAL_WITH_LENGTH + 3) << 2;
        at = mempcpy(at, &(uint32_t){htole32((uint32_t)length - 1)}, 4);
    }
    size_t size = (size_t)(at - prefix);
    memcpy(start - size, prefix, size);
    return size;
}

/* If the block is `length` bytes in that form, narrows it to them. */
static inline bool stored_unwrap(slice *block, size_t length)
{
    cursor from = cursor_over(*block);
    uint64_t claimed = cursor_varint(&from), literal = 0;
    uint8_t tag = cursor_byte(&from);
    if (claimed != length || tag % 4 != 0 || tag / 4 < LITERAL_WITH_LENGTH)
        return false;
    for (int i = 0; i <= tag / 4 - LITERAL_WITH_LENGTH; i++)
        literal |= (uint64_t)cursor_byte(&from) << 8 * i;
    if (literal + 1 != length || cursor_left(&from) != length)
        return false;
    *block = cursor_take(&from, length);
    return true;
}
