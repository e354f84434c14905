/* RFC 2831, with 3DES for privacy: the cipher that every Java server offers. */
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <stdlib.h>

#include "base/cursor.h"
#include "base/hex.h"
#include "base/random.h"
#include "net/sasl.h"

enum { HASH = 16, HASH_TEXT = 2 * HASH + 1, MAC = 10, TRAILER = 6, DES_BLOCK = 8 };
enum { WRAP_OVERHEAD = DES_BLOCK + MAC + TRAILER, CHALLENGE_LIMIT = 2048 };

typedef struct {
    uint8_t signing_key[HASH];
    uint32_t sequence;
    EVP_CIPHER_CTX *cipher; /* NULL without privacy */
} direction;

typedef struct {
    sasl_client base;
    const char *user, *password, *uri;
    char proof[HASH_TEXT]; /* what the server must answer; empty before the first step */
    direction sending, receiving;
    buffer scratch;
    arena memory;
} digest_client;

typedef struct {
    const char *realm, *nonce, *qop, *cipher, *maxbuf, *rspauth;
} directives;

/* Reads up to `end`, which does not count inside quotes. */
static const char *read_word(cursor *from, uint8_t end, arena *memory, error *err)
{
    buffer word = {0};
    for (bool quoted = false; cursor_left(from) > 0;) {
        uint8_t byte = cursor_byte(from);
        if (byte == end && !quoted)
            break;
        if (byte == '"')
            quoted = !quoted;
        else if (quoted || byte > ' ')
            buffer_append_byte(&word, byte == '\\' ? cursor_byte(from) : byte);
    }
    return arena_take(memory, &word, err);
}

static bool parse_directives(slice challenge, directives *found, arena *memory, error *err)
{
    if (challenge.length > CHALLENGE_LIMIT)
        return error_set(err, "the server's DIGEST-MD5 challenge is too long");
    *found = (directives){"", "", "auth", "", "65536", ""};
    const char *names[] = {"realm", "nonce", "qop", "cipher", "maxbuf", "rspauth"};
    const char **places[] = {&found->realm,  &found->nonce,  &found->qop,
                             &found->cipher, &found->maxbuf, &found->rspauth};
    for (cursor from = cursor_over(challenge); cursor_left(&from) > 0;) {
        const char *name = read_word(&from, '=', memory, err);
        const char *value = read_word(&from, ',', memory, err);
        if (name == NULL || value == NULL)
            return false;
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            if (strcasecmp(name, names[i]) == 0)
                *places[i] = value;
        }
    }
    return true;
}

/* The MD5 of `start`, which is a hash or NULL, and the formatted text. */
PRINTF_LIKE(4)
static bool hash(uint8_t *result, const uint8_t *start, error *err, const char *format, ...)
{
    buffer text = {0};
    if (start != NULL)
        buffer_append(&text, start, HASH);
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&text, format, arguments);
    va_end(arguments);
    bool done = buffer_check(&text, err) &&
                (EVP_Digest(text.data, text.length, result, NULL, EVP_md5(), NULL) ||
                 error_set(err, "OpenSSL refuses MD5, which Hadoop's tokens need"));
    buffer_free(&text);
    return done;
}

static char *spell_hash(const uint8_t *bytes, char *text)
{
    *hex_put(text, (slice){bytes, HASH}) = '\0';
    return text;
}

static const char *qop_name(sasl_level level)
{
    return level == SASL_PRIVACY ? "auth-conf" : level == SASL_INTEGRITY ? "auth-int" : "auth";
}

typedef struct {
    const char *nonce;
    char client_nonce[HASH_TEXT];
    uint8_t key[HASH];
} session;

static bool compute_proof(const digest_client *self, const session *with, const char *method,
                          char *proof, error *err)
{
    bool wraps = self->base.level != SASL_AUTHENTICATION;
    uint8_t digest[HASH];
    char key[HASH_TEXT], request[HASH_TEXT];
    if (!hash(digest, NULL, err, "%s:%s%s", method, self->uri,
              wraps ? ":00000000000000000000000000000000" : "") ||
        !hash(digest, NULL, err, "%s:%s:00000001:%s:%s:%s", spell_hash(with->key, key), with->nonce,
              with->client_nonce, qop_name(self->base.level), spell_hash(digest, request)))
        return false;
    spell_hash(digest, proof);
    return true;
}

