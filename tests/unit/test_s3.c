#include "unit.h"

#include <stdlib.h>

#include "base/config.h"
#include "fs/s3/s3_settings.h"

static void assert_endpoint(const context *job, const char *expected)
{
    error err;
    s3_settings settings = {.job = job, .is_offline = true};
    assert_done(s3_settings_read(&settings, "lake", &err));
    assert_string_equal(settings.endpoint, expected);
    arena_free(&settings.memory);
}

/* Only settings are read: nothing is sent anywhere. */
static void endpoints(void **state)
{
    (void)state;
    error err;
    context job = {.config = config_new(&err)};
    assert_done(job.config != NULL);
    assert_int_equal(clearenv() | setenv("HOME", "/nonexistent", 1), 0);
    assert_endpoint(&job, "");
    assert_int_equal(setenv("AWS_USE_FIPS_ENDPOINT", "true", 1), 0);
    assert_endpoint(&job, "s3-fips.us-east-1.amazonaws.com");
    assert_int_equal(setenv("AWS_ENDPOINT_URL", "https://store.example", 1), 0);
    assert_endpoint(&job, "store.example");
    assert_int_equal(setenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true", 1), 0);
    assert_done(config_set(job.config, "fs.s3a.endpoint.fips", "false", &err));
    assert_endpoint(&job, "");
    config_free(job.config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(endpoints)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
