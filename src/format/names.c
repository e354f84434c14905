#include "format/names.h"

#include <ctype.h>

#include "format/sqoop_types.h"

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

static bool becomes(const char *column_name, const char *field_name, buffer *scratch)
{
    scratch->length = 0;
    sqoop_field_name(column_name, scratch);
    return !scratch->failed && slice_is_word(buffer_slice(scratch), field_name);
}

static size_t find_renamed(const schema *columns, const char *name)
{
    buffer scratch = {0};
    size_t found = NO_COLUMN;
    for (size_t i = 0; found == NO_COLUMN && i < columns->count; i++) {
        const field *each = &columns->fields[i];
        if ((each->source_name != NULL && strcmp(each->source_name, name) == 0) ||
            becomes(name, each->name, &scratch) || becomes(each->name, name, &scratch))
            found = i;
    }
    buffer_free(&scratch);
    return found;
}

size_t names_find(const schema *columns, const char *name)
{
    size_t found = schema_find(columns, name);
    if (found != NO_COLUMN || (found = find_renamed(columns, name)) != NO_COLUMN)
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
        const field *other = found != NO_COLUMN ? &offered->fields[found] : NULL;
        bool mutual = other != NULL && (names_find(wanted, other->name) == i ||
                                        (other->source_name != NULL &&
                                         schema_find(wanted, other->name) == NO_COLUMN &&
                                         strcmp(other->source_name, name) == 0));
        sources[i] = mutual ? found : NO_COLUMN;
    }
}
