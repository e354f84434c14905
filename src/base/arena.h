/* Allocations that are freed together. A zeroed arena is empty; one thread uses it at a time.
 * Each function returns NULL and fills the error when memory runs out. */
#pragma once

#include "base/buffer.h"

typedef struct {
    struct arena_block *blocks;
} arena;

/* Zeroed room for `count` items. */
void *arena_array(arena *memory, size_t count, size_t size, error *err);

char *arena_copy(arena *memory, slice text, error *err);
char *arena_format(arena *memory, error *err, const char *format, ...) PRINTF_LIKE(3);

/* Moves the text out of `built`, which is freed either way. */
char *arena_take(arena *memory, buffer *built, error *err);

void arena_free(arena *memory);

/* Strings in an arena. A zeroed list is empty. */
typedef struct {
    const char **items;
    size_t count;
} text_list;

/* Adds a copy of `text`. */
bool text_list_add(text_list *list, arena *memory, slice text, error *err);

/* Adds the pieces between separators, trimmed, leaving out the empty ones. */
bool text_list_split(text_list *list, arena *memory, const char *text, char separator, error *err);

bool text_list_has(const text_list *list, const char *text);

/* Orders as strcmp does. */
void text_list_sort(text_list *list);
