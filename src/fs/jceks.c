#include "fs/jceks.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "base/cursor.h"

#define STORE_MAGIC 0xcececece
#define STORE_VERSION 2
#define CHECKSUM_BYTES 20
#define SALT_BYTES 8
#define MAX_ITERATIONS 5000000 /* Java's own limit */
#define MD5_BYTES 16
#define TRIPLE_DES_KEY_BYTES 24

enum { ENTRY_PRIVATE_KEY = 1, ENTRY_CERTIFICATE = 2, ENTRY_SECRET = 3 };
enum { DER_INTEGER = 0x02, DER_OCTETS = 0x04, DER_SEQUENCE = 0x30 };

/* From Java's object serialization. */
#define STREAM_HEADER 0xaced0005
enum {
    JAVA_NULL = 0x70,
    JAVA_REFERENCE = 0x71,
    JAVA_CLASS = 0x72,
    JAVA_OBJECT = 0x73,
    JAVA_STRING = 0x74,
    JAVA_ARRAY = 0x75,
    JAVA_END = 0x78,
};

static slice take_short(cursor *from)
{
    return cursor_take(from, cursor_be16(from));
}

static slice take_long(cursor *from)
{
    return cursor_take(from, cursor_be32(from));
}

static void expect_byte(cursor *from, uint8_t wanted)
{
    if (cursor_byte(from) != wanted)
        cursor_fail(from);
}

static void skip_string(cursor *from)
{
    uint8_t tag = cursor_byte(from);
    if (tag == JAVA_STRING)
        take_short(from);
    else if (tag == JAVA_REFERENCE)
        cursor_be32(from);
    else if (tag != JAVA_NULL)
        cursor_fail(from);
}

/* Skips the description of a class and its ancestors. Those met here have no primitive fields. */
static void skip_class(cursor *from)
{
    uint8_t tag;
    while ((tag = cursor_byte(from)) == JAVA_CLASS) {
        take_short(from);     /* name */
        cursor_take(from, 9); /* version and flags */
        for (unsigned fields = cursor_be16(from); fields > 0 && !from->failed; fields--) {
            cursor_byte(from);
            take_short(from);
            skip_string(from);
        }
        expect_byte(from, JAVA_END);
    }
    if (tag == JAVA_REFERENCE)
        cursor_be32(from);
    else if (tag != JAVA_NULL)
        cursor_fail(from);
}

static void enter_object(cursor *from)
{
    if (cursor_be32(from) != STREAM_HEADER)
        cursor_fail(from);
    expect_byte(from, JAVA_OBJECT);
    skip_class(from);
}

static slice take_byte_array(cursor *from)
{
    expect_byte(from, JAVA_ARRAY);
    skip_class(from);
    return take_long(from);
}

/* A javax.crypto.SealedObject. */
typedef struct {
    slice parameters, content;
} sealed;

static void skip_certificate(cursor *from)
{
    take_short(from);
    take_long(from);
}

/* False unless the entry is a secret. */
static bool take_entry(cursor *from, slice *alias, sealed *entry)
{
    uint32_t kind = cursor_be32(from);
    *alias = take_short(from);
    cursor_be64(from); /* when it was made */
    if (kind == ENTRY_SECRET) {
        enter_object(from);
        entry->parameters = take_byte_array(from);
        entry->content = take_byte_array(from);
        skip_string(from);
        skip_string(from);
    } else if (kind == ENTRY_PRIVATE_KEY) {
        take_long(from);
        for (uint32_t chain = cursor_be32(from); chain > 0 && !from->failed; chain--)
            skip_certificate(from);
    } else if (kind == ENTRY_CERTIFICATE) {
        skip_certificate(from);
    } else {
        cursor_fail(from);
    }
    return kind == ENTRY_SECRET && !from->failed;
}

static bool damaged(error *err)
{
    return error_set(err, "the store is damaged");
}

/* The store ends in the SHA-1 of the password in UTF-16, a fixed phrase, and all before. */
static bool verify(slice body, slice checksum, const char *password, error *err)
{
    static const char phrase[] = "Mighty Aphrodite";
    uint8_t digest[CHECKSUM_BYTES];
    EVP_MD_CTX *hash = EVP_MD_CTX_new();
    bool done = hash != NULL && EVP_DigestInit_ex(hash, EVP_sha1(), NULL);
    for (const char *at = password; done && *at != '\0'; at++)
        done = EVP_DigestUpdate(hash, (uint8_t[]){0, (uint8_t)*at}, 2);
    done = done && EVP_DigestUpdate(hash, phrase, strlen(phrase)) &&
           EVP_DigestUpdate(hash, body.data, body.length) && EVP_DigestFinal_ex(hash, digest, NULL);
    EVP_MD_CTX_free(hash);
    if (!done)
        return error_set(err, "OpenSSL cannot compute SHA-1");
    if (slice_equal(checksum, (slice){digest, sizeof digest}))
        return true;
    (void)error_set(err, "the store's password is wrong, or the store is damaged");
    return error_hint(err, "give its password in HADOOP_CREDSTORE_PASSWORD");
}

