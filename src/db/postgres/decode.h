/* The rows of a binary COPY as columns. */
#pragma once

#include "db/wire_tile.h"

/* Adds the rows, whose cursors stand after their count of columns. `present` is scratch space: one
 * more than the columns. */
bool pg_decode(wire_tile *wire, uint64_t *present, batch *rows, error *err);
