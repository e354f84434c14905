/* The tools. Each file NAME.c here defines `const tool NAME_tool`, and module.cmake lists them. */
#pragma once

#include "transfer/run.h"

typedef struct tool {
    const char *name;
    const char *summary; /* one line */
    const char *example; /* arguments; a line for each example */
    option_audience audience;
    const char
        *unlisted;     /* options that it takes but help leaves out, for names_include; or NULL */
    const char *words; /* the arguments that belong to no option, for help; NULL if it takes none */
    bool takes_line;   /* all its arguments are `words`, unparsed */
    /* Whatever can be refused with no connection and no file. May be NULL. */
    bool (*check)(const run *this_run, error *err);
    bool (*perform)(const run *this_run, error *err);
} tool;

#include "plugins/tool.h"

/* NULL past the last. */
const tool *tool_at(size_t index);

/* ERROR_NOT_FOUND unless the name is that of a tool of Ladle's or Sqoop's. */
bool tool_find(const char *name, const tool **found, error *err);

/* Adds the arguments that follow the tool's name. */
bool tool_parse(const tool *chosen, const char *const *arguments, size_t count, options *given,
                error *err);

/* Configures the run from its parsed options, and checks them. */
bool tool_prepare(const tool *chosen, const run *this_run, error *err);

/* Prepares, then performs the tool. */
bool tool_execute(const tool *chosen, const run *this_run, error *err);

bool tool_print_help(const tool *chosen, const run *this_run, error *err);
