#include "format/text/lines.h"

#include "batch/spell.h"

/* Lines keep their room from tile to tile, up to this much for all but the first. */
#define KEPT_BYTES (8 * BATCH_BYTES)

static void note_start(tile_lines *self)
{
    buffer_append(&self->starts, &self->nulls.length, sizeof(size_t));
    buffer_reserve(&self->nulls, NULL_RUN_BYTES);
    self->room =
        self->nulls.length + self->starts.length / sizeof(size_t) * SPELL_ROOM + NULL_RUN_BYTES;
}

void lines_define_start(tile_lines *self, slice start)
{
    buffer_append_slice(&self->nulls, start);
    note_start(self);
}

void lines_define_column(tile_lines *self, slice null_marker, slice after)
{
    buffer_append_slice(&self->nulls, null_marker);
    buffer_append_slice(&self->nulls, after);
    note_start(self);
}

void lines_free(tile_lines *self)
{
    for (size_t place = 0; place < TILE_ROWS; place++)
        buffer_free(&self->lines[place]);
    buffer_free(&self->nulls);
    buffer_free(&self->starts);
}

static void free_long_lines(tile_lines *self)
{
    size_t kept = 0;
    for (buffer *line = self->lines + 1; line < self->lines + TILE_ROWS; line++) {
        if (line->capacity > 2 * self->room && (kept += line->capacity) > KEPT_BYTES)
            buffer_free(line);
    }
}

bool lines_begin(tile_lines *self, tile rows, error *err)
{
    if (!buffer_check(&self->nulls, err) || !buffer_check(&self->starts, err))
        return false;
    if (rows.first == 0)
        free_long_lines(self);
    const size_t start = *(const size_t *)self->starts.data;
    const byte_block first_bytes = block_at(self->nulls.data);
    for (size_t place = 0; place < rows.length; place++) {
        buffer *line = &self->lines[place];
        if (line->data == NULL && buffer_reserve(line, self->room) == NULL)
            return error_memory(err);
        memcpy(line->data, &first_bytes, sizeof first_bytes);
        self->ends[place] = line->data + start;
    }
    self->behind = 0;
    return true;
}

void lines_end(tile_lines *self)
{
    while (self->behind != 0) {
        size_t place = tile_take(&self->behind), resume = self->resume[place];
        self->ends[place] =
            mempcpy(self->ends[place], self->nulls.data + resume, self->nulls.length - resume);
    }
}
