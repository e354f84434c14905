#include "batch/convert.h"

#include "batch/decimal.h"
#include "batch/spell.h"

static bool is_exact_number(value_type type)
{
    return type <= TYPE_UINT64 || type == TYPE_DECIMAL64 || type == TYPE_DECIMAL128;
}

static int scale_of(const field *number)
{
    return type_is_decimal(number->type) ? number->scale : 0;
}

static parse_result refuse(const conversion *step, size_t row, parse_result why)
{
    column_set_null(step->out, row, step->to->type);
    return why;
}

static int128 unscaled_at(const column *values, value_type type, size_t row)
{
    switch (type) {
    case TYPE_BOOL:
        return values->bools[row];
    case TYPE_INT32:
        return values->int32s[row];
    case TYPE_UINT64:
        return values->uint64s[row];
    case TYPE_DECIMAL128:
        return values->int128s[row];
    default:
        return values->int64s[row];
    }
}

/* False if the value is out of the type's range. */
static bool store_unscaled(column *values, const field *type, size_t row, int128 value)
{
    int128 limit = (int128)1 << ((type->bits > 0 ? type->bits : 32) - 1);
    switch (type->type) {
    case TYPE_BOOL:
        values->bools[row] = value != 0;
        return value == 0 || value == 1;
    case TYPE_INT32:
        values->int32s[row] = (int32_t)value;
        return value >= -limit && value < limit;
    case TYPE_INT64:
        values->int64s[row] = (int64_t)value;
        return value == (int64_t)value;
    case TYPE_UINT64:
        values->uint64s[row] = (uint64_t)value;
        return value == (uint64_t)value;
    case TYPE_DECIMAL64:
        values->int64s[row] = (int64_t)value;
        break;
    default:
        values->int128s[row] = value;
    }
    limit = decimal_power(type->precision);
    return value > -limit && value < limit;
}

static parse_result rescale(const conversion *step, size_t row)
{
    int128 value = unscaled_at(step->in, step->from->type, row), rest = 0;
    int shift = scale_of(step->to) - scale_of(step->from);
    if (shift > 0 && __builtin_mul_overflow(value, decimal_power(shift), &value))
        return refuse(step, row, PARSE_RANGE);
    if (shift < 0) {
        int128 unit = decimal_power(-shift);
        rest = value % unit;
        value = value / unit + (rest >= unit / 2) - (-rest >= unit / 2);
    }
    if (!store_unscaled(step->out, step->to, row, value))
        return refuse(step, row, PARSE_RANGE);
    return rest != 0 ? PARSE_INEXACT : PARSE_OK;
}

static parse_result widen_decimal(const conversion *step, size_t row)
{
    step->out->int128s[row] = step->in->int64s[row];
    return PARSE_OK;
}

static int64_t micros_at(const conversion *step, size_t row)
{
    int64_t micros;
    if (step->from->type != TYPE_DATE)
        return step->in->int64s[row];
    return __builtin_mul_overflow(step->in->int32s[row], MICROS_PER_DAY, &micros) ? INT64_MAX
                                                                                  : micros;
}

static parse_result to_millis(const conversion *step, size_t row)
{
    int64_t micros = micros_at(step, row);
    if (micros == INT64_MAX)
        return refuse(step, row, PARSE_RANGE);
    /* A day whose midnight is skipped starts an hour later, and still reads back. */
    bool exists = step->from->type == TYPE_INSTANT || zone_instant(step->zone, micros, &micros) ||
                  step->from->type == TYPE_DATE;
    step->out->int64s[row] = floor_divide(micros, 1000);
    if (step->from->type == TYPE_TIME && (uint64_t)step->in->int64s[row] >= MICROS_PER_DAY)
        return refuse(step, row, PARSE_RANGE);
    return exists && micros % 1000 == 0 ? PARSE_OK : PARSE_INEXACT;
}

static parse_result store_clock(const conversion *step, size_t row, int64_t clock)
{
    if (step->to->type != TYPE_DATE) {
        bool time = step->to->type == TYPE_TIME;
        step->out->int64s[row] = time ? floor_modulo(clock, MICROS_PER_DAY) : clock;
        return time && clock != step->out->int64s[row] ? PARSE_INEXACT : PARSE_OK;
    }
    int64_t days = floor_divide(clock, MICROS_PER_DAY), start;
    step->out->int32s[row] = (int32_t)days;
    if (clock % MICROS_PER_DAY == 0)
        return PARSE_OK;
    bool skipped = days > -100000000 && !zone_instant(step->zone, days * MICROS_PER_DAY, &start);
    return skipped && zone_clock(step->zone, start) == clock ? PARSE_OK : PARSE_INEXACT;
}

static parse_result from_millis(const conversion *step, size_t row)
{
    int64_t instant;
    if (__builtin_mul_overflow(step->in->int64s[row], 1000, &instant))
        return refuse(step, row, PARSE_RANGE);
    bool zoned = step->to->type == TYPE_INSTANT;
    return store_clock(step, row, zoned ? instant : zone_clock(step->zone, instant));
}

static bool is_repeated_hour(const conversion *step, size_t row)
{
    int64_t clock;
    return !zone_clock_reads_back(step->zone, step->in->int64s[row], &clock);
}

static parse_result instant_to_clock(const conversion *step, size_t row)
{
    parse_result result = store_clock(step, row, zone_clock(step->zone, step->in->int64s[row]));
    return is_repeated_hour(step, row) ? PARSE_INEXACT : result;
}

