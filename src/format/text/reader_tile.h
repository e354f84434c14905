/* Cuts many records at once, with no branch for each field. It takes only records that are beyond
 * doubt, and leaves every other to splitter_next, which defines what they all mean. */
#pragma once

#include "base/hot.h"
#include "format/text/reader_split.h"

#define TILE_ROWS 64
#define TILE_ESCAPED (UINT32_C(1) << 31)

/* Valid until the splitter's next call. Places count from `text`. */
typedef struct {
    const uint8_t *text;
    size_t rows, fields;
    uint32_t *ends;                 /* of each field in turn, perhaps with TILE_ESCAPED */
    uint32_t starts[TILE_ROWS + 1]; /* of each record, and of the next */
    uint32_t lines[TILE_ROWS + 1];  /* the line ends before those */
    int quote;                      /* the byte, or -1 */
    bool bare;                      /* no field is enclosed or escaped */
} text_tile;

/* For records of that many fields. */
bool tile_init(text_tile *tile, size_t fields, error *err);
void tile_free(text_tile *tile); /* takes a zeroed one */

/* Finds up to `most` of the next records, perhaps none, and leaves the splitter before them. */
void tile_cut(text_tile *tile, const splitter *from, size_t most);

/* Moves the splitter past the tile's records. */
static inline void tile_pass(const text_tile *tile, splitter *from)
{
    from->position += tile->starts[tile->rows];
    from->lines += tile->lines[tile->rows];
}

/* `start` is one more than the entry before `end`, or the start of a record. */
static HOT_PART text_field tile_field_between(const uint8_t *text, int quote, uint32_t start,
                                              uint32_t end)
{
    size_t from = start & ~TILE_ESCAPED, length = (end & ~TILE_ESCAPED) - from;
    size_t enclosed = text[from] == quote;
    return (text_field){
        {text + from + enclosed, length - 2 * enclosed}, enclosed, (end & TILE_ESCAPED) != 0};
}

static inline text_field tile_field(const text_tile *tile, size_t row, size_t position)
{
    const uint32_t *end = tile->ends + row * tile->fields + position;
    return tile_field_between(tile->text, tile->quote,
                              position > 0 ? end[-1] + 1 : tile->starts[row], *end);
}
