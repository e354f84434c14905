/* Reads a file from whichever replicas answer with the right checksums. */
#include <stdlib.h>
#include <sys/param.h>

#include "fs/hdfs/block_stream.h"

#define BLOCKS_AHEAD 10
#define REPORT_SECONDS 60.0

enum { REPLICA_LIMIT = 64 };

typedef struct {
    input base;
    hdfs_client *client;
    char *path;
    uint64_t position;  /* of `read` */
    uint64_t following; /* the offset after the last bytes that were read */
    uint64_t last_block_id;
    text_list suspects; /* DataNodes that failed, to be asked last */
    arena memory;

    const Pb__LocateReply__Layout *layout; /* of some blocks, or NULL */
    arena layout_memory;

    Pb__Placement *block; /* in `layout`, or NULL */
    size_t node;
    uint64_t tried; /* a bit for each replica that has failed */
    block_stream stream;
    bool delivered; /* whether the stream has */
} hdfs_reader;

static bool locate(hdfs_reader *self, uint64_t offset, error *err)
{
    block_stream_close(&self->stream);
    self->block = NULL;
    self->layout = NULL;
    arena_free(&self->layout_memory);
    Pb__Locate request = PB__LOCATE__INIT;
    request.path = self->path;
    request.offset = offset;
    request.length = BLOCKS_AHEAD * (uint64_t)self->client->site.block_size;
    const Pb__LocateReply *reply =
        rpc_call(self->client->namenode, "getBlockLocations", &request.base,
                 &pb__locate_reply__descriptor, &self->layout_memory, err);
    if (reply == NULL)
        return false;
    self->layout = reply->layout;
    return self->layout != NULL || error_set_kind(err, ERROR_NOT_FOUND, "there is no such file");
}

static uint64_t last_block_id(const hdfs_reader *self)
{
    return self->layout->last != NULL ? self->layout->last->block->id : 0;
}

static bool locate_again(hdfs_reader *self, uint64_t offset, error *err)
{
    if (!locate(self, offset, err))
        return false;
    if (self->layout->length == self->base.size && last_block_id(self) == self->last_block_id)
        return true;
    self->layout = NULL;
    return error_set(err, "it changed while it was read");
}

static bool holds(const Pb__Placement *block, uint64_t offset)
{
    return block != NULL && offset >= block->offset &&
           offset - block->offset < block->block->length;
}

static bool find_block(hdfs_reader *self, uint64_t offset, error *err)
{
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; self->layout != NULL && i < self->layout->n_placements; i++) {
            if (holds(self->layout->placements[i], offset)) {
                block_stream_close(&self->stream);
                self->block = self->layout->placements[i];
                self->tried = 0;
                return true;
            }
        }
        if (pass == 0 && !locate_again(self, offset, err))
            return false;
    }
    return error_set(err, "the NameNode knows no block at byte %llu", (unsigned long long)offset);
}

/* The NameNode lists the nearest first. */
static bool choose_replica(hdfs_reader *self)
{
    size_t count = MIN(self->block->n_nodes, REPLICA_LIMIT);
    for (int pass = 0; pass < 2; pass++) {
        for (self->node = 0; self->node < count; self->node++) {
            const char *id = self->block->nodes[self->node]->id->uuid;
            if (!(self->tried >> self->node & 1) &&
                (pass == 1 || !text_list_has(&self->suspects, id)))
                return true;
        }
    }
    return false;
}

/* So that the NameNode replaces the replica. */
static void report_damage(hdfs_reader *self)
{
    Pb__Placement replica = *self->block, *replicas = &replica;
    replica.base.n_unknown_fields = 0;
    replica.n_nodes = 1;
    replica.nodes += self->node;
    replica.n_storage_types = replica.n_storage_types > self->node;
    replica.storage_types += replica.n_storage_types > 0 ? self->node : 0;
    replica.n_storage_ids = replica.n_storage_ids > self->node;
    replica.storage_ids += replica.n_storage_ids > 0 ? self->node : 0;
    Pb__ReportCorrupt request = PB__REPORT_CORRUPT__INIT;
    request.n_placements = 1;
    request.placements = &replicas;
    error failure;
    if (!rpc_tell(self->client->namenode, "reportBadBlocks", &request.base, false, &failure))
        log_detail(self->client->site.job, "a bad replica went unreported: %s", failure.message);
}

/* Leaves `err`, which says how the replica failed, alone unless it fails itself. */
static bool distrust_replica(hdfs_reader *self, error *err)
{
    const context *job = self->client->site.job;
    if (err->kind == ERROR_MEMORY || !context_continues(job, err))
        return false;
    if (self->delivered && !self->stream.damaged)
        return true; /* a DataNode hangs up on a slow reader, and may well serve it again */
    const Pb__NodeId *id = self->block->nodes[self->node]->id;
    bool is_news = !text_list_has(&self->suspects, id->uuid);
    context_log(job, is_news ? LOG_WARNING : LOG_DETAIL, "cannot read %s from DataNode %s:%u: %s",
                self->path, id->address, id->port, err->message);
    if (self->stream.damaged)
        report_damage(self);
    self->tried |= (uint64_t)1 << self->node;
    return !is_news || text_list_add(&self->suspects, &self->memory, slice_of(id->uuid), err);
}

