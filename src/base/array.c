#include "base/array.h"

#include <stdlib.h>

void *array_grow(arena *memory, void *items, size_t count, size_t size, error *err)
{
    if ((count & (count - 1)) != 0)
        return items;
    size_t room = count > 0 ? 2 * count : 1;
    void *grown =
        memory != NULL ? arena_array(memory, room, size, err) : reallocarray(items, room, size);
    if (grown == NULL)
        (void)error_memory(err);
    else if (memory != NULL && count > 0)
        memcpy(grown, items, count * size);
    return grown;
}
