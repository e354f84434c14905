/* Random bytes from the kernel, for names and nonces. */
#pragma once

#include <errno.h>
#include <sys/random.h>

#include "base/error.h"

/* At most 256 bytes, which always come whole. */
static inline bool random_fill(void *into, size_t size, error *err)
{
    return getrandom(into, size, 0) == (ssize_t)size ||
           error_errno(err, errno, "cannot get random bytes");
}
