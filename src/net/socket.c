#include "net/socket.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/evp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/cursor.h"

#define POLL_MILLISECONDS 50
#define CANCELLED_WAIT 2.0
#define STEP ((size_t)1 << 20)
#define WRAPPED_FRAME_LIMIT ((size_t)128 << 20)

struct net_socket {
    const context *job;
    int descriptor;
    double read_timeout, write_timeout;
    char peer[300];

    /* What came in behind the bytes that were asked for. Large reads do not pass through it. */
    uint8_t ahead[4096];
    cursor unread;

    sasl_client *sasl;
    EVP_CIPHER_CTX *encryption, *decryption;
    buffer outgoing, incoming, unwrapped;
    cursor unread_unwrapped;
};

typedef bool read_function(net_socket *self, void *into, size_t length, error *err);

static bool wait_for(net_socket *self, short event, double timeout, error *err)
{
    struct pollfd watched = {self->descriptor, event, 0};
    double start = clock_seconds();
    timeout = context_timeout(self->job, timeout);
    for (;;) {
        int ready = poll(&watched, 1, POLL_MILLISECONDS);
        if (ready > 0)
            return true;
        if (ready < 0 && errno != EINTR)
            return error_errno(err, errno, "cannot wait for %s", self->peer);
        double waited = clock_seconds() - start;
        if (waited > CANCELLED_WAIT && !context_continues(self->job, err))
            return false;
        if (timeout > 0 && waited > timeout)
            return error_set(err, "%s did not answer within %g seconds", self->peer, timeout);
    }
}

