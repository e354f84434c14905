#include "tools/support/compatibility.h"

#include "tools/support/differences.h"

verdict option_verdict(option_id id)
{
    unsigned traits = option_describe(id)->traits;
    if (traits & OPTION_REFUSED)
        return VERDICT_UNSUPPORTED;
    return traits & OPTION_HARMLESS ? VERDICT_HARMLESS : VERDICT_ACTED_ON;
}

/* Ends a row with the prose. */
static void append_last_cell(buffer *text, const char *prose)
{
    for (; *prose != '\0'; prose++) {
        if (strchr("\\|*_$<", *prose) != NULL)
            buffer_append_byte(text, '\\');
        buffer_append_byte(text, (uint8_t)*prose);
    }
    buffer_append_text(text, " |\n");
}

static void append_differences(buffer *text)
{
    buffer_append_text(text, "## Deliberate differences\n\n| Topic | In Ladle |\n|---|---|\n");
    const difference *each;
    for (size_t i = 0; (each = difference_at(i)) != NULL; i++) {
        buffer_format(text, "| %s | ", each->topic);
        append_last_cell(text, each->text);
    }
}

static void append_options(buffer *text)
{
    buffer_append_text(text, "\n## Sqoop's options\n\n| Option | Status | Note |\n|---|---|---|\n");
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        const option_entry *entry = option_describe(id);
        if (option_section(id) != NULL)
            buffer_format(text, "| **%s** | | |\n", option_section(id));
        if (entry->traits & OPTION_OWN)
            continue;
        buffer_format(text, "| `%s%s` | %s | ", option_dashes(entry), entry->name,
                      verdict_name(option_verdict(id)));
        append_last_cell(text, entry->help);
    }
}

static void append_properties(buffer *text)
{
    buffer_append_text(text, "\n## Properties\n\nThe first row that fits a property counts. An "
                             "unsupported one is accepted while it has Sqoop's default.\n\n"
                             "| Property | Status | Note |\n|---|---|---|\n");
    const property_entry *each;
    for (size_t i = 0; (each = property_at(i)) != NULL; i++) {
        buffer_append_text(text, "| `");
        for (const char *at = each->names; *at != '\0'; at++)
            buffer_append_slice(text, *at == ' ' ? slice_of("`, `") : slice_between(at, at + 1));
        buffer_format(text, "` | %s | ", verdict_name(each->verdict));
        append_last_cell(text, each->note);
    }
}

void compatibility_tables(buffer *text)
{
    append_differences(text);
    append_options(text);
    append_properties(text);
}
