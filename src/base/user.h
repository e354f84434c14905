/* The account that the process runs under. */
#pragma once

#include <stdbool.h>

typedef struct {
    const char *name, *home; /* point into `room` */
    char room[4096];
} user_account;

/* False if the system has no entry for it, as in some containers. */
bool user_current(user_account *user);
