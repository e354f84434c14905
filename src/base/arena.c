#include "base/arena.h"

#include <stdalign.h>
#include <stdlib.h>

#include "base/array.h"

struct arena_block {
    struct arena_block *next;
    alignas(max_align_t) char data[];
};

void *arena_array(arena *memory, size_t count, size_t size, error *err)
{
    struct arena_block *block = NULL;
    size_t bytes;
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 2)
        block = calloc(1, sizeof *block + bytes);
    if (block == NULL) {
        error_memory(err);
        return NULL;
    }
    block->next = memory->blocks;
    memory->blocks = block;
    return block->data;
}

char *arena_copy(arena *memory, slice text, error *err)
{
    char *copy = arena_array(memory, text.length + 1, 1, err);
    if (copy != NULL && text.length > 0)
        memcpy(copy, text.data, text.length);
    return copy;
}

char *arena_take(arena *memory, buffer *built, error *err)
{
    char *text = buffer_check(built, err) ? arena_copy(memory, buffer_slice(built), err) : NULL;
    buffer_free(built);
    return text;
}

char *arena_format(arena *memory, error *err, const char *format, ...)
{
    buffer built = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&built, format, arguments);
    va_end(arguments);
    return arena_take(memory, &built, err);
}

void arena_free(arena *memory)
{
    while (memory->blocks != NULL) {
        struct arena_block *block = memory->blocks;
        memory->blocks = block->next;
        free(block);
    }
}

bool text_list_add(text_list *list, arena *memory, slice text, error *err)
{
    const char **items = array_grow(memory, list->items, list->count, sizeof *items, err);
    if (items == NULL)
        return false;
    list->items = items;
    const char *copy = arena_copy(memory, text, err);
    if (copy != NULL)
        list->items[list->count++] = copy;
    return copy != NULL;
}

bool text_list_split(text_list *list, arena *memory, const char *text, char separator, error *err)
{
    while (*text != '\0') {
        const char *end = strchrnul(text, separator);
        slice piece = slice_trim(slice_between(text, end));
        if (piece.length > 0 && !text_list_add(list, memory, piece, err))
            return false;
        text = end + (*end != '\0');
    }
    return true;
}

bool text_list_has(const text_list *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i], text) == 0)
            return true;
    }
    return false;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void text_list_sort(text_list *list)
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, compare_texts);
}
