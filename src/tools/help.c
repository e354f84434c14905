#include "tools/support/manual.h"

#define OPTION_WIDTH 32

/* Appends the words from that column on, in as many lines as they need. */
static void append_wrapped(const char *words, int column, buffer *text)
{
    size_t room = (size_t)(MANUAL_WIDTH - column);
    const char *blank;
    while (strlen(words) > room && (blank = memrchr(words, ' ', room + 1)) != NULL) {
        buffer_format(text, "%.*s\n%*s", (int)(blank - words), words, column, "");
        words = blank + 1;
    }
    buffer_format(text, "%s\n", words);
}

static void append_option(const option_entry *entry, buffer *text)
{
    size_t start = text->length;
    buffer_append_text(text, "  ");
    if (entry->alias != NULL)
        buffer_format(text, "-%s, ", entry->alias);
    buffer_format(text, "%s%s", option_dashes(entry), entry->name);
    if (entry->argument != NULL)
        buffer_format(text, " %s", entry->argument);
    int gap = OPTION_WIDTH - (int)(text->length - start);
    buffer_format(text, "%s%*s", gap < 2 ? "\n" : "", gap < 2 ? OPTION_WIDTH : gap, "");
    append_wrapped(entry->help, OPTION_WIDTH, text);
}

/* The examples come last, where a long list does not push them off the screen. */
static void append_tool(const tool *chosen, buffer *text)
{
    buffer_format(text, "usage: ladle %s %s\n\n%s.\n", chosen->name,
                  chosen->words != NULL ? chosen->words : "[OPTIONS]", chosen->summary);
    const option_entry *entry;
    const char *section = NULL;
    for (size_t i = 0; (entry = manual_option(i)) != NULL; i++) {
        if (!manual_lists(chosen, entry))
            continue;
        if (section != manual_section(i))
            buffer_format(text, "\n%s:\n", manual_section(i));
        section = manual_section(i);
        append_option(entry, text);
    }
    buffer_format(text, "\nExample%s:\n", strchr(chosen->example, '\n') != NULL ? "s" : "");
    manual_examples(chosen, 2, text);
}

static void append_overview(buffer *text)
{
    const int name_width = 18;
    const tool *each;
    buffer_append_text(text, "usage: ladle TOOL [OPTIONS]\n\n"
                             "Move tables between databases and files, by Apache Sqoop's command "
                             "lines.\n\nTools:\n");
    for (size_t i = 0; (each = tool_at(i)) != NULL; i++) {
        buffer_format(text, "  %-*s ", name_width, each->name);
        append_wrapped(each->summary, name_width + 3, text);
    }
    buffer_append_text(text, "\n'ladle help TOOL' has a tool's options and examples.\n");
}

static bool append_topic(const char *name, buffer *text, error *err)
{
    const tool *named;
    if (strcmp(name, "man") == 0)
        manual_page(text);
    else if (strcmp(name, "bash") == 0)
        bash_completion(text);
    else if (strcmp(name, "zsh") == 0)
        zsh_completion(text);
    else if (tool_find(name, &named, err))
        append_tool(named, text);
    else
        return false;
    return true;
}

/* With no topic, the list of tools. */
static bool print_topic(const char *name, const run *this_run, error *err)
{
    buffer text = {0};
    if (name == NULL)
        append_overview(&text);
    bool done = (name == NULL || append_topic(name, &text, err)) &&
                output_drain(this_run->results, &text, err);
    buffer_free(&text);
    return done;
}

bool tool_print_help(const tool *chosen, const run *this_run, error *err)
{
    return print_topic(chosen->name, this_run, err);
}

static bool help(const run *this_run, error *err)
{
    const text_list *words = &this_run->options->words;
    return print_topic(words->count > 0 ? words->items[0] : NULL, this_run, err);
}

const tool help_tool = {
    .name = "help",
    .summary = "List the tools, or a tool's options",
    .example = "import\nbash > ~/.ladle-completion.bash",
    .audience = FOR_OTHER,
    .unlisted = "*",
    .words = "[TOOL | man | bash | zsh]",
    .perform = help,
};
