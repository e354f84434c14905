/* What servers send: rows, the metastore's objects, and the packets of HDFS. */
#include "targets.h"

#include "db/postgres/connection.h"
#include "fs/hdfs/packet.h"
#include "hive/objects.h"

/* MySQL's decoder has no entry that does without a server, so it is compiled here once more. */
#define my_start copy_of_my_start
#define my_next copy_of_my_next
#include "db/mysql/rows.c" // NOLINT(bugprone-suspicious-include)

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

static void seed_mysql(const char *name, size_t index, buffer *bytes)
{
    (void)name, (void)index;
    for (size_t i = 0; i < 1 + (COUNT_OF(mysql_columns) + 9) / 8; i++)
        buffer_append_byte(bytes, 0);
    for (size_t i = 0; i < COUNT_OF(mysql_columns); i++)
        buffer_append_slice(bytes, mysql_columns[i].value);
}

/* The decoder skips a row's first byte, so here that picks the settings. */
static bool parse_mysql(const char *name, slice bytes, error *err)
{
    unsigned choice = bytes.length > 0 ? bytes.data[0] : 0;
    decoder decoders[COUNT_OF(mysql_columns)];
    for (size_t i = 0; i < COUNT_OF(decoders); i++) {
        const field *wanted = &mysql_columns[i].type;
        MYSQL_FIELD wire = {.type = wanted->origin, .length = 1, .decimals = 3};
        decoders[i] = (decoder){.type = wanted->type,
                                .width = integer_width(wire.type),
                                .decimals = 3,
                                .wanted = wanted};
        insist((decoders[i].how = choose_reading(&wire, &decoders[i])) != READ_NOTHING);
    }
    my_connection link = {.decoders = decoders, .settings.zero_dates = choice % 3};
    schema columns = {0};
    batch rows;
    buffer packet = copy_of(bytes);
    start_rows(mysql_columns, COUNT_OF(mysql_columns), &columns, &rows);
    bool sparse = choice & 128;
    if (sparse)
        batch_begin_sparse(&rows);
    bool done = read_row(&link, buffer_slice(&packet), sparse, &rows);
    if (done && sparse)
        batch_end_sparse(&rows);
    if (done)
        fuzz_use_rows(&rows);
    batch_free(&rows);
    schema_free(&columns);
    buffer_free(&packet);
    return done || error_set(err, "a malformed row of %s", name);
}

static void seed_postgres(const char *name, size_t index, buffer *bytes)
{
    (void)name;
    buffer_append_slice(bytes, (slice)BYTES("PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0"));
    buffer_append_slice(bytes, (slice){(uint8_t[]){0, COUNT_OF(postgres_columns)}, 2});
    for (size_t i = 0; i < COUNT_OF(postgres_columns); i++) {
        bool is_null = index == 1 && i % 2 == 0;
        buffer_append_be32(bytes,
                           is_null ? UINT32_MAX : (uint32_t)postgres_columns[i].value.length);
        if (!is_null)
            buffer_append_slice(bytes, postgres_columns[i].value);
    }
    buffer_append_text(bytes, "\377\377");
}

static bool parse_postgres(const char *name, slice bytes, error *err)
{
    (void)name;
    pg_connection link = {.copy = COPY_RECEIVED,
                          .received = copy_of(bytes),
                          .header_due = true,
                          .sparse = bytes.length > 0 && bytes.data[0] & 1};
    schema columns = {0};
    batch rows;
    start_rows(postgres_columns, COUNT_OF(postgres_columns), &columns, &rows);
    bool done;
    while ((done = pg_next(&link.base, &rows, err)) && rows.length > 0)
        fuzz_use_rows(&rows);
    batch_free(&rows);
    schema_free(&columns);
    buffer_free(&link.received);
    return done;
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
    {"mysql", parse_mysql, seed_mysql, 1},
    {"postgres", parse_postgres, seed_postgres, 2},
    {"thrift", parse_thrift, seed_thrift, 2},
    {"packet", parse_packet, seed_packet, 2},
    {0},
};
