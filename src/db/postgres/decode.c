/* Each value is its length and its bytes; a NULL is four bytes of ones. */
#include "db/postgres/decode.h"

#include "base/hex.h"
#include "base/match.h"
#include "batch/spell.h"
#include "db/postgres/connection.h"
#include "db/postgres/numeric.h"

#define LENGTH_BYTES 4
#define UUID_BYTES 16
#define UUID_TEXT_BYTES 36

static void set_infinity(column *to, size_t row, value_type type, bool negative)
{
    column_set_null(to, row, type);
    column_add_misfit(to, row, slice_of(negative ? "-infinity" : "infinity"), NULL);
}

static HOT_PART void set_date(column *to, size_t row, int32_t days)
{
    if (days == INT32_MIN || __builtin_add_overflow(days, PG_EPOCH_DAYS, &to->int32s[row]))
        set_infinity(to, row, TYPE_DATE, days < 0);
}

/* PostgreSQL's last thirty years lie beyond what 64 bits count from 1970. */
static void set_far_timestamp(column *to, size_t row, value_type type, int64_t micros)
{
    char text[2 * SPELL_ROOM];
    char *end = spell_date(text, (int32_t)(micros / MICROS_PER_DAY + PG_EPOCH_DAYS));
    *end++ = ' ';
    end = spell_time(end, micros % MICROS_PER_DAY);
    if (type == TYPE_INSTANT)
        end = mempcpy(end, "+00", 3);
    column_set_null(to, row, type);
    column_add_misfit(to, row, slice_between(text, end), NULL);
}

static HOT_PART void set_timestamp(column *to, size_t row, value_type type, int64_t micros)
{
    if (micros == INT64_MIN || micros == INT64_MAX)
        set_infinity(to, row, type, micros < 0);
    else if (__builtin_add_overflow(micros, PG_EPOCH_DAYS * MICROS_PER_DAY, &to->int64s[row]))
        set_far_timestamp(to, row, type, micros);
}

static HOT_PART void set_uuid(column *to, size_t row, const uint8_t *bytes)
{
    char *at = (char *)buffer_reserve(&to->bytes, UUID_TEXT_BYTES);
    if (at != NULL) {
        at = hex_put(at, (slice){bytes, 4});
#pragma GCC unroll 4
        for (size_t group = 0; group < 4; group++) {
            *at = '-';
            at = hex_put(at + 1, (slice){bytes + 4 + 2 * group, group < 3 ? 2 : 6});
        }
        buffer_end_at(&to->bytes, at);
    }
    column_end_bytes(to, row);
}

static HOT_PART bool set_numeric(column *to, size_t row, const field *wanted, slice bytes)
{
    pg_numeric number;
    if (!pg_numeric_open(bytes, &number))
        return false;
    bool finite = pg_numeric_is_finite(&number);
    if (wanted->type == TYPE_NUMERIC && finite) {
        char *at = (char *)buffer_reserve(&to->bytes, SPELL_ROOM);
        if (at != NULL && (at = pg_numeric_spell_short(at, &number)) != NULL) {
            buffer_end_at(&to->bytes, at);
            column_end_bytes(to, row);
            return true;
        }
    }
    if (wanted->type == TYPE_NUMERIC || !finite) {
        pg_numeric_set_spelled(to, row, wanted->type, number);
        return true;
    }
    uint128 size = pg_numeric_unscaled(&number, wanted->scale);
    uint128 negative = number.sign == PG_NEGATIVE, value = (size ^ (0 - negative)) + negative;
    if (wanted->type == TYPE_DECIMAL64)
        to->uint64s[row] = (uint64_t)value;
    else
        to->int128s[row] = (int128)value;
    return size < (uint128)decimal_power(wanted->precision);
}

/* False if the next value is not of that type. Only `width` tells the integers apart, and a string
 * here is a UUID. */
static HOT_PART bool read_value(cursor *from, column *to, size_t row, const field *wanted,
                                size_t width)
{
    if (type_is_decimal(wanted->type))
        return set_numeric(to, row, wanted, cursor_take(from, cursor_be32(from)));
    cursor value = cursor_over(cursor_take(from, LENGTH_BYTES + width));
    if (from->failed || cursor_be32(&value) != width)
        return false;
    if (wanted->type == TYPE_STRING)
        set_uuid(to, row, value.at);
    else if (wanted->type == TYPE_DATE)
        set_date(to, row, (int32_t)cursor_be32(&value));
    else if (wanted->type == TYPE_TIMESTAMP || wanted->type == TYPE_INSTANT)
        set_timestamp(to, row, wanted->type, (int64_t)cursor_be64(&value));
    else if (width == 1)
        to->bools[row] = cursor_byte(&value) != 0;
    else if (width < 8)
        to->int32s[row] = width == 2 ? (int16_t)cursor_be16(&value) : (int32_t)cursor_be32(&value);
    else
        to->uint64s[row] = cursor_be64(&value);
    return true;
}

/* One column of a tile. */
typedef struct {
    wire_tile *wire;
    uint64_t present;
    uint64_t before_null; /* the rows whose next value is NULL */
} column_reader;

