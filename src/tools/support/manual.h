/* What help, the manual page and the shells' completion share. */
#pragma once

#include "tools/tool.h"

/* The options of the table, then Hadoop's that every tool takes, then NULL. */
const option_entry *manual_option(size_t index);

/* The heading under which that option stands. */
const char *manual_section(size_t index);

/* Whether that option is shown for that tool. */
bool manual_lists(const tool *chosen, const option_entry *entry);

/* Appends the tool's examples as commands, in lines that fit a terminal after the indent. */
void manual_examples(const tool *chosen, int indent, buffer *text);

/* Appends the text, with replacements[i] in place of special[i]. */
void append_replaced(buffer *text, const char *plain, const char *special,
                     const char *const *replacements);

#define MANUAL_WIDTH 80

void manual_page(buffer *text);
void bash_completion(buffer *text);
void zsh_completion(buffer *text);
