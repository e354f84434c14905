/* Every typed format reads back what it wrote, and survives damage. Each test's state names one. */
#include "unit.h"

#include "batch/decimal.h"
#include "format/format.h"

static const field kinds[] = {
    {.name = "bool", .type = TYPE_BOOL},
    {.name = "byte", .type = TYPE_INT32, .bits = 8},
    {.name = "int", .type = TYPE_INT32},
    {.name = "long", .type = TYPE_INT64},
    {.name = "unsigned", .type = TYPE_UINT64},
    {.name = "float", .type = TYPE_FLOAT},
    {.name = "double", .type = TYPE_DOUBLE},
    {.name = "short decimal", .type = TYPE_DECIMAL64, .precision = 7, .scale = 2},
    {.name = "decimal", .type = TYPE_DECIMAL64, .precision = 18},
    {.name = "long decimal", .type = TYPE_DECIMAL128, .precision = 38, .scale = 9},
    {.name = "date", .type = TYPE_DATE},
    {.name = "timestamp", .type = TYPE_TIMESTAMP},
    {.name = "string", .type = TYPE_STRING},
    {.name = "binary", .type = TYPE_BINARY},
};

/* A table that can be made again from its seed. */
typedef struct {
    const format *format;
    uint64_t seed;
    size_t rows;
    format_options options;
    schema columns;
} table;

/* Numbers of any size, or ones that rise or fall, evenly or not. */
static int128 choose_shape(int128 value, size_t number, uint64_t shape)
{
    if (shape % 4 < 2)
        return shape % 4 == 0 ? value : value >> shape / 4 % 128;
    int128 slope = (int128)(shape / 4 % 601) - 300;
    return (int128)number * slope + (shape % 4 == 2 ? 0 : value & 7) + (int32_t)(shape >> 32);
}

/* Each column has its own share of NULLs, number of distinct values and length of runs. */
static void set_value(const table *made, size_t index, size_t number, column *values, size_t row)
{
    static const uint64_t percent_null[] = {0, 0, 1, 50, 99, 100}, runs[] = {1, 1, 9, 700};
    static const uint64_t distinct[] = {1, 2, 100, 3000, 60000, UINT64_MAX};
    const field *type = &made->columns.fields[index];
    uint64_t habit = made->seed * 1000 + index;
    uint64_t state = habit * 1000003 + number / runs[next_random(&habit) % COUNT_OF(runs)];
    if (next_random(&state) % 100 < percent_null[next_random(&habit) % COUNT_OF(percent_null)]) {
        column_set_null(values, row, type->type);
        return;
    }
    state = next_random(&state) % distinct[next_random(&habit) % COUNT_OF(distinct)];
    uint64_t words[10];
    for (size_t i = 0; i < (type_is_bytes(type->type) ? COUNT_OF(words) : 2); i++)
        words[i] = next_random(&state);
    int128 value;
    memcpy(&value, words, sizeof value);
    value = choose_shape(value, number, next_random(&habit));
    if (type_is_decimal(type->type))
        value %= decimal_power(type->precision);
    else if (type->type == TYPE_BOOL || type->bits == 8)
        value = type->type == TYPE_BOOL ? value & 1 : (value & 255) - 128;
    else if (type->type == TYPE_TIMESTAMP || type->type == TYPE_INSTANT)
        value = (int64_t)value / 2;
    if (type_is_bytes(type->type))
        column_set_bytes(values, row, (slice){(const uint8_t *)words, words[9] % sizeof words});
    else
        memcpy(values->bools + row * type_width(type->type), &value, sizeof value);
}

static void fill(const table *made, size_t first, size_t count, batch *rows)
{
    batch_clear(rows);
    for (size_t i = 0; i < made->columns.count; i++) {
        for (size_t row = 0; row < count; row++)
            set_value(made, i, first + row, &rows->columns[i], row);
    }
    rows->length = count;
}

static table write_table(const char *name, uint64_t seed, size_t count, codec kind, buffer *file)
{
    error err;
    table made = {NULL, seed, count, {.codec = kind}, {0}};
    assert_done(format_find(name, &made.format, &err));
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (made.format->has_schema || !type_is_decimal(kinds[i].type)) /* else read as NUMERIC */
            assert_done(schema_add(&made.columns, &kinds[i], &err));
    }
    made.options.for_hive = seed % 2 == 0 && strcmp(name, "parquet") == 0;
    memory_output out = memory_output_to(file);
    writer *to;
    batch rows;
    assert_done(made.format->adapt(&made.options, &made.columns, &err) &&
                batch_init(&rows, &made.columns, 6000, &err) &&
                made.format->open_writer(&made.options, &made.columns, NULL, &out.base, &to, &err));
    for (size_t first = 0; first < count; first += rows.length) {
        size_t step = next_random(&seed) % (next_random(&seed) % 8 == 0 ? 6000 : 200);
        fill(&made, first, step < count - first ? step : count - first, &rows);
        assert_done(to->functions->append(to, &rows, &err));
    }
    assert_done(to->functions->finish(to, &err));
    writer_free(to);
    batch_free(&rows);
    return made;
}

