/* Keeps open files alive while their writers have nothing to write. A NameNode takes a file away
 * when its lease is not renewed, and DataNodes drop a pipeline that is silent. */
#pragma once

#include <pthread.h>

#include "fs/hdfs/rpc.h"

typedef struct keeper keeper;

typedef struct kept_file {
    void (*keep_alive)(void *owner); /* called from another thread; must not wait */
    void *owner;
    struct kept_file *next;
} kept_file;

/* Borrows the NameNode and the name. Its threads start with the first file. */
bool keeper_open(const context *job, rpc_client *namenode, const char *client_name,
                 double datanode_timeout, keeper **opened, error *err);
void keeper_close(keeper *self); /* takes NULL */

bool keeper_add(keeper *self, kept_file *file, error *err);

/* Once this returns, the file is left alone. It need not have been added. */
void keeper_remove(keeper *self, kept_file *file);
