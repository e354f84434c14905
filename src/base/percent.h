/* %XX escapes, as in URLs. */
#pragma once

#include "base/arena.h"

/* Escapes every byte but for letters, digits, "-._~" and the characters in `kept`. */
void percent_encode(buffer *into, slice text, const char *kept);

/* A copy with the escapes undone. A malformed one, or %00, stays as it is. */
char *percent_decode(arena *memory, slice text, error *err);
