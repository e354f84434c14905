/* Compression: of whole streams as Hadoop frames them, and of single blocks inside typed files. */
#pragma once

#include "base/stream.h"

typedef enum {
    CODEC_NONE,
    CODEC_GZIP,    /* as a block too, with header and trailer */
    CODEC_DEFLATE, /* a zlib stream; as a block, raw deflate */
    CODEC_BZIP2,
    CODEC_ZSTD,
    CODEC_SNAPPY, /* these three are raw as blocks, and in Hadoop's frames as streams */
    CODEC_LZ4,
    CODEC_LZO,
    CODEC_LZOP,   /* only a stream */
    CODEC_BROTLI, /* only read, and only as a block */
} codec;

/* By short name or Hadoop's class name, in any letter case. */
bool codec_find(const char *name, codec *found, error *err);

const char *codec_name(codec kind);
const char *codec_class_name(codec kind);
const char *codec_extension(codec kind); /* with its dot; "" for none */

/* The codec of a file, from its first bytes or, where its framing has no mark, its name. */
codec codec_detect(const char *name, slice head);

/* Filters over a stream that they borrow. Not for CODEC_NONE. An input reads on through joined
 * streams, and fails if one is cut short or followed by anything else. */
bool codec_open_output(codec kind, output *under, output **opened, error *err);
bool codec_open_input(codec kind, input *under, input **opened, error *err);

/* The state for one thread's blocks, reused from one to the next. CODEC_NONE copies. */
typedef struct block_codec block_codec;

bool block_codec_open(codec kind, block_codec **opened, error *err);
void block_codec_free(block_codec *self); /* takes NULL */

/* Both append to `into`. A block that expands to more than `limit` bytes is an error. */
bool block_compress(block_codec *self, slice plain, buffer *into, error *err);
bool block_decompress(block_codec *self, slice packed, size_t limit, buffer *into, error *err);
