#include "format/text/reader_decode.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>

#define RAW_BYTES 65536

typedef struct {
    input base;
    input *under;
    const char *encoding;
    iconv_t converter;
    bool ended;
    uint64_t line_feeds;
    char *raw_at, *plain_at;
    size_t raw_left, plain_left;
    char raw[RAW_BYTES], plain[2 * RAW_BYTES];
} decoder;

static bool fetch_raw(decoder *self, error *err)
{
    size_t got, room = RAW_BYTES - self->raw_left;
    memmove(self->raw, self->raw_at, self->raw_left);
    if (!input_read(self->under, self->raw + self->raw_left, room, &got, err))
        return false;
    self->raw_at = self->raw;
    self->raw_left += got;
    self->ended = got < room;
    return true;
}

static bool convert(decoder *self, error *err)
{
    char *out = self->plain_at = self->plain;
    size_t room = sizeof self->plain;
    bool flush = self->raw_left == 0; /* some sets hold a letter back for its accent */
    size_t status =
        iconv(self->converter, flush ? NULL : &self->raw_at, &self->raw_left, &out, &room);
    bool invalid = status == (size_t)-1 && (errno == EILSEQ || (errno == EINVAL && self->ended));
    self->plain_left = sizeof self->plain - room;
    for (size_t i = 0; i < self->plain_left; i++)
        self->line_feeds += self->plain[i] == '\n';
    if (!invalid)
        return true;
    error_set(err, "line %" PRIu64 " has the byte 0x%02x, which is not %s text there",
              self->line_feeds + 1, (unsigned char)*self->raw_at, self->encoding);
    return error_hint(err, "give --encoding the character set that the file was saved in");
}

static bool decode_read(input *in, uint8_t *into, size_t capacity, size_t *got, error *err)
{
    decoder *self = (decoder *)in;
    for (bool last = false; self->plain_left == 0 && !last;) {
        if (!self->ended && !fetch_raw(self, err))
            return false;
        last = self->raw_left == 0;
        if (!convert(self, err))
            return false;
    }
    *got = self->plain_left < capacity ? self->plain_left : capacity;
    memcpy(into, self->plain_at, *got);
    self->plain_at += *got;
    self->plain_left -= *got;
    return true;
}

static void decode_free(input *in)
{
    iconv_close(((decoder *)in)->converter);
    free(in);
}

bool decode_open_input(const char *encoding, input *under, input **opened, error *err)
{
    static const input_functions functions = {.read = decode_read, .free = decode_free};
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        error_set(err, "there is no character set called %s", encoding);
        return error_hint(err, "iconv --list names them");
    }
    decoder *self = calloc(1, sizeof *self);
    if (self == NULL) {
        iconv_close(converter);
        return error_memory(err);
    }
    self->base = (input){&functions, under->name, INPUT_SIZE_UNKNOWN, false};
    self->under = under;
    self->encoding = encoding;
    self->converter = converter;
    self->raw_at = self->raw;
    *opened = &self->base;
    return true;
}
