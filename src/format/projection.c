#include "format/projection.h"

#include <stdlib.h>

bool columns_narrow(schema *columns, const size_t *indexes, size_t count, error *err)
{
    field *kept = calloc(2 * count + 1, sizeof *kept); /* as much room as schema_add counts on */
    if (kept == NULL)
        return error_memory(err);
    for (size_t i = 0; i < count; i++)
        kept[i] = columns->fields[indexes[i]];
    free(columns->fields);
    columns->fields = kept;
    columns->count = count;
    return true;
}

bool columns_are_readable(const schema *columns, error *err)
{
    for (size_t i = 0; i < columns->count; i++) {
        if (columns->fields[i].origin == ORIGIN_UNREADABLE) {
            error_set(err, "column %s is nested, or of another type that Ladle does not read",
                      columns->fields[i].name);
            return error_hint(err, "leave it out with --columns");
        }
    }
    return true;
}
