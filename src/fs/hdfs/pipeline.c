#include "fs/hdfs/pipeline.h"

#include <stdio.h>

enum { STAGE_RESUME = 3, STAGE_RESUME_CLOSING = 5, STAGE_CREATE = 6 };
enum { NODE_LIMIT = 512 };

/* Each node waits this much longer than the next, so the one nearest a failure reports it. */
#define SECONDS_PER_NODE 5.0
#define SLOWEST_COPY 2e5 /* bytes a second */

static Pb__Placement *ask_for_placement(pipeline *self, const char *method,
                                        const ProtobufCMessage *request, arena *memory, error *err)
{
    const Pb__PlacementReply *reply = rpc_call(self->client->namenode, method, request,
                                               &pb__placement_reply__descriptor, memory, err);
    return reply != NULL ? reply->placement : NULL;
}

static bool check_nodes(const Pb__Placement *placement, error *err)
{
    size_t count = placement->n_nodes;
    return (count > 0 && count <= NODE_LIMIT && placement->n_storage_types == count &&
            placement->n_storage_ids == count) ||
           error_set(err, "the NameNode named no usable DataNodes");
}

static size_t index_of(const Pb__Placement *placement, const char *address)
{
    for (size_t i = 0; i < placement->n_nodes; i++) {
        const Pb__NodeId *id = placement->nodes[i]->id;
        char text[300];
        snprintf(text, sizeof text, "%s:%u", id->address, id->port);
        if (strcmp(text, address) == 0)
            return i;
    }
    return 0;
}

static void log_nodes(const pipeline *self)
{
    const Pb__Placement *at = self->placement;
    buffer nodes = {0};
    for (size_t i = 0; i < at->n_nodes; i++)
        buffer_format(&nodes, " %s:%u", at->nodes[i]->id->address, at->nodes[i]->id->port);
    log_detail(self->client->site.job, "blk_%lld of %s goes to%.*s", (long long)at->block->id,
               self->path, SLICE_FORMAT(buffer_slice(&nodes)));
    buffer_free(&nodes);
}

static bool connect_nodes(pipeline *self, uint32_t stage, uint64_t new_generation, size_t *bad_node,
                          error *err)
{
    Pb__Placement *at = self->placement;
    size_t behind = at->n_nodes - 1;
    protobuf_c_boolean pinned[NODE_LIMIT] = {0};
    Pb__Checksum checksum = PB__CHECKSUM__INIT;
    checksum.type = self->client->settings.checksum.type;
    checksum.chunk_size = self->client->settings.checksum.chunk_size;
    Pb__WriteBlock write = PB__WRITE_BLOCK__INIT;
    write.stage = stage;
    write.node_count = (uint32_t)at->n_nodes;
    write.bytes_acknowledged = at->block->length;
    write.bytes_sent = self->sent;
    write.new_generation = new_generation;
    write.checksum = &checksum;
    write.has_storage_type = true;
    write.storage_type = at->storage_types[0];
    write.storage_id = at->storage_ids[0];
    write.n_downstream = write.n_downstream_storage_types = write.n_downstream_storage_ids = behind;
    write.downstream = at->nodes + 1;
    write.downstream_storage_types = at->storage_types + 1;
    write.downstream_storage_ids = at->storage_ids + 1;
    write.n_downstream_pinned = at->n_nodes;
    write.downstream_pinned = pinned;
    Pb__Block block = *at->block;
    block.length = (uint64_t)self->client->site.block_size; /* the room to reserve */
    datanode_request request = {at->nodes[0],
                                DATANODE_WRITE,
                                &write.base,
                                &write.access,
                                &block,
                                at->token,
                                SECONDS_PER_NODE * (double)at->n_nodes};
    Pb__BlockReply *reply;
    bool started =
        datanode_start(self->client, &request, &self->memory, &self->socket, &reply, err);
    *bad_node = reply != NULL ? index_of(at, reply->first_bad_node) : 0;
    if (!started && *bad_node > 0)
        (void)error_set(err, "DataNode %s cannot be reached or refuses", reply->first_bad_node);
    if (started)
        log_nodes(self);
    return started;
}

static void forgive_all(pipeline *self)
{
    self->avoided_count = 0;
    arena_free(&self->avoided_memory);
}