/* DES takes seven bits of key from each byte. */
static void spread_des_key(const uint8_t *seven, uint8_t *eight)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < 7; i++)
        bits = bits << 8 | seven[i];
    for (size_t i = 0; i < 8; i++)
        eight[i] = (uint8_t)(bits >> (49 - 7 * i) << 1);
}

static bool derive_keys(digest_client *self, const session *with, bool sending, error *err)
{
    direction *side = sending ? &self->sending : &self->receiving;
    const char *way = sending ? "client-to-server" : "server-to-client";
    uint8_t sealing[HASH], key[2 * DES_BLOCK];
    if (!hash(side->signing_key, with->key, err,
              "Digest session key to %s signing key magic constant", way) ||
        !hash(sealing, with->key, err, "Digest H(A1) to %s sealing key magic constant", way))
        return false;
    if (self->base.level != SASL_PRIVACY)
        return true;
    spread_des_key(sealing, key);
    spread_des_key(sealing + 7, key + DES_BLOCK);
    side->cipher = EVP_CIPHER_CTX_new();
    if (side->cipher == NULL ||
        !EVP_CipherInit(side->cipher, EVP_des_ede_cbc(), key, sealing + DES_BLOCK, sending) ||
        !EVP_CIPHER_CTX_set_padding(side->cipher, 0))
        return error_set(err, "OpenSSL refuses 3DES, which privacy with Hadoop's tokens needs");
    return true;
}

static bool accept_terms(digest_client *self, const directives *terms, error *err)
{
    unsigned offered = 0;
    unsigned long room = strtoul(terms->maxbuf, NULL, 10);
    if (terms->nonce[0] == '\0' || room <= WRAP_OVERHEAD || room > 0xffffff)
        return error_set(err, "the server's DIGEST-MD5 challenge is malformed");
    if (!sasl_parse_levels(terms->qop, &offered, err) ||
        !sasl_choose_level(&self->base, offered, err))
        return false;
    if (self->base.level == SASL_PRIVACY && strstr(terms->cipher, "3des") == NULL)
        return error_set(err, "the server offers the ciphers '%s', but not 3des", terms->cipher);
    self->base.wrap_limit = room - WRAP_OVERHEAD;
    return true;
}

static void append_quoted(buffer *into, const char *name, const char *value)
{
    buffer_format(into, "%s=\"", name);
    for (; *value != '\0'; value++)
        buffer_format(into, *value == '"' || *value == '\\' ? "\\%c" : "%c", *value);
    buffer_append_text(into, "\",");
}

static bool respond(digest_client *self, const directives *terms, buffer *response, error *err)
{
    session with = {.nonce = terms->nonce};
    uint8_t bytes[HASH];
    char ours[HASH_TEXT];
    if (!random_fill(bytes, sizeof bytes, err))
        return false;
    spell_hash(bytes, with.client_nonce);
    if (!accept_terms(self, terms, err) ||
        !hash(bytes, NULL, err, "%s:%s:%s", self->user, terms->realm, self->password) ||
        !hash(with.key, bytes, err, ":%s:%s", with.nonce, with.client_nonce) ||
        !compute_proof(self, &with, "AUTHENTICATE", ours, err) ||
        !compute_proof(self, &with, "", self->proof, err) || !derive_keys(self, &with, true, err) ||
        !derive_keys(self, &with, false, err))
        return false;
    append_quoted(response, "username", self->user);
    if (terms->realm[0] != '\0')
        append_quoted(response, "realm", terms->realm);
    append_quoted(response, "nonce", with.nonce);
    append_quoted(response, "cnonce", with.client_nonce);
    append_quoted(response, "digest-uri", self->uri);
    if (self->base.level == SASL_PRIVACY)
        append_quoted(response, "cipher", "3des");
    buffer_format(response, "charset=utf-8,nc=00000001,qop=%s,response=%s",
                  qop_name(self->base.level), ours);
    return true;
}

static bool digest_step(sasl_client *base, slice challenge, buffer *response, error *err)
{
    digest_client *self = (digest_client *)base;
    directives found;
    if (!parse_directives(challenge, &found, &self->memory, err))
        return false;
    if (self->proof[0] == '\0')
        return respond(self, &found, response, err);
    base->complete = strlen(found.rspauth) == HASH_TEXT - 1 &&
                     CRYPTO_memcmp(found.rspauth, self->proof, HASH_TEXT) == 0;
    return base->complete || error_set(err, "the server could not prove that it knows the token");
}

