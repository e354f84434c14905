/* Streams made of blocks. Hadoop's frame is the plain length, then pieces that each follow their
 * own length. That of lzop is both lengths, checksums and one piece, after a header. */
#include <libdeflate.h>
#include <stdlib.h>

#include "codec/filters.h"
#include "codec/window.h"

/* Even a block that grows must fit the buffer of Hadoop's readers: 256 KiB, or 64 KiB for LZO. */
#define FRAME_BYTES ((size_t)192 << 10)
#define LZO_FRAME_BYTES ((size_t)56 << 10)
#define PIECE_MAX_BYTES ((size_t)64 << 20)

enum {
    LZOP_ADLER_PLAIN = 0x1,
    LZOP_ADLER_PACKED = 0x2,
    LZOP_EXTRA_FIELD = 0x40,
    LZOP_CRC_PLAIN = 0x100,
    LZOP_CRC_PACKED = 0x200,
    LZOP_MULTIPART = 0x400,
    LZOP_FILTER = 0x800,
    LZOP_CRC_HEADER = 0x1000,
    LZOP_LONG_HEADER_VERSION = 0x0940,
};

static uint32_t checksum(bool crc, slice bytes)
{
    return crc ? libdeflate_crc32(0, bytes.data, bytes.length)
               : libdeflate_adler32(1, bytes.data, bytes.length);
}

typedef struct {
    output base;
    output *under;
    bool lzop;
    size_t frame_bytes;
    block_codec *blocks;
    buffer plain, packed;
} framed_output;

static void append_lzop_header(buffer *bytes)
{
    buffer_append(bytes, LZOP_MARK, LZOP_MARK_BYTES);
    buffer_append_be16(bytes, 0x1010); /* the versions of lzop and of LZO that hadoop-lzo expects */
    buffer_append_be16(bytes, 0x2020);
    buffer_append_be16(bytes, LZOP_LONG_HEADER_VERSION);
    buffer_append(bytes, "\1\5", 2); /* LZO1X-1, and its level */
    buffer_append_be32(bytes, LZOP_ADLER_PLAIN);
    buffer_append_be32(bytes, 0100644);
    buffer_append_be64(bytes, 0); /* no time */
    buffer_append_byte(bytes, 0); /* no name */
    if (!bytes->failed) {
        slice header = {bytes->data + LZOP_MARK_BYTES, bytes->length - LZOP_MARK_BYTES};
        buffer_append_be32(bytes, checksum(false, header));
    }
}

static bool write_frame(framed_output *self, slice plain, error *err)
{
    buffer *packed = &self->packed;
    buffer_append_be32(packed, (uint32_t)plain.length);
    size_t length_at = packed->length;
    buffer_append_be32(packed, 0);
    if (self->lzop)
        buffer_append_be32(packed, checksum(false, plain));
    size_t start = packed->length;
    if (!buffer_check(packed, err) || !block_compress(self->blocks, plain, packed, err))
        return false;
    if (self->lzop && packed->length - start >= plain.length) {
        packed->length = start;
        buffer_append_slice(packed, plain);
    }
    uint32_t length = htobe32((uint32_t)(packed->length - start));
    memcpy(packed->data + length_at, &length, sizeof length);
    return output_drain(self->under, packed, err);
}

static bool write_gathered(framed_output *self, error *err)
{
    slice plain = buffer_slice(&self->plain);
    self->plain.length = 0;
    return buffer_check(&self->plain, err) && (plain.length == 0 || write_frame(self, plain, err));
}

static bool framed_write(output *out, slice bytes, error *err)
{
    framed_output *self = (framed_output *)out;
    cursor from = cursor_over(bytes);
    while (self->plain.length + cursor_left(&from) >= self->frame_bytes) {
        slice piece = cursor_take(&from, self->frame_bytes - self->plain.length);
        bool whole = piece.length == self->frame_bytes;
        if (!whole)
            buffer_append_slice(&self->plain, piece);
        if (!(whole ? write_frame(self, piece, err) : write_gathered(self, err)))
            return false;
    }
    buffer_append(&self->plain, from.at, cursor_left(&from));
    return buffer_check(&self->plain, err);
}

static bool framed_finish(output *out, error *err)
{
    framed_output *self = (framed_output *)out;
    if (!write_gathered(self, err))
        return false;
    if (self->lzop || out->written == 0)
        buffer_append_be32(&self->packed, 0);
    return output_drain(self->under, &self->packed, err);
}

static void framed_output_free(output *out)
{
    framed_output *self = (framed_output *)out;
    block_codec_free(self->blocks);
    buffer_free(&self->plain);
    buffer_free(&self->packed);
    free(self);
}

bool framed_open_output(codec kind, output *under, output **opened, error *err)
{
    static const output_functions functions = {framed_write, framed_finish, framed_output_free};
    framed_output *self = malloc(sizeof *self);
    if (self == NULL)
        return error_memory(err);
    *self = (framed_output){.base = {&functions, 0}, .under = under, .lzop = kind == CODEC_LZOP};
    self->frame_bytes = kind == CODEC_LZO ? LZO_FRAME_BYTES : FRAME_BYTES;
    if (!block_codec_open(kind, &self->blocks, err)) {
        free(self);
        return false;
    }
    if (self->lzop)
        append_lzop_header(&self->packed);
    *opened = &self->base;
    return true;
}

typedef struct {
    input base;
    window packed;
    codec kind;
    block_codec *blocks;
    buffer plain;
    size_t position;   /* in `plain` */
    size_t frame_left; /* Hadoop's: the plain bytes that are still to come */
    bool inside;       /* lzop's: between a header and its end mark */
    uint32_t flags;
} framed_input;

