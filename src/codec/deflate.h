/* A deflate compressor for tables. The libraries' fast levels take every match of four bytes, which
 * among digits costs more than it saves; this one looks for six, at every byte, without branching.
 * It is as fast as ISA-L's best level, and its output is smaller than libdeflate's fastest. */
#pragma once

#include "base/buffer.h"

#define DEFLATE_BLOCK_BYTES ((size_t)65536)

typedef enum { DEFLATE_RAW, DEFLATE_ZLIB, DEFLATE_GZIP } deflate_wrapping;

typedef struct deflater deflater;

/* NULL if memory ran out; free it with free. */
deflater *deflater_new(deflate_wrapping wrapping);

/* Each appends what is ready of the stream. After deflater_finish, another stream begins. */
void deflater_write(deflater *self, slice plain, buffer *into);
void deflater_finish(deflater *self, buffer *into);
