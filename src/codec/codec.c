#include "codec/codec.h"

#include "codec/filters.h"

#define HADOOP "org.apache.hadoop.io.compress."
#define HADOOP_LZO "com.hadoop.compression.lzo."

static const struct {
    const char *name, *class_name, *extension;
} codecs[] = {
    [CODEC_NONE] = {"none", "", ""},
    [CODEC_GZIP] = {"gzip", HADOOP "GzipCodec", ".gz"},
    [CODEC_DEFLATE] = {"deflate", HADOOP "DefaultCodec", ".deflate"},
    [CODEC_BZIP2] = {"bzip2", HADOOP "BZip2Codec", ".bz2"},
    [CODEC_ZSTD] = {"zstd", HADOOP "ZStandardCodec", ".zst"},
    [CODEC_SNAPPY] = {"snappy", HADOOP "SnappyCodec", ".snappy"},
    [CODEC_LZ4] = {"lz4", HADOOP "Lz4Codec", ".lz4"},
    [CODEC_LZO] = {"lzo", HADOOP_LZO "LzoCodec", ".lzo_deflate"},
    [CODEC_LZOP] = {"lzop", HADOOP_LZO "LzopCodec", ".lzo"},
    [CODEC_BROTLI] = {"brotli", "", ""},
};

static const struct {
    const char *name;
    codec kind;
} aliases[] = {
    {"uncompressed", CODEC_NONE},   {"gz", CODEC_GZIP},
    {"zlib", CODEC_DEFLATE},        {HADOOP "DeflateCodec", CODEC_DEFLATE},
    {HADOOP "LzoCodec", CODEC_LZO},
};

/* Hadoop knows a class also without its package, and then without "Codec". */
static bool is_called(const char *known, const char *name)
{
    const char *dot = strrchr(known, '.');
    if (*name == '\0' || dot == NULL)
        return *name != '\0' && strcasecmp(known, name) == 0;
    slice stem = {(const uint8_t *)dot + 1, strlen(dot + 1) - strlen("Codec")};
    return strcasecmp(known, name) == 0 || strcasecmp(dot + 1, name) == 0 ||
           slice_is_word(stem, name);
}

bool codec_find(const char *name, codec *found, error *err)
{
    for (codec kind = CODEC_NONE; kind < CODEC_BROTLI; kind++) {
        if (is_called(codecs[kind].name, name) || is_called(codecs[kind].class_name, name)) {
            *found = kind;
            return true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        if (is_called(aliases[i].name, name)) {
            *found = aliases[i].kind;
            return true;
        }
    }
    error_set(err, "there is no compression codec called %s", name);
    return error_hint(err, "choose gzip, deflate, bzip2, zstd, snappy, lz4, lzo, lzop or none");
}

const char *codec_name(codec kind)
{
    return codecs[kind].name;
}

const char *codec_class_name(codec kind)
{
    return codecs[kind].class_name;
}

const char *codec_extension(codec kind)
{
    return codecs[kind].extension;
}

static bool has_mark(slice head, size_t offset, const char *mark, size_t length)
{
    return head.length >= offset + length && memcmp(head.data + offset, mark, length) == 0;
}

codec codec_detect(const char *name, slice head)
{
    if (has_mark(head, 0, "\x1f\x8b\x08", 3))
        return CODEC_GZIP;
    if (has_mark(head, 0, "\x28\xb5\x2f\xfd", 4))
        return CODEC_ZSTD;
    if (has_mark(head, 0, LZOP_MARK, LZOP_MARK_BYTES))
        return CODEC_LZOP;
    if (has_mark(head, 0, "BZh", 3) &&
        (has_mark(head, 4, "1AY&SY", 6) || has_mark(head, 4, "\x17rE8P\x90", 6)))
        return CODEC_BZIP2;
    /* A file that lacks the mark which its name promises is damaged, not plain text. */
    for (codec kind = CODEC_GZIP; kind < CODEC_BROTLI; kind++) {
        if (text_ends_with(name, codecs[kind].extension))
            return kind;
    }
    return CODEC_NONE;
}

static bool is_framed(codec kind)
{
    return kind >= CODEC_SNAPPY && kind <= CODEC_LZOP;
}

bool codec_open_output(codec kind, output *under, output **opened, error *err)
{
    return is_framed(kind) ? framed_open_output(kind, under, opened, err)
                           : stepped_open_output(kind, under, opened, err);
}

bool codec_open_input(codec kind, input *under, input **opened, error *err)
{
    return is_framed(kind) ? framed_open_input(kind, under, opened, err)
                           : stepped_open_input(kind, under, opened, err);
}

bool codec_damaged(codec kind, error *err)
{
    return error_set(err, "the %s data is damaged", codec_name(kind));
}
