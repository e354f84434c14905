/* The few things that come from C++ libraries. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* digits * 10^exponent. There are at most 17 digits, which may end in zeroes. */
typedef struct {
    uint64_t digits;
    int exponent;
} shortest_decimal;

/* For finite values above zero. */
shortest_decimal shim_shortest_float(float value);
shortest_decimal shim_shortest_double(double value);

/* Whether all of the text is a number. */
bool shim_parse_float(const char *text, size_t length, float *value);
bool shim_parse_double(const char *text, size_t length, double *value);

bool shim_validate_utf8(const char *text, size_t length);

#ifdef __cplusplus
}
#endif
