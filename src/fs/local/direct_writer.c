#include "fs/local/direct_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#define BLOCK_BYTES ((size_t)2 << 20) /* a huge page, which the kernel pins in one step */
#define BLOCK_COUNT 3

struct direct_writer {
    int descriptor;
    uint8_t *blocks; /* a ring */
    size_t filled;   /* of the block after those handed over */
    pthread_t thread;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    size_t handed_over, written;
    bool is_running;
    int problem;
};

static bool set_direct(int descriptor, bool is_direct)
{
    return fcntl(descriptor, F_SETFL, is_direct ? O_DIRECT : 0) == 0;
}

int write_fully(int descriptor, slice bytes)
{
    bool has_fallen_back = false;
    for (size_t done = 0; done < bytes.length;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(write(descriptor, bytes.data + done, bytes.length - done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINVAL || has_fallen_back)
            return count < 0 ? errno : ENOSPC;
        else if (!(has_fallen_back = set_direct(descriptor, false))) /* a short write misaligns */
            return EINVAL;
    }
    return 0;
}

static uint8_t *block_at(const direct_writer *self, size_t number)
{
    return self->blocks + number % BLOCK_COUNT * BLOCK_BYTES;
}

static void *write_blocks(void *data)
{
    direct_writer *self = data;
    pthread_mutex_lock(&self->lock);
    while (self->problem == 0 && (self->is_running || self->written < self->handed_over)) {
        if (self->written == self->handed_over) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        slice block = {block_at(self, self->written), BLOCK_BYTES};
        pthread_mutex_unlock(&self->lock);
        int problem = write_fully(self->descriptor, block);
        pthread_mutex_lock(&self->lock);
        self->problem = problem;
        self->written++;
        pthread_cond_signal(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* On a network file system each direct write would wait for a round trip. */
static bool is_on_local_disk(int descriptor)
{
    struct statfs facts;
    return fstatfs(descriptor, &facts) == 0 &&
           (facts.f_type == EXT4_SUPER_MAGIC || facts.f_type == XFS_SUPER_MAGIC);
}

direct_writer *direct_writer_start(int descriptor)
{
    direct_writer *self = is_on_local_disk(descriptor) ? calloc(1, sizeof *self) : NULL;
    if (self == NULL)
        return NULL;
    self->descriptor = descriptor;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    self->blocks = aligned_alloc(BLOCK_BYTES, BLOCK_COUNT * BLOCK_BYTES);
    if (self->blocks != NULL && set_direct(descriptor, true)) {
        (void)madvise(self->blocks, BLOCK_COUNT * BLOCK_BYTES, MADV_HUGEPAGE);
        self->is_running = true;
        if (pthread_create(&self->thread, NULL, write_blocks, self) == 0)
            return self;
        self->is_running = false;
        (void)set_direct(descriptor, false);
    }
    direct_writer_free(self);
    return NULL;
}

/* Also waits until the next block is free. */
static int hand_over(direct_writer *self)
{
    pthread_mutex_lock(&self->lock);
    self->handed_over++;
    self->filled = 0;
    pthread_cond_signal(&self->changed);
    while (self->problem == 0 && self->handed_over - self->written == BLOCK_COUNT)
        pthread_cond_wait(&self->changed, &self->lock);
    int problem = self->problem;
    pthread_mutex_unlock(&self->lock);
    return problem;
}

int direct_writer_add(direct_writer *self, slice bytes)
{
    int problem = 0;
    while (problem == 0 && bytes.length > 0) {
        size_t room = BLOCK_BYTES - self->filled,
               length = bytes.length < room ? bytes.length : room;
        memcpy(block_at(self, self->handed_over) + self->filled, bytes.data, length);
        self->filled += length;
        bytes = (slice){bytes.data + length, bytes.length - length};
        if (self->filled == BLOCK_BYTES)
            problem = hand_over(self);
    }
    return problem;
}

static void stop(direct_writer *self)
{
    if (!self->is_running)
        return;
    pthread_mutex_lock(&self->lock);
    self->is_running = false;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
}

int direct_writer_finish(direct_writer *self)
{
    stop(self);
    if (self->problem != 0)
        return self->problem;
    if (!set_direct(self->descriptor, false))
        return errno;
    return write_fully(self->descriptor, (slice){block_at(self, self->handed_over), self->filled});
}

void direct_writer_free(direct_writer *self)
{
    if (self == NULL)
        return;
    stop(self);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free(self->blocks);
    free(self);
}
