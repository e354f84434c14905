#include "fs/hadoop/tokens.h"

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/base64.h"
#include "base/config.h"
#include "base/stream.h"
#include "base/vint.h"
#include "fs/hadoop/protobuf.h"

#define FILE_LIMIT ((size_t)16 << 20)

static slice take_bytes(cursor *from)
{
    return cursor_take(from, cursor_vint(from));
}

static void append_bytes(buffer *into, slice bytes)
{
    uint8_t length[VINT_ROOM];
    buffer_append_slice(into, slice_between(length, vint_put(length, bytes.length)));
    buffer_append_slice(into, bytes);
}

static Pb__TokenFile__Entry *take_entry(cursor *from, arena *memory, error *err)
{
    take_bytes(from); /* an alias */
    Pb__Token token = PB__TOKEN__INIT;
    token.identifier = protobuf_bytes(take_bytes(from));
    token.password = protobuf_bytes(take_bytes(from));
    token.kind = arena_copy(memory, take_bytes(from), err);
    token.service = arena_copy(memory, take_bytes(from), err);
    Pb__TokenFile__Entry entry = PB__TOKEN_FILE__ENTRY__INIT;
    entry.token = &token;
    return token.kind && token.service ? protobuf_copy(&entry.base, memory, err) : NULL;
}

static Pb__TokenFile *take_writable(cursor *from, arena *memory, error *err)
{
    size_t count = cursor_vint(from);
    if (count > cursor_left(from) / 5) {
        cursor_fail(from);
        count = 0;
    }
    Pb__TokenFile *file = arena_array(memory, 1, sizeof *file, err);
    if (file == NULL || !(file->entries = arena_array(memory, count, sizeof(void *), err)))
        return NULL;
    for (; file->n_entries < count && !from->failed; file->n_entries++) {
        if ((file->entries[file->n_entries] = take_entry(from, memory, err)) == NULL)
            return NULL;
    }
    return file;
}

bool hadoop_parse_tokens(slice file, arena *memory, Pb__TokenFile **tokens, error *err)
{
    cursor from = cursor_over(file);
    if (!slice_equal(cursor_take(&from, 4), slice_of("HDTS")))
        return error_set(err, "it is not a Hadoop token file");
    uint8_t version = cursor_byte(&from);
    if (version > 1)
        return error_set(err, "its version, %u, is not known", version);
    *tokens = version == 0 ? take_writable(&from, memory, err)
                           : protobuf_take(&from, &pb__token_file__descriptor, memory, err);
    return *tokens != NULL && (!from.failed || error_set(err, "it is cut short"));
}

/* A token names its server by host or by IP address. */
static bool names_address(const char *service, const hadoop_address *address)
{
    if (strcasecmp(service, address->authority) == 0)
        return true;
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM}, *found;
    if (getaddrinfo(address->host, NULL, &wanted, &found) != 0)
        return false;
    bool named = false;
    for (const struct addrinfo *at = found; at != NULL && !named; at = at->ai_next) {
        char host[64], text[80];
        if (getnameinfo(at->ai_addr, at->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST))
            continue;
        snprintf(text, sizeof text, "%s:%d", host, address->port);
        named = strcmp(text, service) == 0;
    }
    freeaddrinfo(found);
    return named;
}

static bool is_for(const Pb__Token *token, const hadoop_namenodes *namenodes)
{
    if (token == NULL || (strcmp(token->kind, "HDFS_DELEGATION_TOKEN") != 0 &&
                          !text_ends_with(token->kind, "WEBHDFS delegation")))
        return false;
    const char *colon = strchr(token->service, ':');
    if (text_starts_with(token->service, "ha-") && colon != NULL &&
        namenodes->nameservice != NULL && strcmp(colon + 1, namenodes->nameservice) == 0)
        return true;
    for (size_t i = 0; i < namenodes->count; i++) {
        if (names_address(token->service, &namenodes->addresses[i]))
            return true;
    }
    return false;
}

bool hadoop_find_token(const hadoop_namenodes *namenodes, arena *memory, const Pb__Token **token,
                       error *err)
{
    const char *configured = config_get(namenodes->job->config, "hadoop.token.files", "");
    const char *given = getenv("HADOOP_TOKEN_FILE_LOCATION");
    text_list paths = {0};
    if (!text_list_split(&paths, memory, configured, ',', err) ||
        !text_list_split(&paths, memory, given != NULL ? given : "", ',', err))
        return false;
    *token = NULL;
    for (size_t i = 0; i < paths.count; i++) {
        buffer file = {0};
        Pb__TokenFile *tokens = NULL;
        bool parsed = read_local_file(paths.items[i], FILE_LIMIT, &file, err) &&
                      hadoop_parse_tokens(buffer_slice(&file), memory, &tokens, err);
        buffer_free(&file);
        if (!parsed) {
            err->kind = ERROR_GENERAL;
            return error_context(err, "the token file %s", paths.items[i]);
        }
        for (size_t j = 0; j < tokens->n_entries; j++) {
            if (is_for(tokens->entries[j]->token, namenodes))
                *token = tokens->entries[j]->token;
        }
    }
    return true;
}

const char *hadoop_token_owner(const Pb__Token *token, arena *memory, error *err)
{
    cursor from = cursor_over(protobuf_slice(token->identifier));
    uint8_t version = cursor_byte(&from);
    slice owner = take_bytes(&from);
    if (version == 0 && owner.length > 0)
        return arena_copy(memory, owner, err);
    (void)error_set(err, "the delegation token for %s names no owner", token->service);
    return NULL;
}

const char *hadoop_token_for_url(const Pb__Token *token, arena *memory, error *err)
{
    buffer bytes = {0};
    append_bytes(&bytes, protobuf_slice(token->identifier));
    append_bytes(&bytes, protobuf_slice(token->password));
    append_bytes(&bytes, slice_of(token->kind));
    append_bytes(&bytes, slice_of(token->service));
    char *text = NULL;
    if (buffer_check(&bytes, err))
        text = base64_encode(memory, buffer_slice(&bytes), err);
    buffer_free(&bytes);
    for (char *at = text; at != NULL && *at != '\0'; at++)
        *at = *at == '+' ? '-' : *at == '/' ? '_' : *at == '=' ? '\0' : *at;
    return text;
}
