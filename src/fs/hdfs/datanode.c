#include "fs/hdfs/datanode.h"

#include <math.h>

#include "base/base64.h"

#define MESSAGE_LIMIT ((size_t)1 << 20)
#define SASL_MARK 0xdeadbeef

enum { PROTOCOL_VERSION = 28, SUITE_AES = 2, FIRST_OPEN_PORT = 1024 };

const char *datanode_status_words(uint64_t status)
{
    static const char *const words[] = {
        [2] = "a checksum is wrong",      [3] = "the request is invalid",
        [4] = "the block exists",         [5] = "the block token is not accepted",
        [7] = "it does not support that", [8] = "it is restarting"};
    return status < COUNT_OF(words) && words[status] != NULL ? words[status] : "it failed";
}

bool datanode_receive(net_socket *socket, buffer *into, error *err)
{
    uint8_t prefix[VARINT_ROOM];
    size_t count = 0;
    do {
        if (!net_read(socket, &prefix[count], 1, err))
            return false;
    } while (prefix[count++] >= 0x80 && count < sizeof prefix);
    cursor from = cursor_over((slice){prefix, count});
    into->length = 0;
    return net_read_into(socket, cursor_varint(&from), MESSAGE_LIMIT, into, err);
}

/* Sends `bytes` with the message appended, and returns the reply or NULL. Frees `bytes`. */
static void *exchange(net_socket *socket, buffer *bytes, const ProtobufCMessage *message,
                      const ProtobufCMessageDescriptor *reply_type, arena *memory, error *err)
{
    protobuf_append(bytes, message);
    void *reply = NULL;
    if (buffer_check(bytes, err) && net_write(socket, buffer_slice(bytes), err) &&
        datanode_receive(socket, bytes, err))
        reply = protobuf_parse(buffer_slice(bytes), reply_type, memory, err);
    buffer_free(bytes);
    return reply;
}

/* Sends our message, and feeds the DataNode's to SASL, whose answer replaces `token`. */
static Pb__Handshake *shake_hands(net_socket *socket, sasl_client *sasl, bool is_first,
                                  bool offer_aes, buffer *token, arena *memory, error *err)
{
    Pb__Handshake__Cipher aes = PB__HANDSHAKE__CIPHER__INIT, *ciphers = &aes;
    aes.suite = SUITE_AES;
    Pb__Handshake message = PB__HANDSHAKE__INIT;
    message.has_token = true;
    message.token = protobuf_bytes(buffer_slice(token));
    message.n_ciphers = offer_aes;
    message.ciphers = &ciphers;
    buffer bytes = {0};
    if (is_first)
        buffer_append_be32(&bytes, SASL_MARK);
    Pb__Handshake *reply =
        exchange(socket, &bytes, &message.base, &pb__handshake__descriptor, memory, err);
    token->length = 0;
    if (reply != NULL && reply->status != 0) {
        (void)error_set(err, "SASL failed: %s", reply->message);
        return NULL;
    }
    return reply != NULL && sasl_step(sasl, protobuf_slice(reply->token), token, err) ? reply
                                                                                      : NULL;
}

static bool switch_to_aes(net_socket *socket, sasl_client *sasl,
                          const Pb__Handshake__Cipher *cipher, error *err)
{
    buffer in = {0}, out = {0};
    bool done =
        (cipher->suite == SUITE_AES || error_set(err, "it chose a cipher other than AES")) &&
        sasl_unwrap(sasl, protobuf_slice(cipher->in_key), &in, err) &&
        sasl_unwrap(sasl, protobuf_slice(cipher->out_key), &out, err) &&
        net_encrypt(socket, (net_cipher_key){buffer_slice(&in), protobuf_slice(cipher->in_iv)},
                    (net_cipher_key){buffer_slice(&out), protobuf_slice(cipher->out_iv)}, err);
    buffer_free(&in);
    buffer_free(&out);
    return done;
}

static bool negotiate(const hdfs_client *client, net_socket *socket, const char *user,
                      ProtobufCBinaryData secret, unsigned levels, arena *memory, error *err)
{
    const char *password = base64_encode(memory, protobuf_slice(secret), err);
    sasl_client *sasl = NULL;
    if (user == NULL || password == NULL ||
        !sasl_open_digest(user, password, "hdfs/0", levels, &sasl, err))
        return false;
    buffer token = {0};
    const Pb__Handshake *reply = shake_hands(socket, sasl, true, false, &token, memory, err);
    bool offer_aes = client->settings.offer_aes && sasl->level == SASL_PRIVACY;
    if (reply != NULL)
        reply = shake_hands(socket, sasl, false, offer_aes, &token, memory, err);
    buffer_free(&token);
    if (reply != NULL && (!offer_aes || reply->n_ciphers == 0)) {
        net_protect(socket, sasl);
        return true;
    }
    bool done = reply != NULL && switch_to_aes(socket, sasl, reply->ciphers[0], err);
    sasl_free(sasl);
    return done;
}

