/* Writes a file as packets, each kept until all DataNodes have acknowledged it. The caller's thread
 * does the work: the socket's buffer lets the DataNodes run meanwhile. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fs/hdfs/pipeline.h"

#define WINDOW_BYTES (4 << 20)
#define COMPLETE_SECONDS 120.0

enum { WINDOW_LIMIT = 80, FLAG_CREATE = 1 };

/* The data has a fixed place in `room`; checksums and header go right before it. */
typedef struct {
    uint8_t *room;
    size_t length;
    slice frame;
} packet;

typedef struct {
    output base;
    pthread_mutex_t lock; /* against the keeper */
    kept_file kept;
    pipeline line;
    bool in_block, failed;
    size_t data_start, window;

    packet packets[WINDOW_LIMIT]; /* those in flight, the one being filled, and spare ones */
    size_t in_flight;
    int64_t sequence; /* of the oldest in flight */
    buffer ack;

    bool broken; /* `fault` and `bad_node` wait for recovery */
    size_t bad_node;
    error fault;
} hdfs_writer;

static bool break_at(hdfs_writer *self, size_t node)
{
    self->broken = true;
    self->bad_node = node < self->line.placement->n_nodes ? node : 0;
    return false;
}

/* The acknowledged packet's room becomes the first spare, so a slow writer needs few. */
static void retire_oldest(hdfs_writer *self)
{
    packet oldest = self->packets[0];
    self->line.placement->block->length += oldest.length;
    memmove(self->packets, self->packets + 1, self->in_flight * sizeof oldest);
    self->packets[self->in_flight--] = (packet){.room = oldest.room};
    self->sequence++;
}

/* This and the next two fail by breaking the pipeline. */
static bool receive_ack(hdfs_writer *self)
{
    packet_ack ack;
    if (!datanode_receive(self->line.socket, &self->ack, &self->fault))
        return break_at(self, 0);
    bool parsed = packet_parse_ack(buffer_slice(&self->ack), &ack);
    if (parsed && ack.status != 0) {
        (void)error_set(&self->fault, "%s", datanode_status_words(ack.status));
        return break_at(self, ack.bad_node);
    }
    if (parsed && ack.sequence == PACKET_HEARTBEAT)
        return true;
    if (!parsed || self->in_flight == 0 || ack.sequence != self->sequence ||
        ack.replies != self->line.placement->n_nodes) {
        (void)error_set(&self->fault, "it acknowledged something other than was sent");
        return break_at(self, 0);
    }
    retire_oldest(self);
    return true;
}

/* Takes what has arrived, and waits until at most `allowed` packets are in flight. */
static bool collect_acks(hdfs_writer *self, size_t allowed)
{
    while (self->in_flight > allowed || (self->in_flight > 0 && net_has_input(self->line.socket))) {
        if (!receive_ack(self))
            return false;
    }
    return true;
}

static bool transmit(hdfs_writer *self, slice frame)
{
    if (net_write(self->line.socket, frame, &self->fault))
        return true;
    /* The first node may have said, before it hung up, that another was to blame. */
    while (net_has_input(self->line.socket)) {
        if (!receive_ack(self))
            return false;
    }
    return break_at(self, 0);
}

/* Mends the pipeline as often as it takes to get down to `allowed` packets in flight. */
static bool settle(hdfs_writer *self, size_t allowed, bool closing, error *err)
{
    for (int64_t mended = 0; self->broken || !collect_acks(self, allowed); mended++) {
        *err = self->fault;
        if (mended >
            self->line.client->site.replication + self->line.client->settings.write_retries)
            return error_context(err, "one DataNode after another failed");
        if (!pipeline_recover(&self->line, self->bad_node, closing, err))
            return false;
        self->broken = false;
        if (closing && self->in_flight > 0)
            retire_oldest(self);
        for (size_t i = 0; i < self->in_flight && transmit(self, self->packets[i].frame); i++) {
        }
    }
    return true;
}

