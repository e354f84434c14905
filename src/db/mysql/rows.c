/* Rows in the binary protocol, decoded from the connector's packets straight into columns. The
 * text protocol would round a FLOAT to six digits, and cost both sides the spelling of numbers. */
#include "db/mysql/connection.h"

#include <math.h>
#include <mysqld_error.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/cursor.h"
#include "base/hot.h"
#include "batch/decimal.h"
#include "batch/parse.h"
#include "batch/spell.h"
#include "db/mysql/packets.h"

typedef enum {
    READ_NOTHING, /* the wire type cannot give the column's */
    READ_BYTES,
    READ_32_BITS,
    READ_64_BITS,
    READ_ROUNDED_DOUBLE,
    READ_SMALL_INTEGER,
    READ_ONE_BIT,
    READ_SPELLED,
    READ_DECIMAL64,
    READ_DATE,
    READ_TIME,
    READ_EPOCH,
} reading;

struct my_decoder {
    reading how;
    value_type type;
    uint8_t width; /* of an integer on the wire */
    bool is_unsigned;
    uint8_t decimals;
    const field *wanted;
};
typedef struct my_decoder decoder;

static uint8_t integer_width(enum enum_field_types type)
{
    switch (type) {
    case MYSQL_TYPE_TINY:
        return 1;
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_YEAR:
        return 2;
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
        return 4;
    case MYSQL_TYPE_LONGLONG:
        return 8;
    default:
        return 0;
    }
}

static reading choose_for_integer(const decoder *chosen)
{
    value_type type = chosen->type;
    if (type == TYPE_INSTANT)
        return READ_EPOCH;
    if (chosen->wanted->origin == MYSQL_TYPE_BIT && type <= TYPE_UINT64)
        return READ_SMALL_INTEGER;
    if (chosen->width == 8)
        return type == (chosen->is_unsigned ? TYPE_UINT64 : TYPE_INT64) ? READ_64_BITS
                                                                        : READ_NOTHING;
    if (chosen->width == 4 && type == TYPE_INT32)
        return chosen->is_unsigned ? READ_NOTHING : READ_32_BITS;
    return type <= TYPE_INT64 ? READ_SMALL_INTEGER : READ_NOTHING;
}

static reading choose_reading(const MYSQL_FIELD *wire, const decoder *chosen)
{
    value_type type = chosen->type;
    if (chosen->width > 0)
        return choose_for_integer(chosen);
    switch (wire->type) {
    case MYSQL_TYPE_FLOAT:
        return type == TYPE_FLOAT ? READ_32_BITS : READ_NOTHING;
    case MYSQL_TYPE_DOUBLE:
        return type != TYPE_DOUBLE   ? READ_NOTHING
               : wire->decimals < 20 ? READ_ROUNDED_DOUBLE
                                     : READ_64_BITS;
    case MYSQL_TYPE_BIT:
        return type == TYPE_BOOL && wire->length == 1 ? READ_ONE_BIT : READ_NOTHING;
    case MYSQL_TYPE_DATE:
        return type == TYPE_DATE ? READ_DATE : READ_NOTHING;
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
        return type == TYPE_TIMESTAMP || type == TYPE_INSTANT ? READ_DATE : READ_NOTHING;
    case MYSQL_TYPE_TIME:
        return type == TYPE_TIME ? READ_TIME : READ_NOTHING;
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL:
        if (type == TYPE_STRING || (type == TYPE_NUMERIC && !(wire->flags & ZEROFILL_FLAG)))
            return READ_BYTES;
        return type == TYPE_INSTANT     ? READ_EPOCH
               : type == TYPE_DECIMAL64 ? READ_DECIMAL64
               : type_is_decimal(type)  ? READ_SPELLED
                                        : READ_NOTHING;
    default:
        return type == TYPE_STRING || type == TYPE_BINARY || wire->type == MYSQL_TYPE_NULL
                   ? READ_BYTES
                   : READ_NOTHING;
    }
}

