#include "format/dictionary.h"

#include <stdlib.h>

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)
#define FIRST_SLOT_BITS 5
/* Small tables are kept almost empty: a collision costs a mispredicted branch for each row. */
#define SPARSE_SLOT_BITS 11

/* Larger dictionaries may have left the cache. Their texts are fetched all at once beforehand. */
#define CACHED_ENTRIES 512

/* Texts are hashed and compared in words, padded with zeroes. Those of a batch in which all are
 * short take the same number of words, and so no branch on their length. */
#define BLOCK_WORDS ((size_t)4)
#define BLOCK_BYTES (8 * BLOCK_WORDS)

static HOT_PART uint64_t word_at(const uint8_t *bytes, size_t index)
{
    return bits_at(bytes + 8 * index, 0);
}

/* Has all bits set in its first `length` bytes, of at most a block. */
static HOT_PART const uint8_t *mask_for(size_t length)
{
    static const uint64_t ones_then_zeroes[8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    return (const uint8_t *)ones_then_zeroes + BLOCK_BYTES - length;
}

static HOT_PART uint64_t fold(uint64_t a, uint64_t b)
{
    uint128 product = (uint128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* A word of padding adds nothing, so any number of `words` that covers the text gives the same. */
static HOT_PART uint64_t hash_block(slice text, size_t words, uint64_t seed)
{
    static const uint64_t factors[BLOCK_WORDS] = {0xc2b2ae3d27d4eb4f, 0xa0761d6478bd642f,
                                                  0xe7037ed1a0b428db, 0x8ebc6af09c88c6e3};
    for (size_t i = 0; i < words; i++)
        seed += fold(word_at(text.data, i) & word_at(mask_for(text.length), i), factors[i]);
    return seed;
}

/* With no `words`, for a text of any length. */
static HOT_PART uint64_t hash_bytes(slice text, size_t words)
{
    uint64_t hash = text.length;
    for (; words == 0 && text.length > BLOCK_BYTES; text.length -= BLOCK_BYTES) {
        hash = hash_block((slice){text.data, BLOCK_BYTES}, BLOCK_WORDS, hash);
        text.data += BLOCK_BYTES;
        hash = fold(hash, GOLDEN_RATIO);
    }
    return hash_block(text, words > 0 ? words : BLOCK_WORDS, hash) * GOLDEN_RATIO;
}

static HOT_PART bool same_bytes(slice a, slice b, size_t words)
{
    if (words == 0 && a.length > BLOCK_BYTES)
        return slice_equal(a, b);
    uint64_t difference = a.length ^ b.length;
    for (size_t i = 0; i < (words > 0 ? words : BLOCK_WORDS); i++)
        difference |= (word_at(a.data, i) ^ word_at(b.data, i)) & word_at(mask_for(a.length), i);
    return difference == 0;
}

/* The top bits are the hash. They spread a run of integers with hardly a collision. */
static HOT_PART uint64_t hash_fixed(const uint8_t *value, size_t width)
{
    uint64_t words[2] = {0};
    memcpy(words, value, width);
    return (width == 16 ? words[0] + fold(words[1], GOLDEN_RATIO) : words[0]) * GOLDEN_RATIO;
}

static size_t entry_limit(const dictionary *self)
{
    if (self->slots == NULL)
        return 0;
    return ((size_t)1 << self->slot_bits) / (self->slot_bits < SPARSE_SLOT_BITS ? 16 : 2);
}

/* Makes room for more entries, and for as many values or offsets. */
static HOT_PART bool grow(dictionary *self, value_type type)
{
    unsigned bits = self->slots == NULL                  ? FIRST_SLOT_BITS
                    : self->slot_bits < SPARSE_SLOT_BITS ? self->slot_bits + 3
                                                         : self->slot_bits + 1;
    uint32_t *slots = calloc((size_t)1 << bits, sizeof *slots);
    if (slots == NULL)
        return false;
    free(self->slots);
    self->slots = slots;
    self->slot_bits = bits;
    size_t width = type_width(type), mask = ((size_t)1 << bits) - 1;
    dense_values entries = dictionary_entries(self, type);
    for (size_t i = 0; i < self->count; i++) {
        uint64_t hash = type_is_bytes(type) ? hash_bytes(dense_bytes(&entries, i), 0)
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
static HOT_PART size_t add_fixed(dictionary *self, const dense_values *added, size_t at,
                                 uint32_t *indexes, size_t width)
{
    uint32_t *slots = self->slots;
    uint8_t *entries = self->values.data;
    const uint8_t *values = added->bools;
    size_t count = self->count, limit = entry_limit(self), end = added->count;
    size_t shift = 64 - self->slot_bits, mask = UINT64_MAX >> shift;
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
static HOT_PART size_t find_bytes(const uint32_t *slots, size_t shift, const dense_values *entries,
                                  slice value, uint64_t hash, size_t words)
{
    size_t slot = hash >> shift;
    while (slots[slot] != 0 &&
           __builtin_expect(!same_bytes(value, dense_bytes(entries, slots[slot] - 1), words), 0))
        slot = (slot + 1) & UINT64_MAX >> shift;
    return slot;
}

uint32_t dictionary_find(const dictionary *self, slice value)
{
    if (self->count == 0)
        return NO_ENTRY;
    dense_values entries = dictionary_entries(self, TYPE_BINARY);
    uint64_t hash = hash_bytes(value, 0);
    return self->slots[find_bytes(self->slots, 64 - self->slot_bits, &entries, value, hash, 0)] - 1;
}

uint64_t dictionary_hash(slice value)
{
    return hash_bytes(value, 0);
}

static HOT_PART size_t add_bytes(dictionary *self, const dense_values *added, size_t at,
                                 uint32_t *indexes, size_t words)
{
    uint32_t *slots = self->slots;
    dense_values values = *added, entries = dictionary_entries(self, added->type);
    size_t shift = 64 - self->slot_bits;
    /* A loop of its own: the processor overlaps more rows of two short loops than of one long. */
    for (size_t i = 0; at == 0 && i < values.count; i++)
        indexes[i] = (uint32_t)(hash_bytes(dense_bytes(&values, i), words) >> 32);
    for (size_t i = 0; at == 0 && self->count > CACHED_ENTRIES && i < values.count; i++) {
        uint32_t entry = slots[(uint64_t)indexes[i] << 32 >> shift];
        __builtin_prefetch(entries.bytes + entries.offsets[entry - (entry > 0)]);
    }
    for (; at < values.count; at++) {
        slice value = dense_bytes(&values, at);
        size_t slot = find_bytes(slots, shift, &entries, value, (uint64_t)indexes[at] << 32, words);
        if (__builtin_expect(slots[slot] == 0, 0)) {
            if (self->count == entry_limit(self))
                break;
            uint8_t *room = buffer_reserve(&self->bytes, value.length);
            if (room == NULL)
                break;
            buffer_end_at(&self->bytes, copy_with_slack(room, value.data, value.length));
            buffer_append(&self->values, &(int32_t){(int32_t)self->bytes.length}, sizeof(int32_t));
            slots[slot] = (uint32_t)++self->count;
            entries.bytes = self->bytes.data;
        }
        indexes[at] = slots[slot] - 1;
    }
    return at;
}

static HOT_PART size_t longest_of(const dense_values *texts)
{
    int32_t longest = 0;
    for (size_t i = 0; i < texts->count; i++) {
        int32_t length = texts->offsets[i + 1] - texts->offsets[i];
        longest = length > longest ? length : longest;
    }
    return (size_t)longest;
}

HOT_LOOP bool dictionary_add(dictionary *self, const dense_values *added, uint32_t *indexes,
                             error *err)
{
    bool are_texts = type_is_bytes(added->type);
    size_t width = are_texts ? longest_of(added) : type_width(added->type);
    for (size_t at = 0; at < added->count;) {
        if (self->count == entry_limit(self) && !grow(self, added->type))
            return error_memory(err);
        if (are_texts)
            at = width <= 8             ? add_bytes(self, added, at, indexes, 1)
                 : width <= 16          ? add_bytes(self, added, at, indexes, 2)
                 : width <= BLOCK_BYTES ? add_bytes(self, added, at, indexes, BLOCK_WORDS)
                                        : add_bytes(self, added, at, indexes, 0);
        else
            at = width == 4   ? add_fixed(self, added, at, indexes, 4)
                 : width == 8 ? add_fixed(self, added, at, indexes, 8)
                              : add_fixed(self, added, at, indexes, 16);
        if (!buffer_check(&self->bytes, err))
            return false;
    }
    return true;
}

/* As one counts fish: by how many of a second catch were in the first. A few more are assumed, for
 * what chance may have hidden. */
size_t dictionary_forecast(const uint32_t *indexes, size_t count)
{
    uint8_t caught_again[FORECAST_MAX_VALUES] = {0};
    size_t first = 0, second = 0, both = 0;
    for (size_t i = 0; i < count / 2; i++)
        first = indexes[i] >= first ? indexes[i] + 1 : first;
    for (size_t i = count / 2; i < count; i++)
        caught_again[indexes[i]] = 1;
    for (size_t i = 0; i < count; i++)
        second += caught_again[i];
    for (size_t i = 0; i < first; i++)
        both += caught_again[i];
    return first * second / (both + 3);
}

dense_values dictionary_run(const dictionary *self, value_type type, const uint32_t *indexes,
                            size_t count)
{
    size_t length = 1;
    while (length < count && indexes[length] == indexes[0] + length)
        length++;
    return dense_part(dictionary_entries(self, type), indexes[0], length);
}

void dictionary_free(dictionary *self)
{
    buffer_free(&self->values);
    buffer_free(&self->bytes);
    free(self->slots);
    *self = (dictionary){0};
}
