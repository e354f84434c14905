/* What servers send: rows, the metastore's objects, and the packets of HDFS. */
#include "targets.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "db/mysql/decode.h"
#include "db/mysql/packets.h"
#include "db/postgres/connection.h"
#include "db/postgres/decode.h"
#include "fs/hdfs/packet.h"
#include "hive/objects.h"

/* A column as the server describes it, as Ladle types it, and a value on the wire. */
typedef struct {
    field type;
    slice value;
} wire_column;

#define BYTES(text)                               \
    {                                             \
        (const uint8_t *)(text), sizeof(text) - 1 \
    }
#define COLUMN(code, value, ...)                                             \
    {                                                                        \
        {.name = #code, .origin = (code), .type = __VA_ARGS__}, BYTES(value) \
    }

static const wire_column mysql_columns[] = {
    COLUMN(MYSQL_TYPE_TINY, "\1", TYPE_BOOL),
    COLUMN(MYSQL_TYPE_SHORT, "ab", TYPE_INT32),
    COLUMN(MYSQL_TYPE_LONG, "abcd", TYPE_INT32),
    COLUMN(MYSQL_TYPE_LONGLONG, "abcdefgh", TYPE_INT64),
    COLUMN(MYSQL_TYPE_FLOAT, "abcd", TYPE_FLOAT),
    COLUMN(MYSQL_TYPE_DOUBLE, "abcdefgh", TYPE_DOUBLE),
    COLUMN(MYSQL_TYPE_BIT, "\1\1", TYPE_BOOL),
    COLUMN(MYSQL_TYPE_NEWDECIMAL, "\4-1.5", TYPE_DECIMAL64, .precision = 9, .scale = 1),
    COLUMN(MYSQL_TYPE_NEWDECIMAL, "\4-1.5", TYPE_DECIMAL128, .precision = 30, .scale = 1),
    COLUMN(MYSQL_TYPE_NEWDECIMAL, "\4-1.5", TYPE_NUMERIC),
    COLUMN(MYSQL_TYPE_NEWDECIMAL, "\0031.5", TYPE_INSTANT),
    COLUMN(MYSQL_TYPE_LONGLONG, "abcd\0\0\0\0", TYPE_INSTANT),
    COLUMN(MYSQL_TYPE_DATE, "\4\344\7\2\35", TYPE_DATE),
    COLUMN(MYSQL_TYPE_DATETIME, "\13\344\7\2\35\1\2\3\4\5\0\0", TYPE_TIMESTAMP, .scale = 6),
    COLUMN(MYSQL_TYPE_TIME, "\10\1\2\0\0\0\1\2\3", TYPE_TIME),
    COLUMN(MYSQL_TYPE_VAR_STRING, "\4text", TYPE_STRING),
    COLUMN(MYSQL_TYPE_BLOB, "\374\2\0xy", TYPE_BINARY),
};

#define ONE_AND_A_HALF "\0\2\0\0\0\0\0\1\0\1\23\210"

static const wire_column postgres_columns[] = {
    COLUMN(PG_BOOL, "\1", TYPE_BOOL),
    COLUMN(PG_INT2, "ab", TYPE_INT32),
    COLUMN(PG_INT8, "abcdefgh", TYPE_INT64),
    COLUMN(PG_FLOAT4, "abcd", TYPE_FLOAT),
    COLUMN(PG_FLOAT8, "abcdefgh", TYPE_DOUBLE),
    COLUMN(PG_NUMERIC, ONE_AND_A_HALF, TYPE_DECIMAL64, .precision = 18, .scale = 3),
    COLUMN(PG_NUMERIC, ONE_AND_A_HALF, TYPE_DECIMAL128, .precision = 38, .scale = 9),
    COLUMN(PG_NUMERIC, ONE_AND_A_HALF, TYPE_NUMERIC),
    COLUMN(PG_DATE, "\0\0ab", TYPE_DATE),
    COLUMN(PG_TIME, "\0\0\0\0abcd", TYPE_TIME),
    COLUMN(PG_TIMESTAMP, "\0\0abcdef", TYPE_TIMESTAMP),
    COLUMN(PG_TIMESTAMPTZ, "\0\0abcdef", TYPE_INSTANT),
    COLUMN(PG_UUID, "0123456789abcdef", TYPE_STRING),
    COLUMN(PG_JSONB, "\1{}", TYPE_STRING),
    COLUMN(PG_BYTEA, "xy", TYPE_BINARY),
};

static void start_rows(const wire_column *all, size_t count, schema *columns, batch *rows)
{
    error err;
    for (size_t i = 0; i < count; i++)
        insist(schema_add(columns, &all[i].type, &err));
    insist(batch_init(rows, columns, 64, &err));
}

/* With the slack that the decoders are promised. */
static buffer copy_of(slice bytes)
{
    buffer copy = {0};
    buffer_append_slice(&copy, bytes);
    insist(copy.data != NULL);
    return copy;
}

/* Rows stand in an input each after a byte of its length. */
static void end_row(buffer *bytes, size_t start)
{
    insist(!bytes->failed && bytes->length - start <= 256);
    bytes->data[start] = (uint8_t)(bytes->length - start - 1);
}

static bool take_tile(cursor *from, const batch *rows, wire_tile *wire)
{
    size_t most = wire_tile_begin(wire, rows);
    while (wire->rows.length < most && cursor_left(from) > 0)
        wire_tile_add(wire, cursor_take(from, cursor_byte(from)));
    return wire->rows.length > 0;
}

static void seed_mysql(const char *name, size_t index, buffer *bytes)
{
    (void)name;
    buffer_append_byte(bytes, (uint8_t)index);
    for (size_t row = 0; row < 3; row++) {
        size_t start = bytes->length;
        uint32_t nulls = row == 1 ? 0x15555 : 0;
        buffer_append_byte(bytes, 0);
        buffer_append_le32(bytes, nulls << 10);
        for (size_t i = 0; i < COUNT_OF(mysql_columns); i++) {
            if ((nulls >> i & 1) == 0)
                buffer_append_slice(bytes, mysql_columns[i].value);
        }
        end_row(bytes, start);
    }
}

/* The first byte picks the settings. */
static bool parse_mysql(const char *name, slice bytes, error *err)
{
    (void)name;
    buffer copy = copy_of(bytes);
    cursor from = cursor_over(buffer_slice(&copy));
    my_connection link = {.settings.zero_dates = cursor_byte(&from) % 3};
    MYSQL_FIELD fields[COUNT_OF(mysql_columns)];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = (MYSQL_FIELD){.type = mysql_columns[i].type.origin, .length = 1, .decimals = 3};
    schema columns = {0};
    batch rows;
    wire_tile wire;
    start_rows(mysql_columns, COUNT_OF(mysql_columns), &columns, &rows);
    insist(my_choose_decoders(&link, fields, &columns, err));
    bool done = take_tile(&from, &rows, &wire) && my_decode(&link, &wire, &rows, err);
    if (done)
        fuzz_use_rows(&rows);
    free(link.decoders);
    batch_free(&rows);
    schema_free(&columns);
    buffer_free(&copy);
    return done || error_set(err, "no rows, or a malformed one");
}

static void seed_frames(const char *name, size_t index, buffer *bytes)
{
    (void)name, (void)index;
    buffer_append_slice(bytes, (slice)BYTES("\13\3\0\0\1\0\0a\0\0\0\2\5\0\0\3\376\0\0\2\0"));
}

/* Copies the packets, with only the bits of `mask` in their lengths, and makes up the bodies of the
 * first two that are continued. `whole` gets each complete packet, joined, after its length.
 * Returns whether nothing is left over. */
static bool expand_frames(cursor from, uint32_t mask, buffer *sent, buffer *whole)
{
    buffer joined = {0};
    for (size_t made_up = 0; cursor_left(&from) >= PACKET_HEADER_BYTES;) {
        uint32_t header = cursor_le32(&from) & (mask | ~(uint32_t)PACKET_CONTINUED);
        size_t length = header & PACKET_CONTINUED;
        bool continued = length == PACKET_CONTINUED && made_up++ < 2;
        buffer_append_le32(sent, header);
        const uint8_t *start = from.at;
        slice body = cursor_take(&from, continued ? 0 : length);
        buffer_append_slice(sent, slice_between(start, from.at));
        if (continued) {
            body = (slice){memset(buffer_reserve(sent, length), (int)made_up, length), length};
            sent->length += length;
        }
        buffer_append_slice(&joined, body);
        if (continued || from.failed)
            continue;
        buffer_append_le32(whole, (uint32_t)joined.length);
        buffer_append_slice(whole, buffer_slice(&joined));
        joined.length = 0;
    }
    buffer_append(sent, from.at, cursor_left(&from));
    bool complete = !from.failed && joined.length == 0 && cursor_left(&from) == 0;
    buffer_free(&joined);
    return complete;
}

/* The first byte says how many of the last have yet to come through the socket. */
static bool parse_frames(const char *name, slice bytes, error *err)
{
    cursor from = cursor_over(bytes);
    size_t late = cursor_byte(&from);
    my_connection link = {.handle = mysql_init(NULL)};
    buffer whole = {0}, *sent = &link.received;
    int pair[2];
    insist(link.handle != NULL && buffer_reserve(sent, 1) != NULL);
    /* Long packets are slow, so only one input in some hundred may have them. */
    uint32_t mask =
        libdeflate_crc32(0, bytes.data, bytes.length) % 256 == 0 ? PACKET_CONTINUED : 0x3ff;
    bool complete = expand_frames(from, mask, sent, &whole);
    late = late < sent->length ? late : sent->length;
    sent->length -= late;
    insist(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 &&
           write(pair[1], sent->data + sent->length, late) == (ssize_t)late && close(pair[1]) == 0);
    link.socket = pair[0];
    cursor expected = cursor_over(buffer_slice(&whole));
    for (slice packet; my_next_packet(&link, &packet, err);)
        insist(slice_equal(packet, cursor_take(&expected, cursor_le32(&expected))) &&
               !expected.failed);
    insist(cursor_left(&expected) == 0 && close(pair[0]) == 0);
    mysql_close(link.handle);
    buffer_free(sent);
    buffer_free(&whole);
    return complete || error_set(err, "%s that are cut short", name);
}

static void seed_postgres(const char *name, size_t index, buffer *bytes)
{
    (void)name;
    for (size_t row = 0; row < 3; row++) {
        size_t start = bytes->length;
        buffer_append_byte(bytes, 0);
        for (size_t i = 0; i < COUNT_OF(postgres_columns); i++) {
            bool is_null = row == 1 && i % (index + 2) > 0;
            buffer_append_be32(bytes,
                               is_null ? UINT32_MAX : (uint32_t)postgres_columns[i].value.length);
            if (!is_null)
                buffer_append_slice(bytes, postgres_columns[i].value);
        }
        end_row(bytes, start);
    }
}

static bool parse_postgres(const char *name, slice bytes, error *err)
{
    (void)name;
    buffer copy = copy_of(bytes);
    cursor from = cursor_over(buffer_slice(&copy));
    uint64_t present[COUNT_OF(postgres_columns) + 1];
    schema columns = {0};
    batch rows;
    wire_tile wire;
    start_rows(postgres_columns, COUNT_OF(postgres_columns), &columns, &rows);
    bool done = take_tile(&from, &rows, &wire) && pg_decode(&wire, present, &rows, err);
    if (done)
        fuzz_use_rows(&rows);
    batch_free(&rows);
    schema_free(&columns);
    buffer_free(&copy);
    return done || error_set(err, "no rows, or a malformed one");
}

static void seed_thrift(const char *name, size_t index, buffer *bytes)
{
    hive_column only = {name, "int", "a comment"};
    const char *words[] = {"key", "value"};
    hive_parameters parameters = {{words, 1}, {words + 1, 1}};
    hive_storage storage = {{&only, 1}, "/a", "in", "out", "serde", .serde_parameters = parameters};
    hive_table table = {
        "db", "t", "MANAGED_TABLE", {&only, 1}, {.storage = storage, .parameters = parameters}};
    buffer_append_byte(bytes, (uint8_t)index);
    thrift_writer to = {.bytes = bytes, .protocol = index % 2};
    hive_encode_new_table(&to, THRIFT_ITEM, &table, "owner");
}

/* The first byte picks the protocol, and what is expected. */
static bool parse_thrift(const char *name, slice bytes, error *err)
{
    cursor from = cursor_over(bytes);
    unsigned choice = cursor_byte(&from);
    arena memory = {0};
    hive_decoder in = {.from =
                           thrift_reader_over(cursor_take(&from, cursor_left(&from)), choice % 2),
                       .memory = &memory};
    hive_table table = {0};
    slice method;
    int32_t sequence;
    if (choice % 16 == 9)
        thrift_get_message(&in.from, &method, &sequence);
    if (choice / 2 % 4 == 0)
        hive_decode_table(&in, &table);
    else if (choice / 2 % 4 == 1)
        hive_decode_partition(&in, &table.whole);
    else
        thrift_get_raw(&in.from);
    arena_free(&memory);
    return !thrift_failed(&in.from) || error_set(err, "malformed %s", name);
}

#define LENGTHS_SIZE 6

static void seed_packet(const char *name, size_t index, buffer *bytes)
{
    (void)name;
    uint8_t header[PACKET_HEADER_SIZE];
    packet_put_header(&(packet_header){512, 7, false, 100}, 4, header);
    buffer_append_slice(bytes, index == 0
                                   ? slice_between(header + LENGTHS_SIZE, header + sizeof header)
                                   : (slice)BYTES("\10\16\20\0\20\0"));
}

static bool parse_packet(const char *name, slice bytes, error *err)
{
    packet_header header;
    packet_ack ack;
    bool is_header = packet_parse_header(bytes, &header), is_ack = packet_parse_ack(bytes, &ack);
    insist(!is_ack || ack.status == 0 || ack.bad_node < ack.replies);
    return is_header || is_ack || error_set(err, "a malformed %s", name);
}

const fuzz_target wire_targets[] = {
    {"mysql", parse_mysql, seed_mysql, 1},          {"frames", parse_frames, seed_frames, 1},
    {"postgres", parse_postgres, seed_postgres, 2}, {"thrift", parse_thrift, seed_thrift, 2},
    {"packet", parse_packet, seed_packet, 2},       {0},
};