bool my_start(db_connection *db, const char *sql, const schema *columns, error *err)
{
    my_connection *self = (my_connection *)db;
    if (!my_run_prepared(self, sql, err))
        return false;
    MYSQL_STMT *statement = self->statement;
    if (mysql_stmt_field_count(statement) != columns->count)
        return error_set(err, "the number of columns changed during the import");
    if ((self->decoders = calloc(columns->count + 1, sizeof(decoder))) == NULL)
        return error_memory(err);
    for (size_t i = 0; i < columns->count; i++) {
        const MYSQL_FIELD *wire = &mariadb_stmt_fetch_fields(statement)[i];
        decoder *each = &self->decoders[i];
        *each = (decoder){READ_NOTHING,
                          columns->fields[i].type,
                          integer_width(wire->type),
                          wire->flags & UNSIGNED_FLAG,
                          (uint8_t)wire->decimals,
                          &columns->fields[i]};
        if ((each->how = choose_reading(wire, each)) == READ_NOTHING)
            return error_set(err, "the type of column %s changed during the import",
                             each->wanted->name);
    }
    return my_begin_packets(self, err);
}

static HOT_PART slice take_sized(cursor *packet)
{
    uint64_t length = cursor_byte(packet);
    if (__builtin_expect(length > 250, 0)) {
        uint8_t mark = (uint8_t)length;
        length = mark == 254 ? cursor_le64(packet) : cursor_le16(packet);
        if (mark == 253)
            length |= (uint64_t)cursor_byte(packet) << 16;
    }
    return cursor_take(packet, length);
}

static HOT_PART int64_t take_integer(cursor *packet, const decoder *how)
{
    uint64_t bits = how->width == 1   ? cursor_byte(packet)
                    : how->width == 2 ? cursor_le16(packet)
                    : how->width == 4 ? cursor_le32(packet)
                                      : cursor_le64(packet);
    unsigned spare = 64 - 8U * how->width;
    return how->is_unsigned ? (int64_t)bits : (int64_t)(bits << spare) >> spare;
}

static HOT_PART void set_integer(column *to, size_t row, value_type type, int64_t value)
{
    if (type == TYPE_INT32)
        to->int32s[row] = (int32_t)value;
    else if (type != TYPE_BOOL)
        to->int64s[row] = value;
    else
        to->bools[row] = value != 0;
    if (type == TYPE_BOOL && value != 0 && value != 1) {
        char text[SPELL_ROOM];
        column_add_misfit(to, row, slice_between(text, spell_int64(text, value)),
                          "read tinyint(1) as a number with tinyInt1isBit=false in the URL");
    }
}

/* A DOUBLE(8,3) stores -0.001 as -0.0010000000000000009, and shows it to three places. */
static double round_to_places(uint64_t bits, int places)
{
    double value, unit = (double)powers_of_ten[places];
    memcpy(&value, &bits, sizeof value);
    return fabs(value * unit) < 1e15 ? nearbyint(value * unit) / unit : value;
}

/* An expression's value may have more digits than its type announced. */
static void set_spelled(column *to, size_t row, const field *wanted, slice text)
{
    if (parse_value(text, wanted, to, row, NULL) != PARSE_OK)
        column_add_misfit(to, row, text, NULL);
}

static void set_zero_date(const my_connection *self, column *to, size_t row, const decoder *how)
{
    if (self->settings.zero_dates == ZERO_DATE_ROUND) {
        set_spelled(to, row, how->wanted, slice_of("0001-01-01"));
        return;
    }
    column_set_null(to, row, how->type);
    if (self->settings.zero_dates == ZERO_DATE_NULL)
        to->zero_dates++;
    else
        column_add_misfit(to, row, slice_of("0000-00-00"),
                          "read it as NULL with zeroDateTimeBehavior=convertToNull in the URL");
}

static void set_odd_date(column *to, size_t row, value_type type, civil_date date, int64_t clock)
{
    char text[2 * SPELL_ROOM];
    char *end =
        text + snprintf(text, SPELL_ROOM, "%04d-%02u-%02u ", date.year, date.month, date.day);
    end = type == TYPE_DATE ? end - 1 : spell_time(end, clock);
    column_set_null(to, row, type);
    column_add_misfit(to, row, slice_between(text, end), NULL);
}

