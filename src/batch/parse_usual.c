#include "batch/parse_usual.h"

#include <math.h>

#include "batch/digits.h"
#include "batch/shims.h"

/* Eight bytes with digits where `shape` has 0, and otherwise its bytes, which `others` marks. Each
 * byte of the result is the two-digit number that starts there. */
static HOT_PART uint64_t digit_pairs(const uint8_t *at, const char *shape, uint64_t others,
                                     uint64_t *odd)
{
    uint64_t word = word_at(at) ^ word_at(shape);
    *odd |= (word | (word + 0x0606060606060606)) & 0xf0f0f0f0f0f0f0f0;
    *odd |= word & others;
    return word * 10 + (word >> 8);
}

static HOT_PART bool usual_date(const uint8_t *at, int64_t *days)
{
    uint64_t odd = 0, start = digit_pairs(at, "0000-00-", 0xff0000ff00000000, &odd);
    uint64_t end = digit_pairs(at + 2, "00-00-00", 0x0000ff0000ff0000, &odd);
    civil_date date = {(uint8_t)start * 100 + (uint8_t)end, (uint8_t)(end >> 24),
                       (uint8_t)(end >> 48)};
    *days = calendar_days(date);
    return odd == 0 && date.year > 0 && calendar_is_valid(date);
}

/* 13:14:15, and perhaps a point and up to six digits. */
static HOT_PART bool usual_clock(const uint8_t *at, size_t length, int64_t *micros)
{
    uint64_t odd = 0, pairs = digit_pairs(at, "00:00:00", 0x0000ff0000ff0000, &odd);
    uint64_t hours = (uint8_t)pairs, minutes = (uint8_t)(pairs >> 24),
             seconds = (uint8_t)(pairs >> 48), fraction = 0;
    if (length != 8) {
        if (length - 10 > 5 || at[8] != '.')
            return false;
        fraction = digits_short(at + 9, length - 9, &odd) * powers_of_ten[15 - length];
    }
    *micros = (int64_t)((hours * 3600 + minutes * 60 + seconds) * MICROS_PER_SECOND + fraction);
    return odd == 0 && hours < 24 && minutes < 60 && seconds < 60;
}

static HOT_PART bool usual_timestamp(slice text, int64_t *micros)
{
    int64_t days, clock;
    if (text.length < 19 || (text.data[10] != ' ' && text.data[10] != 'T') ||
        !usual_date(text.data, &days) || !usual_clock(text.data + 11, text.length - 11, &clock))
        return false;
    *micros = days * MICROS_PER_DAY + clock;
    return true;
}

static HOT_PART bool usual_bool(slice text, uint8_t *value)
{
    uint64_t word = word_at(text.data);
    *value = (text.length == 4) & ((uint32_t)word == (uint32_t)word_at("true    "));
    return *value | ((text.length == 5) & (word << 24 == word_at("false   ") << 24));
}

/* `kind` is a constant. Zero and infinity may stand for digits that are out of range. */
static HOT_PART bool usual_value(value_type kind, slice text, const field *type, void *slots,
                                 size_t row, local_zone *zone)
{
    int64_t value = 0, *wide = (int64_t *)slots + row;
    bool done;
    switch (kind) {
    case TYPE_BOOL:
        return usual_bool(text, (uint8_t *)slots + row);
    case TYPE_INT32:
    case TYPE_DATE:
        done =
            kind == TYPE_DATE
                ? text.length == 10 && usual_date(text.data, &value)
                : digits_integer(text, (1U << (type->bits > 0 ? type->bits - 1 : 31)) - 1, &value);
        ((int32_t *)slots)[row] = (int32_t)value;
        return done;
    case TYPE_INT64:
        return digits_integer(text, INT64_MAX, wide);
    case TYPE_UINT64:
        return text.data[0] != '-' && digits_integer(text, UINT64_MAX, wide);
    case TYPE_FLOAT:
        return shim_parse_float((const char *)text.data, text.length, (float *)slots + row) &&
               isnormal(((float *)slots)[row]);
    case TYPE_DOUBLE:
        return shim_parse_double((const char *)text.data, text.length, (double *)slots + row) &&
               isnormal(((double *)slots)[row]);
    case TYPE_DECIMAL64:
        return digits_decimal64(text, type->precision, type->scale, wide);
    case TYPE_DECIMAL128:
        return digits_decimal128(text, type->precision, type->scale, (int128 *)slots + row);
    case TYPE_TIME:
        return usual_clock(text.data, text.length, wide);
    case TYPE_TIMESTAMP:
        return usual_timestamp(text, wide);
    default:
        return usual_timestamp(text, wide) && (zone == NULL || zone_instant(zone, *wide, wide));
    }
}

static HOT_PART uint64_t usual_values(value_type kind, const slice *texts, tile rows,
                                      uint64_t wanted, const field *type, column *values,
                                      local_zone *zone)
{
    const field own = *type; /* which no store can change */
    void *slots = values->bools + rows.first * type_width(kind);
    for (; wanted != 0; wanted &= wanted - 1) {
        size_t row = (size_t)__builtin_ctzll(wanted);
        if (!usual_value(kind, texts[row], &own, slots, row, zone))
            break;
    }
    return wanted;
}

static HOT_PART void copy_strings(const slice *texts, tile rows, uint64_t wanted, column *values)
{
    bytes_filler filler = filler_begin(values, rows);
    while (wanted != 0) {
        size_t place = tile_take(&wanted);
        filler_set(&filler, place, texts[place]);
    }
    filler_end(&filler);
}

HOT_LOOP uint64_t parse_usual(const slice *texts, tile rows, uint64_t wanted, const field *type,
                              column *values, local_zone *zone)
{
#define LOOP_FOR(kind) \
    case kind:         \
        return usual_values(kind, texts, rows, wanted, type, values, zone)
    switch (type->type) {
        LOOP_FOR(TYPE_BOOL);
        LOOP_FOR(TYPE_INT32);
        LOOP_FOR(TYPE_INT64);
        LOOP_FOR(TYPE_UINT64);
        LOOP_FOR(TYPE_FLOAT);
        LOOP_FOR(TYPE_DOUBLE);
        LOOP_FOR(TYPE_DECIMAL64);
        LOOP_FOR(TYPE_DECIMAL128);
        LOOP_FOR(TYPE_DATE);
        LOOP_FOR(TYPE_TIME);
        LOOP_FOR(TYPE_TIMESTAMP);
        LOOP_FOR(TYPE_INSTANT);
    case TYPE_STRING:
        copy_strings(texts, rows, wanted, values);
        return 0;
    default:
        return wanted;
    }
}
