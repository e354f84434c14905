#include "format/names.h"

#include <ctype.h>

static int folded(char letter)
{
    unsigned char byte = (unsigned char)letter;
    return byte >= 0x80 ? byte : isalnum(byte) ? tolower(byte) : '_';
}

static bool alike(const char *a, const char *b)
{
    while (*a != '\0' && folded(*a) == '_')
        a++;
    while (*b != '\0' && folded(*b) == '_')
        b++;
    while (*a != '\0' && *b != '\0' && folded(*a) == folded(*b))
        a++, b++;
    return *a == '\0' && *b == '\0';
}

size_t names_find(const schema *columns, const char *name)
{
    size_t found = schema_find(columns, name);
    if (found != NO_COLUMN)
        return found;
    for (size_t i = 0; i < columns->count; i++) {
        if (!alike(columns->fields[i].name, name))
            continue;
        if (found != NO_COLUMN)
            return NO_COLUMN;
        found = i;
    }
    return found;
}

void names_match(const schema *wanted, const schema *offered, size_t *sources)
{
    for (size_t i = 0; i < wanted->count; i++) {
        const char *name = wanted->fields[i].name;
        if (i < offered->count && strcmp(offered->fields[i].name, name) == 0) {
            sources[i] = i;
            continue;
        }
        size_t found = names_find(offered, name);
        bool mutual = found != NO_COLUMN && names_find(wanted, offered->fields[found].name) == i;
        sources[i] = mutual ? found : NO_COLUMN;
    }
}
