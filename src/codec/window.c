#include "codec/window.h"

#define READ_STEP ((size_t)256 << 10)

static bool read_more(window *self, size_t wanted, error *err)
{
    buffer *bytes = &self->bytes;
    if (bytes->data != NULL && self->position > 0) {
        bytes->length -= self->position;
        memmove(bytes->data, bytes->data + self->position, bytes->length);
        self->position = 0;
    }
    size_t step = self->in->size < READ_STEP ? self->in->size + 1 : READ_STEP;
    while (bytes->length < wanted && !self->ended) {
        size_t got;
        uint8_t *room = buffer_reserve(bytes, step);
        if (room == NULL)
            return error_memory(err);
        if (!input_read(self->in, room, step, &got, err))
            return false;
        bytes->length += got;
        self->ended = got < step;
    }
    return true;
}

bool window_peek(window *self, size_t wanted, slice *ahead, error *err)
{
    if ((self->bytes.length - self->position < wanted || self->bytes.data == NULL) &&
        !read_more(self, wanted > 0 ? wanted : 1, err))
        return false;
    *ahead = (slice){self->bytes.data + self->position, self->bytes.length - self->position};
    return true;
}

bool window_take(window *self, size_t length, slice *taken, error *err)
{
    if (length > self->in->size)
        return error_cut_short(err);
    if (!window_peek(self, length, taken, err))
        return false;
    if (taken->length < length)
        return error_cut_short(err);
    taken->length = length;
    window_skip(self, length);
    return true;
}

bool window_be32(window *self, uint32_t *value, error *err)
{
    slice bytes = {0};
    bool done = window_take(self, 4, &bytes, err);
    cursor from = cursor_over(bytes);
    *value = done ? cursor_be32(&from) : 0;
    return done;
}

bool window_at_end(window *self, bool *ended, error *err)
{
    slice ahead = {0};
    bool done = window_peek(self, 1, &ahead, err);
    *ended = ahead.length == 0;
    return done;
}

void window_free(window *self)
{
    buffer_free(&self->bytes);
}

bool error_cut_short(error *err)
{
    return error_set(err, "the file is cut short or damaged: its data ends too early");
}
