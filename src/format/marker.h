/* The random bytes that Avro files and SequenceFiles put between their blocks. */
#pragma once

#include "base/random.h"
#include "codec/window.h"

typedef struct {
    uint8_t bytes[16];
} marker;

static inline bool marker_make(marker *made, error *err)
{
    return random_fill(made->bytes, sizeof made->bytes, err);
}

static inline bool marker_read(window *from, marker *found, error *err)
{
    slice taken;
    if (!window_take(from, sizeof found->bytes, &taken, err))
        return false;
    memcpy(found->bytes, taken.data, sizeof found->bytes);
    return true;
}

static inline bool marker_check(const marker *expected, const uint8_t *found, error *err)
{
    return memcmp(expected->bytes, found, sizeof expected->bytes) == 0 ||
           error_set(err, "the file is damaged: a block lacks its marker");
}
