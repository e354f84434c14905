#include <stdlib.h>

#include "codec/codec.h"
#include "unit.h"

/* Words, then noise that no codec can shrink. */
static buffer sample(size_t length)
{
    buffer bytes = {0};
    for (uint64_t seed = length; bytes.length < length;) {
        uint64_t value = next_random(&seed);
        if (bytes.length < length / 2)
            buffer_format(&bytes, "word%d,", (int)(value % 100));
        else
            buffer_append(&bytes, &value, sizeof value);
    }
    bytes.length = length;
    return bytes;
}

static void append_stream(codec kind, slice plain, buffer *packed)
{
    error err;
    memory_output memory = memory_output_to(packed);
    output *out;
    assert_done(codec_open_output(kind, &memory.base, &out, &err));
    for (size_t at = 0, step = 1; at < plain.length; at += step) {
        step = step * 7 < plain.length - at ? step * 7 : plain.length - at;
        assert_done(output_write(out, (slice){plain.data + at, step}, &err));
    }
    assert_done(output_finish(out, &err));
    output_free(out);
}

static bool read_stream(codec kind, slice packed, buffer *plain, error *err)
{
    memory_input memory = memory_input_over(packed, "sample");
    input *in = NULL;
    plain->length = 0;
    bool done =
        codec_open_input(kind, &memory.base, &in, err) && input_read_all(in, SIZE_MAX, plain, err);
    input_free(in);
    return done;
}

static void joined_streams_read_as_one(void **state)
{
    (void)state;
    error err;
    for (codec kind = CODEC_GZIP; kind <= CODEC_LZOP; kind++) {
        buffer all = {0}, packed = {0}, back = {0};
        const size_t lengths[] = {1, 0, 700000, 2, 3, 4, 5, 6, 7, 8, 9, 5000};
        for (size_t i = 0; i < COUNT_OF(lengths); i++) {
            buffer plain = sample(lengths[i]);
            append_stream(kind, buffer_slice(&plain), &packed);
            buffer_append_slice(&all, buffer_slice(&plain));
            buffer_free(&plain);
        }
        assert_done(read_stream(kind, buffer_slice(&packed), &back, &err));
        assert_true(slice_equal(buffer_slice(&all), buffer_slice(&back)));
        buffer_free(&all);
        buffer_free(&packed);
        buffer_free(&back);
    }
}

static void a_stream_cut_anywhere_is_an_error(void **state)
{
    (void)state;
    error err;
    buffer plain = sample(300), back = {0};
    for (codec kind = CODEC_GZIP; kind <= CODEC_LZOP; kind++) {
        buffer packed = {0};
        append_stream(kind, buffer_slice(&plain), &packed);
        for (size_t length = 1; length < packed.length; length++)
            assert_false(read_stream(kind, (slice){packed.data, length}, &back, &err));
        buffer_append_text(&packed, "trailing");
        assert_false(read_stream(kind, buffer_slice(&packed), &back, &err));
        buffer_free(&packed);
    }
    buffer_free(&plain);
    buffer_free(&back);
}

static void blocks_come_back_within_their_limit(void **state)
{
    (void)state;
    error err;
    buffer plain = sample(400000), packed = {0};
    memset(plain.data, 'x', 390000);
    for (codec kind = CODEC_NONE; kind <= CODEC_LZO; kind++) {
        block_codec *blocks;
        assert_done(block_codec_open(kind, &blocks, &err));
        for (size_t length = 0; length <= plain.length; length += 200000) {
            buffer back = {0};
            packed.length = 0;
            assert_done(block_compress(blocks, (slice){plain.data, length}, &packed, &err));
            if (length > 0)
                assert_false(
                    block_decompress(blocks, buffer_slice(&packed), length - 1, &back, &err));
            buffer_free(&back);
            assert_done(block_decompress(blocks, buffer_slice(&packed), length, &back, &err));
            assert_true(slice_equal((slice){plain.data, length}, buffer_slice(&back)));
            buffer_free(&back);
        }
        block_codec_free(blocks);
    }
    buffer_free(&plain);
    buffer_free(&packed);
}

static void codecs_are_found_by_any_of_their_names(void **state)
{
    (void)state;
    error err;
    codec found;
    const char *names[] = {"ZSTD", "zstandard", "ZStandardCodec", codec_class_name(CODEC_ZSTD)};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_done(codec_find(names[i], &found, &err));
        assert_int_equal(found, CODEC_ZSTD);
    }
    assert_false(codec_find("", &found, &err));
    assert_false(codec_find("com.example.GzipCodec", &found, &err));
    assert_int_equal(codec_detect("part", slice_of("\x1f\x8b\x08")), CODEC_GZIP);
    assert_int_equal(codec_detect("part", slice_of("BZh9,is text")), CODEC_NONE);
    assert_int_equal(codec_detect("part.snappy", slice_of("x")), CODEC_SNAPPY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(joined_streams_read_as_one),
        cmocka_unit_test(a_stream_cut_anywhere_is_an_error),
        cmocka_unit_test(blocks_come_back_within_their_limit),
        cmocka_unit_test(codecs_are_found_by_any_of_their_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
