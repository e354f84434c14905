/* The lines of a tile, which grow side by side as column after column is added. A NULL is not
 * written by itself: the next value brings the whole run before it, from a line of only NULLs. */
#pragma once

#include "base/hot.h"
#include "base/match.h"
#include "batch/tile.h"

#define NULL_RUN_BYTES 128 /* a run up to this long is copied with no branch */

/* At most twelve bytes: a delimiter, with the enclosures that every field has. */
typedef struct {
    byte_block bytes;
    size_t length;
} punctuation;

typedef struct {
    uint8_t *ends[TILE_ROWS];
    size_t resume[TILE_ROWS]; /* where in `nulls` each line goes on, if any is behind */
    uint64_t behind;          /* the lines whose last column was NULL */
    buffer lines[TILE_ROWS];  /* whose lengths follow `ends` only when asked to */
    buffer nulls;             /* the line of only NULLs */
    buffer starts;            /* of size_t: where each of its fields starts, and where it ends */
    size_t room;              /* that a line needs, but for its values of any length */
} tile_lines;

/* A zeroed one is ready for these: the start of a line, then each column in turn. */
void lines_define_start(tile_lines *self, slice start);
void lines_define_column(tile_lines *self, slice null_marker, slice after);
void lines_free(tile_lines *self);

bool lines_begin(tile_lines *self, tile rows, error *err);

void lines_end(tile_lines *self);

/* After lines_end. BUFFER_SLACK bytes follow it. */
static inline slice lines_at(const tile_lines *self, size_t place)
{
    return slice_between(self->lines[place].data, self->ends[place]);
}

/* One column's fields. If it is `dense`, neither it nor the one before has a NULL in this tile;
 * loops pass that as a constant. */
typedef struct {
    tile_lines *to;
    const uint8_t *nulls;
    size_t start, end; /* of its field there */
    punctuation after;
    bool dense, after_nulls;
} line_field;

static inline line_field lines_field(tile_lines *self, size_t index, punctuation after, bool dense)
{
    const size_t *starts = (const size_t *)self->starts.data + index;
    for (size_t place = 0; !dense && self->behind == 0 && place < TILE_ROWS; place++)
        self->resume[place] = starts[0];
    return (line_field){self,  self->nulls.data, starts[0], starts[1], after,
                        dense, self->behind != 0};
}

/* Where the line's value goes. SPELL_ROOM bytes are free there, beyond those reserved. */
static HOT_PART char *field_begin(const line_field *self, size_t place)
{
    char *at = (char *)self->to->ends[place];
    if (self->dense || !self->after_nulls)
        return at;
    size_t resume = self->to->resume[place], length = self->start - resume;
    copy_with_slack(at, self->nulls + resume, 0);
    copy_with_slack(at + NULL_RUN_BYTES / 2, self->nulls + resume + NULL_RUN_BYTES / 2, 0);
    if (length > NULL_RUN_BYTES)
        memcpy(at, self->nulls + resume, length);
    return at + length;
}

static HOT_PART void field_end(const line_field *self, size_t place, void *value_end)
{
    memcpy(value_end, &self->after.bytes, sizeof self->after.bytes);
    self->to->ends[place] = (uint8_t *)value_end + self->after.length;
    if (!self->dense)
        self->to->resume[place] = self->end;
}

/* Makes room for a value longer than SPELL_ROOM after `end`, where the line then ends. */
static HOT_PART bool lines_reserve(tile_lines *self, size_t place, const void *end, size_t length)
{
    buffer_end_at(&self->lines[place], end);
    self->ends[place] = buffer_reserve(&self->lines[place], length + self->room);
    return self->ends[place] != NULL;
}