/* Leaves `err` alone unless it fails. */
static bool avoid(pipeline *self, const Pb__Node *node, error *err)
{
    if (self->avoided_count == COUNT_OF(self->avoided))
        forgive_all(self);
    Pb__Node *copy = protobuf_copy(&node->base, &self->avoided_memory, err);
    if (copy != NULL)
        self->avoided[self->avoided_count++] = copy;
    return copy != NULL;
}

static Pb__Placement *add_block(pipeline *self, Pb__Block *previous, error *err)
{
    Pb__AddBlock request = PB__ADD_BLOCK__INIT;
    request.path = self->path;
    request.client = self->client->name;
    request.file_id = self->file_id;
    request.previous = previous;
    request.n_avoid = self->avoided_count;
    request.avoid = self->avoided;
    Pb__Placement *added = ask_for_placement(self, "addBlock", &request.base, &self->memory, err);
    return added != NULL && check_nodes(added, err) ? added : NULL;
}

/* Leaves `err` alone unless it fails. */
static bool abandon_block(pipeline *self, error *err)
{
    Pb__AbandonBlock request = PB__ABANDON_BLOCK__INIT;
    request.block = self->placement->block;
    request.path = self->path;
    request.client = self->client->name;
    request.file_id = self->file_id;
    error failure;
    bool done = rpc_tell(self->client->namenode, "abandonBlock", &request.base, true, &failure);
    if (!done)
        *err = failure;
    return done;
}

static bool start_block(pipeline *self, Pb__Block *previous, error *err)
{
    for (int64_t failures = 0;; failures++) {
        error refusal;
        self->placement = add_block(self, previous, &refusal);
        /* Nodes that failed earlier in a long file may be all there is, and be back. */
        if (self->placement == NULL && failures == 0 && self->avoided_count > 0) {
            forgive_all(self);
            self->placement = add_block(self, previous, &refusal);
        }
        if (self->placement == NULL) {
            if (failures > 0 && refusal.kind != ERROR_CANCELLED && refusal.kind != ERROR_MEMORY)
                return error_context(err, "no DataNode takes the data");
            *err = refusal;
            return false;
        }
        size_t bad_node = 0;
        self->sent = self->placement->block->length = 0;
        if (connect_nodes(self, STAGE_CREATE, 0, &bad_node, err))
            return true;
        if (err->kind == ERROR_MEMORY || !context_continues(self->client->site.job, err) ||
            !avoid(self, self->placement->nodes[bad_node], err) || !abandon_block(self, err))
            return false;
        if (failures >= self->client->settings.write_retries)
            return error_context(err, "no DataNode takes the data");
        log_warning(self->client->site.job, "%s; choosing other DataNodes", err->message);
    }
}

bool pipeline_next_block(pipeline *self, error *err)
{
    arena before = self->memory;
    self->memory = (arena){0};
    bool started = start_block(self, self->placement != NULL ? self->placement->block : NULL, err);
    arena_free(&before);
    return started;
}

static void remove_node(Pb__Placement *at, size_t index)
{
    for (size_t i = index; i + 1 < at->n_nodes; i++) {
        at->nodes[i] = at->nodes[i + 1];
        at->storage_types[i] = at->storage_types[i + 1];
        at->storage_ids[i] = at->storage_ids[i + 1];
    }
    at->n_storage_types = at->n_storage_ids = --at->n_nodes;
}

/* The index of a node of `wider` that `known` lacks; past the end if there is none. */
static size_t find_newcomer(const Pb__Placement *wider, const Pb__Placement *known)
{
    for (size_t i = 0; i < wider->n_nodes; i++) {
        bool is_new = true;
        for (size_t j = 0; j < known->n_nodes; j++)
            is_new &= strcmp(wider->nodes[i]->id->uuid, known->nodes[j]->id->uuid) != 0;
        if (is_new)
            return i;
    }
    return wider->n_nodes;
}

static bool copy_block(pipeline *self, const Pb__Placement *wider, size_t to, error *err)
{
    Pb__CopyBlock copy = PB__COPY_BLOCK__INIT;
    copy.n_nodes = copy.n_storage_types = copy.n_storage_ids = 1;
    copy.nodes = wider->nodes + to;
    copy.storage_types = wider->storage_types + to;
    copy.storage_ids = wider->storage_ids + to;
    datanode_request request = {self->placement->nodes[0],
                                DATANODE_COPY,
                                &copy.base,
                                &copy.access,
                                self->placement->block,
                                wider->token,
                                2 * SECONDS_PER_NODE + (double)self->sent / SLOWEST_COPY};
    Pb__BlockReply *reply;
    bool copied = datanode_start(self->client, &request, &self->memory, &self->socket, &reply, err);
    pipeline_disconnect(self);
    return copied;
}

