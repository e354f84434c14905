/* TCP connections with time-outs, cancellation and optional protection. One thread uses a socket
 * at a time. In a cancelled job a wait lasts two seconds at most, so that tidying up still works
 * on a server that answers. */
#pragma once

#include "base/buffer.h"
#include "base/context.h"
#include "net/sasl.h"

typedef struct net_socket net_socket;

/* Time-outs are seconds without progress; 0 means none. */
typedef struct {
    const char *host;
    int port;
    double connect_timeout, read_timeout, write_timeout;
} net_target;

bool net_connect(const context *job, const net_target *target, net_socket **opened, error *err);
void net_close(net_socket *self); /* takes NULL */

bool net_write(net_socket *self, slice bytes, error *err);

/* Exactly `length` bytes. */
bool net_read(net_socket *self, void *into, size_t length, error *err);

/* Appends what has arrived, and at least one byte. */
bool net_read_some(net_socket *self, buffer *into, error *err);

/* Appends `length` bytes, or refuses more than `limit`. Memory grows only as they arrive. */
bool net_read_into(net_socket *self, uint64_t length, size_t limit, buffer *into, error *err);

/* The same for bytes that follow their length in four bytes, big-endian. */
bool net_read_frame(net_socket *self, size_t limit, buffer *into, error *err);

/* Whether bytes, or the end of the connection, are waiting to be read. */
bool net_has_input(net_socket *self);

/* From here on, bytes travel as frames wrapped by `sasl`, if it agreed on integrity or privacy.
 * The socket takes the client over in any case. */
void net_protect(net_socket *self, sasl_client *sasl);

typedef struct {
    slice key, counter;
} net_cipher_key;

/* From here on, bytes travel under AES in counter mode. */
bool net_encrypt(net_socket *self, net_cipher_key sending, net_cipher_key receiving, error *err);