static HOT_PART void move_on(column_reader *reader, size_t place, const cursor *from)
{
    reader->wire->at[place] = from->at;
    reader->before_null |= (uint64_t)(*from->at >> 7) << place;
}

/* Inlined with a constant type and width, so that each gets its own loop. */
static HOT_PART bool read_values(column_reader *reader, column *to, const field *described,
                                 value_type type, size_t width)
{
    const field wanted = {
        .type = type, .precision = described->precision, .scale = described->scale};
    size_t first = reader->wire->rows.first;
    for (uint64_t left = reader->present; left != 0;) {
        size_t place = tile_take(&left);
        cursor from = wire_tile_cursor(reader->wire, place);
        if (!read_value(&from, to, first + place, &wanted, width))
            return false;
        move_on(reader, place, &from);
    }
    return true;
}

static HOT_PART bool read_bytes(column_reader *reader, column *to, uint32_t origin)
{
    bytes_filler filler = filler_begin(to, reader->wire->rows);
    for (uint64_t left = reader->present; left != 0;) {
        size_t place = tile_take(&left);
        cursor from = wire_tile_cursor(reader->wire, place);
        size_t length = cursor_be32(&from);
        if (__builtin_expect(origin == PG_JSONB, 0)) /* its text follows a version number */
            length -= cursor_take(&from, 1).length;
        slice text = cursor_take(&from, length);
        if (from.failed)
            return false;
        filler_set(&filler, place, text);
        move_on(reader, place, &from);
    }
    filler_end(&filler);
    return true;
}

static HOT_PART bool read_column(column_reader *reader, column *to, const field *wanted)
{
    switch (wanted->type) {
    case TYPE_BOOL:
        return read_values(reader, to, wanted, TYPE_BOOL, 1);
    case TYPE_INT32:
    case TYPE_FLOAT:
        return wanted->origin == PG_INT2 ? read_values(reader, to, wanted, TYPE_INT32, 2)
                                         : read_values(reader, to, wanted, TYPE_INT32, 4);
    case TYPE_DATE:
        return read_values(reader, to, wanted, TYPE_DATE, 4);
    case TYPE_TIMESTAMP:
        return read_values(reader, to, wanted, TYPE_TIMESTAMP, 8);
    case TYPE_INSTANT:
        return read_values(reader, to, wanted, TYPE_INSTANT, 8);
    case TYPE_DECIMAL64:
        return read_values(reader, to, wanted, TYPE_DECIMAL64, 0);
    case TYPE_DECIMAL128:
        return read_values(reader, to, wanted, TYPE_DECIMAL128, 0);
    case TYPE_NUMERIC:
        return read_values(reader, to, wanted, TYPE_NUMERIC, 0);
    case TYPE_STRING:
    case TYPE_BINARY:
        return wanted->origin == PG_UUID ? read_values(reader, to, wanted, TYPE_STRING, UUID_BYTES)
                                         : read_bytes(reader, to, wanted->origin);
    default:
        return read_values(reader, to, wanted, TYPE_INT64, 8);
    }
}

/* Moves each of the rows past its run of NULLs, and adds it to `present` of the column after them.
 * No length starts with a byte of ones. */
static HOT_PART void skip_nulls(wire_tile *wire, uint64_t rows, uint64_t *present, size_t columns)
{
    const byte_block ones = ~(byte_block){0};
    while (rows != 0) {
        size_t place = tile_take(&rows), run = 0;
        cursor from = wire_tile_cursor(wire, place);
        uint64_t others;
        while ((others = ~match_any(from.at + run, &ones, 1)) == 0 &&
               run + MATCH_BYTES <= cursor_left(&from))
            run += MATCH_BYTES;
        run = (run + (size_t)__builtin_ctzll(others | UINT64_C(1) << 63)) / LENGTH_BYTES;
        run = run < columns ? run : columns;
        cursor_take(&from, run * LENGTH_BYTES);
        wire->at[place] = from.at;
        run = from.failed ? 0 : run; /* so that the row fails in this column */
        present[run] |= UINT64_C(1) << place;
    }
}

HOT_LOOP bool pg_decode(wire_tile *wire, uint64_t *present, batch *rows, error *err)
{
    size_t count = rows->schema->count;
    memset(present, 0, (count + 1) * sizeof *present);
    column_reader reader = {wire, tile_all(wire->rows), 0};
    for (size_t place = 0; place < wire->rows.length; place++)
        reader.before_null |= (uint64_t)(*wire->at[place] >> 7) << place;
    for (size_t i = 0; i < count; i++) {
        const field *wanted = &rows->schema->fields[i];
        skip_nulls(wire, reader.before_null, present + i, count - i);
        reader = (column_reader){wire, present[i] | (reader.present & ~reader.before_null), 0};
        column_begin_tile(&rows->columns[i], wanted->type, wire->rows, reader.present);
        if (!read_column(&reader, &rows->columns[i], wanted))
            return error_set(err, "the type of column %s changed during the import", wanted->name);
        column_end_tile(&rows->columns[i], wanted->type, wire->rows, reader.present);
    }
    return wire_tile_end(wire, rows, err);
}