static packet *current_packet(hdfs_writer *self, error *err)
{
    packet *current = &self->packets[self->in_flight];
    if (current->room == NULL)
        current->room = malloc(self->data_start + (size_t)self->line.client->settings.packet_size);
    if (current->room == NULL)
        (void)error_memory(err);
    return current->room != NULL ? current : NULL;
}

/* An empty packet closes the block. */
static bool send_current(hdfs_writer *self, size_t allowed, error *err)
{
    packet *current = current_packet(self, err);
    if (current == NULL || !context_continues(self->line.client->site.job, err) ||
        (!self->in_block && !pipeline_next_block(&self->line, err)))
        return false;
    self->in_block = true;
    checksum_scheme scheme = self->line.client->settings.checksum;
    size_t sums_size = checksums_size(scheme, current->length);
    uint8_t *data = current->room + self->data_start, *sums = data - sums_size;
    packet_header header = {self->line.sent, self->sequence + (int64_t)self->in_flight,
                            current->length == 0, (uint32_t)current->length};
    checksums_compute(scheme, (slice){data, current->length}, sums);
    packet_put_header(&header, sums_size, sums - PACKET_HEADER_SIZE);
    current->frame = slice_between(sums - PACKET_HEADER_SIZE, data + current->length);
    self->line.sent += current->length;
    self->in_flight++;
    if (!self->broken)
        transmit(self, current->frame);
    return settle(self, allowed, header.is_last, err);
}

static bool end_block(hdfs_writer *self, error *err)
{
    if (!settle(self, 0, false, err) || !send_current(self, 0, err))
        return false;
    pipeline_disconnect(&self->line);
    self->in_block = false;
    return true;
}

static bool append(hdfs_writer *self, slice bytes, error *err)
{
    const hdfs_client *client = self->line.client;
    for (cursor rest = cursor_over(bytes); cursor_left(&rest) > 0;) {
        packet *current = current_packet(self, err);
        if (current == NULL)
            return false;
        uint64_t block_left =
            (uint64_t)client->site.block_size - (self->in_block ? self->line.sent : 0);
        size_t capacity = MIN((uint64_t)client->settings.packet_size, block_left);
        slice piece = cursor_take(&rest, MIN(capacity - current->length, cursor_left(&rest)));
        memcpy(current->room + self->data_start + current->length, piece.data, piece.length);
        current->length += piece.length;
        if (current->length == capacity && (!send_current(self, self->window - 1, err) ||
                                            (capacity == block_left && !end_block(self, err))))
            return false;
    }
    return true;
}

/* The NameNode agrees once a DataNode has reported the last block, usually within milliseconds. */
static bool complete(pipeline *line, error *err)
{
    Pb__Complete request = PB__COMPLETE__INIT;
    request.path = line->path;
    request.client = line->client->name;
    request.file_id = line->file_id;
    request.last = line->placement != NULL ? line->placement->block : NULL;
    double start = clock_seconds();
    for (double pause = 0.001; clock_seconds() - start < COMPLETE_SECONDS;) {
        const Pb__Outcome *reply = rpc_call(line->client->namenode, "complete", &request.base,
                                            &pb__outcome__descriptor, &line->memory, err);
        if (reply == NULL || reply->done)
            return reply != NULL;
        if (!context_sleep(line->client->site.job, pause, err))
            return false;
        pause = fmin(2 * pause, 1);
    }
    return error_set(err, "the DataNodes did not report its last block to the NameNode");
}

static bool flush_and_complete(hdfs_writer *self, error *err)
{
    return (self->packets[self->in_flight].length == 0 || send_current(self, 0, err)) &&
           (!self->in_block || end_block(self, err)) && complete(&self->line, err);
}

/* With no bytes, finishes. */
static bool advance(hdfs_writer *self, const slice *bytes, error *err)
{
    pthread_mutex_lock(&self->lock);
    bool done = (!self->failed || error_set(err, "an earlier write failed")) &&
                (bytes != NULL ? append(self, *bytes, err) : flush_and_complete(self, err));
    self->failed = !done;
    pthread_mutex_unlock(&self->lock);
    return done || hadoop_cannot(&self->line.client->site, "write", self->line.path, err);
}

