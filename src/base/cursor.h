/* Bounds-checked reading of foreign bytes, and the writing of the same encodings. Reading past the
 * end gives zeroes and sets `failed`, so a run of reads needs one check at its end. */
#pragma once

#include <endian.h>

#include "base/buffer.h"

typedef struct {
    const uint8_t *at, *end;
    bool failed;
} cursor;

static inline cursor cursor_over(slice bytes)
{
    return (cursor){bytes.data, bytes.length > 0 ? bytes.data + bytes.length : bytes.data, false};
}

static inline size_t cursor_left(const cursor *from)
{
    return (size_t)(from->end - from->at);
}

static inline void cursor_fail(cursor *from)
{
    from->at = from->end;
    from->failed = true;
}

/* The next `length` bytes; an empty slice if there are fewer. */
static inline slice cursor_take(cursor *from, size_t length)
{
    if (__builtin_expect(length > cursor_left(from), 0)) {
        cursor_fail(from);
        return (slice){from->at, 0};
    }
    from->at += length;
    return (slice){from->at - length, length};
}

/* cursor_le32(from), buffer_append_be64(bytes, value) and the like. */
#define CURSOR_INTEGER(name, type, to_host)                           \
    static inline type cursor_##name(cursor *from)                    \
    {                                                                 \
        type value = 0;                                               \
        if (__builtin_expect(cursor_left(from) < sizeof value, 0)) {  \
            cursor_fail(from);                                        \
            return 0;                                                 \
        }                                                             \
        memcpy(&value, from->at, sizeof value);                       \
        from->at += sizeof value;                                     \
        return to_host(value);                                        \
    }                                                                 \
    static inline void buffer_append_##name(buffer *bytes, type host) \
    {                                                                 \
        type value = to_host(host);                                   \
        buffer_append(bytes, &value, sizeof value);                   \
    }
CURSOR_INTEGER(le16, uint16_t, le16toh)
CURSOR_INTEGER(le32, uint32_t, le32toh)
CURSOR_INTEGER(le64, uint64_t, le64toh)
CURSOR_INTEGER(be16, uint16_t, be16toh)
CURSOR_INTEGER(be32, uint32_t, be32toh)
CURSOR_INTEGER(be64, uint64_t, be64toh)

static inline uint8_t cursor_byte(cursor *from)
{
    if (__builtin_expect(from->at == from->end, 0)) {
        from->failed = true;
        return 0;
    }
    return *from->at++;
}

/* Base 128, low group first, as in Protocol Buffers, Thrift, Avro and ORC. */
static inline uint64_t cursor_varint(cursor *from)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_byte(from);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(from);
    return 0;
}

#define VARINT_ROOM 10

static inline uint8_t *varint_put(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static inline void buffer_append_varint(buffer *bytes, uint64_t value)
{
    uint8_t *room = buffer_reserve(bytes, VARINT_ROOM);
    if (room != NULL)
        buffer_end_at(bytes, varint_put(room, value));
}

static inline uint64_t zigzag_encode(int64_t value)
{
    return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}

static inline int64_t zigzag_decode(uint64_t value)
{
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}