/* Whoever continues where the last read ended is sent the rest of the block. */
static bool read_replica(hdfs_reader *self, uint64_t offset, uint8_t *into, size_t length,
                         size_t *got, error *err)
{
    uint64_t start = offset - self->block->offset, end = self->block->block->length;
    if (self->stream.socket == NULL) {
        self->delivered = false;
        if (offset != self->following)
            end = MIN(end, start + length);
        if (!block_stream_open(&self->stream, self->client, self->block, self->node, start, end,
                               err))
            return false;
    }
    if (!block_stream_read(&self->stream, into, length, got, err))
        return false;
    self->delivered = true;
    self->following = offset + *got;
    return true;
}

/* Replicas move, and block tokens expire: the NameNode may know better by now. */
static bool start_over(hdfs_reader *self, uint64_t offset, int64_t round, error *err)
{
    const hdfs_settings *settings = &self->client->settings;
    if (round < settings->read_retries)
        return context_sleep(self->client->site.job, settings->read_pause * (double)round, err) &&
               locate_again(self, offset, err);
    if (self->block->n_nodes == 0)
        (void)error_set(err, "no running DataNode has it");
    error_prefix(err, "no replica of block blk_%lld can be read",
                 (long long)self->block->block->id);
    return error_hint(err, "`hdfs fsck %s` shows the state of its blocks", self->path);
}

static bool read_some(hdfs_reader *self, uint64_t offset, uint8_t *into, size_t length, size_t *got,
                      error *err)
{
    if (offset != self->following)
        block_stream_close(&self->stream);
    for (int64_t round = 0; context_continues(self->client->site.job, err);) {
        if (!holds(self->block, offset) && !find_block(self, offset, err))
            break;
        if (self->stream.socket == NULL && !choose_replica(self)) {
            if (!start_over(self, offset, round++, err))
                break;
        } else if (read_replica(self, offset, into, length, got, err)) {
            return true;
        } else if (!distrust_replica(self, err)) {
            break;
        }
    }
    self->block = NULL;
    return hadoop_cannot(&self->client->site, "read", self->path, err);
}

static bool reader_read_at(input *in, uint64_t offset, uint8_t *into, size_t length, error *err)
{
    for (size_t done = 0, got = 0; done < length; done += got) {
        if (!read_some((hdfs_reader *)in, offset + done, into + done, length - done, &got, err))
            return false;
    }
    return true;
}

static bool reader_read(input *in, uint8_t *into, size_t capacity, size_t *got, error *err)
{
    hdfs_reader *self = (hdfs_reader *)in;
    *got = MIN(capacity, in->size - self->position);
    self->position += *got;
    return reader_read_at(in, self->position - *got, into, *got, err);
}

static void reader_free(input *in)
{
    hdfs_reader *self = (hdfs_reader *)in;
    block_stream_close(&self->stream);
    arena_free(&self->layout_memory);
    arena_free(&self->memory);
    free(self);
}

/* A NameNode may be set to close a file before a DataNode has reported its last block, which it
 * leaves out of the length until then. */
static bool locate_whole(hdfs_reader *self, error *err)
{
    double start = clock_seconds();
    for (int64_t round = 0; locate(self, 0, err); round++) {
        const Pb__LocateReply__Layout *layout = self->layout;
        if (layout->is_open || layout->last == NULL || layout->last_block_complete)
            return true;
        if (clock_seconds() - start > REPORT_SECONDS)
            return error_set(err, "no DataNode has reported its last block to the NameNode");
        if (!context_sleep(self->client->site.job, back_off_seconds(0.01, 1, round), err))
            break;
    }
    return false;
}

static bool inspect(hdfs_reader *self, hdfs_detour *detour, error *err)
{
    if (!locate_whole(self, err))
        return false;
    /* The NameNode does not know how long an open block is, and a full one may end within a row. */
    if (self->layout->last != NULL && self->layout->is_open) {
        (void)error_set_kind(err, ERROR_BUSY, "it is still open for writing");
        return error_hint(err, "if its writer is gone, run `hdfs debug recoverLease -path %s`",
                          self->path);
    }
    self->base.size = self->layout->length;
    self->last_block_id = last_block_id(self);
    *detour = self->layout->has_encryption       ? DETOUR_ENCRYPTED
              : self->layout->has_erasure_coding ? DETOUR_ERASURE_CODED
                                                 : DETOUR_NONE;
    return true;
}

bool hdfs_open_reader(hdfs_client *client, const char *path, input **opened, hdfs_detour *detour,
                      error *err)
{
    static const input_functions functions = {reader_read, reader_read_at, reader_free};
    hdfs_reader *self = calloc(1, sizeof *self);
    if (self == NULL)
        return error_memory(err);
    self->client = client;
    self->base.functions = &functions;
    self->base.name = arena_format(&self->memory, err, "%s%s", client->site.url, path);
    self->path = arena_copy(&self->memory, slice_of(path), err);
    bool found = self->base.name != NULL && self->path != NULL && inspect(self, detour, err);
    if (found && *detour == DETOUR_NONE)
        *opened = &self->base;
    else
        reader_free(&self->base);
    return found;
}
