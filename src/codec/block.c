/* Single blocks, whose lengths the file around them keeps. */
#include <brotli/decode.h>
#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <lz4.h>
#include <snappy-c.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "codec/filters.h"
#include "codec/lzo.h"
#include "codec/snappy.h"

/* The libraries count in 31 or 32 bits. */
#define BLOCK_MAX_BYTES ((size_t)1700 << 20)
#define ZSTD_GREATEST_RATIO 32768 /* four bytes for a run of 128 KiB */

/* Each state is made when it is first needed. */
struct block_codec {
    codec kind;
    struct libdeflate_decompressor *inflater;
    ZSTD_CCtx *zstd_packer;
    ZSTD_DCtx *zstd_unpacker;
    lzo lzo;
    void *work; /* for ISA-L or LZO */
};

typedef enum { UNPACKED, NEEDS_ROOM, DAMAGED, NO_MEMORY } outcome;

bool block_codec_open(codec kind, block_codec **opened, error *err)
{
    block_codec *self = calloc(1, sizeof *self);
    if (self == NULL)
        return error_memory(err);
    self->kind = kind == CODEC_LZOP ? CODEC_LZO : kind;
    if (self->kind == CODEC_LZO && !lzo_load(&self->lzo, err)) {
        block_codec_free(self);
        return false;
    }
    *opened = self;
    return true;
}

void block_codec_free(block_codec *self)
{
    if (self == NULL)
        return;
    libdeflate_free_decompressor(self->inflater);
    ZSTD_freeCCtx(self->zstd_packer);
    ZSTD_freeDCtx(self->zstd_unpacker);
    lzo_unload(&self->lzo);
    free(self->work);
    free(self);
}

static bool pack_deflate(block_codec *self, slice plain, uint8_t *room, size_t *length)
{
    struct isal_zstream *stream = self->work;
    if (stream == NULL) /* zeroed, as ISA-L 2.30 leaves the window's size unset */
        stream = self->work = calloc(1, sizeof *stream + ISAL_DEF_LVL1_DEFAULT);
    if (stream == NULL)
        return false;
    isal_deflate_stateless_init(stream);
    stream->level = DEFLATE_LEVEL;
    stream->level_buf = (uint8_t *)(stream + 1);
    stream->level_buf_size = ISAL_DEF_LVL1_DEFAULT;
    stream->gzip_flag = self->kind == CODEC_GZIP ? IGZIP_GZIP : IGZIP_DEFLATE;
    stream->next_in = (uint8_t *)plain.data;
    stream->avail_in = (uint32_t)plain.length;
    stream->next_out = room;
    stream->avail_out = (uint32_t)*length;
    bool done = isal_deflate_stateless(stream) == COMP_OK;
    *length = stream->total_out;
    return done;
}

static bool pack_bzip2(slice plain, uint8_t *room, size_t *length)
{
    unsigned made = (unsigned)*length;
    int status = BZ2_bzBuffToBuffCompress((char *)room, &made, (char *)plain.data,
                                          (unsigned)plain.length, 9, 0, 0);
    *length = made;
    return status == BZ_OK;
}

static bool pack(block_codec *self, slice plain, uint8_t *room, size_t *length)
{
    const char *from = (const char *)plain.data;
    switch (self->kind) {
    case CODEC_NONE:
        memcpy(room, from, *length = plain.length);
        return true;
    case CODEC_GZIP:
    case CODEC_DEFLATE:
        return pack_deflate(self, plain, room, length);
    case CODEC_BZIP2:
        return pack_bzip2(plain, room, length);
    case CODEC_ZSTD:
        if (self->zstd_packer == NULL && (self->zstd_packer = ZSTD_createCCtx()) == NULL)
            return false;
        *length =
            ZSTD_compressCCtx(self->zstd_packer, room, *length, from, plain.length, ZSTD_LEVEL);
        return !ZSTD_isError(*length);
    case CODEC_SNAPPY:
        return snappy_pack(from, plain.length, (char *)room, length);
    case CODEC_LZ4:
        *length = (size_t)LZ4_compress_default(from, (char *)room, (int)plain.length, (int)*length);
        return *length > 0;
    case CODEC_LZO:
        return (self->work != NULL || (self->work = malloc(LZO_WORK_BYTES)) != NULL) &&
               self->lzo.compress(plain.data, plain.length, room, length, self->work) == 0;
    default:
        return false;
    }
}

bool block_compress(block_codec *self, slice plain, buffer *into, error *err)
{
    if (plain.length > BLOCK_MAX_BYTES)
        return error_set(err, "%zu bytes are too many to compress at once", plain.length);
    if (plain.length == 0)
        plain = slice_of("");
    size_t length = plain.length + plain.length / 6 + 1024; /* the worst of all codecs */
    uint8_t *room = buffer_reserve(into, length);
    if (room == NULL)
        return error_memory(err);
    if (!pack(self, plain, room, &length))
        return error_set(err, "cannot compress with %s: out of memory", codec_name(self->kind));
    into->length += length;
    return true;
}

static outcome unpack_deflate(block_codec *self, slice packed, uint8_t *room, size_t *length)
{
    if (self->inflater == NULL && (self->inflater = libdeflate_alloc_decompressor()) == NULL)
        return NO_MEMORY;
    bool gzip = self->kind == CODEC_GZIP;
    size_t total = 0;
    do {
        size_t used, made;
        enum libdeflate_result result =
            (gzip ? libdeflate_gzip_decompress_ex
                  : libdeflate_deflate_decompress_ex)(self->inflater, packed.data, packed.length,
                                                      room + total, *length - total, &used, &made);
        if (result != LIBDEFLATE_SUCCESS)
            return result == LIBDEFLATE_INSUFFICIENT_SPACE ? NEEDS_ROOM : DAMAGED;
        packed = (slice){packed.data + used, packed.length - used};
        total += made;
    } while (gzip && packed.length > 0); /* Python's Avro leaves bytes after raw deflate */
    *length = total;
    return UNPACKED;
}