bool datanode_encrypts_all(hdfs_client *client, bool *encrypts, error *err)
{
    if (client->encrypts_transfers == ENCRYPTS_UNKNOWN) {
        arena memory = {0};
        Pb__Empty nothing = PB__EMPTY__INIT;
        const Pb__DefaultsReply *reply =
            rpc_call(client->namenode, "getServerDefaults", &nothing.base,
                     &pb__defaults_reply__descriptor, &memory, err);
        if (reply != NULL)
            client->encrypts_transfers =
                reply->defaults->encrypt_transfers ? ENCRYPTS_YES : ENCRYPTS_NO;
        arena_free(&memory);
    }
    *encrypts = client->encrypts_transfers == ENCRYPTS_YES;
    return client->encrypts_transfers != ENCRYPTS_UNKNOWN;
}

/* With dfs.encrypt.data.transfer, the NameNode hands out the key. */
static bool negotiate_with_key(hdfs_client *client, net_socket *socket, arena *memory, error *err)
{
    Pb__Empty nothing = PB__EMPTY__INIT;
    const Pb__TransferKeyReply *reply =
        rpc_call(client->namenode, "getDataEncryptionKey", &nothing.base,
                 &pb__transfer_key_reply__descriptor, memory, err);
    if (reply == NULL)
        return false;
    if (reply->key == NULL)
        return error_set(err, "the NameNode has no key for encrypted transfers");
    const char *nonce = base64_encode(memory, protobuf_slice(reply->key->nonce), err);
    const char *user = nonce == NULL
                           ? NULL
                           : arena_format(memory, err, "%d %s %s", (int32_t)reply->key->id,
                                          reply->key->pool, nonce);
    return negotiate(client, socket, user, reply->key->secret, SASL_PRIVACY, memory, err);
}

static bool protect(hdfs_client *client, const datanode_request *request, net_socket *socket,
                    arena *memory, error *err)
{
    bool encrypts = false;
    if (!datanode_encrypts_all(client, &encrypts, err))
        return false;
    if (encrypts)
        return negotiate_with_key(client, socket, memory, err);
    /* A DataNode on a port that only root may open needs no other proof, and offers none. */
    if (client->settings.levels == 0 || !rpc_is_authenticated(client->namenode) ||
        request->node->id->port < FIRST_OPEN_PORT)
        return true;
    const char *user = base64_encode(memory, protobuf_slice(request->token->identifier), err);
    return negotiate(client, socket, user, request->token->password, client->settings.levels,
                     memory, err);
}

static Pb__BlockReply *send_request(const hdfs_client *client, const datanode_request *request,
                                    net_socket *socket, arena *memory, error *err)
{
    Pb__Access__Target target = PB__ACCESS__TARGET__INIT;
    target.block = request->block;
    target.token = request->token;
    Pb__Access access = PB__ACCESS__INIT;
    access.target = &target;
    access.client = client->name;
    *request->access = &access;
    buffer bytes = {0};
    buffer_append_be16(&bytes, PROTOCOL_VERSION);
    buffer_append_byte(&bytes, request->operation);
    Pb__BlockReply *reply =
        exchange(socket, &bytes, request->request, &pb__block_reply__descriptor, memory, err);
    *request->access = NULL;
    if (reply == NULL && client->settings.levels == 0 && rpc_is_authenticated(client->namenode))
        (void)error_hint(err, "set dfs.data.transfer.protection as the cluster does");
    return reply;
}

static net_target target_of(const hdfs_settings *settings, const datanode_request *request)
{
    const Pb__NodeId *id = request->node->id;
    double reading = settings->read_timeout, writing = settings->write_timeout;
    /* A packet that cannot be sent in that time cannot be acknowledged in it either. */
    if (reading > 0)
        writing = writing > 0 ? fmin(writing, reading) : reading;
    return (net_target){settings->use_host_names ? id->host : id->address, (int)id->port, reading,
                        reading > 0 ? reading + request->extra_seconds : 0,
                        writing > 0 ? writing + request->extra_seconds : 0};
}

bool datanode_start(hdfs_client *client, const datanode_request *request, arena *memory,
                    net_socket **opened, Pb__BlockReply **reply, error *err)
{
    net_target target = target_of(&client->settings, request);
    net_socket *socket = NULL;
    *reply = NULL;
    if (!net_connect(client->site.job, &target, &socket, err))
        return !client->settings.use_host_names &&
               error_hint(err, "if DataNodes are reached by name, not by the addresses that they "
                               "report, pass -D dfs.client.use.datanode.hostname=true");
    if (protect(client, request, socket, memory, err))
        *reply = send_request(client, request, socket, memory, err);
    if (*reply != NULL && (*reply)->status == 0) {
        *opened = socket;
        return true;
    }
    net_close(socket);
    if (*reply != NULL) {
        const char *said = (*reply)->message;
        (void)error_set(err, "%s",
                        said[0] != '\0' ? said : datanode_status_words((*reply)->status));
    }
    return error_context(err, "DataNode %s:%d", target.host, target.port);
}
