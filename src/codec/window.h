/* Reads an input ahead in large pieces, for those who take it in small ones. */
#pragma once

#include "base/cursor.h"
#include "base/stream.h"

typedef struct {
    input *in; /* borrowed; all else starts zeroed */
    buffer bytes;
    size_t position;
    bool ended;
} window;

/* All that is at hand: at least `wanted` bytes, unless the input ends first. Memory grows only
 * with bytes that arrive. Whatever was taken before becomes invalid. */
bool window_peek(window *self, size_t wanted, slice *ahead, error *err);

static inline void window_skip(window *self, size_t length)
{
    self->position += length;
}

/* Exactly `length` bytes, followed by BUFFER_SLACK readable ones; fewer are an error. */
bool window_take(window *self, size_t length, slice *taken, error *err);

bool window_be32(window *self, uint32_t *value, error *err);
bool window_at_end(window *self, bool *ended, error *err);
void window_free(window *self);

/* Says that the input ends too early, and returns false. */
bool error_cut_short(error *err);
