#include "format/text/encode.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

#include "batch/utf8.h"

struct encoder {
    iconv_t stream, probe;
    buffer scratch;
};

static bool is_open(iconv_t converter)
{
    return (intptr_t)converter != -1;
}

bool encoder_open(const char *name, encoder **opened, error *err)
{
    encoder *self = *opened = calloc(1, sizeof *self);
    if (self == NULL)
        return error_memory(err);
    self->stream = iconv_open(name, "UTF-8");
    self->probe = iconv_open(name, "UTF-8");
    /* With //IGNORE or //TRANSLIT, iconv would change characters and not say which. */
    if (is_open(self->stream) && is_open(self->probe) && strchr(name, '/') == NULL)
        return true;
    error_set(err, "there is no character set called %s", name);
    return error_hint(err, "iconv --list names those that there are");
}

void encoder_free(encoder *self)
{
    if (self == NULL)
        return;
    if (is_open(self->stream))
        iconv_close(self->stream);
    if (is_open(self->probe))
        iconv_close(self->probe);
    buffer_free(&self->scratch);
    free(self);
}

/* Converts until the end or a character that the set lacks; with no text, ends the state. */
static bool convert(iconv_t converter, slice *text, buffer *encoded)
{
    for (char *to; (to = (char *)buffer_reserve(encoded, 2 * text->length + 32)) != NULL;) {
        size_t room = encoded->capacity - encoded->length;
        size_t inexact = iconv(converter, (char **)&text->data, &text->length, &to, &room);
        buffer_end_at(encoded, to);
        if (inexact != (size_t)-1 || errno != E2BIG)
            return inexact == 0;
    }
    text->length = 0;
    return true; /* the caller's check of the buffer tells */
}

bool encoder_append(encoder *self, slice text, buffer *encoded)
{
    bool exact = true;
    while (text.length > 0 && !convert(self->stream, &text, encoded)) {
        exact = false;
        if (text.length == 0)
            break;
        size_t skipped = utf8_character_length(text.data[0]);
        skipped = skipped < text.length ? skipped : text.length;
        text = (slice){text.data + skipped, text.length - skipped};
        convert(self->stream, &(slice){(const uint8_t *)"?", 1}, encoded);
    }
    return exact;
}

void encoder_finish(encoder *self, buffer *encoded)
{
    convert(self->stream, &(slice){0}, encoded);
}

bool encoder_can_hold(encoder *self, slice text)
{
    self->scratch.length = 0;
    return text.length == 0 || convert(self->probe, &text, &self->scratch);
}
