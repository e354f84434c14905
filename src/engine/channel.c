#include "engine/channel.h"

#include <pthread.h>
#include <stdlib.h>

struct channel {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool closed;
    size_t first, count, capacity;
    void *items[];
};

channel *channel_new(size_t capacity, error *err)
{
    channel *queue = malloc(sizeof *queue + capacity * sizeof(void *));
    if (queue == NULL) {
        error_memory(err);
        return NULL;
    }
    *queue = (channel){.lock = PTHREAD_MUTEX_INITIALIZER,
                       .changed = PTHREAD_COND_INITIALIZER,
                       .capacity = capacity};
    return queue;
}

void channel_free(channel *queue)
{
    free(queue);
}

static void announce_and_unlock(channel *queue)
{
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

bool channel_put(channel *queue, void *item)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->count == queue->capacity && !queue->closed)
        pthread_cond_wait(&queue->changed, &queue->lock);
    bool open = !queue->closed;
    if (open)
        queue->items[(queue->first + queue->count++) % queue->capacity] = item;
    announce_and_unlock(queue);
    return open;
}

void *channel_take(channel *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->count == 0 && !queue->closed)
        pthread_cond_wait(&queue->changed, &queue->lock);
    void *item = NULL;
    if (queue->count > 0) {
        item = queue->items[queue->first];
        queue->first = (queue->first + 1) % queue->capacity;
        queue->count--;
    }
    announce_and_unlock(queue);
    return item;
}

void channel_close(channel *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    announce_and_unlock(queue);
}
