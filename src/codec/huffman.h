/* The blocks of the deflate format (RFC 1951): tokens in Huffman codes, or plain bytes. */
#pragma once

#include "base/buffer.h"

/* A token is a byte, the length of a match, or the distance that follows a length. Its low bits
 * say which, and those of a distance are followed by its extra bits. */
#define TOKEN_BITS 10
#define TOKEN_LENGTHS 256
#define TOKEN_DISTANCES 512

static inline uint32_t length_token(size_t length)
{
    return TOKEN_LENGTHS + (uint32_t)length - 3;
}

static inline uint32_t distance_token(size_t distance)
{
    uint32_t value = (uint32_t)distance - 1, extra = 30 - (uint32_t)__builtin_clz(value | 2);
    return (TOKEN_DISTANCES + 2 * extra + (value >> extra)) | (value & ((1U << extra) - 1))
                                                                  << TOKEN_BITS;
}

/* The bits that do not fill a byte yet. */
typedef struct {
    uint64_t bits;
    unsigned count;
} loose_bits;

/* Appends the block that the tokens make of `plain`, and after the `last` all loose bits. */
void huffman_append_block(const uint32_t *tokens, size_t count, slice plain, bool last,
                          loose_bits *loose, buffer *into);
