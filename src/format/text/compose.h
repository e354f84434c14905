/* Turns rows into lines of UTF-8. */
#pragma once

#include "format/format.h"

#define TILE_ROWS 64

typedef struct composer composer;

/* Borrows its arguments. The caller frees it either way. */
bool composer_open(const text_layout *layout, const schema *columns, const losses *policy,
                   composer **opened, error *err);
void composer_free(composer *self); /* takes NULL */

bool composer_add_header(composer *self, buffer *lines, error *err);

/* Makes these rows the batch at hand. */
void composer_begin(composer *self, const batch *rows);

/* Appends at most TILE_ROWS lines. Tiles come in order, and start at multiples of that. */
bool composer_add_tile(composer *self, size_t first, size_t length, buffer *lines, error *err);

/* A value of the batch at hand before it is escaped, until the next call. False for NULL. */
bool composer_value(composer *self, size_t row, size_t index, slice *text);
