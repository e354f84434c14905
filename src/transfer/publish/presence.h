/* Lets runs on one machine see at once whether another is alive. A run holds a name among the
 * kernel's abstract sockets, which is given up however the process ends. */
#pragma once

#include "base/error.h"

#define RUN_ID_SIZE 34 /* MACHINE-RANDOM, each 16 hexadecimal digits */

typedef struct {
    char id[RUN_ID_SIZE];
    int descriptor;
} presence;

typedef enum { RUN_ALIVE, RUN_DEAD, RUN_ELSEWHERE } run_state;

bool presence_open(presence *self, error *err);
run_state presence_of(const presence *self, const char *id);
void presence_close(presence *self); /* takes a zeroed one */
