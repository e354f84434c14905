/* The manual page and the shells' completion, made from the tables of tools and options. */
#pragma once

#include "tools/tool.h"

/* Whether help shows that option for that tool. */
bool manual_lists(const tool *chosen, const option_entry *entry);

/* The options of Hadoop's that every tool takes, then NULL. */
const option_entry *manual_generic_option(size_t index);

/* What goes before the option's name. */
const char *manual_dashes(const option_entry *entry);

void manual_page(buffer *text);
void manual_bash_completion(buffer *text);
void manual_zsh_completion(buffer *text);
