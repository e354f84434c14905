/* Tuning of the socket to a database server. */
#pragma once

/* Waits a moment for much data to collect on the socket. A reader that is faster than its server
 * would otherwise be woken for every packet, which costs both sides more than the rows do. */
void db_gather(int socket);