static bool connect_to(net_socket *self, const struct addrinfo *address, double timeout, error *err)
{
    if (self->descriptor >= 0)
        close(self->descriptor);
    self->descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int on = 1, failure = 0;
    socklen_t size = sizeof failure;
    if (self->descriptor < 0 ||
        setsockopt(self->descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        setsockopt(self->descriptor, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on) != 0 ||
        connect(self->descriptor, address->ai_addr, address->ai_addrlen) != 0)
        failure = errno;
    if (failure == EINPROGRESS) {
        if (!wait_for(self, POLLOUT, timeout, err))
            return false;
        if (getsockopt(self->descriptor, SOL_SOCKET, SO_ERROR, &failure, &size) != 0)
            failure = errno;
    }
    return failure == 0 || error_errno(err, failure, "cannot connect to %s", self->peer);
}

static bool connect_to_any(net_socket *self, const net_target *target, error *err)
{
    char port[16];
    snprintf(port, sizeof port, "%d", target->port);
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *addresses;
    int failure = getaddrinfo(target->host, port, &wanted, &addresses);
    if (failure != 0)
        return error_set(err, "cannot find the host %s: %s", target->host, gai_strerror(failure));
    bool connected = false;
    for (const struct addrinfo *at = addresses; at != NULL && !connected; at = at->ai_next)
        connected = connect_to(self, at, target->connect_timeout, err);
    freeaddrinfo(addresses);
    return connected;
}

bool net_connect(const context *job, const net_target *target, net_socket **opened, error *err)
{
    net_socket *self = calloc(1, sizeof *self);
    if (self == NULL)
        return error_memory(err);
    self->job = job;
    self->descriptor = -1;
    self->read_timeout = target->read_timeout;
    self->write_timeout = target->write_timeout;
    snprintf(self->peer, sizeof self->peer, "%s:%d", target->host, target->port);
    if (!connect_to_any(self, target, err)) {
        net_close(self);
        return false;
    }
    *opened = self;
    return true;
}

void net_close(net_socket *self)
{
    if (self == NULL)
        return;
    if (self->descriptor >= 0)
        close(self->descriptor);
    sasl_free(self->sasl);
    EVP_CIPHER_CTX_free(self->encryption);
    EVP_CIPHER_CTX_free(self->decryption);
    buffer_free(&self->outgoing);
    buffer_free(&self->incoming);
    buffer_free(&self->unwrapped);
    free(self);
}

static bool write_plain(net_socket *self, slice bytes, error *err)
{
    for (size_t done = 0; done < bytes.length;) {
        ssize_t sent = send(self->descriptor, bytes.data + done, bytes.length - done, MSG_NOSIGNAL);
        if (sent >= 0)
            done += (size_t)sent;
        else if (errno != EAGAIN && errno != EINTR)
            return error_errno(err, errno, "cannot send to %s", self->peer);
        else if (!wait_for(self, POLLOUT, self->write_timeout, err))
            return false;
    }
    return true;
}

static size_t copy_from(cursor *from, void *into, size_t wanted)
{
    slice taken = cursor_take(from, MIN(wanted, cursor_left(from)));
    if (taken.length > 0)
        memcpy(into, taken.data, taken.length);
    return taken.length;
}

static bool read_plain(net_socket *self, void *into, size_t length, error *err)
{
    for (size_t done = copy_from(&self->unread, into, length); done < length;) {
        struct iovec parts[] = {{(uint8_t *)into + done, length - done},
                                {self->ahead, sizeof self->ahead}};
        ssize_t got = readv(self->descriptor, parts, 2);
        if (got > 0) {
            size_t wanted = MIN((size_t)got, length - done);
            self->unread = cursor_over((slice){self->ahead, (size_t)got - wanted});
            done += wanted;
        } else if (got == 0) {
            return error_set(err, "%s closed the connection", self->peer);
        } else if (errno != EAGAIN && errno != EINTR) {
            return error_errno(err, errno, "cannot receive from %s", self->peer);
        } else if (!wait_for(self, POLLIN, self->read_timeout, err)) {
            return false;
        }
    }
    return true;
}

static bool append_with(read_function *read, net_socket *self, uint64_t length, size_t limit,
                        buffer *into, error *err)
{
    if (length > limit)
        return error_set(err, "%s announced a message of %llu bytes, above the limit of %zu",
                         self->peer, (unsigned long long)length, limit);
    for (size_t step = 0; length > 0; length -= step) {
        step = MIN(length, STEP);
        uint8_t *room = buffer_reserve(into, step);
        if (room == NULL)
            return error_memory(err);
        if (!read(self, room, step, err))
            return false;
        into->length += step;
    }
    return true;
}

static bool frame_with(read_function *read, net_socket *self, size_t limit, buffer *into,
                       error *err)
{
    uint32_t length = 0;
    return read(self, &length, sizeof length, err) &&
           append_with(read, self, be32toh(length), limit, into, err);
}

static bool read_wrapped(net_socket *self, void *into, size_t length, error *err)
{
    size_t done = 0;
    while ((done += copy_from(&self->unread_unwrapped, (uint8_t *)into + done, length - done)) <
           length) {
        self->incoming.length = self->unwrapped.length = 0;
        if (!frame_with(read_plain, self, WRAPPED_FRAME_LIMIT, &self->incoming, err) ||
            !sasl_unwrap(self->sasl, buffer_slice(&self->incoming), &self->unwrapped, err))
            return false;
        self->unread_unwrapped = cursor_over(buffer_slice(&self->unwrapped));
    }
    return true;
}

static bool apply_cipher(EVP_CIPHER_CTX *cipher, slice from, uint8_t *to, error *err)
{
    for (size_t done = 0; done < from.length; done += STEP) {
        int made = 0;
        if (!EVP_CipherUpdate(cipher, to + done, &made, from.data + done,
                              (int)MIN(STEP, from.length - done)))
            return error_set(err, "AES failed");
    }
    return true;
}

/* Puts into `outgoing` what travels in place of these bytes. */
static bool protect_piece(net_socket *self, slice piece, error *err)
{
    buffer *out = &self->outgoing;
    out->length = 0;
    if (self->encryption != NULL) {
        if (buffer_reserve(out, piece.length) == NULL)
            return error_memory(err);
        out->length = piece.length;
        return apply_cipher(self->encryption, piece, out->data, err);
    }
    buffer_append_be32(out, 0);
    if (!sasl_wrap(self->sasl, piece, out, err))
        return false;
    uint32_t length = htobe32((uint32_t)(out->length - sizeof length));
    memcpy(out->data, &length, sizeof length);
    return true;
}

bool net_write(net_socket *self, slice bytes, error *err)
{
    if (self->sasl == NULL && self->encryption == NULL)
        return write_plain(self, bytes, err);
    size_t most = self->encryption != NULL ? STEP : self->sasl->wrap_limit;
    for (cursor rest = cursor_over(bytes); cursor_left(&rest) > 0;) {
        if (!protect_piece(self, cursor_take(&rest, MIN(most, cursor_left(&rest))), err) ||
            !write_plain(self, buffer_slice(&self->outgoing), err))
            return false;
    }
    return true;
}

bool net_read(net_socket *self, void *into, size_t length, error *err)
{
    if (self->decryption != NULL)
        return read_plain(self, into, length, err) &&
               apply_cipher(self->decryption, (slice){into, length}, into, err);
    return (self->sasl != NULL ? read_wrapped : read_plain)(self, into, length, err);
}

bool net_read_into(net_socket *self, uint64_t length, size_t limit, buffer *into, error *err)
{
    return append_with(net_read, self, length, limit, into, err);
}

bool net_read_some(net_socket *self, buffer *into, error *err)
{
    const cursor *waiting = self->sasl != NULL ? &self->unread_unwrapped : &self->unread;
    return net_read_into(self, 1, 1, into, err) &&
           net_read_into(self, cursor_left(waiting), SIZE_MAX, into, err);
}

bool net_read_frame(net_socket *self, size_t limit, buffer *into, error *err)
{
    return frame_with(net_read, self, limit, into, err);
}

bool net_has_input(net_socket *self)
{
    return cursor_left(&self->unread) > 0 || cursor_left(&self->unread_unwrapped) > 0 ||
           poll(&(struct pollfd){self->descriptor, POLLIN, 0}, 1, 0) > 0;
}

void net_protect(net_socket *self, sasl_client *sasl)
{
    if (sasl_wraps(sasl))
        self->sasl = sasl;
    else
        sasl_free(sasl);
}

static bool start_cipher(EVP_CIPHER_CTX **cipher, net_cipher_key with, error *err)
{
    const EVP_CIPHER *kind = with.key.length == 16   ? EVP_aes_128_ctr()
                             : with.key.length == 24 ? EVP_aes_192_ctr()
                             : with.key.length == 32 ? EVP_aes_256_ctr()
                                                     : NULL;
    if (kind == NULL || with.counter.length != 16)
        return error_set(err, "the server sent an AES key of the wrong size");
    *cipher = EVP_CIPHER_CTX_new();
    if (*cipher == NULL || !EVP_EncryptInit(*cipher, kind, with.key.data, with.counter.data))
        return error_set(err, "cannot set up AES");
    return true;
}

bool net_encrypt(net_socket *self, net_cipher_key sending, net_cipher_key receiving, error *err)
{
    return start_cipher(&self->encryption, sending, err) &&
           start_cipher(&self->decryption, receiving, err);
}
