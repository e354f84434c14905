/* What SQL Server would change without a word. No such server runs in the tests. */
#include "unit.h"

#include "batch/parse.h"
#include "transfer/export/fit.h"

static bool fits(column_limit limit, value_type type, const char *text)
{
    error err;
    field described = {.name = limit.name, .type = type, .scale = 3};
    schema columns = {.fields = &described, .count = 1};
    load_traits target = {0}, staging = {0};
    buffer_append(&staging.limits, &limit, sizeof limit);
    batch rows;
    fit_checker checker;
    assert_done(batch_init(&rows, &columns, 2, &err));
    assert_int_equal(parse_value(slice_of(text), &described, rows.columns, 0, NULL), PARSE_OK);
    column_set_null(rows.columns, 1, type);
    rows.length = 2;
    assert_done(
        fit_open(&checker, &columns, (const load_traits *[]){&target, &staging}, 2, NULL, &err));
    bool done = fit_check(&checker, &rows, &err);
    assert_true(done || (err.kind == ERROR_VALUE && err.row == 0));
    fit_close(&checker);
    batch_free(&rows);
    load_traits_free(&staging);
    return done;
}

static void times_must_be_on_a_tick(void **state)
{
    (void)state;
    column_limit thirds = {"at", .tick = TICK_300TH_OF_SECOND},
                 minutes = {"at", .tick = TICK_MINUTE};
    for (int digit = 0; digit < 10; digit++) {
        char text[] = "1753-01-01 23:59:59.99?";
        text[sizeof text - 2] = (char)('0' + digit);
        assert_int_equal(fits(thirds, TYPE_TIMESTAMP, text),
                         digit == 0 || digit == 3 || digit == 7);
    }
    assert_true(fits(minutes, TYPE_TIMESTAMP, "1900-01-01 12:35:00"));
    assert_false(fits(minutes, TYPE_TIMESTAMP, "2024-01-01 12:35:29"));
}

static void text_must_be_in_the_code_page(void **state)
{
    (void)state;
    column_limit western = {"word", .charset = "CP1252"}, chinese = {"word", .charset = "CP936"};
    assert_true(fits(western, TYPE_STRING, "Größe €"));
    assert_false(fits(western, TYPE_STRING, "Łódź"));
    assert_true(fits(chinese, TYPE_STRING, "数据"));
    char long_text[5000] = {0};
    memset(long_text, 'a', 4000);
    assert_true(fits(chinese, TYPE_STRING, long_text));
    memcpy(long_text + 4000, "😀", sizeof "😀");
    assert_false(fits(chinese, TYPE_STRING, long_text));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_must_be_on_a_tick),
        cmocka_unit_test(text_must_be_in_the_code_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