static bool sign(digest_client *self, const direction *side, slice message, uint8_t *mac,
                 error *err)
{
    self->scratch.length = 0;
    buffer_append_be32(&self->scratch, side->sequence);
    buffer_append_slice(&self->scratch, message);
    if (!buffer_check(&self->scratch, err))
        return false;
    if (!HMAC(EVP_md5(), side->signing_key, HASH, self->scratch.data, self->scratch.length, mac,
              NULL))
        return error_set(err, "HMAC-MD5 failed");
    return true;
}

/* Encrypts or decrypts the end of the buffer in place. */
static bool apply_cipher(const direction *side, buffer *bytes, size_t start, error *err)
{
    int made = 0;
    if (!buffer_check(bytes, err))
        return false;
    if (side->cipher != NULL &&
        !EVP_CipherUpdate(side->cipher, bytes->data + start, &made, bytes->data + start,
                          (int)(bytes->length - start)))
        return error_set(err, "3DES failed");
    return true;
}

static bool digest_wrap(sasl_client *base, slice plain, buffer *into, error *err)
{
    digest_client *self = (digest_client *)base;
    uint8_t mac[HASH];
    if (!sign(self, &self->sending, plain, mac, err))
        return false;
    size_t start = into->length;
    size_t padding = self->sending.cipher ? DES_BLOCK - (plain.length + MAC) % DES_BLOCK : 0;
    buffer_append_slice(into, plain);
    for (size_t i = 0; i < padding; i++)
        buffer_append_byte(into, (uint8_t)padding);
    buffer_append(into, mac, MAC);
    if (!apply_cipher(&self->sending, into, start, err))
        return false;
    buffer_append_be16(into, 1);
    buffer_append_be32(into, self->sending.sequence++);
    return true;
}

static bool digest_unwrap(sasl_client *base, slice wrapped, buffer *into, error *err)
{
    digest_client *self = (digest_client *)base;
    direction *side = &self->receiving;
    size_t start = into->length, sealed = wrapped.length - TRAILER;
    if (wrapped.length < MAC + TRAILER || (side->cipher != NULL && sealed % DES_BLOCK != 0))
        return error_set(err, "a protected message is cut short");
    uint8_t *message = buffer_reserve(into, sealed);
    if (message == NULL)
        return error_memory(err);
    buffer_end_at(into, mempcpy(message, wrapped.data, sealed));
    if (!apply_cipher(side, into, start, err))
        return false;
    const uint8_t *claimed = message + sealed - MAC;
    size_t padding = side->cipher != NULL ? claimed[-1] : 0;
    size_t length = padding <= sealed - MAC ? sealed - MAC - padding : 0;
    uint8_t mac[HASH];
    if (!sign(self, side, (slice){message, length}, mac, err))
        return false;
    bool intact = CRYPTO_memcmp(mac, claimed, MAC) == 0;
    into->length = start + (intact ? length : 0);
    side->sequence++;
    return intact || error_set(err, "a protected message was changed on its way");
}

static void digest_free(sasl_client *base)
{
    digest_client *self = (digest_client *)base;
    EVP_CIPHER_CTX_free(self->sending.cipher);
    EVP_CIPHER_CTX_free(self->receiving.cipher);
    buffer_free(&self->scratch);
    arena_free(&self->memory);
    free(self);
}

bool sasl_open_digest(const char *user, const char *password, const char *uri, unsigned levels,
                      sasl_client **opened, error *err)
{
    static const sasl_mechanism mechanism = {digest_step, digest_wrap, digest_unwrap, digest_free};
    digest_client *self = calloc(1, sizeof *self);
    if (self == NULL)
        return error_memory(err);
    self->base = (sasl_client){.mechanism = &mechanism, .accepted = levels};
    self->user = arena_copy(&self->memory, slice_of(user), err);
    self->password = arena_copy(&self->memory, slice_of(password), err);
    self->uri = arena_copy(&self->memory, slice_of(uri), err);
    if (self->user == NULL || self->password == NULL || self->uri == NULL) {
        digest_free(&self->base);
        return false;
    }
    *opened = &self->base;
    return true;
}
