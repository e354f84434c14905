#include "fs/hdfs/rpc_connection.h"

#include <fnmatch.h>
#include <sys/param.h>

#include "base/base64.h"
#include "base/config.h"

#define REPLY_LIMIT ((size_t)128 << 20)

enum { CALL_GREETING = -3, CALL_SASL = -33 };
enum { REPLY_SUCCESS, REPLY_ERROR, REPLY_FATAL };
enum {
    STATE_SUCCESS,
    STATE_NEGOTIATE,
    STATE_INITIATE,
    STATE_CHALLENGE,
    STATE_RESPONSE,
    STATE_WRAP
};

/* A frame is its length, a header, the method if it is a call, and the request. */
static bool build_frame(const rpc_connection *self, const rpc_exchange *call, buffer *frame,
                        error *err)
{
    Pb__CallHeader header = PB__CALL_HEADER__INIT;
    header.call_id = call->id;
    header.attempt = call->id < 0 ? -1 : call->attempt;
    header.client_id = protobuf_bytes((slice){self->client_id, sizeof self->client_id});
    frame->length = 0;
    buffer_append_be32(frame, 0);
    protobuf_append(frame, &header.base);
    if (call->method != NULL) {
        Pb__Method method = PB__METHOD__INIT;
        method.name = (char *)call->method;
        method.protocol = RPC_PROTOCOL;
        protobuf_append(frame, &method.base);
    }
    protobuf_append(frame, call->request);
    if (!buffer_check(frame, err))
        return false;
    uint32_t length = htobe32((uint32_t)(frame->length - sizeof length));
    memcpy(frame->data, &length, sizeof length);
    return true;
}

static bool send_wrapped(rpc_connection *self, slice piece, error *err)
{
    buffer token = {0};
    bool wrapped = sasl_wrap(self->sasl, piece, &token, err);
    Pb__Sasl message = PB__SASL__INIT;
    message.state = STATE_WRAP;
    message.has_token = true;
    message.token = protobuf_bytes(buffer_slice(&token));
    rpc_exchange envelope = {.id = CALL_SASL, .request = &message.base};
    bool sent = wrapped && build_frame(self, &envelope, &self->wire, err) &&
                net_write(self->socket, buffer_slice(&self->wire), err);
    buffer_free(&token);
    return sent;
}

static bool send_request(rpc_connection *self, const rpc_exchange *call, error *err)
{
    if (!build_frame(self, call, &self->frame, err))
        return false;
    if (call->id == CALL_SASL || !sasl_wraps(self->sasl))
        return net_write(self->socket, buffer_slice(&self->frame), err);
    for (cursor rest = cursor_over(buffer_slice(&self->frame)); cursor_left(&rest) > 0;) {
        size_t length = MIN(self->sasl->wrap_limit, cursor_left(&rest));
        if (!send_wrapped(self, cursor_take(&rest, length), err))
            return false;
    }
    return true;
}

static hadoop_outcome parse_reply(rpc_connection *self, cursor from, rpc_exchange *call, error *err)
{
    const Pb__ReplyHeader *header =
        protobuf_take(&from, &pb__reply_header__descriptor, call->memory, err);
    if (header == NULL)
        return HADOOP_UNREACHABLE;
    if (header->status != REPLY_SUCCESS) {
        hadoop_outcome outcome = hadoop_explain(header->exception, header->message, err);
        if (header->status != REPLY_ERROR || call->id == CALL_SASL)
            rpc_disconnect(self);
        return outcome;
    }
    if ((int32_t)header->call_id != call->id)
        (void)error_set(err, "the NameNode answered another call");
    else
        call->reply = protobuf_take(&from, call->reply_type, call->memory, err);
    return call->reply != NULL ? HADOOP_DONE : HADOOP_UNREACHABLE;
}

static hadoop_outcome receive_frame(rpc_connection *self, rpc_exchange *call, error *err)
{
    self->wire.length = 0;
    call->reply = NULL;
    if (!net_read_frame(self->socket, REPLY_LIMIT, &self->wire, err))
        return HADOOP_UNREACHABLE;
    return parse_reply(self, cursor_over(buffer_slice(&self->wire)), call, err);
}

