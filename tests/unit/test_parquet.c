#include "unit.h"

#include "base/thrift.h"
#include "batch/decimal.h"
#include "format/format.h"
#include "format/statistics.h"

static const field kinds[] = {
    {.name = "bool", .type = TYPE_BOOL},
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
    uint64_t seed;
    size_t rows;
    format_options options;
    schema columns;
} table;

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
    if (type_is_decimal(type->type))
        value %= decimal_power(type->precision);
    else if (type->type == TYPE_BOOL || type->type == TYPE_TIMESTAMP)
        value = type->type == TYPE_BOOL ? value & 1 : (int64_t)value / 2;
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

static table write_table(uint64_t seed, size_t count, codec kind, buffer *file)
{
    error err;
    table made = {seed, count, {.codec = kind, .for_hive = seed % 2 == 0}, {0}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        assert_done(schema_add(&made.columns, &kinds[i], &err));
    const format *parquet;
    memory_output out = memory_output_to(file);
    writer *to;
    batch rows;
    assert_done(format_find("parquet", &parquet, &err) &&
                batch_init(&rows, &made.columns, 6000, &err) &&
                parquet->open_writer(&made.options, &made.columns, NULL, &out.base, &to, &err));
    for (size_t first = 0; first < count; first += rows.length) {
        size_t step = next_random(&seed) % 6000;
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

/* Compares the rows with those of `made`, unless that is NULL. */
static bool read_table(slice file, const table *made, size_t capacity, error *err)
{
    const format *parquet;
    memory_input in = memory_input_over(file, "file");
    reader *from = NULL;
    batch rows = {0}, expected = {0};
    bool done = format_find("parquet", &parquet, err) &&
                parquet->open_reader(&(format_options){0}, NULL, &in.base, &from, err) &&
                batch_init(&rows, &from->columns, capacity, err) &&
                (made == NULL || batch_init(&expected, &made->columns, capacity, err));
    size_t count = 0;
    while (done && (done = from->functions->next(from, &rows, err)) && rows.length > 0) {
        if (made != NULL) {
            fill(made, count, rows.length, &expected);
            assert_same_rows(&rows, &expected);
        }
        count += rows.length;
    }
    if (done)
        assert_int_equal(count, made != NULL ? made->rows : from->row_count);
    batch_free(&rows);
    batch_free(&expected);
    reader_free(from);
    return done;
}

static void random_tables_read_back(void **state)
{
    static const codec codecs[] = {CODEC_SNAPPY, CODEC_NONE, CODEC_ZSTD, CODEC_GZIP, CODEC_LZ4};
    static const size_t sizes[] = {0, 1, 7, 64, 65, 1000, 9000, 9001, 40000, 80000};
    (void)state;
    error err;
    for (size_t seed = 0; seed < 2 * COUNT_OF(sizes); seed++) {
        buffer file = {0};
        table made = write_table(seed, sizes[seed / 2], codecs[seed % COUNT_OF(codecs)], &file);
        assert_done(read_table(buffer_slice(&file), &made, seed % 3 == 0 ? 64 : 5000, &err));
        schema_free(&made.columns);
        buffer_free(&file);
    }
}

static void a_changed_byte_is_never_a_crash(void **state)
{
    (void)state;
    error err;
    buffer file = {0};
    table made = write_table(3, 40, CODEC_NONE, &file);
    size_t refused = 0;
    for (size_t at = 0; at < file.length; at++) {
        uint8_t change = (uint8_t)(1U << at % 8);
        file.data[at] ^= change;
        refused += !read_table(buffer_slice(&file), NULL, 64, &err);
        file.data[at] ^= change;
        assert_false(read_table((slice){file.data, at}, NULL, 64, &err));
    }
    assert_true(refused > file.length / 2);
    schema_free(&made.columns);
    buffer_free(&file);
}

static void assert_upper_bound(const char *tail, const char *expected)
{
    buffer text = {0};
    buffer_format(&text, "%060d%s", 0, tail);
    int32_t offsets[] = {0, (int32_t)text.length};
    statistics range = {0};
    text_bound lower, upper;
    statistics_add(&range, &(dense_values){TYPE_STRING, 1, {offsets}, text.data});
    assert_true(statistics_text_bounds(&range, TYPE_STRING, &lower, &upper));
    assert_true(slice_compare((slice){lower.data, lower.length}, buffer_slice(&text)) <= 0);
    assert_true(slice_equal((slice){upper.data + 59, upper.length - 59}, slice_of(expected)));
    buffer_free(&text);
}

static void long_texts_get_short_bounds(void **state)
{
    (void)state;
    assert_upper_bound("abcd", "0abcd");
    assert_upper_bound("abcde", "0abce");
    assert_upper_bound("ab茶", "0ac");
    assert_upper_bound("éé!", "0éê");
    assert_upper_bound("ÿÿ!", "1");
}

static void thrift_skips_what_is_not_taken(void **state)
{
    (void)state;
    for (thrift_protocol protocol = THRIFT_COMPACT; protocol <= THRIFT_BINARY; protocol++) {
        buffer bytes = {0};
        thrift_writer to = {.bytes = &bytes, .protocol = protocol};
        thrift_put_struct(&to, THRIFT_ITEM);
        thrift_put_bool(&to, 1, true);
        thrift_put_map(&to, 2, THRIFT_BYTES, THRIFT_LIST, 1);
        thrift_put_text(&to, THRIFT_ITEM, "key");
        thrift_put_list(&to, THRIFT_ITEM, THRIFT_BOOL, 20);
        for (int i = 0; i < 20; i++)
            thrift_put_bool(&to, THRIFT_ITEM, i % 2 == 0);
        thrift_put_i64(&to, 300, INT64_MIN);
        thrift_put_end(&to);
        for (size_t length = 0; length <= bytes.length; length++) {
            thrift_reader from = thrift_reader_over((slice){bytes.data, length}, protocol);
            int64_t last = 0;
            for (thrift_fields each = thrift_get_struct(&from); thrift_next_field(&from, &each);)
                last = each.id == 300 ? thrift_get_integer(&from) : last;
            assert_false(from.malformed);
            assert_int_equal(thrift_failed(&from), length < bytes.length);
            assert_true(thrift_failed(&from) || last == INT64_MIN);
        }
        buffer_free(&bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_tables_read_back),
        cmocka_unit_test(a_changed_byte_is_never_a_crash),
        cmocka_unit_test(long_texts_get_short_bounds),
        cmocka_unit_test(thrift_skips_what_is_not_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
