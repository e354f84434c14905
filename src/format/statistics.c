#include "format/statistics.h"

#include <endian.h>
#include <math.h>

#define INTEGER_RANGE(name, type, member)                                         \
    static void name(statistics *self, const dense_values *added)                 \
    {                                                                             \
        type least = added->member[0], greatest = least;                          \
        for (size_t i = 1; i < added->count; i++) {                               \
            least = added->member[i] < least ? added->member[i] : least;          \
            greatest = added->member[i] > greatest ? added->member[i] : greatest; \
        }                                                                         \
        if (!self->any || least < self->least.integer)                            \
            self->least.integer = least;                                          \
        if (!self->any || greatest > self->greatest.integer)                      \
            self->greatest.integer = greatest;                                    \
        self->any = true;                                                         \
    }
INTEGER_RANGE(add_bools, uint8_t, bools)
INTEGER_RANGE(add_int32s, int32_t, int32s)
INTEGER_RANGE(add_int64s, int64_t, int64s)
INTEGER_RANGE(add_uint64s, uint64_t, uint64s)
INTEGER_RANGE(add_int128s, int128, int128s)

static void add_reals(statistics *self, const dense_values *added)
{
    double least = self->any ? self->least.real : INFINITY;
    double greatest = self->any ? self->greatest.real : -INFINITY;
    bool has_nan = false;
    for (size_t i = 0; i < added->count; i++) {
        double value = added->type == TYPE_FLOAT ? added->floats[i] : added->doubles[i];
        has_nan |= isnan(value);
        least = value < least ? value : least;
        greatest = value > greatest ? value : greatest;
    }
    self->has_nan |= has_nan;
    self->any = least <= greatest;
    self->least.real = least;
    self->greatest.real = greatest;
}

/* The first eight bytes as a number that sorts as they do. */
static inline uint64_t text_prefix(slice text)
{
    static const uint64_t ones_then_zeroes[2] = {UINT64_MAX};
    uint64_t word, mask;
    memcpy(&word, text.data, sizeof word);
    memcpy(&mask, (const uint8_t *)ones_then_zeroes + (text.length < 8 ? 8 - text.length : 0), 8);
    return be64toh(word & mask);
}

static slice extreme_text(const extreme *kept)
{
    return (slice){kept->text.data, kept->text.length};
}

static uint64_t keep_text(extreme *kept, slice text)
{
    kept->text.length =
        (uint8_t)(text.length > STATISTICS_BYTES ? STATISTICS_BYTES + 1 : text.length);
    memcpy(kept->text.data, text.data, kept->text.length);
    return text_prefix(text);
}

static void add_texts(statistics *self, const dense_values *added)
{
    if (!self->any) {
        keep_text(&self->least, dense_bytes(added, 0));
        self->greatest = self->least;
        self->any = true;
    }
    uint64_t low = text_prefix(extreme_text(&self->least));
    uint64_t high = text_prefix(extreme_text(&self->greatest));
    for (size_t i = 0; i < added->count; i++) {
        slice text = dense_bytes(added, i);
        uint64_t prefix = text_prefix(text);
        if (prefix <= low && slice_compare(text, extreme_text(&self->least)) < 0)
            low = keep_text(&self->least, text);
        if (prefix >= high && slice_compare(text, extreme_text(&self->greatest)) > 0)
            high = keep_text(&self->greatest, text);
    }
}

void statistics_add(statistics *self, const dense_values *added)
{
    if (added->count == 0)
        return;
    if (type_is_bytes(added->type))
        add_texts(self, added);
    else if (added->type == TYPE_FLOAT || added->type == TYPE_DOUBLE)
        add_reals(self, added);
    else if (added->type == TYPE_UINT64)
        add_uint64s(self, added);
    else if (added->type == TYPE_DECIMAL128)
        add_int128s(self, added);
    else if (added->type == TYPE_BOOL)
        add_bools(self, added);
    else if (type_width(added->type) == 4)
        add_int32s(self, added);
    else
        add_int64s(self, added);
}

static bool is_continuation(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

static void cut_text(const extreme *kept, bool utf8, text_bound *bound)
{
    bound->exact = kept->text.length <= STATISTICS_BYTES;
    bound->length = bound->exact ? kept->text.length : STATISTICS_BYTES;
    while (utf8 && !bound->exact && bound->length > 0 &&
           is_continuation(kept->text.data[bound->length]))
        bound->length--;
    memcpy(bound->data, kept->text.data, bound->length);
}

bool statistics_text_bounds(const statistics *self, value_type type, text_bound *lower,
                            text_bound *upper)
{
    bool utf8 = type != TYPE_BINARY;
    cut_text(&self->least, utf8, lower);
    cut_text(&self->greatest, utf8, upper);
    /* Raises the last character whose last byte can be raised with no carry. */
    while (!upper->exact && upper->length > 0) {
        uint8_t *last = &upper->data[upper->length - 1];
        if (utf8 ? *last != 0x7f && *last != 0xbf : *last != 0xff) {
            ++*last;
            return true;
        }
        do
            upper->length--;
        while (utf8 && upper->length > 0 && is_continuation(upper->data[upper->length]));
    }
    return upper->exact;
}
