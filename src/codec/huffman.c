#include "codec/huffman.h"

#include <endian.h>
#include <stdlib.h>

#define SYMBOLS 286 /* bytes, the end of a block, and lengths */
#define END_OF_BLOCK 256
#define DISTANCE_SYMBOLS 30
#define HEADER_SYMBOLS 19
#define TOKEN_KINDS (TOKEN_DISTANCES + DISTANCE_SYMBOLS)
#define TOKEN_MASK ((1U << TOKEN_BITS) - 1)
#define HEADER_ROOM 700
#define STORED_MAX_BYTES 65535

typedef struct {
    uint32_t counts[SYMBOLS];
    uint8_t lengths[SYMBOLS];
    uint16_t codes[SYMBOLS];
} alphabet;

typedef struct {
    uint32_t code;
    uint8_t code_bits, all_bits; /* the latter with the token's own extra bits */
} token_code;

typedef struct {
    uint8_t *at;
    loose_bits loose;
} bit_writer;

/* At most 56 bits. */
static inline void put_bits(bit_writer *to, uint64_t value, unsigned count)
{
    to->loose.bits |= value << to->loose.count;
    to->loose.count += count;
    memcpy(to->at, &(uint64_t){htole64(to->loose.bits)}, 8);
    to->at += to->loose.count / 8;
    to->loose.bits >>= to->loose.count & 56;
    to->loose.count %= 8;
}

static int ascending(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* `leaves` are a count times 512 plus a symbol, sorted. Gives the greatest depth. */
static unsigned set_depths(alphabet *self, const uint32_t *leaves, size_t used, uint32_t floor)
{
    uint32_t weights[2 * SYMBOLS] = {0};
    uint16_t parents[2 * SYMBOLS] = {0};
    uint8_t depths[2 * SYMBOLS] = {0};
    for (size_t i = 0; i < used; i++)
        weights[i] = leaves[i] / 512 > floor ? leaves[i] / 512 : floor;
    for (size_t made = used, leaf = 0, node = used; made < 2 * used - 1; made++) {
        for (int child = 0; child < 2; child++) {
            bool take_leaf = leaf < used && (node == made || weights[leaf] <= weights[node]);
            size_t taken = take_leaf ? leaf++ : node++;
            weights[made] += weights[taken];
            parents[taken] = (uint16_t)made;
        }
    }
    for (size_t i = 2 * used - 2; i-- > 0;)
        depths[i] = depths[parents[i]] + 1;
    for (size_t i = 0; i < used; i++)
        self->lengths[leaves[i] % 512] = depths[i];
    return depths[0];
}

static uint16_t reversed(uint32_t code, unsigned length)
{
    code = (code >> 1 & 0x5555) | (code & 0x5555) << 1;
    code = (code >> 2 & 0x3333) | (code & 0x3333) << 2;
    code = (code >> 4 & 0x0f0f) | (code & 0x0f0f) << 4;
    return __builtin_bswap16((uint16_t)code) >> (16 - length);
}

/* Rare symbols count as more common until no code is longer than `limit`. */
static void make_codes(alphabet *self, size_t symbols, unsigned limit)
{
    uint32_t leaves[SYMBOLS], next[17] = {0};
    size_t used = 0;
    for (uint32_t symbol = 0; symbol < symbols; symbol++) {
        if (self->counts[symbol] > 0 || used + (symbols - symbol) <= 2) /* a code needs two */
            leaves[used++] = self->counts[symbol] * 512 + symbol;
    }
    qsort(leaves, used, sizeof *leaves, ascending);
    for (uint32_t floor = 1; set_depths(self, leaves, used, floor) > limit;)
        floor *= 2;
    for (size_t i = 0; i < used; i++)
        next[self->lengths[leaves[i] % 512] + 1]++;
    for (unsigned length = 2; length <= limit; length++)
        next[length] = (next[length - 1] + next[length]) * 2;
    for (size_t symbol = 0; symbol < symbols; symbol++) {
        unsigned length = self->lengths[symbol];
        self->codes[symbol] = length > 0 ? reversed(next[length]++, length) : 0;
    }
}

/* The symbol of a byte or length token, and the number of its extra bits. */
static unsigned symbol_of(unsigned token, unsigned *extra)
{
    *extra = 0;
    if (token < TOKEN_LENGTHS || token == length_token(258))
        return token < TOKEN_LENGTHS ? token : SYMBOLS - 1;
    *extra = 29 - (unsigned)__builtin_clz((token - TOKEN_LENGTHS) | 4);
    return END_OF_BLOCK + 1 + 4 * *extra + ((token - TOKEN_LENGTHS) >> *extra);
}

/* Gives the number of bits that the tokens take. */
static size_t code_tokens(const uint32_t *tokens, size_t count, alphabet *main, alphabet *distances,
                          token_code *codes)
{
    uint32_t counts[TOKEN_KINDS] = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        counts[tokens[i] & TOKEN_MASK]++;
    unsigned extra;
    for (unsigned token = 0; token < TOKEN_DISTANCES; token++)
        main->counts[symbol_of(token, &extra)] += counts[token];
    main->counts[END_OF_BLOCK] = 1;
    memcpy(distances->counts, counts + TOKEN_DISTANCES, DISTANCE_SYMBOLS * sizeof *counts);
    make_codes(main, SYMBOLS, 15);
    make_codes(distances, DISTANCE_SYMBOLS, 15);
    size_t bits = 0;
    for (unsigned token = 0; token < TOKEN_KINDS; token++) {
        if (token < TOKEN_DISTANCES) {
            unsigned symbol = symbol_of(token, &extra), length = main->lengths[symbol];
            uint32_t code = main->codes[symbol] | (token & ((1U << extra) - 1)) << length;
            codes[token] = (token_code){code, 0, (uint8_t)(length + extra)};
        } else {
            unsigned symbol = token - TOKEN_DISTANCES;
            uint8_t length = distances->lengths[symbol];
            extra = symbol < 2 ? 0 : symbol / 2 - 1;
            codes[token] =
                (token_code){distances->codes[symbol], length, (uint8_t)(length + extra)};
        }
        bits += (size_t)counts[token] * codes[token].all_bits;
    }
    return bits;
}

/* Lists the code lengths as symbols of the header, each with its extra bits times 32. */
static size_t list_lengths(const uint8_t *lengths, size_t count, uint16_t *listed, alphabet *header)
{
    size_t made = 0;
    for (size_t i = 0, run; i < count; i += run, made++) {
        bool repeats = i > 0 && lengths[i] == lengths[i - 1];
        size_t most = lengths[i] == 0 ? 138 : repeats ? 6 : 1;
        for (run = 1; run < most && i + run < count && lengths[i + run] == lengths[i];)
            run++;
        run = run < 3 ? 1 : run;
        if (run == 1)
            listed[made] = lengths[i];
        else
            listed[made] = (uint16_t)(run >= 11 ? 18 + (run - 11) * 32
                                                : 16 + (lengths[i] == 0) + (run - 3) * 32);
        header->counts[listed[made] % 32]++;
    }
    return made;
}

static void put_header(bit_writer *to, const alphabet *main, const alphabet *distances)
{
    static const uint8_t order[] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                    11, 4,  12, 3, 13, 2, 14, 1, 15};
    static const uint8_t extra_bits[HEADER_SYMBOLS] = {[16] = 2, 3, 7};
    uint8_t lengths[SYMBOLS + DISTANCE_SYMBOLS];
    uint16_t listed[SYMBOLS + DISTANCE_SYMBOLS];
    alphabet header = {0};
    memcpy(mempcpy(lengths, main->lengths, SYMBOLS), distances->lengths, DISTANCE_SYMBOLS);
    size_t count = list_lengths(lengths, sizeof lengths, listed, &header);
    make_codes(&header, HEADER_SYMBOLS, 7);
    put_bits(to, (SYMBOLS - 257) | (DISTANCE_SYMBOLS - 1) << 5 | (HEADER_SYMBOLS - 4) << 10, 14);
    for (size_t i = 0; i < HEADER_SYMBOLS; i++)
        put_bits(to, header.lengths[order[i]], 3);
    for (size_t i = 0; i < count; i++) {
        unsigned symbol = listed[i] % 32;
        put_bits(to, header.codes[symbol], header.lengths[symbol]);
        put_bits(to, listed[i] / 32, extra_bits[symbol]);
    }
}

