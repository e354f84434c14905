#include "fs/s3/s3_sign.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/base64.h"
#include "base/context.h"
#include "base/hex.h"

#define DIGEST_SIZE 32

typedef struct {
    char digits[2 * DIGEST_SIZE + 1];
} hex_digest;

static hex_digest spell_digest(const uint8_t *digest)
{
    hex_digest spelled;
    *hex_put(spelled.digits, (slice){digest, DIGEST_SIZE}) = '\0';
    return spelled;
}

static bool hash(slice bytes, hex_digest *spelled, error *err)
{
    uint8_t digest[DIGEST_SIZE];
    if (EVP_Digest(bytes.data, bytes.length, digest, NULL, EVP_sha256(), NULL) != 1)
        return error_set(err, "OpenSSL cannot compute SHA-256");
    *spelled = spell_digest(digest);
    return true;
}

const char *aws_md5(slice bytes, arena *memory, error *err)
{
    uint8_t digest[16];
    if (EVP_Digest(bytes.data, bytes.length, digest, NULL, EVP_md5(), NULL) != 1) {
        (void)error_set(err, "OpenSSL cannot compute MD5");
        return NULL;
    }
    return base64_encode(memory, (slice){digest, sizeof digest}, err);
}

bool aws_add_header(text_list *headers, arena *memory, const char *name, const char *value,
                    error *err)
{
    const char *line = value != NULL ? arena_format(memory, err, "%s: %s", name, value) : NULL;
    return line != NULL && text_list_add(headers, memory, slice_of(line), err);
}

static int compare_headers(const void *a, const void *b)
{
    const char *one = *(const char *const *)a, *other = *(const char *const *)b;
    return slice_compare(slice_between(one, strchrnul(one, ':')),
                         slice_between(other, strchrnul(other, ':')));
}

/* Leaves the headers' names, joined by semicolons, in `names`. */
static bool hash_request(const aws_request *request, text_list *headers, const char *body_hash,
                         buffer *names, hex_digest *digest, error *err)
{
    qsort(headers->items, headers->count, sizeof *headers->items, compare_headers);
    buffer text = {0};
    buffer_format(&text, "%s\n%s\n%s\n", request->method, request->path, request->query);
    for (size_t i = 0; i < headers->count; i++) {
        const char *line = headers->items[i];
        int length = (int)strcspn(line, ":");
        buffer_format(names, "%s%.*s", i > 0 ? ";" : "", length, line);
        buffer_format(&text, "%.*s:%s\n", length, line, line + length + 2);
    }
    buffer_format(&text, "\n%.*s\n%s", SLICE_FORMAT(buffer_slice(names)), body_hash);
    bool done = buffer_check(names, err) && buffer_check(&text, err) &&
                hash(buffer_slice(&text), digest, err);
    buffer_free(&text);
    return done;
}

/* Each step is keyed with the result of the one before. */
static bool chain(const char *secret, const char *const *steps, size_t count, hex_digest *signature,
                  error *err)
{
    uint8_t digests[2][DIGEST_SIZE];
    slice key = slice_of(secret);
    for (size_t i = 0; i < count; i++) {
        if (HMAC(EVP_sha256(), key.data, (int)key.length, (const uint8_t *)steps[i],
                 strlen(steps[i]), digests[i % 2], NULL) == NULL)
            return error_set(err, "OpenSSL cannot compute HMAC-SHA-256");
        key = (slice){digests[i % 2], DIGEST_SIZE};
    }
    *signature = spell_digest(key.data);
    return true;
}

static const char *authorization(const aws_request *request, const aws_keys *keys, const char *now,
                                 const char *request_hash, slice names, arena *memory, error *err)
{
    char day[9];
    snprintf(day, sizeof day, "%.8s", now);
    const char *scope =
        arena_format(memory, err, "%s/%s/%s/aws4_request", day, request->region, request->service);
    const char *secret = arena_format(memory, err, "AWS4%s", keys->secret);
    if (scope == NULL || secret == NULL)
        return NULL;
    const char *claim =
        arena_format(memory, err, "AWS4-HMAC-SHA256\n%s\n%s\n%s", now, scope, request_hash);
    const char *steps[] = {day, request->region, request->service, "aws4_request", claim};
    hex_digest signature;
    if (claim == NULL || !chain(secret, steps, COUNT_OF(steps), &signature, err))
        return NULL;
    return arena_format(memory, err,
                        "AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%.*s, Signature=%s",
                        keys->access, scope, SLICE_FORMAT(names), signature.digits);
}

bool aws_sign(const aws_request *request, const aws_keys *keys, text_list *headers, arena *memory,
              error *err)
{
    if (keys->access[0] == '\0')
        return true;
    char now[32];
    struct tm parts;
    strftime(now, sizeof now, "%Y%m%dT%H%M%SZ",
             gmtime_r(&(time_t){clock_milliseconds() / 1000 + request->clock_error}, &parts));
    hex_digest body = {"UNSIGNED-PAYLOAD"}, whole;
    buffer names = {0};
    bool done = (!request->signs_body || hash(request->body, &body, err)) &&
                aws_add_header(headers, memory, "host", request->host, err) &&
                aws_add_header(headers, memory, "x-amz-date", now, err) &&
                aws_add_header(headers, memory, "x-amz-content-sha256", body.digits, err) &&
                (keys->token[0] == '\0' ||
                 aws_add_header(headers, memory, "x-amz-security-token", keys->token, err)) &&
                hash_request(request, headers, body.digits, &names, &whole, err) &&
                aws_add_header(headers, memory, "authorization",
                               authorization(request, keys, now, whole.digits, buffer_slice(&names),
                                             memory, err),
                               err);
    buffer_free(&names);
    return done;
}

const char *const *aws_header_array(const text_list *headers, arena *memory, error *err)
{
    const char **lines = arena_array(memory, headers->count + 1, sizeof *lines, err);
    for (size_t i = 0; lines != NULL && i < headers->count; i++)
        lines[i] = headers->items[i];
    return lines;
}
