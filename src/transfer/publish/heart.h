/* Shows runs on other machines that this one lives: a thread writes the empty files STEM-0, STEM-1
 * and so on. The last two are kept, so that a listing made meanwhile has one of them. */
#pragma once

#include "fs/fs.h"

/* A zeroed one is at rest. */
typedef struct {
    file_system *fs;
    const char *stem;
    double period;
    unsigned beats;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool is_beating;
} heart;

/* Borrows the stem. */
bool heart_start(heart *self, file_system *fs, const char *stem, double period, error *err);

/* Also removes the files, over `fs`, which may be a new connection. */
bool heart_stop(heart *self, file_system *fs, error *err);
