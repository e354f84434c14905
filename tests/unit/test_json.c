/* Whichever of Jansson's allocations fails, the result is right or there is none. */
#include "unit.h"

#include <stdlib.h>

#include "base/json.h"
#include "format/format.h"

static long allocations_left; /* Jansson passes its allocator no state */

static void *allocate(size_t size)
{
    return allocations_left-- == 0 ? NULL : malloc(size);
}

static void text_is_read_whole_or_not_at_all(void **state)
{
    (void)state;
    const char *text = "{\"where\":\"id between 1000000 and 2000000 and kind = 'a long one'\"}";
    for (long failing = 0; failing == 0 || allocations_left < 0; failing++) {
        allocations_left = failing;
        json_t *value = json_from_text(slice_of(text), 0, NULL);
        char *again = value != NULL ? json_to_text(value, JSON_COMPACT) : NULL;
        if (again != NULL || allocations_left >= 0)
            assert_string_equal(again, text);
        free(again);
        json_decref(value);
    }
}

static void an_avro_schema_loses_no_member(void **state)
{
    (void)state;
    error err;
    const format *avro;
    const format_options options = {.package_name = "shop"};
    schema columns = {0};
    buffer whole = {0};
    field described = {.name = "a", .type = TYPE_INT32, .jdbc = JDBC_INTEGER, .comment = "note"};
    allocations_left = -1;
    assert_done(format_find("avro", &avro, &err) && schema_add(&columns, &described, &err) &&
                avro->schema_file(&options, &columns, &whole, &err));
    for (long failing = 0; allocations_left < 0; failing++) {
        buffer text = {0};
        allocations_left = failing;
        if (avro->schema_file(&options, &columns, &text, &err))
            assert_true(slice_equal(buffer_slice(&text), buffer_slice(&whole)));
        buffer_free(&text);
    }
    buffer_free(&whole);
    schema_free(&columns);
}

int main(void)
{
    json_set_alloc_funcs(allocate, free);
    const struct CMUnitTest tests[] = {cmocka_unit_test(text_is_read_whole_or_not_at_all),
                                       cmocka_unit_test(an_avro_schema_loses_no_member)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
