/* Streams of the codecs whose libraries work piece by piece. */
#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>
#include <zstd.h>

#include "codec/filters.h"
#include "codec/window.h"

#define OUTPUT_BYTES ((size_t)256 << 10)
#define STEP_MAX_BYTES ((size_t)1 << 30) /* some libraries count in 32 bits */

/* One call of a library, which moves both ranges on. */
typedef struct {
    slice from;
    uint8_t *to;
    size_t room;
    bool last;  /* given to a compressor: no more input will come */
    bool ended; /* the stream's trailer was written or read */
} step;

typedef union {
    struct isal_zstream deflate;
    struct inflate_state inflate;
    bz_stream bzip2;
    ZSTD_CCtx *zstd_packer;
    ZSTD_DCtx *zstd_unpacker;
} engine_state;

/* `stop` takes a zeroed state, or one that was stopped. */
typedef struct {
    bool (*start)(engine_state *state, codec kind);
    bool (*run)(engine_state *state, step *work);
    void (*stop)(engine_state *state);
} engine;

static void step_leave(step *work, size_t from_left, size_t room_left)
{
    work->from = (slice){work->from.data + (work->from.length - from_left), from_left};
    work->to += work->room - room_left;
    work->room = room_left;
}

static void stop_nothing(engine_state *state)
{
    (void)state;
}

static bool deflate_start(engine_state *state, codec kind)
{
    struct isal_zstream *stream = &state->deflate;
    isal_deflate_init(stream);
    stream->level = DEFLATE_LEVEL;
    stream->level_buf = malloc(ISAL_DEF_LVL1_DEFAULT);
    stream->level_buf_size = ISAL_DEF_LVL1_DEFAULT;
    stream->gzip_flag = kind == CODEC_GZIP ? IGZIP_GZIP : IGZIP_ZLIB;
    return stream->level_buf != NULL;
}

static bool deflate_run(engine_state *state, step *work)
{
    struct isal_zstream *stream = &state->deflate;
    stream->next_in = (uint8_t *)work->from.data;
    stream->avail_in = (uint32_t)work->from.length;
    stream->next_out = work->to;
    stream->avail_out = (uint32_t)work->room;
    stream->end_of_stream = work->last;
    bool done = isal_deflate(stream) == COMP_OK;
    step_leave(work, stream->avail_in, stream->avail_out);
    work->ended = stream->internal_state.state == ZSTATE_END;
    return done;
}

static void deflate_stop(engine_state *state)
{
    free(state->deflate.level_buf);
}

static bool inflate_start(engine_state *state, codec kind)
{
    isal_inflate_init(&state->inflate);
    state->inflate.crc_flag = kind == CODEC_GZIP ? ISAL_GZIP : ISAL_ZLIB;
    return true;
}

static bool inflate_run(engine_state *state, step *work)
{
    struct inflate_state *stream = &state->inflate;
    stream->next_in = (uint8_t *)work->from.data;
    stream->avail_in = (uint32_t)work->from.length;
    stream->next_out = work->to;
    stream->avail_out = (uint32_t)work->room;
    bool done = isal_inflate(stream) == ISAL_DECOMP_OK;
    work->ended = stream->block_state == ISAL_BLOCK_FINISH;
    /* The library may have looked past the trailer, into the next stream. */
    size_t left = stream->avail_in + (work->ended ? (size_t)stream->read_in_length / 8 : 0);
    if (!done || left > work->from.length)
        return false;
    step_leave(work, left, stream->avail_out);
    return true;
}

static int bzip2_run(engine_state *state, step *work, bool packing)
{
    bz_stream *stream = &state->bzip2;
    stream->next_in = (char *)work->from.data;
    stream->avail_in = (unsigned)work->from.length;
    stream->next_out = (char *)work->to;
    stream->avail_out = (unsigned)work->room;
    int status = packing ? BZ2_bzCompress(stream, work->last ? BZ_FINISH : BZ_RUN)
                         : BZ2_bzDecompress(stream);
    step_leave(work, stream->avail_in, stream->avail_out);
    work->ended = status == BZ_STREAM_END;
    return status;
}

