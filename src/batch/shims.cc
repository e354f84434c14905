#include "batch/shims.h"

#include <dragonbox/dragonbox.h>
#include <fast_float/fast_float.h>
#include <simdjson.h>

template <typename Number> static shortest_decimal shortest(Number value)
{
    namespace policy = jkj::dragonbox::policy;
    auto decimal =
        jkj::dragonbox::to_decimal(value, policy::sign::ignore, policy::trailing_zero::ignore);
    return {decimal.significand, decimal.exponent};
}

template <typename Number> static bool parse(const char *text, size_t length, Number *value)
{
    auto result = fast_float::from_chars(text, text + length, *value);
    return result.ec != std::errc::invalid_argument && result.ptr == text + length;
}

shortest_decimal shim_shortest_float(float value)
{
    return shortest(value);
}

shortest_decimal shim_shortest_double(double value)
{
    return shortest(value);
}

bool shim_parse_float(const char *text, size_t length, float *value)
{
    return parse(text, length, value);
}

bool shim_parse_double(const char *text, size_t length, double *value)
{
    return parse(text, length, value);
}

// simdjson allocates on its first use, and ends the process if that fails: so use it at the start.
__attribute__((constructor)) static void start_simdjson()
{
    shim_validate_utf8("", 0);
}

bool shim_validate_utf8(const char *text, size_t length)
{
    return simdjson::validate_utf8(text, length);
}
