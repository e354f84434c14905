#include "unit.h"

#include "format/text/reader.h"
#include "format/text/writer.h"

static const context job;

static text_layout random_layout(uint64_t *seed)
{
    static const char *const fields[] = {",", "\001", "§"}, *const lines[] = {"\n", "\r\n", "¶"};
    static const char *const protections[][2] = {
        {"", "\\"}, {"\"", "\\"}, {"\"", "\""}, {"«", "©"}};
    const char *const *protection = protections[next_random(seed) % COUNT_OF(protections)];
    text_layout layout = {.field_end = slice_of(fields[next_random(seed) % COUNT_OF(fields)]),
                          .line_end = slice_of(lines[next_random(seed) % COUNT_OF(lines)]),
                          .enclose = slice_of(protection[0]),
                          .escape = slice_of(protection[1]),
                          .null_string = slice_of("null"),
                          .null_other = slice_of("null"),
                          .header = next_random(seed) % 4 == 0};
    if (next_random(seed) % 2 == 0 && layout.enclose.length == 0) {
        layout.hive_escapes = true;
        layout.null_string = layout.null_other = slice_of("\\N");
    } else if (slice_equal(layout.enclose, layout.escape)) {
        layout.postgres_csv = true;
        layout.null_string = slice_of("");
    }
    return layout;
}

static void append_noise(uint64_t *seed, size_t pieces, buffer *text)
{
    static const char *const choices[] = {"a",  "n", "N",  "7",  ",", "\001", "§", "\n",
                                          "\r", "¶", "\\", "\"", "«", "©",    " "};
    for (size_t i = 0; i < pieces; i++)
        buffer_append_text(text, choices[next_random(seed) % COUNT_OF(choices)]);
}

static void add_columns(schema *columns)
{
    error err;
    assert_done(schema_add(columns, &(field){.name = "a", .type = TYPE_STRING}, &err));
    assert_done(schema_add(columns, &(field){.name = "b", .type = TYPE_BINARY}, &err));
    assert_done(schema_add(columns, &(field){.name = "c", .type = TYPE_STRING}, &err));
}

static void fill_randomly(uint64_t *seed, batch *rows)
{
    for (; rows->length < rows->capacity; rows->length++) {
        for (size_t i = 0; i < rows->schema->count; i++) {
            column *values = &rows->columns[i];
            if (next_random(seed) % 8 == 0) {
                column_set_null(values, rows->length, TYPE_STRING);
                continue;
            }
            append_noise(seed, next_random(seed) % 12, &values->bytes);
            column_end_bytes(values, rows->length);
        }
    }
}

static void reads_back_what_is_written(void **state)
{
    (void)state;
    error err;
    schema columns = {0};
    add_columns(&columns);
    for (uint64_t round = 0, seed = 1; round < 200; round++) {
        format_options options = {.job = &job, .text = random_layout(&seed)};
        batch written, read;
        buffer text = {0};
        writer *to;
        reader *from;
        assert_done(batch_init(&written, &columns, 64, &err) &&
                    batch_init(&read, &columns, 128, &err));
        fill_randomly(&seed, &written);
        memory_output out = memory_output_to(&text);
        assert_done(text_open_writer(&options, &columns, NULL, &out.base, &to, &err) &&
                    to->functions->append(to, &written, &err) && to->functions->finish(to, &err));
        memory_input in = memory_input_over(buffer_slice(&text), "text");
        assert_done(text_open_reader(&options, &columns, &in.base, &from, &err) &&
                    from->functions->next(from, &read, &err));
        assert_int_equal(read.length, written.length);
        for (size_t i = 0; i < columns.count; i++) {
            const column *before = &written.columns[i], *after = &read.columns[i];
            assert_memory_equal(before->validity, after->validity, written.length / 8);
            assert_memory_equal(before->offsets, after->offsets,
                                (written.length + 1) * sizeof(int32_t));
            assert_true(slice_equal(buffer_slice(&before->bytes), buffer_slice(&after->bytes)));
        }
        writer_free(to);
        reader_free(from);
        batch_free(&written);
        batch_free(&read);
        buffer_free(&text);
    }
    schema_free(&columns);
}

static bool follow_lines(void *listener, uint64_t line, slice text, const error *why, error *err)
{
    (void)why, (void)err;
    uint64_t *last = listener;
    assert_true(line > *last && text.length > 0);
    *last = line;
    return true;
}

/* Some rounds are longer than the reader's window. */
static void rejects_noise_line_by_line(void **state)
{
    (void)state;
    error err;
    schema columns = {0};
    add_columns(&columns);
    for (uint64_t round = 0, seed = 2; round < 3000; round++) {
        format_options options = {.job = &job, .text = random_layout(&seed)};
        options.text.header = false;
        uint64_t last = 0;
        buffer text = {0};
        batch rows;
        reader *from;
        append_noise(&seed, round % 500 == 0 ? 300000 : 1 + next_random(&seed) % 40, &text);
        text.length -= text.length > 1 && round % 2 == 1;
        memory_input in = memory_input_over(buffer_slice(&text), "noise");
        text_tolerance tolerance = {.reject = follow_lines, .listener = &last};
        assert_done(
            batch_init(&rows, &columns, 64, &err) &&
            text_open_tolerant_reader(&options, &columns, &tolerance, &in.base, &from, &err));
        do
            assert_done(from->functions->next(from, &rows, &err));
        while (rows.length > 0);
        assert_true(last <= text.length);
        reader_free(from);
        batch_free(&rows);
        buffer_free(&text);
    }
    schema_free(&columns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(reads_back_what_is_written),
                                       cmocka_unit_test(rejects_noise_line_by_line)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