/* The server leaves out a fraction of zero, and then a time of midnight. */
static HOT_PART int64_t take_clock(cursor *value)
{
    if (cursor_left(value) == 0)
        return 0;
    int64_t seconds = cursor_byte(value) * 3600;
    seconds += cursor_byte(value) * 60;
    seconds += cursor_byte(value);
    return seconds * MICROS_PER_SECOND + (cursor_left(value) > 0 ? cursor_le32(value) : 0);
}

static HOT_PART void set_date(const my_connection *self, column *to, size_t row, const decoder *how,
                              slice bytes)
{
    cursor value = cursor_over(bytes);
    uint32_t packed = cursor_le32(&value);
    civil_date date = {(int32_t)(packed & 0xffff), packed >> 16 & 0xff, packed >> 24};
    int64_t clock = take_clock(&value);
    if (__builtin_expect(date.year == 0 || !calendar_is_valid(date), 0)) {
        if (packed == 0 && clock == 0)
            set_zero_date(self, to, row, how);
        else
            set_odd_date(to, row, how->type, date, clock);
    } else if (how->type == TYPE_DATE) {
        to->int32s[row] = (int32_t)calendar_days(date);
    } else {
        int64_t offset = how->type == TYPE_INSTANT ? self->zone_offset * MICROS_PER_SECOND : 0;
        to->int64s[row] = calendar_days(date) * MICROS_PER_DAY + clock - offset;
    }
}

static HOT_PART int64_t time_of(slice bytes)
{
    cursor value = cursor_over(bytes);
    bool negative = cursor_byte(&value);
    int64_t micros = (cursor_le32(&value) & 0xffff) * MICROS_PER_DAY;
    micros += take_clock(&value);
    return negative ? -micros : micros;
}

static void read_epoch(const my_connection *self, cursor *packet, column *to, size_t row,
                       const decoder *how)
{
    int128 micros = 0;
    if (how->width > 0)
        micros = (int128)take_integer(packet, how) * MICROS_PER_SECOND;
    else if (parse_decimal(take_sized(packet), 18, 6, &micros) != PARSE_OK)
        cursor_fail(packet);
    to->int64s[row] = (int64_t)micros;
    if (micros == 0)
        set_zero_date(self, to, row, how);
}

static HOT_PART void set_bytes(column *to, size_t row, slice value)
{
    uint8_t *room = buffer_reserve(&to->bytes, value.length);
    if (room != NULL)
        buffer_end_at(&to->bytes, copy_with_slack(room, value.data, value.length));
    column_end_bytes(to, row);
}

static HOT_PART void read_value(const my_connection *self, cursor *packet, column *to, size_t row,
                                const decoder *how)
{
    slice bytes;
    int128 unscaled;
    switch (how->how) {
    case READ_BYTES:
        set_bytes(to, row, take_sized(packet));
        break;
    case READ_32_BITS:
        to->int32s[row] = (int32_t)cursor_le32(packet);
        break;
    case READ_64_BITS:
        to->uint64s[row] = cursor_le64(packet);
        break;
    case READ_ROUNDED_DOUBLE:
        to->doubles[row] = round_to_places(cursor_le64(packet), how->decimals);
        break;
    case READ_SMALL_INTEGER:
        set_integer(to, row, how->type, take_integer(packet, how));
        break;
    case READ_ONE_BIT: /* as a byte or as a digit, whose lowest bits are alike */
        bytes = take_sized(packet);
        to->bools[row] = bytes.length > 0 && bytes.data[0] & 1;
        break;
    case READ_DECIMAL64:
        bytes = take_sized(packet);
        if (parse_decimal(bytes, how->wanted->precision, how->wanted->scale, &unscaled) == PARSE_OK)
            to->int64s[row] = (int64_t)unscaled;
        else
            set_spelled(to, row, how->wanted, bytes);
        break;
    case READ_DATE:
        set_date(self, to, row, how, take_sized(packet));
        break;
    case READ_TIME:
        to->int64s[row] = time_of(take_sized(packet));
        break;
    case READ_EPOCH: {
        cursor copy = *packet; /* so that the packet's cursor can stay in registers */
        read_epoch(self, &copy, to, row, how);
        *packet = copy;
        break;
    }
    default:
        set_spelled(to, row, how->wanted, take_sized(packet));
    }
}

