/* Bounds what a reader holds decompressed at one time. Limits on a page or a dictionary alone would
 * multiply by the number of columns. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define ALLOWANCE_BYTES ((uint64_t)2 << 30)
#define ALLOWANCE_PER_FILE_BYTE 16

typedef struct {
    uint64_t left;
} allowance;

static inline allowance allowance_for(uint64_t file_size)
{
    return (allowance){ALLOWANCE_BYTES + ALLOWANCE_PER_FILE_BYTE * file_size};
}

/* Raises one holder's share to `wanted`. A share never falls, since buffers keep their room. */
static inline bool allowance_raise(allowance *all, size_t *share, size_t wanted, error *err)
{
    if (wanted <= *share)
        return true;
    if (wanted - *share > all->left) {
        error_set(err,
                  "the file's columns expand to more than 2 GiB, and %d times its size, at once",
                  ALLOWANCE_PER_FILE_BYTE);
        return error_hint(err, "read fewer columns, or write it with smaller pages or stripes");
    }
    all->left -= wanted - *share;
    *share = wanted;
    return true;
}

/* For formats in which a few bytes can repeat a large value in every column. */
static inline bool row_is_within_limit(size_t bytes, error *err)
{
    return bytes <= ALLOWANCE_BYTES || error_set(err, "a row is larger than 2 GiB");
}