/* PBEWithMD5AndTripleDES: each half of the salt gives half of the key and initial vector. */
static bool derive_key(slice given_salt, uint64_t iterations, const char *password,
                       uint8_t key[2 * MD5_BYTES], error *err)
{
    uint8_t salt[SALT_BYTES];
    bool halves_equal = memcmp(given_salt.data, given_salt.data + 4, 4) == 0;
    for (size_t i = 0; i < SALT_BYTES; i++)
        salt[i] = given_salt.data[halves_equal && i < 4 ? 3 - i : i];
    EVP_MD *md5 = EVP_MD_fetch(NULL, "MD5", NULL);
    EVP_MD_CTX *hash = EVP_MD_CTX_new();
    bool done = md5 != NULL && hash != NULL;
    for (size_t half = 0; half < 2; half++) {
        uint8_t *part = key + half * MD5_BYTES;
        memcpy(part, salt + half * 4, 4);
        for (uint64_t round = 0; done && round < iterations; round++)
            done = EVP_DigestInit_ex(hash, md5, NULL) &&
                   EVP_DigestUpdate(hash, part, round == 0 ? 4 : MD5_BYTES) &&
                   EVP_DigestUpdate(hash, password, strlen(password)) &&
                   EVP_DigestFinal_ex(hash, part, NULL);
    }
    EVP_MD_CTX_free(hash);
    EVP_MD_free(md5);
    return done || error_set(err, "OpenSSL cannot compute MD5");
}

static slice take_der(cursor *from, uint8_t tag)
{
    expect_byte(from, tag);
    return cursor_take(from, cursor_byte(from));
}

static bool decrypt(const sealed *entry, const char *password, buffer *plain, error *err)
{
    cursor outer = cursor_over(entry->parameters);
    cursor fields = cursor_over(take_der(&outer, DER_SEQUENCE));
    slice salt = take_der(&fields, DER_OCTETS), count = take_der(&fields, DER_INTEGER);
    uint64_t iterations = 0;
    for (size_t i = 0; i < count.length && iterations <= MAX_ITERATIONS; i++)
        iterations = iterations << 8 | count.data[i];
    if (salt.length != SALT_BYTES || iterations == 0 || iterations > MAX_ITERATIONS)
        return damaged(err);

    uint8_t key[2 * MD5_BYTES];
    uint8_t *room = buffer_reserve(plain, entry->content.length + EVP_MAX_BLOCK_LENGTH);
    if (!buffer_check(plain, err) || !derive_key(salt, iterations, password, key, err))
        return false;
    int body = 0, tail = 0;
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    bool done =
        cipher != NULL &&
        EVP_DecryptInit_ex(cipher, EVP_des_ede3_cbc(), NULL, key, key + TRIPLE_DES_KEY_BYTES) &&
        EVP_DecryptUpdate(cipher, room, &body, entry->content.data, (int)entry->content.length) &&
        EVP_DecryptFinal_ex(cipher, room + body, &tail);
    EVP_CIPHER_CTX_free(cipher);
    OPENSSL_cleanse(key, sizeof key);
    plain->length = (size_t)body + (size_t)tail;
    return done || error_set(err, "the entry has another password than the store");
}

/* The sealed object is a SecretKeySpec or a KeyRep; both start with an algorithm and the bytes. */
static bool unseal(const sealed *entry, const char *password, buffer *secret, error *err)
{
    buffer plain = {0};
    bool done = decrypt(entry, password, &plain, err);
    if (done) {
        cursor from = cursor_over(buffer_slice(&plain));
        enter_object(&from);
        skip_string(&from);
        buffer_append_slice(secret, take_byte_array(&from));
        done = from.failed ? damaged(err) : buffer_check(secret, err);
    }
    if (plain.data != NULL)
        OPENSSL_cleanse(plain.data, plain.capacity);
    buffer_free(&plain);
    return done;
}

bool jceks_find(slice store, const char *password, const char *alias, buffer *secret, bool *found,
                error *err)
{
    *found = false;
    cursor whole = cursor_over(store);
    slice body = cursor_take(&whole, store.length - CHECKSUM_BYTES);
    cursor from = cursor_over(body);
    if (cursor_be32(&from) != STORE_MAGIC || cursor_be32(&from) != STORE_VERSION)
        return error_set(err, "it is not a JCEKS store");
    if (!verify(body, cursor_take(&whole, CHECKSUM_BYTES), password, err))
        return false;
    for (uint32_t left = cursor_be32(&from); left > 0 && !from.failed; left--) {
        slice name;
        sealed entry;
        if (take_entry(&from, &name, &entry) && slice_is_word(name, alias)) {
            *found = true;
            return unseal(&entry, password, secret, err);
        }
    }
    return !from.failed || damaged(err);
}
