/* Writes a file as the body of one request. A small file is sent when it is finished; a larger
 * one streams through a thread, because libcurl pulls its bytes. */
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/cursor.h"
#include "fs/webhdfs/client.h"

#define SMALL_FILE ((size_t)256 << 10)

typedef struct {
    output base;
    webhdfs_call call;
    buffer start; /* the bytes written before the thread began */
    pthread_t thread;
    bool streaming, untouched;
    atomic_bool abandoned;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t changed;
    cursor offered;
    bool ended, answered, succeeded;
    error failure;
} web_writer;

static bool pull(void *source, uint8_t *into, size_t capacity, size_t *got, error *err)
{
    web_writer *self = source;
    self->untouched = false;
    pthread_mutex_lock(&self->lock);
    while (cursor_left(&self->offered) == 0 && !self->ended)
        pthread_cond_wait(&self->changed, &self->lock);
    *got = MIN(capacity, cursor_left(&self->offered));
    if (*got > 0)
        memcpy(into, cursor_take(&self->offered, *got).data, *got);
    if (cursor_left(&self->offered) == 0)
        pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return !self->abandoned || error_set(err, "the file was abandoned");
}

static void *upload(void *data)
{
    web_writer *self = data;
    bool succeeded = webhdfs_transfer(&self->call, &self->untouched, &self->failure);
    pthread_mutex_lock(&self->lock);
    self->answered = true;
    self->succeeded = succeeded && self->ended;
    if (succeeded && !self->ended)
        (void)error_set(&self->failure, "the server ended the upload early");
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static bool offer(web_writer *self, slice bytes, error *err)
{
    pthread_mutex_lock(&self->lock);
    self->offered = cursor_over(bytes);
    pthread_cond_broadcast(&self->changed);
    while (cursor_left(&self->offered) > 0 && !self->answered)
        pthread_cond_wait(&self->changed, &self->lock);
    bool taken = !self->answered;
    if (!taken)
        *err = self->failure;
    pthread_mutex_unlock(&self->lock);
    return taken;
}

static bool start_streaming(web_writer *self, error *err)
{
    self->call.request.pull = pull;
    self->call.request.source = self;
    self->call.request.stop = &self->abandoned;
    int failure = pthread_create(&self->thread, NULL, upload, self);
    self->streaming = failure == 0;
    bool started = (self->streaming || error_errno(err, failure, "cannot start a thread")) &&
                   offer(self, buffer_slice(&self->start), err);
    buffer_free(&self->start);
    return started;
}

static void stop_streaming(web_writer *self)
{
    pthread_mutex_lock(&self->lock);
    self->ended = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    self->streaming = false;
}

static bool writer_write(output *out, slice bytes, error *err)
{
    web_writer *self = (web_writer *)out;
    if (!self->streaming && self->start.length + bytes.length <= SMALL_FILE) {
        buffer_append_slice(&self->start, bytes);
        return buffer_check(&self->start, err);
    }
    return ((self->streaming || start_streaming(self, err)) && offer(self, bytes, err)) ||
           hadoop_cannot(self->call.client->site, "write", self->call.path, err);
}

static bool send_rest(web_writer *self, error *err)
{
    if (!self->streaming) {
        self->call.request.body = buffer_slice(&self->start);
        return webhdfs_transfer(&self->call, &self->untouched, err);
    }
    stop_streaming(self);
    if (!self->succeeded)
        *err = self->failure;
    return self->succeeded;
}

/* A DataNode closes the file on whatever it has received. */
static bool check_size(const web_writer *self, error *err)
{
    fs_entry status;
    return webhdfs_stat(self->call.client, self->call.path, &status, err) &&
           (status.size == self->base.written ||
            error_set(err, "only %" PRIu64 " of %" PRIu64 " bytes arrived", status.size,
                      self->base.written));
}

static bool writer_finish(output *out, error *err)
{
    web_writer *self = (web_writer *)out;
    return (send_rest(self, err) && (out->written == 0 || check_size(self, err))) ||
           hadoop_cannot(self->call.client->site, "write", self->call.path, err);
}

static void writer_free(output *out)
{
    web_writer *self = (web_writer *)out;
    self->abandoned = true;
    if (self->streaming)
        stop_streaming(self);
    webhdfs_call_free(&self->call);
    buffer_free(&self->start);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

bool webhdfs_open_writer(webhdfs_client *client, const char *path, bool replace, output **opened,
                         error *err)
{
    static const output_functions functions = {writer_write, writer_finish, writer_free};
    web_writer *self = malloc(sizeof *self);
    if (self == NULL)
        return error_memory(err);
    *self = (web_writer){.base.functions = &functions,
                         .call = {.client = client, .request.method = "PUT"},
                         .untouched = true,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER};
    const hadoop_site *site = client->site;
    self->call.path = arena_copy(&self->call.memory, slice_of(path), err);
    self->call.query = arena_format(
        &self->call.memory, err,
        "op=CREATE&overwrite=%s&createparent=false&permission=%o"
        "&unmaskedpermission=666&replication=%" PRId64 "&blocksize=%" PRId64,
        replace ? "true" : "false", 0666 & ~site->umask, site->replication, site->block_size);
    if (self->call.path == NULL || self->call.query == NULL) {
        writer_free(&self->base);
        return false;
    }
    *opened = &self->base;
    return true;
}
