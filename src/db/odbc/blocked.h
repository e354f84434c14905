/* ODBC does not tell a connection's socket, but Linux tells what a thread is waiting for. */
#pragma once

#include <sys/types.h>

/* A duplicate of the socket for which that thread of this process is waiting now, or -1. */
int blocked_socket(pid_t thread);
