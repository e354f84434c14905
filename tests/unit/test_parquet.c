#include "unit.h"

#include "base/thrift.h"
#include "format/statistics.h"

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
        cmocka_unit_test(long_texts_get_short_bounds),
        cmocka_unit_test(thrift_skips_what_is_not_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