/* Their NULL bits fit 64 after the two spare ones, and the next ones start at a whole byte. */
#define COLUMNS_AT_ONCE 56

static HOT_PART bool read_row(const my_connection *self, slice bytes, bool sparse, batch *rows)
{
    cursor packet = cursor_over(bytes);
    size_t count = rows->schema->count, row = rows->length;
    /* A zero, then a bit for each NULL, after two spare bits. */
    slice head = cursor_take(&packet, 1 + (count + 9) / 8);
    if (packet.failed)
        return false;
    const decoder *decoders = self->decoders;
    column *columns = rows->columns;
    for (size_t first = 0; first < count; first += COLUMNS_AT_ONCE) {
        size_t here = count - first < COLUMNS_AT_ONCE ? count - first : COLUMNS_AT_ONCE;
        uint64_t bits = 0, all = ~UINT64_C(0) >> (64 - here);
        memcpy(&bits, head.data + 1 + first / 8, sizeof bits);
        for (uint64_t nulls = sparse ? 0 : bits >> 2 & all; nulls != 0; nulls &= nulls - 1) {
            size_t i = first + (size_t)__builtin_ctzll(nulls);
            column_set_null(&columns[i], row, decoders[i].type);
        }
        for (uint64_t present = ~bits >> 2 & all; present != 0; present &= present - 1) {
            size_t i = first + (size_t)__builtin_ctzll(present);
            if (sparse)
                column_mark_present(&columns[i], row);
            read_value(self, &packet, &columns[i], row, &decoders[i]);
        }
    }
    rows->length++;
    return !packet.failed && cursor_left(&packet) == 0;
}

/* These make the server send a shortened value, or NULL, with only a warning. */
static bool refuse_cut_values(db_connection *db, error *err)
{
    db_rows warnings = {0};
    bool done = db_query(db, &warnings, err, "SHOW WARNINGS");
    for (size_t row = 0; done && row < warnings.length; row++) {
        int64_t code = db_cell_integer(&warnings, row, 1, 0);
        if (code == ER_CUT_VALUE_GROUP_CONCAT || code == ER_WARN_ALLOWED_PACKET_OVERFLOWED) {
            error_set(err, "the server cut a value short: %s", db_cell(&warnings, row, 2));
            done =
                error_hint(err, "raise the limit, as with sessionVariables=group_concat_max_len=N "
                                "in the URL");
        }
    }
    db_rows_free(&warnings);
    return done;
}

HOT_LOOP static bool read_rows(my_connection *self, batch *rows, error *err)
{
    for (size_t bytes = 0; rows->length < rows->capacity && bytes < BATCH_BYTES;) {
        slice packet;
        bool warned;
        if (!my_next_packet(self, &packet, err))
            return false;
        if (packet.length == 0 || packet.data[0] != 0)
            return my_end_packets(self, packet, &warned, err) &&
                   (!warned || refuse_cut_values(&self->base, err));
        if (!(self->sparse ? read_row(self, packet, true, rows)
                           : read_row(self, packet, false, rows)))
            return error_set(err, "the server sent a malformed row");
        bytes += packet.length;
    }
    return true;
}

bool my_next(db_connection *db, batch *rows, error *err)
{
    my_connection *self = (my_connection *)db;
    batch_clear(rows);
    if (self->decoders == NULL)
        return true;
    if (self->sparse)
        batch_begin_sparse(rows);
    if (!read_rows(self, rows, err))
        return false;
    if (self->sparse)
        batch_end_sparse(rows);
    self->sparse = batch_is_sparse(rows);
    return batch_check(rows, err);
}