static bool bzip2_pack_start(engine_state *state, codec kind)
{
    (void)kind;
    return BZ2_bzCompressInit(&state->bzip2, 9, 0, 0) == BZ_OK;
}

static bool bzip2_pack(engine_state *state, step *work)
{
    return bzip2_run(state, work, true) >= 0;
}

static void bzip2_pack_stop(engine_state *state)
{
    BZ2_bzCompressEnd(&state->bzip2);
}

static void bzip2_unpack_stop(engine_state *state)
{
    BZ2_bzDecompressEnd(&state->bzip2);
}

static bool bzip2_unpack_start(engine_state *state, codec kind)
{
    (void)kind;
    bzip2_unpack_stop(state);
    return BZ2_bzDecompressInit(&state->bzip2, 0, 0) == BZ_OK;
}

static bool bzip2_unpack(engine_state *state, step *work)
{
    return bzip2_run(state, work, false) >= 0;
}

static bool zstd_pack_start(engine_state *state, codec kind)
{
    (void)kind;
    ZSTD_CCtx *packer = state->zstd_packer = ZSTD_createCCtx();
    return packer != NULL &&
           !ZSTD_isError(ZSTD_CCtx_setParameter(packer, ZSTD_c_compressionLevel, ZSTD_LEVEL)) &&
           !ZSTD_isError(ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, 1));
}

static bool zstd_run(engine_state *state, step *work, bool packing)
{
    ZSTD_inBuffer from = {work->from.data, work->from.length, 0};
    ZSTD_outBuffer to = {work->to, work->room, 0};
    size_t more = packing ? ZSTD_compressStream2(state->zstd_packer, &to, &from,
                                                 work->last ? ZSTD_e_end : ZSTD_e_continue)
                          : ZSTD_decompressStream(state->zstd_unpacker, &to, &from);
    step_leave(work, from.size - from.pos, to.size - to.pos);
    work->ended = more == 0 && (work->last || !packing);
    return !ZSTD_isError(more);
}

static bool zstd_pack(engine_state *state, step *work)
{
    return zstd_run(state, work, true);
}

static void zstd_pack_stop(engine_state *state)
{
    ZSTD_freeCCtx(state->zstd_packer);
}

static bool zstd_unpack_start(engine_state *state, codec kind)
{
    (void)kind;
    return state->zstd_unpacker != NULL || (state->zstd_unpacker = ZSTD_createDCtx()) != NULL;
}

static bool zstd_unpack(engine_state *state, step *work)
{
    return zstd_run(state, work, false);
}

static void zstd_unpack_stop(engine_state *state)
{
    ZSTD_freeDCtx(state->zstd_unpacker);
}

static const engine *engine_for(codec kind, bool packing, error *err)
{
    static const engine deflate[] = {{inflate_start, inflate_run, stop_nothing},
                                     {deflate_start, deflate_run, deflate_stop}};
    static const engine bzip2[] = {{bzip2_unpack_start, bzip2_unpack, bzip2_unpack_stop},
                                   {bzip2_pack_start, bzip2_pack, bzip2_pack_stop}};
    static const engine zstd[] = {{zstd_unpack_start, zstd_unpack, zstd_unpack_stop},
                                  {zstd_pack_start, zstd_pack, zstd_pack_stop}};
    if (kind == CODEC_GZIP || kind == CODEC_DEFLATE)
        return &deflate[packing];
    if (kind == CODEC_BZIP2 || kind == CODEC_ZSTD)
        return kind == CODEC_BZIP2 ? &bzip2[packing] : &zstd[packing];
    error_set(err, "there are no streams in the codec %s", codec_name(kind));
    return NULL;
}

typedef struct {
    output base;
    output *under;
    codec kind;
    const engine *engine;
    engine_state *state;
    size_t filled;
    uint8_t packed[OUTPUT_BYTES];
} stepped_output;