static bool add_node(pipeline *self, error *err)
{
    Pb__Placement *at = self->placement;
    Pb__AddNode request = PB__ADD_NODE__INIT;
    request.path = self->path;
    request.client = self->client->name;
    request.file_id = self->file_id;
    request.block = at->block;
    request.n_nodes = request.n_storage_ids = at->n_nodes;
    request.nodes = at->nodes;
    request.storage_ids = at->storage_ids;
    request.n_avoid = self->avoided_count;
    request.avoid = self->avoided;
    request.wanted = 1;
    Pb__Placement *wider =
        ask_for_placement(self, "getAdditionalDatanode", &request.base, &self->memory, err);
    if (wider == NULL || !check_nodes(wider, err))
        return false;
    size_t added = find_newcomer(wider, at);
    if (added == wider->n_nodes || wider->n_nodes != at->n_nodes + 1)
        return error_set(err, "there is no other DataNode");
    if (!copy_block(self, wider, added, err))
        return false;
    wider->block = at->block;
    self->placement = wider;
    return true;
}

/* Without a replacement the block is still whole, and the NameNode copies it later. */
static void replace_if_due(pipeline *self)
{
    const hdfs_client *client = self->client;
    int64_t left = (int64_t)self->placement->n_nodes, wanted = client->site.replication;
    replacement_policy policy = client->settings.replacement;
    error failure;
    if ((policy == REPLACE_ALWAYS ||
         (policy == REPLACE_AT_HALF && wanted >= 3 && left <= wanted / 2)) &&
        !add_node(self, &failure))
        log_warning(client->site.job, "a block of %s stays at %lld of %lld replicas for now: %s",
                    self->path, (long long)left, (long long)wanted, failure.message);
}

static bool announce_nodes(pipeline *self, uint64_t generation, error *err)
{
    Pb__Placement *at = self->placement;
    Pb__NodeId *ids[NODE_LIMIT];
    for (size_t i = 0; i < at->n_nodes; i++)
        ids[i] = at->nodes[i]->id;
    Pb__Block before = *at->block;
    at->block->generation = generation;
    Pb__UpdatePipeline request = PB__UPDATE_PIPELINE__INIT;
    request.client = self->client->name;
    request.before = &before;
    request.after = at->block;
    request.n_nodes = request.n_storage_ids = at->n_nodes;
    request.nodes = ids;
    request.storage_ids = at->storage_ids;
    return rpc_tell(self->client->namenode, "updatePipeline", &request.base, true, err);
}

static bool drop_node(pipeline *self, size_t index, error *err)
{
    const context *job = self->client->site.job;
    const Pb__Node *node = self->placement->nodes[index];
    if (err->kind == ERROR_MEMORY || !context_continues(job, err) || !avoid(self, node, err))
        return false;
    if (self->placement->n_nodes == 1) {
        err->kind = ERROR_PASSING;
        return error_context(err, "all DataNodes that held a block have failed");
    }
    log_warning(job, "writing %s without DataNode %s:%u: %s", self->path, node->id->address,
                node->id->port, err->message);
    remove_node(self->placement, index);
    return true;
}

bool pipeline_recover(pipeline *self, size_t bad_node, bool closing, error *err)
{
    pipeline_disconnect(self);
    for (int64_t round = 0; drop_node(self, bad_node, err); round++) {
        if (!closing && round <= self->client->settings.write_retries)
            replace_if_due(self);
        /* A new generation makes the replicas that were left behind invalid. */
        Pb__NewGeneration request = PB__NEW_GENERATION__INIT;
        request.block = self->placement->block;
        request.client = self->client->name;
        const Pb__Placement *renewed =
            ask_for_placement(self, "updateBlockForPipeline", &request.base, &self->memory, err);
        if (renewed == NULL)
            return false;
        self->placement->token = renewed->token;
        uint64_t generation = renewed->block->generation;
        if (connect_nodes(self, closing ? STAGE_RESUME_CLOSING : STAGE_RESUME, generation,
                          &bad_node, err))
            return announce_nodes(self, generation, err);
    }
    return false;
}

void pipeline_disconnect(pipeline *self)
{
    net_close(self->socket);
    self->socket = NULL;
}

void pipeline_free(pipeline *self)
{
    pipeline_disconnect(self);
    arena_free(&self->memory);
    forgive_all(self);
}