static inline uint64_t bits_of(uint32_t token, const token_code *code)
{
    return code->code | (token >> TOKEN_BITS) << code->code_bits;
}

static bit_writer put_tokens(bit_writer to, const uint32_t *tokens, size_t count,
                             const token_code *codes)
{
    size_t i = 0;
    for (; i + 2 <= count; i += 2) { /* a token takes at most 28 bits */
        const token_code *a = &codes[tokens[i] & TOKEN_MASK],
                         *b = &codes[tokens[i + 1] & TOKEN_MASK];
        put_bits(&to, bits_of(tokens[i], a) | bits_of(tokens[i + 1], b) << a->all_bits,
                 a->all_bits + b->all_bits);
    }
    if (i < count) {
        const token_code *code = &codes[tokens[i] & TOKEN_MASK];
        put_bits(&to, bits_of(tokens[i], code), code->all_bits);
    }
    return to;
}

static void put_stored(bit_writer *to, slice plain, bool last)
{
    do {
        size_t length = plain.length < STORED_MAX_BYTES ? plain.length : STORED_MAX_BYTES;
        put_bits(to, last && length == plain.length, 3);
        put_bits(to, 0, (8 - to->loose.count) % 8);
        put_bits(to, length | (length ^ 0xffff) << 16, 32);
        to->at = mempcpy(to->at, plain.data, length);
        plain = (slice){plain.data + length, plain.length - length};
    } while (plain.length > 0);
}

void huffman_append_block(const uint32_t *tokens, size_t count, slice plain, bool last,
                          loose_bits *loose, buffer *into)
{
    uint8_t *start = buffer_reserve(into, plain.length + HEADER_ROOM);
    if (start == NULL)
        return;
    alphabet main = {0}, distances = {0};
    token_code codes[TOKEN_KINDS];
    size_t bits = code_tokens(tokens, count, &main, &distances, codes);
    bit_writer to = {start, *loose};
    put_bits(&to, last | 2U << 1, 3); /* a block with codes of its own */
    put_header(&to, &main, &distances);
    if ((size_t)(to.at - start) + bits / 8 < plain.length) {
        to = put_tokens(to, tokens, count, codes);
        put_bits(&to, main.codes[END_OF_BLOCK], main.lengths[END_OF_BLOCK]);
    } else {
        to = (bit_writer){start, *loose};
        put_stored(&to, plain, last);
    }
    if (last)
        put_bits(&to, 0, (8 - to.loose.count) % 8);
    *loose = to.loose;
    buffer_end_at(into, to.at);
}
