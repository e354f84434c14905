#include "format/dictionary.h"

#include <stdlib.h>

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)
#define FIRST_SLOT_BITS 5
/* Small tables are kept almost empty: a collision costs a mispredicted branch for each row. */
#define SPARSE_SLOT_BITS 11

/* Batches this short come from wide tables, whose dictionaries push each other out of the cache.
 * Their slots are fetched all at once beforehand. */
#define FEW_VALUES 512

/* Up to 32 bytes, padded with zeroes. Short texts are hashed and compared as one of these, with no
 * branch on their length. */
typedef struct {
    uint64_t words[4];
} block;

static inline uint64_t word_at(const uint8_t *bytes, size_t index)
{
    uint64_t word;
    memcpy(&word, bytes + index * sizeof word, sizeof word);
    return word;
}

static inline block block_load(const uint8_t *bytes, size_t length)
{
    static const uint64_t ones_then_zeroes[8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    const uint8_t *mask = (const uint8_t *)ones_then_zeroes + sizeof(block) - length;
    return (block){{word_at(bytes, 0) & word_at(mask, 0), word_at(bytes, 1) & word_at(mask, 1),
                    word_at(bytes, 2) & word_at(mask, 2), word_at(bytes, 3) & word_at(mask, 3)}};
}

static inline uint64_t fold(uint64_t a, uint64_t b)
{
    uint128 product = (uint128)(a ^ GOLDEN_RATIO) * (b ^ UINT64_C(0xc2b2ae3d27d4eb4f));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_block(block part, uint64_t seed)
{
    return fold(part.words[0], part.words[1] + seed) + fold(part.words[2] - seed, ~part.words[3]);
}

static inline uint64_t hash_bytes(slice text)
{
    uint64_t hash = text.length * GOLDEN_RATIO;
    for (; text.length > sizeof(block); text.data += sizeof(block), text.length -= sizeof(block))
        hash = hash_block(block_load(text.data, sizeof(block)), hash);
    return hash_block(block_load(text.data, text.length), hash) * GOLDEN_RATIO;
}

static inline bool same_bytes(slice a, slice b)
{
    if (a.length != b.length || a.length > sizeof(block))
        return slice_equal(a, b);
    block x = block_load(a.data, a.length), y = block_load(b.data, a.length);
    return ((x.words[0] ^ y.words[0]) | (x.words[1] ^ y.words[1]) | (x.words[2] ^ y.words[2]) |
            (x.words[3] ^ y.words[3])) == 0;
}

/* The top bits are the hash. They spread a run of integers with hardly a collision. */
FOR_EACH_WIDTH uint64_t hash_fixed(const uint8_t *value, size_t width)
{
    uint64_t words[2] = {0};
    memcpy(words, value, width);
    return (width == 16 ? fold(words[0], words[1]) : words[0]) * GOLDEN_RATIO;
}

static size_t entry_limit(const dictionary *self)
{
    if (self->slots == NULL)
        return 0;
    return ((size_t)1 << self->slot_bits) / (self->slot_bits < SPARSE_SLOT_BITS ? 16 : 2);
}

/* Makes room for more entries, and for as many values or offsets. */
static bool grow(dictionary *self, value_type type)
{
    unsigned bits = self->slots == NULL ? FIRST_SLOT_BITS : self->slot_bits + 1;
    uint32_t *slots = calloc((size_t)1 << bits, sizeof *slots);
    if (slots == NULL)
        return false;
    free(self->slots);
    self->slots = slots;
    self->slot_bits = bits;
    size_t width = type_width(type), mask = ((size_t)1 << bits) - 1;
    dense_values entries = dictionary_entries(self, type);
    for (size_t i = 0; i < self->count; i++) {
        uint64_t hash = type_is_bytes(type) ? hash_bytes(dense_bytes(&entries, i))
                        : width == 4        ? hash_fixed(entries.bools + i * 4, 4)
                        : width == 8        ? hash_fixed(entries.bools + i * 8, 8)
                                            : hash_fixed(entries.bools + i * 16, 16);
        size_t slot = hash >> (64 - bits);
        while (slots[slot] != 0)
            slot = (slot + 1) & mask;
        slots[slot] = (uint32_t)i + 1;
    }
    if (type_is_bytes(type) && self->values.length == 0)
        buffer_append(&self->values, &(int32_t){0}, sizeof(int32_t));
    return buffer_reserve(&self->values, (entry_limit(self) - self->count) * width) != NULL;
}

/* Both loops start at value `at` and return where they stopped: at the end, or when full. */
FOR_EACH_WIDTH size_t add_fixed(dictionary *self, const dense_values *added, size_t at,
                                uint32_t *indexes, size_t width)
{
    uint32_t *slots = self->slots;
    uint8_t *entries = self->values.data;
    const uint8_t *values = added->bools;
    size_t count = self->count, limit = entry_limit(self), end = added->count;
    size_t shift = 64 - self->slot_bits, mask = UINT64_MAX >> shift;
    if (end - at <= FEW_VALUES) {
        for (size_t i = at; i < end; i++)
            __builtin_prefetch(&slots[hash_fixed(values + i * width, width) >> shift]);
        for (size_t i = at; i < end; i++) {
            uint32_t entry = slots[hash_fixed(values + i * width, width) >> shift];
            __builtin_prefetch(entries + (entry - (entry > 0)) * width);
        }
    }
    for (; at < end; at++) {
        const uint8_t *value = values + at * width;
        size_t slot = hash_fixed(value, width) >> shift;
        while (slots[slot] != 0 && memcmp(entries + (slots[slot] - 1) * width, value, width) != 0)
            slot = (slot + 1) & mask;
        if (__builtin_expect(slots[slot] == 0, 0)) {
            if (count == limit)
                break;
            memcpy(entries + count * width, value, width);
            slots[slot] = (uint32_t)++count;
        }
        indexes[at] = slots[slot] - 1;
    }
    self->count = count;
    self->values.length = count * width;
    return at;
}

/* The slot that holds the value, or the empty one where it belongs. */
FOR_EACH_WIDTH size_t find_bytes(const uint32_t *slots, size_t shift, const dense_values *entries,
                                 slice value, uint64_t hash)
{
    size_t slot = hash >> shift;
    while (slots[slot] != 0 && !same_bytes(value, dense_bytes(entries, slots[slot] - 1)))
        slot = (slot + 1) & UINT64_MAX >> shift;
    return slot;
}

uint32_t dictionary_find(const dictionary *self, slice value)
{
    if (self->count == 0)
        return NO_ENTRY;
    dense_values entries = dictionary_entries(self, TYPE_BINARY);
    return self->slots[find_bytes(self->slots, 64 - self->slot_bits, &entries, value,
                                  hash_bytes(value))] -
           1;
}

uint64_t dictionary_hash(slice value)
{
    return hash_bytes(value);
}

/* A loop of its own, because the processor overlaps more rows of two short loops than of one long.
 */
static void hash_all(dense_values values, uint32_t *hashes)
{
    for (size_t i = 0; i < values.count; i++)
        hashes[i] = (uint32_t)(hash_bytes(dense_bytes(&values, i)) >> 32);
}

/* `indexes` comes with the hashes. */
static size_t add_bytes(dictionary *self, const dense_values *added, size_t at, uint32_t *indexes)
{
    uint32_t *slots = self->slots;
    dense_values values = *added, entries = dictionary_entries(self, added->type);
    size_t shift = 64 - self->slot_bits;
    for (size_t i = at; values.count - at <= FEW_VALUES && i < values.count; i++)
        __builtin_prefetch(&slots[(uint64_t)indexes[i] << 32 >> shift]);
    for (; at < values.count; at++) {
        slice value = dense_bytes(&values, at);
        size_t slot = find_bytes(slots, shift, &entries, value, (uint64_t)indexes[at] << 32);
        if (__builtin_expect(slots[slot] == 0, 0)) {
            if (self->count == entry_limit(self))
                break;
            buffer_append_slice(&self->bytes, value);
            if (self->bytes.failed)
                break;
            buffer_append(&self->values, &(int32_t){(int32_t)self->bytes.length}, sizeof(int32_t));
            slots[slot] = (uint32_t)++self->count;
            entries = dictionary_entries(self, values.type);
        }
        indexes[at] = slots[slot] - 1;
    }
    return at;
}

bool dictionary_add(dictionary *self, const dense_values *added, uint32_t *indexes, error *err)
{
    size_t width = type_width(added->type);
    if (type_is_bytes(added->type))
        hash_all(*added, indexes);
    for (size_t at = 0; at < added->count;) {
        if (self->count == entry_limit(self) && !grow(self, added->type))
            return error_memory(err);
        if (type_is_bytes(added->type))
            at = add_bytes(self, added, at, indexes);
        else if (width == 4)
            at = add_fixed(self, added, at, indexes, 4);
        else if (width == 8)
            at = add_fixed(self, added, at, indexes, 8);
        else
            at = add_fixed(self, added, at, indexes, 16);
        if (!buffer_check(&self->bytes, err))
            return false;
    }
    return true;
}

void dictionary_free(dictionary *self)
{
    buffer_free(&self->values);
    buffer_free(&self->bytes);
    free(self->slots);
    *self = (dictionary){0};
}
