#include "codec/deflate.h"

#include <libdeflate.h>
#include <stdlib.h>

#include "base/cursor.h"
#include "codec/huffman.h"

#define WINDOW ((size_t)32768)
#define BLOCK DEFLATE_BLOCK_BYTES /* places in all blocks count alike in 16 bits */
#define SLACK 384
#define HASH_BITS 15
#define SHORTEST 6
#define LONGEST 258

struct deflater {
    deflate_wrapping wrapping;
    bool begun; /* whether `bytes` has the window before the block */
    size_t filled;
    uint32_t checksum, total;
    loose_bits loose;
    uint16_t latest[1 << HASH_BITS]; /* the last place with each hash */
    uint64_t hits[BLOCK / 64 + 1];   /* a bit for each place that starts a match */
    /* For each place, the distance to the last with its hash, less one. */
    uint16_t back[WINDOW + BLOCK];
    uint8_t bytes[WINDOW + BLOCK + SLACK];
    uint32_t tokens[BLOCK + SLACK];
};

deflater *deflater_new(deflate_wrapping wrapping)
{
    deflater *self = calloc(1, sizeof *self);
    if (self != NULL)
        self->wrapping = wrapping;
    return self;
}

static inline uint64_t load(const uint8_t *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

static void find_hits(deflater *self)
{
    const uint8_t *bytes = self->bytes + WINDOW;
    uint16_t *back = self->back + WINDOW;
    size_t words = self->filled / 64;
    for (size_t word = 0; word < (self->filled + 63) / 64; word++) {
        uint64_t hits = 0;
#pragma GCC unroll 8
        for (size_t at = word * 64; at < word * 64 + 64; at++) {
            uint64_t head = load(bytes + at);
            size_t hash =
                head * (UINT64_C(0x9e3779b97f4a7c15) << (64 - 8 * SHORTEST)) >> (64 - HASH_BITS);
            size_t distance = (at - 1 - self->latest[hash]) % WINDOW;
            self->latest[hash] = (uint16_t)at;
            back[at] = (uint16_t)distance;
            hits += hits + ((head ^ load(bytes + at - distance - 1)) << (64 - 8 * SHORTEST) == 0);
        }
        self->hits[word] = hits;
    }
    /* The highest bit is the first place. A last hit ends the search. */
    self->hits[words] =
        self->filled % 64 == 0 ? UINT64_MAX : self->hits[words] | UINT64_MAX >> self->filled % 64;
    if (!self->begun && self->filled > 0)
        self->hits[0] &= UINT64_MAX >> 1;
}

static inline size_t next_hit(const uint64_t *hits, size_t at)
{
    uint64_t word = hits[at / 64] << at % 64;
    for (; word == 0; word = hits[at / 64])
        at = (at | 63) + 1;
    return at + (size_t)__builtin_clzll(word);
}

/* May give somewhat more than LONGEST. */
static inline size_t match_length(const uint8_t *at, size_t distance)
{
    size_t length = 0;
    for (; length < LONGEST; length += 16) {
        uint64_t first = load(at + length) ^ load(at + length - distance);
        uint64_t second = load(at + length + 8) ^ load(at + length + 8 - distance);
        uint64_t first_is_same = 0 - (uint64_t)(first == 0);
        uint64_t differing = first | (second & first_is_same);
        if (differing != 0)
            return length + (first_is_same & 8) + (size_t)__builtin_ctzll(differing) / 8;
    }
    return length;
}

/* A long match has paid for a look at older places. Gives the length of the best. */
static size_t improve_match(const deflater *self, size_t at, size_t length, size_t *distance)
{
    const uint8_t *bytes = self->bytes + WINDOW + at;
    size_t reach = self->begun || at > WINDOW ? WINDOW : at, older = *distance;
    for (size_t tried = 0; tried < length / 8 && length < LONGEST; tried++) {
        older += self->back[WINDOW + at - older] + 1U;
        if (older > reach)
            break;
        size_t other = bytes[length] == *(bytes + length - older) ? match_length(bytes, older) : 0;
        if (other > length) {
            length = other;
            *distance = older;
        }
    }
    return length;
}

static inline uint32_t *put_literals(uint32_t *restrict tokens, const uint8_t *restrict bytes,
                                     size_t count)
{
    size_t done = 0;
    do {
        for (size_t i = 0; i < 16; i++)
            tokens[done + i] = bytes[done + i];
    } while ((done += 16) < count);
    return tokens + count;
}

static size_t make_tokens(deflater *self)
{
    const uint8_t *bytes = self->bytes + WINDOW;
    uint32_t *tokens = self->tokens;
    size_t done = 0, end = self->filled;
    for (size_t at; (at = next_hit(self->hits, done)) + SHORTEST <= end;) {
        size_t distance = self->back[WINDOW + at] + 1U, length = match_length(bytes + at, distance);
        if (length >= 16)
            length = improve_match(self, at, length, &distance);
        size_t most = end - at < LONGEST ? end - at : LONGEST;
        length = length < most ? length : most;
        tokens = put_literals(tokens, bytes + done, at - done);
        *tokens++ = length_token(length);
        *tokens++ = distance_token(distance);
        done = at + length;
    }
    return (size_t)(put_literals(tokens, bytes + done, end - done) - self->tokens);
}

static void write_block(deflater *self, bool last, buffer *into)
{
    slice plain = {self->bytes + WINDOW, self->filled};
    bool gzip = self->wrapping == DEFLATE_GZIP;
    if (!self->begun) {
        memset(self->latest, 0, sizeof self->latest);
        self->checksum = gzip ? 0 : 1;
        self->total = 0;
        if (self->wrapping != DEFLATE_RAW)
            buffer_append(into, gzip ? "\x1f\x8b\x08\0\0\0\0\0\0\x03" : "\x78\x01", gzip ? 10 : 2);
    }
    if (self->wrapping != DEFLATE_RAW)
        self->checksum = (gzip ? libdeflate_crc32 : libdeflate_adler32)(self->checksum, plain.data,
                                                                        plain.length);
    self->total += (uint32_t)plain.length;
    find_hits(self);
    huffman_append_block(self->tokens, make_tokens(self), plain, last, &self->loose, into);
    self->begun = !last;
    self->filled = 0;
    if (!last) {
        memcpy(self->bytes, self->bytes + BLOCK, WINDOW);
        memcpy(self->back, self->back + BLOCK, WINDOW * sizeof *self->back);
    }
}

void deflater_write(deflater *self, slice plain, buffer *into)
{
    cursor from = cursor_over(plain);
    for (size_t left; (left = cursor_left(&from)) > 0;) {
        if (self->filled == BLOCK)
            write_block(self, false, into);
        slice piece = cursor_take(&from, left < BLOCK - self->filled ? left : BLOCK - self->filled);
        memcpy(self->bytes + WINDOW + self->filled, piece.data, piece.length);
        self->filled += piece.length;
    }
}

void deflater_finish(deflater *self, buffer *into)
{
    write_block(self, true, into);
    if (self->wrapping == DEFLATE_ZLIB)
        buffer_append_be32(into, self->checksum);
    if (self->wrapping == DEFLATE_GZIP)
        buffer_append_le64(into, self->checksum | (uint64_t)self->total << 32);
}