static outcome unpack_bzip2(slice packed, uint8_t *room, size_t *length)
{
    unsigned made = (unsigned)*length;
    int status = BZ2_bzBuffToBuffDecompress((char *)room, &made, (char *)packed.data,
                                            (unsigned)packed.length, 0, 0);
    *length = made;
    if (status == BZ_MEM_ERROR)
        return NO_MEMORY;
    return status == BZ_OK ? UNPACKED : status == BZ_OUTBUFF_FULL ? NEEDS_ROOM : DAMAGED;
}

static outcome unpack_zstd(block_codec *self, slice packed, uint8_t *room, size_t *length)
{
    if (self->zstd_unpacker == NULL && (self->zstd_unpacker = ZSTD_createDCtx()) == NULL)
        return NO_MEMORY;
    bool may_need_room = *length / ZSTD_GREATEST_RATIO <= packed.length;
    *length = ZSTD_decompressDCtx(self->zstd_unpacker, room, *length, packed.data, packed.length);
    if (!ZSTD_isError(*length))
        return UNPACKED;
    /* Some damage gives that code whatever the room. */
    return may_need_room && ZSTD_getErrorCode(*length) == ZSTD_error_dstSize_tooSmall ? NEEDS_ROOM
                                                                                      : DAMAGED;
}

static outcome unpack_snappy(slice packed, uint8_t *room, size_t *length)
{
    const char *from = (const char *)packed.data;
    size_t claimed;
    /* Three bytes copy at most 64. */
    if (snappy_uncompressed_length(from, packed.length, &claimed) != SNAPPY_OK ||
        claimed / 22 > packed.length)
        return DAMAGED;
    if (claimed > *length)
        return NEEDS_ROOM;
    return snappy_uncompress(from, packed.length, (char *)room, length) == SNAPPY_OK ? UNPACKED
                                                                                     : DAMAGED;
}

static outcome unpack_lz4(slice packed, uint8_t *room, size_t *length)
{
    int made = LZ4_decompress_safe((const char *)packed.data, (char *)room, (int)packed.length,
                                   (int)*length);
    if (made < 0) /* the library does not say why; a byte stands for at most 255 */
        return *length / 255 > packed.length ? DAMAGED : NEEDS_ROOM;
    *length = (size_t)made;
    return UNPACKED;
}

static outcome unpack_brotli(slice packed, uint8_t *room, size_t *length)
{
    BrotliDecoderState *state = BrotliDecoderCreateInstance(NULL, NULL, NULL);
    if (state == NULL)
        return NO_MEMORY;
    size_t left = *length;
    BrotliDecoderResult result =
        BrotliDecoderDecompressStream(state, &packed.length, &packed.data, &left, &room, NULL);
    BrotliDecoderDestroyInstance(state);
    *length -= left;
    if (result == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT)
        return NEEDS_ROOM;
    return result == BROTLI_DECODER_RESULT_SUCCESS ? UNPACKED : DAMAGED;
}

static outcome unpack(block_codec *self, slice packed, uint8_t *room, size_t *length)
{
    switch (self->kind) {
    case CODEC_GZIP:
    case CODEC_DEFLATE:
        return unpack_deflate(self, packed, room, length);
    case CODEC_BZIP2:
        return unpack_bzip2(packed, room, length);
    case CODEC_ZSTD:
        return unpack_zstd(self, packed, room, length);
    case CODEC_SNAPPY:
        return unpack_snappy(packed, room, length);
    case CODEC_LZ4:
        return unpack_lz4(packed, room, length);
    case CODEC_BROTLI:
        return unpack_brotli(packed, room, length);
    case CODEC_LZO: {
        int status = self->lzo.decompress(packed.data, packed.length, room, length, NULL);
        return status == 0 ? UNPACKED : status == LZO_OUTPUT_OVERRUN ? NEEDS_ROOM : DAMAGED;
    }
    default:
        if (packed.length > *length)
            return NEEDS_ROOM;
        memcpy(room, packed.data, *length = packed.length);
        return UNPACKED;
    }
}

/* The room starts at a guess and grows only as the data asks: `limit` may come from the file. */
bool block_decompress(block_codec *self, slice packed, size_t limit, buffer *into, error *err)
{
    if (packed.length == 0)
        packed = slice_of("");
    if (packed.length > INT32_MAX)
        return codec_damaged(self->kind, err);
    limit = limit < INT32_MAX ? limit : INT32_MAX;
    size_t guess = 4 * packed.length + 65536, spare = into->capacity - into->length;
    for (guess = spare > guess ? spare - 1 : guess;; guess *= 4) {
        size_t length = guess < limit ? guess : limit;
        uint8_t *room = buffer_reserve(into, length);
        outcome result = room == NULL ? NO_MEMORY : unpack(self, packed, room, &length);
        if (result == UNPACKED) {
            into->length += length;
            return true;
        }
        if (result != NEEDS_ROOM)
            return result == DAMAGED ? codec_damaged(self->kind, err) : error_memory(err);
        if (guess >= limit)
            return error_set(err, "the %s data is damaged, or expands to more than %zu bytes",
                             codec_name(self->kind), limit);
    }
}
