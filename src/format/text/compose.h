/* Turns rows into lines of UTF-8. */
#pragma once

#include "format/format.h"
#include "format/text/lines.h"

typedef struct composer composer;

/* Borrows its arguments. The caller frees it either way. */
bool composer_open(const text_layout *layout, const schema *columns, const losses *policy,
                   composer **opened, error *err);
void composer_free(composer *self); /* takes NULL */

bool composer_add_header(composer *self, buffer *lines, error *err);

/* Makes these rows the batch at hand. */
void composer_begin(composer *self, const batch *rows);

/* A line for each row, until the next call; or NULL. Tiles come in order, and start at multiples of
 * TILE_ROWS. */
const tile_lines *composer_make_lines(composer *self, tile rows, error *err);

/* A value of the batch at hand before it is escaped, until the next call. False for NULL. */
bool composer_value(composer *self, size_t row, size_t index, slice *text);