static bool push(stepped_output *self, slice bytes, bool last, error *err)
{
    step work = {.from = bytes, .last = last};
    while (last ? !work.ended : work.from.length > 0) {
        work.to = self->packed + self->filled;
        work.room = OUTPUT_BYTES - self->filled;
        if (!self->engine->run(self->state, &work))
            return error_set(err, "cannot compress with %s", codec_name(self->kind));
        self->filled = OUTPUT_BYTES - work.room;
        if (work.room == 0 || work.ended) {
            if (!output_write(self->under, (slice){self->packed, self->filled}, err))
                return false;
            self->filled = 0;
        }
    }
    return true;
}

static bool stepped_write(output *out, slice bytes, error *err)
{
    cursor from = cursor_over(bytes);
    for (size_t left; (left = cursor_left(&from)) > 0;) {
        slice piece = cursor_take(&from, left < STEP_MAX_BYTES ? left : STEP_MAX_BYTES);
        if (!push((stepped_output *)out, piece, false, err))
            return false;
    }
    return true;
}

static bool stepped_finish(output *out, error *err)
{
    return push((stepped_output *)out, slice_of(""), true, err);
}

static void stepped_output_free(output *out)
{
    stepped_output *self = (stepped_output *)out;
    if (self->state != NULL)
        self->engine->stop(self->state);
    free(self->state);
    free(self);
}

bool stepped_open_output(codec kind, output *under, output **opened, error *err)
{
    static const output_functions functions = {stepped_write, stepped_finish, stepped_output_free};
    const engine *chosen = engine_for(kind, true, err);
    if (chosen == NULL)
        return false;
    stepped_output *self = malloc(sizeof *self);
    if (self == NULL)
        return error_memory(err);
    self->base = (output){&functions, 0};
    self->under = under;
    self->kind = kind;
    self->engine = chosen;
    self->filled = 0;
    self->state = calloc(1, sizeof(engine_state));
    if (self->state == NULL || !chosen->start(self->state, kind)) {
        stepped_output_free(&self->base);
        return error_memory(err);
    }
    *opened = &self->base;
    return true;
}

typedef struct {
    input base;
    window packed;
    codec kind;
    const engine *engine;
    engine_state *state;
    bool begun, inside; /* a stream */
} stepped_input;

static bool stepped_read(input *in, uint8_t *into, size_t capacity, size_t *got, error *err)
{
    stepped_input *self = (stepped_input *)in;
    for (*got = 0; *got == 0 && capacity > 0;) {
        slice ahead;
        /* ISA-L loses its place in a gzip header that arrives in pieces. */
        if (!window_peek(&self->packed, self->inside ? 1 : 4096, &ahead, err))
            return false;
        if (!self->inside) {
            if (ahead.length == 0 && self->begun)
                return true;
            if (!self->engine->start(self->state, self->kind))
                return error_memory(err);
        }
        step work = {ahead, into, capacity < STEP_MAX_BYTES ? capacity : STEP_MAX_BYTES, 0, 0};
        if (!self->engine->run(self->state, &work))
            return codec_damaged(self->kind, err);
        window_skip(&self->packed, ahead.length - work.from.length);
        *got = (size_t)(work.to - into);
        self->begun = true;
        self->inside = !work.ended;
        if (*got == 0 && self->inside && work.from.length == ahead.length)
            return error_cut_short(err);
    }
    return true;
}

static void stepped_input_free(input *in)
{
    stepped_input *self = (stepped_input *)in;
    self->engine->stop(self->state);
    window_free(&self->packed);
    free(self->state);
    free(self);
}

bool stepped_open_input(codec kind, input *under, input **opened, error *err)
{
    static const input_functions functions = {.read = stepped_read, .free = stepped_input_free};
    const engine *chosen = engine_for(kind, false, err);
    if (chosen == NULL)
        return false;
    stepped_input *self = malloc(sizeof *self);
    engine_state *state = calloc(1, sizeof(engine_state));
    if (self == NULL || state == NULL) {
        free(self);
        free(state);
        return error_memory(err);
    }
    *self = (stepped_input){.base = {&functions, under->name, .size = INPUT_SIZE_UNKNOWN},
                            .packed = {.in = under},
                            .kind = kind,
                            .engine = chosen,
                            .state = state};
    *opened = &self->base;
    return true;
}
