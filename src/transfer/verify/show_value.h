/* Values for people to look at. */
#pragma once

#include "batch/batch.h"

/* Appends text on one line that is safe for a terminal, cut after `most` characters. */
void show_text(buffer *line, slice text, size_t most);

/* The same for a value, or NULL. */
void show_value(buffer *line, const batch *rows, size_t index, size_t row, size_t most);
