/* What every unit test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buffer.h"

/* Fails the test with the message of the error `err` in scope. */
#define assert_done(call)                \
    do {                                 \
        if (!(call)) {                   \
            fail_msg("%s", err.message); \
            __builtin_unreachable();     \
        }                                \
    } while (0)

/* A seeded sequence (SplitMix64). */
static inline uint64_t next_random(uint64_t *state)
{
    uint64_t value = *state += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}
