#include "base/json.h"

#include <stdio.h>

/* The parser leaves no trace of a dropped byte, but will not drop the same one twice. */
json_t *json_from_text(slice text, size_t flags, json_error_t *problem)
{
    json_t *value = json_loadb((const char *)text.data, text.length, flags, problem);
    if (value == NULL)
        return NULL;
    json_t *again = json_loadb((const char *)text.data, text.length, flags, NULL);
    bool same = json_equal(value, again);
    json_decref(again);
    if (same)
        return value;
    json_decref(value);
    if (problem != NULL)
        snprintf(problem->text, sizeof problem->text, "out of memory");
    return NULL;
}

static int append_part(const char *part, size_t length, void *text)
{
    buffer_append(text, part, length);
    return 0;
}

bool json_append_to(buffer *text, const json_t *value, size_t flags)
{
    return json_dump_callback(value, append_part, text, flags) == 0;
}

char *json_to_text(const json_t *value, size_t flags)
{
    error ignored;
    buffer text = {0};
    char *made = json_append_to(&text, value, flags) ? buffer_text(&text, &ignored) : NULL;
    if (made == NULL)
        buffer_free(&text);
    return made;
}
