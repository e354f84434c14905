/* Tuning of the socket to a database server. */
#pragma once

#include <stdbool.h>

#define DB_GATHER_BYTES (512 << 10)

/* Waits a moment for much data to collect on the socket. A reader that is faster than its server
 * would otherwise be woken for every packet, which costs both sides more than the rows do.
 * True if DB_GATHER_BYTES are there, or the stream has ended. */
bool db_gather(int socket);
