#include "tools/support/manual.h"

const option_entry *manual_option(size_t index)
{
    static const option_entry generic[] = {
        {"D", NULL, "NAME=VALUE", ~0U, 0, "set a property; ladle.OPTION sets an option"},
        {"conf", NULL, "FILE", ~0U, 0, "read properties from this XML file"},
        {"options-file", NULL, "FILE", ~0U, 0, "read more arguments, one a line"},
    };
    if (index < OPTION_COUNT)
        return option_describe((option_id)index);
    return index - OPTION_COUNT < COUNT_OF(generic) ? &generic[index - OPTION_COUNT] : NULL;
}

const char *manual_section(size_t index)
{
    option_id id = index < OPTION_COUNT ? (option_id)index : OPTION_HELP;
    while (option_section(id) == NULL)
        id--;
    return option_section(id);
}

bool manual_lists(const tool *chosen, const option_entry *entry)
{
    return (entry->audience & chosen->audience) != 0 &&
           (entry->traits & (OPTION_HARMLESS | OPTION_REFUSED)) == 0 &&
           (chosen->unlisted == NULL || !names_include(chosen->unlisted, entry->name));
}

/* Lines break only before an option, which keeps its value beside it. */
static void append_command(const char *name, slice arguments, int indent, buffer *text)
{
    const char *at = (const char *)arguments.data, *end = at + arguments.length;
    size_t line_start = text->length;
    buffer_format(text, "%*sladle %s", indent, "", name);
    while (at < end) {
        const char *next = memmem(at, (size_t)(end - at), " --", strlen(" --"));
        slice option = slice_between(at, next != NULL ? next : end);
        if (text->length - line_start + option.length + strlen("  \\") > MANUAL_WIDTH) {
            buffer_append_text(text, " \\\n");
            line_start = text->length;
            buffer_format(text, "%*s", indent + 3, "");
        }
        buffer_format(text, " %.*s", SLICE_FORMAT(option));
        at = next != NULL ? next + 1 : end;
    }
    buffer_append_byte(text, '\n');
}

void manual_examples(const tool *chosen, int indent, buffer *text)
{
    const char *line = chosen->example, *end;
    do {
        end = strchrnul(line, '\n');
        append_command(chosen->name, slice_between(line, end), indent, text);
        line = end + 1;
    } while (*end != '\0');
}

void append_replaced(buffer *text, const char *plain, const char *special,
                     const char *const *replacements)
{
    for (; *plain != '\0'; plain++) {
        const char *found = strchr(special, *plain);
        if (found != NULL)
            buffer_append_text(text, replacements[found - special]);
        else
            buffer_append_byte(text, (uint8_t)*plain);
    }
}
