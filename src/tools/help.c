#include "tools/support/manual.h"

#define OPTION_WIDTH 36

static void append_option(const option_entry *entry, buffer *text)
{
    size_t start = text->length;
    buffer_append_text(text, "  ");
    if (entry->alias != NULL)
        buffer_format(text, "-%s, ", entry->alias);
    buffer_format(text, "%s%s", manual_dashes(entry), entry->name);
    if (entry->argument != NULL)
        buffer_format(text, " %s", entry->argument);
    int used = (int)(text->length - start);
    buffer_format(text, "%s%*s%s\n", used >= OPTION_WIDTH ? "\n" : "",
                  used >= OPTION_WIDTH ? OPTION_WIDTH : OPTION_WIDTH - used, "", entry->help);
}

static void append_options(const tool *chosen, buffer *text)
{
    const char *heading = NULL;
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        const option_entry *entry = option_describe(id);
        heading = option_section(id) != NULL ? option_section(id) : heading;
        if (!manual_lists(chosen, entry))
            continue;
        if (heading != NULL)
            buffer_format(text, "\n%s:\n", heading);
        heading = NULL;
        append_option(entry, text);
    }
}

bool tool_print_help(const tool *chosen, const run *this_run, error *err)
{
    buffer text = {0};
    buffer_format(&text, "usage: ladle %s %s\n\n%s.\n\nExample:\n  ladle %s %s\n", chosen->name,
                  chosen->words != NULL ? chosen->words : "[OPTIONS]", chosen->summary,
                  chosen->name, chosen->example != NULL ? chosen->example : "");
    append_options(chosen, &text);
    for (size_t i = 0; manual_generic_option(i) != NULL; i++)
        append_option(manual_generic_option(i), &text);
    bool done = output_drain(this_run->results, &text, err);
    buffer_free(&text);
    return done;
}

static bool print_topic(const char *name, const run *this_run, error *err)
{
    static const struct {
        const char *name;
        void (*append)(buffer *text);
    } documents[] = {
        {"man", manual_page}, {"bash", manual_bash_completion}, {"zsh", manual_zsh_completion}};
    for (size_t i = 0; i < COUNT_OF(documents); i++) {
        if (strcmp(name, documents[i].name) != 0)
            continue;
        buffer text = {0};
        documents[i].append(&text);
        bool done = output_drain(this_run->results, &text, err);
        buffer_free(&text);
        return done;
    }
    const tool *named;
    return tool_find(name, &named, err) && tool_print_help(named, this_run, err);
}

static bool help(const run *this_run, error *err)
{
    const text_list *words = &this_run->options->words;
    const tool *each;
    if (words->count > 0)
        return print_topic(words->items[0], this_run, err);
    bool done = run_print(this_run, err, "usage: ladle TOOL [OPTIONS]\n\nTools:\n");
    for (size_t i = 0; done && (each = tool_at(i)) != NULL; i++)
        done = run_print(this_run, err, "  %-18s %s\n", each->name, each->summary);
    return done && run_print(this_run, err, "\n'ladle help TOOL' lists a tool's options.\n");
}

const tool help_tool = {
    .name = "help",
    .summary = "List the tools, or a tool's options",
    .example = "import",
    .audience = FOR_OTHER,
    .words = "[TOOL | man | bash | zsh]",
    .perform = help,
};
