/* All options, properties and differences, as the tables of the manual. */
#pragma once

#include "tools/support/properties.h"

verdict option_verdict(option_id id);

/* Appends Markdown. */
void compatibility_tables(buffer *text);