static bool read_hadoop_piece(framed_input *self, error *err)
{
    uint32_t length;
    slice piece;
    if (!window_be32(&self->packed, &length, err))
        return false;
    if (!self->inside) {
        self->frame_left = length;
    } else {
        size_t limit = self->frame_left < PIECE_MAX_BYTES ? self->frame_left : PIECE_MAX_BYTES;
        if (length > PIECE_MAX_BYTES) {
            codec_damaged(self->kind, err);
            return error_hint(err, "Ladle reads this codec in Hadoop's frames, which differ from "
                                   "those of the program of the same name");
        }
        if (!window_take(&self->packed, length, &piece, err) ||
            !block_decompress(self->blocks, piece, limit, &self->plain, err))
            return false;
        self->frame_left -= self->plain.length;
    }
    self->inside = self->frame_left > 0;
    return true;
}

static bool read_lzop_header(framed_input *self, error *err)
{
    slice ahead;
    if (!window_peek(&self->packed, 512, &ahead, err))
        return false;
    cursor from = cursor_over(ahead);
    slice mark = cursor_take(&from, LZOP_MARK_BYTES);
    const uint8_t *start = from.at;
    bool is_long = cursor_be16(&from) >= LZOP_LONG_HEADER_VERSION;
    cursor_take(&from, is_long ? 6 : 3); /* versions, method and level: all decompress alike */
    self->flags = cursor_be32(&from);
    cursor_take(&from, is_long ? 12 : 8);
    cursor_take(&from, cursor_byte(&from));
    uint32_t sum = checksum(self->flags & LZOP_CRC_HEADER, slice_between(start, from.at));
    bool intact = cursor_be32(&from) == sum;
    if (from.failed)
        return error_cut_short(err);
    if (memcmp(mark.data, LZOP_MARK, LZOP_MARK_BYTES) != 0)
        return codec_damaged(self->kind, err);
    if (self->flags & (LZOP_FILTER | LZOP_MULTIPART | LZOP_EXTRA_FIELD))
        return error_set(err, "the lzop data has a filter, an extra field or several parts");
    window_skip(&self->packed, (size_t)(from.at - ahead.data));
    self->inside = true;
    return intact || codec_damaged(self->kind, err);
}

static bool read_lzop_frame(framed_input *self, error *err)
{
    uint32_t plain_length, length, adler = 0, crc = 0, unused;
    window *from = &self->packed;
    if (!window_be32(from, &plain_length, err))
        return false;
    self->inside = plain_length > 0;
    if (!self->inside)
        return true;
    if (!window_be32(from, &length, err) ||
        ((self->flags & LZOP_ADLER_PLAIN) && !window_be32(from, &adler, err)) ||
        ((self->flags & LZOP_CRC_PLAIN) && !window_be32(from, &crc, err)))
        return false;
    if (plain_length > PIECE_MAX_BYTES || length > plain_length)
        return codec_damaged(self->kind, err);
    bool stored = length == plain_length;
    slice piece;
    if ((!stored && (self->flags & LZOP_ADLER_PACKED) && !window_be32(from, &unused, err)) ||
        (!stored && (self->flags & LZOP_CRC_PACKED) && !window_be32(from, &unused, err)) ||
        !window_take(from, length, &piece, err))
        return false;
    if (stored)
        buffer_append_slice(&self->plain, piece);
    else if (!block_decompress(self->blocks, piece, plain_length, &self->plain, err))
        return false;
    slice plain = buffer_slice(&self->plain);
    bool intact = plain.length == plain_length &&
                  (!(self->flags & LZOP_ADLER_PLAIN) || checksum(false, plain) == adler) &&
                  (!(self->flags & LZOP_CRC_PLAIN) || checksum(true, plain) == crc);
    return buffer_check(&self->plain, err) && (intact || codec_damaged(self->kind, err));
}

static bool framed_read(input *in, uint8_t *into, size_t capacity, size_t *got, error *err)
{
    framed_input *self = (framed_input *)in;
    *got = 0;
    while (self->position == self->plain.length) {
        bool ended = false;
        self->position = self->plain.length = 0;
        if (!self->inside && !window_at_end(&self->packed, &ended, err))
            return false;
        if (ended)
            return true;
        bool done = self->kind != CODEC_LZOP ? read_hadoop_piece(self, err)
                    : self->inside           ? read_lzop_frame(self, err)
                                             : read_lzop_header(self, err);
        if (!done)
            return false;
    }
    size_t left = self->plain.length - self->position;
    *got = left < capacity ? left : capacity;
    memcpy(into, self->plain.data + self->position, *got);
    self->position += *got;
    return true;
}

static void framed_input_free(input *in)
{
    framed_input *self = (framed_input *)in;
    block_codec_free(self->blocks);
    window_free(&self->packed);
    buffer_free(&self->plain);
    free(self);
}

bool framed_open_input(codec kind, input *under, input **opened, error *err)
{
    static const input_functions functions = {.read = framed_read, .free = framed_input_free};
    framed_input *self = malloc(sizeof *self);
    if (self == NULL)
        return error_memory(err);
    *self = (framed_input){.base = {&functions, under->name, .size = INPUT_SIZE_UNKNOWN},
                           .packed = {.in = under},
                           .kind = kind};
    if (!block_codec_open(kind, &self->blocks, err)) {
        free(self);
        return false;
    }
    *opened = &self->base;
    return true;
}
