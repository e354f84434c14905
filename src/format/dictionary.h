/* Numbers the distinct values of a column in the order of their first appearance. */
#pragma once

#include "format/dense.h"

/* A zeroed dictionary is empty. Its values are of one type, which is not TYPE_BOOL, and are equal
 * only if their bits are. The caller keeps it under 1 GiB. */
typedef struct {
    size_t count;
    buffer values; /* or offsets */
    buffer bytes;
    uint32_t *slots; /* an entry's number plus one; at most half are in use */
    unsigned slot_bits;
} dictionary;

/* Adds the values that are new, and gives each value's number in `indexes`. */
bool dictionary_add(dictionary *self, const dense_values *added, uint32_t *indexes, error *err);

#define FORECAST_MAX_VALUES 16384

/* About how many entries a dictionary will come to have at least, given its first indexes. */
size_t dictionary_forecast(const uint32_t *indexes, size_t count);

/* The values of as many of the indexes, at least one, as lie side by side among the entries. */
dense_values dictionary_run(const dictionary *self, value_type type, const uint32_t *indexes,
                            size_t count);

#define NO_ENTRY UINT32_MAX

/* For a dictionary of bytes: the value's number, or NO_ENTRY. The value needs BUFFER_SLACK. */
uint32_t dictionary_find(const dictionary *self, slice value);

/* The hash of such a value. A dictionary goes by its top bits. */
uint64_t dictionary_hash(slice value);

/* Valid until the next change. */
static inline dense_values dictionary_entries(const dictionary *self, value_type type)
{
    return (dense_values){type, self->count, {self->values.data}, self->bytes.data};
}

static inline size_t dictionary_memory(const dictionary *self)
{
    size_t slots = self->slots == NULL ? 0 : sizeof *self->slots << self->slot_bits;
    return self->values.capacity + self->bytes.capacity + slots;
}

/* Leaves it empty. */
void dictionary_free(dictionary *self);