static bool writer_write(output *out, slice bytes, error *err)
{
    return advance((hdfs_writer *)out, &bytes, err);
}

static bool writer_finish(output *out, error *err)
{
    return advance((hdfs_writer *)out, NULL, err);
}

static void writer_free(output *out)
{
    hdfs_writer *self = (hdfs_writer *)out;
    keeper_remove(self->line.client->keeper, &self->kept);
    pipeline_free(&self->line);
    for (size_t i = 0; i < WINDOW_LIMIT; i++)
        free(self->packets[i].room);
    buffer_free(&self->ack);
    pthread_mutex_destroy(&self->lock);
    free(self->line.path);
    free(self);
}

/* A failure here is mended by the next write. With nothing in flight, sending cannot block. */
static void keep_alive(void *owner)
{
    hdfs_writer *self = owner;
    if (pthread_mutex_trylock(&self->lock) != 0)
        return;
    if (self->in_block && !self->failed) {
        while (!self->broken && net_has_input(self->line.socket))
            receive_ack(self);
        uint8_t frame[PACKET_HEADER_SIZE];
        packet_put_header(&(packet_header){.sequence = PACKET_HEARTBEAT}, 0, frame);
        if (!self->broken && self->in_flight == 0)
            transmit(self, (slice){frame, sizeof frame});
    }
    pthread_mutex_unlock(&self->lock);
}

static bool create_file(pipeline *line, hdfs_detour *detour, error *err)
{
    const hadoop_site *site = &line->client->site;
    Pb__Mode masked = PB__MODE__INIT, unmasked = PB__MODE__INIT;
    unmasked.bits = 0666; /* counts under a default ACL */
    masked.bits = unmasked.bits & ~site->umask;
    Pb__Create request = PB__CREATE__INIT;
    request.path = line->path;
    request.client = line->client->name;
    request.masked = &masked;
    request.unmasked = &unmasked;
    request.flags = FLAG_CREATE;
    request.replication = (uint32_t)site->replication;
    request.block_size = (uint64_t)site->block_size;
    const Pb__StatusReply *reply = rpc_call(line->client->namenode, "create", &request.base,
                                            &pb__status_reply__descriptor, &line->memory, err);
    if (reply == NULL) {
        *detour = text_starts_with(err->message, HADOOP_IN_ZONE) ? DETOUR_ENCRYPTED : DETOUR_NONE;
        return *detour != DETOUR_NONE;
    }
    if (reply->status == NULL || reply->status->has_encryption)
        return error_set(err, "the NameNode did not create a plain file");
    line->file_id = reply->status->file_id;
    *detour = reply->status->has_erasure_coding ? DETOUR_ERASURE_CODED : DETOUR_NONE;
    return *detour == DETOUR_NONE || complete(line, err);
}

bool hdfs_open_writer(hdfs_client *client, const char *path, output **opened, hdfs_detour *detour,
                      error *err)
{
    static const output_functions functions = {writer_write, writer_finish, writer_free};
    hdfs_writer *self = malloc(sizeof *self);
    if (self == NULL)
        return error_memory(err);
    size_t packet_size = (size_t)client->settings.packet_size;
    size_t front = PACKET_HEADER_SIZE + checksums_size(client->settings.checksum, packet_size);
    *self = (hdfs_writer){.base = {&functions, 0},
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .kept = {keep_alive, self, NULL},
                          .line = {.client = client, .path = strdup(path)},
                          .data_start = roundup(front, 64),
                          .window = MIN(MAX(WINDOW_BYTES / packet_size, 2), WINDOW_LIMIT - 1)};
    bool created = (self->line.path != NULL || error_memory(err)) &&
                   keeper_add(client->keeper, &self->kept, err) &&
                   create_file(&self->line, detour, err);
    if (created && *detour == DETOUR_NONE)
        *opened = &self->base;
    else
        writer_free(&self->base);
    return created;
}
