/* Arrays that grow by one item at a time. Their room doubles at each power of two, so the count is
 * all that has to be kept. */
#pragma once

#include "base/arena.h"

/* The array of `count` items, perhaps moved, with room for one more. NULL if memory runs out, and
 * the old one is then still there. It lives in `memory`, or if that is NULL, goes with free(). */
void *array_grow(arena *memory, void *items, size_t count, size_t size, error *err);
