/* What the files of this folder share. */
#pragma once

#include "codec/codec.h"

#define LZOP_MARK "\x89LZO\0\r\n\x1a\n"
#define LZOP_MARK_BYTES 9

/* On tables, the higher levels of ISA-L save 1 to 4% of the size for 10 to 100% more time. */
#define DEFLATE_LEVEL 1
#define ZSTD_LEVEL 1

/* Codecs whose libraries take a stream piece by piece: gzip, deflate, bzip2 and zstd. */
bool stepped_open_output(codec kind, output *under, output **opened, error *err);
bool stepped_open_input(codec kind, input *under, input **opened, error *err);

/* Codecs that only know blocks, which Hadoop or lzop puts in frames. */
bool framed_open_output(codec kind, output *under, output **opened, error *err);
bool framed_open_input(codec kind, input *under, input **opened, error *err);

/* Sets the error and returns false. */
bool codec_damaged(codec kind, error *err);
