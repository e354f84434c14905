/* Texts laid out in columns, for a terminal. */
#pragma once

#include "base/buffer.h"

/* `cells` has a row after a row; each cell is UTF-8 with no control character, and ends in a NUL.
 */
void grid_append(slice cells, size_t columns, buffer *page);
