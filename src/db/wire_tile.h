/* Rows as a server sent them, on their way into a batch. */
#pragma once

#include "base/cursor.h"
#include "batch/tile.h"

typedef struct {
    /* What is left of each row; BUFFER_SLACK bytes follow its end. */
    const uint8_t *at[TILE_ROWS], *end[TILE_ROWS];
    tile rows;
} wire_tile;

/* Starts one with no rows, and returns how many fit. */
static inline size_t wire_tile_begin(wire_tile *wire, const batch *rows)
{
    wire->rows = (tile){rows->length, 0};
    return rows->capacity - rows->length < TILE_ROWS ? rows->capacity - rows->length : TILE_ROWS;
}

static inline void wire_tile_add(wire_tile *wire, slice row)
{
    wire->at[wire->rows.length] = row.data;
    wire->end[wire->rows.length++] = row.data + row.length;
}

static inline cursor wire_tile_cursor(const wire_tile *wire, size_t place)
{
    return (cursor){wire->at[place], wire->end[place], false};
}

static inline bool wire_tile_malformed(error *err)
{
    return error_set(err, "the server sent a malformed row");
}

/* Once all columns are set: adds the rows to the batch, if each was read to its end. */
static inline bool wire_tile_end(const wire_tile *wire, batch *rows, error *err)
{
    rows->length += wire->rows.length;
    return memcmp(wire->at, wire->end, wire->rows.length * sizeof *wire->at) == 0 ||
           wire_tile_malformed(err);
}