static parse_result copy_bytes(const conversion *step, size_t row)
{
    column_set_bytes(step->out, row, column_bytes(step->in, row));
    return PARSE_OK;
}

static parse_result to_spelling(const conversion *step, size_t row)
{
    spell_value(&step->out->bytes, step->from, step->in, row, step->zone);
    column_end_bytes(step->out, row);
    bool ambiguous = step->from->type == TYPE_INSTANT && is_repeated_hour(step, row);
    return ambiguous ? PARSE_INEXACT : PARSE_OK;
}

static slice text_of(const conversion *step, size_t row)
{
    if (type_is_bytes(step->from->type) && !column_is_null(step->in, row))
        return column_bytes(step->in, row);
    step->scratch->length = 0;
    if (step->from->type == TYPE_BOOL && step->in->misfits.length == 0)
        return slice_of(step->in->bools[row] ? "1" : "0");
    spell_value(step->scratch, step->from, step->in, row, step->zone);
    return buffer_slice(step->scratch);
}

static parse_result through_text(const conversion *step, size_t row)
{
    return parse_value(text_of(step, row), step->to, step->out, row, step->zone);
}

/* The digits of a number from the first to the last that is not zero. */
static size_t significant_digits(slice text, char *digits, size_t capacity)
{
    size_t count = 0, kept = 0;
    for (size_t i = 0; i < text.length && text.data[i] != 'E'; i++) {
        if (text.data[i] < '0' || (text.data[i] == '0' && count == 0))
            continue;
        if (count < capacity)
            digits[count] = (char)text.data[i];
        count++;
        kept = text.data[i] != '0' ? count : kept;
    }
    return kept;
}

/* Exact if the value is the same, or is spelled with the same digits. */
static parse_result to_floating(const conversion *step, size_t row)
{
    if (step->from->type == TYPE_DOUBLE) {
        step->out->floats[row] = (float)step->in->doubles[row];
        if (step->out->floats[row] == step->in->doubles[row])
            return PARSE_OK;
    }
    slice text = text_of(step, row);
    parse_result result = parse_value(text, step->to, step->out, row, step->zone);
    if (result != PARSE_OK || step->rounding_asked)
        return result;
    char spelled[SPELL_ROOM], before[SPELL_ROOM], after[SPELL_ROOM];
    slice back = slice_between(spelled, spell_fixed(spelled, step->to, step->out, row, NULL));
    size_t count = significant_digits(back, after, sizeof after);
    bool same = significant_digits(text, before, sizeof before) == count &&
                memcmp(before, after, count) == 0;
    return same ? PARSE_OK : PARSE_INEXACT;
}

value_converter converter_for(const field *from, const field *to)
{
    bool to_text = to->type == TYPE_STRING || to->type == TYPE_BINARY;
    bool to_plain =
        to->type == TYPE_NUMERIC &&
        (to->precision == 0 || (type_is_decimal(from->type) && to->scale == from->scale &&
                                to->precision >= from->precision));
    if (from->type == TYPE_DECIMAL64 && to->type == TYPE_DECIMAL128 && from->scale == to->scale &&
        from->precision <= to->precision)
        return widen_decimal;
    if (is_exact_number(from->type) && is_exact_number(to->type))
        return rescale;
    if (to_text && type_is_bytes(from->type))
        return copy_bytes;
    if (to_text || (to_plain && is_exact_number(from->type) && from->type != TYPE_BOOL))
        return to_spelling;
    if (type_is_temporal(from->type) && to->type == TYPE_INT64)
        return to_millis;
    if (from->type == TYPE_INT64 && type_is_temporal(to->type))
        return from_millis;
    if (from->type == TYPE_INSTANT && (to->type == TYPE_TIMESTAMP || to->type == TYPE_DATE))
        return instant_to_clock;
    if ((to->type == TYPE_FLOAT || to->type == TYPE_DOUBLE) && from->type <= TYPE_NUMERIC)
        return to_floating;
    return through_text;
}

parse_result convert_misfit(const conversion *step, size_t row)
{
    if (converter_for(step->from, step->to) == to_millis && !column_is_null(step->in, row)) {
        parse_result result = to_millis(step, row);
        return result == PARSE_OK ? PARSE_INEXACT : result;
    }
    slice spelling = column_misfit_text(step->in, column_find_misfit(step->in, row));
    return parse_value(spelling, step->to, step->out, row, step->zone);
}

const char *conversion_problem(const conversion *step, size_t row, const char **hint)
{
    bool millis = converter_for(step->from, step->to) == to_millis;
    int64_t instant;
    *hint = "choose a type that holds it, for an import with --map-column-java COLUMN=String";
    if (column_is_null(step->in, row) || !type_is_temporal(step->from->type))
        return NULL;
    if (millis && micros_at(step, row) % 1000 != 0) {
        *hint = "keep microseconds with --types native, or --map-column-java COLUMN=String";
        return "is finer than the milliseconds of Sqoop's types";
    }
    if (step->from->type == TYPE_TIMESTAMP && (millis || step->to->type == TYPE_INSTANT) &&
        !zone_instant(step->zone, micros_at(step, row), &instant)) {
        *hint = "run with TZ=UTC, or import with --types native";
        return "is a time that the local zone skips";
    }
    if (step->from->type == TYPE_INSTANT && !millis && is_repeated_hour(step, row)) {
        *hint = "run with TZ=UTC, or import with --map-column-java COLUMN=String or to Parquet";
        return "the local clock shows twice, so that it would read back an hour late";
    }
    return NULL;
}