/* The server wraps each reply whole. */
static hadoop_outcome receive_wrapped(rpc_connection *self, rpc_exchange *call, error *err)
{
    rpc_exchange envelope = {
        .id = CALL_SASL, .reply_type = &pb__sasl__descriptor, .memory = call->memory};
    hadoop_outcome outcome = receive_frame(self, &envelope, err);
    const Pb__Sasl *message = envelope.reply;
    if (message == NULL) {
        if (err->kind != ERROR_CANCELLED) /* unprotected words are no fact about a file */
            err->kind = ERROR_GENERAL;
        return outcome;
    }
    self->frame.length = 0;
    if (!sasl_unwrap(self->sasl, protobuf_slice(message->token), &self->frame, err))
        return HADOOP_UNREACHABLE;
    cursor from = cursor_over(buffer_slice(&self->frame));
    return parse_reply(self, cursor_over(cursor_take(&from, cursor_be32(&from))), call, err);
}

/* A server that refuses a client without SASL says why and hangs up, perhaps before we have sent
 * all. Its words then replace the failure of the send. */
static hadoop_outcome hear_refusal(rpc_connection *self, error *err)
{
    arena memory = {0};
    error why;
    rpc_exchange any = {.id = CALL_SASL, .reply_type = &pb__sasl__descriptor, .memory = &memory};
    bool refused = self->sasl == NULL && err->kind != ERROR_CANCELLED &&
                   net_has_input(self->socket) && receive_frame(self, &any, &why) == HADOOP_REFUSED;
    arena_free(&memory);
    if (refused)
        *err = why;
    return refused ? HADOOP_REFUSED : HADOOP_UNREACHABLE;
}

hadoop_outcome rpc_send_and_receive(rpc_connection *self, rpc_exchange *call, error *err)
{
    bool wrapped = call->id != CALL_SASL && sasl_wraps(self->sasl);
    hadoop_outcome outcome = send_request(self, call, err)
                                 ? (wrapped ? receive_wrapped : receive_frame)(self, call, err)
                                 : hear_refusal(self, err);
    if (outcome == HADOOP_UNREACHABLE)
        rpc_disconnect(self);
    return outcome;
}

/* As in Hadoop, the server names its principal, and a pattern may restrict that. */
static const char *server_principal(const hadoop_site *site, const Pb__Sasl__Offer *offer,
                                    arena *memory, error *err)
{
    const config *properties = site->job->config;
    const char *key = "dfs.namenode.kerberos.principal.pattern";
    const char *pattern = config_get(properties, key, "*");
    const char *configured = config_get(properties, "dfs.namenode.kerberos.principal", "");
    const char *realm = strchr(configured, '@');
    realm = realm != NULL ? realm + 1 : kerberos_default_realm(memory, err);
    const char *offered =
        realm ? arena_format(memory, err, "%s/%s@%s", offer->service, offer->host, realm) : NULL;
    if (offered == NULL || fnmatch(pattern, offered, 0) == 0)
        return offered;
    (void)error_set(err, "the NameNode's principal %s does not match %s", offered, key);
    return NULL;
}

static bool open_mechanism(rpc_connection *self, const Pb__Sasl__Offer *offer, arena *memory,
                           error *err)
{
    const hadoop_site *site = self->site;
    if (site->token == NULL) {
        const char *server = server_principal(site, offer, memory, err);
        return server != NULL &&
               sasl_open_gssapi(site->login, server, self->levels, &self->sasl, err);
    }
    const char *user = base64_encode(memory, protobuf_slice(site->token->identifier), err);
    const char *password = base64_encode(memory, protobuf_slice(site->token->password), err);
    const char *uri = arena_format(memory, err, "%s/%s", offer->service, offer->host);
    return user != NULL && password != NULL && uri != NULL &&
           sasl_open_digest(user, password, uri, self->levels, &self->sasl, err);
}

static Pb__Sasl__Offer *find_offer(const Pb__Sasl *message, const char *mechanism)
{
    for (size_t i = 0; i < message->n_offers; i++) {
        if (strcmp(message->offers[i]->mechanism, mechanism) == 0)
            return message->offers[i];
    }
    return NULL;
}

/* Takes the mechanism for which we have credentials, or else none, if that is on offer. */
static bool choose_offer(rpc_connection *self, Pb__Sasl *received, arena *memory, Pb__Sasl *next,
                         error *err)
{
    const char *mechanism = self->site->token != NULL ? "DIGEST-MD5" : "GSSAPI";
    Pb__Sasl__Offer *offer = find_offer(received, mechanism);
    if (offer != NULL && !open_mechanism(self, offer, memory, err))
        return false;
    if (offer == NULL && (offer = find_offer(received, "")) == NULL)
        return error_set(err, "the NameNode does not offer %s", mechanism);
    received->token = offer->challenge;
    offer->has_challenge = false;
    next->state = STATE_INITIATE;
    next->n_offers = 1;
    next->offers = received->offers;
    next->offers[0] = offer;
    return true;
}

