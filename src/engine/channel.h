/* A bounded queue of pointers between threads. */
#pragma once

#include "base/error.h"

typedef struct channel channel;

channel *channel_new(size_t capacity, error *err);
void channel_free(channel *queue); /* takes NULL; the items are the caller's */

/* Waits for room. False if the channel is closed. */
bool channel_put(channel *queue, void *item);

/* Waits for an item. NULL once the channel is closed and empty. */
void *channel_take(channel *queue);

void channel_close(channel *queue);