static void assert_same_rows(const batch *got, const batch *expected)
{
    for (size_t i = 0; i < expected->schema->count; i++) {
        const column *a = &got->columns[i], *b = &expected->columns[i];
        value_type type = expected->schema->fields[i].type;
        assert_true(field_same_type(&got->schema->fields[i], &expected->schema->fields[i]));
        assert_int_equal(a->null_count, b->null_count);
        assert_memory_equal(a->validity, b->validity, got->capacity / 8);
        assert_memory_equal(a->values, b->values,
                            (got->length + type_is_bytes(type)) * type_width(type));
        assert_true(slice_equal(buffer_slice(&a->bytes), buffer_slice(&b->bytes)));
    }
}

/* Compares the rows with those of `made` if the file is `intact`. */
static bool read_table(slice file, const table *made, bool intact, size_t capacity, error *err)
{
    memory_input in = memory_input_over(file, "file");
    reader *from = NULL;
    batch rows = {0}, expected = {0};
    bool done = made->format->open_reader(&made->options, &made->columns, &in.base, &from, err) &&
                batch_init(&rows, &from->columns, capacity, err) &&
                batch_init(&expected, &made->columns, capacity, err);
    size_t count = 0;
    while (done && (done = from->functions->next(from, &rows, err)) && rows.length > 0) {
        if (intact) {
            fill(made, count, rows.length, &expected);
            assert_same_rows(&rows, &expected);
        }
        count += rows.length;
    }
    /* A file that counts nothing may be cut after its header, or any record. */
    if (done && (intact || from->row_count != ROWS_UNKNOWN))
        assert_int_equal(count, intact ? made->rows : from->row_count);
    batch_free(&rows);
    batch_free(&expected);
    reader_free(from);
    return done;
}

static void random_tables_read_back(void **state)
{
    static const codec codecs[] = {CODEC_SNAPPY, CODEC_NONE, CODEC_ZSTD, CODEC_GZIP, CODEC_NONE};
    static const size_t sizes[] = {0, 1, 7, 64, 65, 1000, 9000, 10000, 10001, 40000};
    error err;
    for (size_t seed = 0; seed < 2 * COUNT_OF(sizes); seed++) {
        buffer file = {0};
        table made =
            write_table(*state, seed, sizes[seed / 2], codecs[seed % COUNT_OF(codecs)], &file);
        assert_done(read_table(buffer_slice(&file), &made, true, seed % 3 == 0 ? 64 : 5000, &err));
        schema_free(&made.columns);
        buffer_free(&file);
    }
}

static void reading_starts_at_a_row_group(void **state)
{
    error err;
    buffer file = {0};
    table made = write_table(*state, 1, 100, CODEC_NONE, &file);
    memory_input in = memory_input_over(buffer_slice(&file), "file");
    batch rows;
    assert_done(batch_init(&rows, &made.columns, 128, &err));
    for (uint64_t row = 99; row <= 100; row++) {
        reader *from;
        assert_done(made.format->open_reader(&made.options, NULL, &in.base, &from, &err));
        uint64_t start = from->functions->seek(from, row);
        assert_int_equal(start, row / 100 * 100);
        assert_done(from->functions->next(from, &rows, &err));
        assert_int_equal(rows.length, 100 - start);
        reader_free(from);
    }
    batch_free(&rows);
    schema_free(&made.columns);
    buffer_free(&file);
}

static void a_changed_byte_is_never_a_crash(void **state)
{
    error err;
    buffer file = {0};
    table made = write_table(*state, 3, 20, CODEC_NONE, &file);
    size_t whole_cuts = 0, refused = 0;
    for (size_t at = 0; at < file.length; at++) {
        uint8_t change = (uint8_t)(1U << at % 8);
        file.data[at] ^= change;
        refused += !read_table(buffer_slice(&file), &made, false, 64, &err);
        file.data[at] ^= change;
        whole_cuts += read_table((slice){file.data, at}, &made, false, 64, &err);
    }
    bool by_record = strcmp(*state, "sequence") == 0, by_block = strcmp(*state, "avro") == 0;
    assert_int_equal(whole_cuts, by_record ? made.rows : by_block);
    assert_true(refused > file.length / 10);
    schema_free(&made.columns);
    buffer_free(&file);
}

#define FOR_FORMAT(test, name)                  \
    {                                           \
        name ": " #test, test, NULL, NULL, name \
    }
#define TESTS_OF(name) \
    FOR_FORMAT(random_tables_read_back, name), FOR_FORMAT(a_changed_byte_is_never_a_crash, name)

int main(void)
{
    const struct CMUnitTest tests[] = {TESTS_OF("avro"),
                                       TESTS_OF("orc"),
                                       TESTS_OF("sequence"),
                                       TESTS_OF("parquet"),
                                       FOR_FORMAT(reading_starts_at_a_row_group, "orc"),
                                       FOR_FORMAT(reading_starts_at_a_row_group, "parquet")};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