/* Fills in our answer to the server's message. Its token lives in `token`. */
static bool answer(rpc_connection *self, Pb__Sasl *received, arena *memory, Pb__Sasl *next,
                   buffer *token, error *err)
{
    *next = (Pb__Sasl)PB__SASL__INIT;
    next->state = STATE_RESPONSE;
    token->length = 0;
    if ((self->sasl == NULL && !choose_offer(self, received, memory, next, err)) ||
        (self->sasl != NULL && !sasl_step(self->sasl, protobuf_slice(received->token), token, err)))
        return false;
    next->has_token = self->sasl != NULL;
    next->token = protobuf_bytes(buffer_slice(token));
    return true;
}

static bool conclude(rpc_connection *self, const Pb__Sasl *success, buffer *token, error *err)
{
    if (self->sasl == NULL) {
        if (self->may_fall_back || !self->site->secure)
            return true;
        (void)error_set(err, "the settings ask for Kerberos, but the NameNode has none");
        return error_hint(
            err, "if that is right, pass -D ipc.client.fallback-to-simple-auth-allowed=true");
    }
    if (!self->sasl->complete && !sasl_step(self->sasl, protobuf_slice(success->token), token, err))
        return false;
    return self->sasl->complete || error_set(err, "the NameNode did not prove who it is");
}

static hadoop_outcome authenticate(rpc_connection *self, arena *memory, buffer *token, error *err)
{
    Pb__Sasl next = PB__SASL__INIT;
    next.state = STATE_NEGOTIATE;
    rpc_exchange call = {CALL_SASL, 0, NULL, &next.base, &pb__sasl__descriptor, memory, NULL};
    for (int round = 0; round < 8; round++) {
        hadoop_outcome outcome = rpc_send_and_receive(self, &call, err);
        Pb__Sasl *received = call.reply;
        if (outcome != HADOOP_DONE || received == NULL)
            return outcome;
        if (received->state == STATE_SUCCESS)
            return conclude(self, received, token, err) ? HADOOP_DONE : HADOOP_REFUSED;
        if (!answer(self, received, memory, &next, token, err))
            return HADOOP_REFUSED;
        if (self->sasl == NULL) { /* the server does not acknowledge the choice of no mechanism */
            bool chosen = conclude(self, received, token, err) && send_request(self, &call, err);
            return chosen ? HADOOP_DONE : HADOOP_REFUSED;
        }
    }
    (void)error_set(err, "the NameNode does not end its SASL exchange");
    return HADOOP_REFUSED;
}

static bool greet(rpc_connection *self, error *err)
{
    const hadoop_site *site = self->site;
    Pb__Greeting__User user = PB__GREETING__USER__INIT;
    user.effective = (char *)(site->acting_for != NULL ? site->acting_for : site->user);
    if (site->acting_for != NULL && self->sasl == NULL)
        user.real = (char *)site->user;
    Pb__Greeting greeting = PB__GREETING__INIT;
    greeting.protocol = RPC_PROTOCOL;
    if (site->token == NULL || self->sasl == NULL)
        greeting.user = &user;
    return send_request(self, &(rpc_exchange){.id = CALL_GREETING, .request = &greeting.base}, err);
}

hadoop_outcome rpc_connect(rpc_connection *self, const hadoop_address *address, error *err)
{
    bool use_sasl = self->site->secure || self->site->token != NULL;
    const uint8_t preamble[] = {'h', 'r', 'p', 'c', 9, 0, use_sasl ? (uint8_t)CALL_SASL : 0};
    net_target target = {address->host, address->port, self->connect_timeout, self->call_timeout,
                         self->call_timeout};
    hadoop_outcome outcome = HADOOP_UNREACHABLE;
    if (net_connect(self->site->job, &target, &self->socket, err) &&
        net_write(self->socket, (slice){preamble, sizeof preamble}, err)) {
        arena memory = {0};
        buffer token = {0};
        outcome = use_sasl ? authenticate(self, &memory, &token, err) : HADOOP_DONE;
        buffer_free(&token);
        arena_free(&memory);
    }
    if (outcome == HADOOP_DONE && !greet(self, err))
        outcome = hear_refusal(self, err);
    if (outcome != HADOOP_DONE)
        rpc_disconnect(self);
    return outcome;
}

void rpc_disconnect(rpc_connection *self)
{
    net_close(self->socket);
    sasl_free(self->sasl);
    self->socket = NULL;
    self->sasl = NULL;
    buffer_free(&self->frame);
    buffer_free(&self->wire);
}
