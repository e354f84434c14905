#include "fs/webhdfs/truststore.h"

#include <errno.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/config.h"
#include "base/cursor.h"
#include "base/stream.h"

#define STORE_LIMIT ((size_t)16 << 20)
#define JKS_MARK 0xfeedfeed
#define JCEKS_MARK 0xcececece

enum { ENTRY_KEY = 1, ENTRY_CERTIFICATE = 2 };

static bool add_java_certificate(cursor *from, BIO *pem, error *err)
{
    cursor_take(from, cursor_be16(from)); /* its type */
    slice der = cursor_take(from, cursor_be32(from));
    if (from->failed)
        return error_set(err, "it is cut short");
    return PEM_write_bio(pem, PEM_STRING_X509, "", der.data, (long)der.length) > 0 ||
           error_memory(err);
}

/* The password of Java's own formats does not cover certificates. */
static bool add_java_store(cursor *from, BIO *pem, error *err)
{
    if (cursor_be32(from) != 2)
        return error_set(err, "its version is not known");
    for (uint32_t entries = cursor_be32(from); entries > 0; entries--) {
        uint32_t kind = cursor_be32(from), certificates = 1;
        cursor_take(from, cursor_be16(from) + sizeof(uint64_t)); /* its name and date */
        if (kind == ENTRY_KEY) {
            cursor_take(from, cursor_be32(from));
            certificates = cursor_be32(from);
        } else if (kind != ENTRY_CERTIFICATE) {
            return error_set(err, "it is damaged, or holds secret keys");
        }
        for (uint32_t i = 0; i < certificates; i++) {
            if (!add_java_certificate(from, pem, err))
                return false;
        }
    }
    return true;
}

static bool add_pkcs12(slice store, const char *password, BIO *pem, error *err)
{
    PKCS12 *parsed = d2i_PKCS12(NULL, &store.data, (long)store.length);
    if (parsed == NULL)
        return error_set(err, "it is not in the JKS, PKCS #12 or PEM format");
    STACK_OF(X509) *certificates = NULL;
    bool done = PKCS12_parse(parsed, password, NULL, NULL, &certificates) ||
                error_set(err, "ssl.client.truststore.password is wrong, or its cipher is too old");
    for (int i = 0; done && i < sk_X509_num(certificates); i++)
        done = PEM_write_bio_X509(pem, sk_X509_value(certificates, i)) || error_memory(err);
    sk_X509_pop_free(certificates, X509_free);
    PKCS12_free(parsed);
    return done;
}

bool truststore_to_pem(slice store, const char *password, buffer *pem, error *err)
{
    cursor from = cursor_over(store);
    uint32_t mark = cursor_be32(&from);
    if (!from.failed && memmem(store.data, store.length, "-----BEGIN ", 11) != NULL) {
        buffer_append_slice(pem, store);
        return buffer_check(pem, err);
    }
    BIO *text = BIO_new(BIO_s_mem());
    if (text == NULL)
        return error_memory(err);
    bool done = mark == JKS_MARK || mark == JCEKS_MARK ? add_java_store(&from, text, err)
                                                       : add_pkcs12(store, password, text, err);
    char *data = NULL;
    long length = BIO_get_mem_data(text, &data);
    buffer_append(pem, data, (size_t)length);
    BIO_free(text);
    return done && buffer_check(pem, err) &&
           (length > 0 || error_set(err, "it holds no certificate"));
}

static bool convert(const char *path, const char *password, int *descriptor, error *err)
{
    buffer store = {0}, pem = {0};
    bool done = read_local_file(path, STORE_LIMIT, &store, err) &&
                truststore_to_pem(buffer_slice(&store), password, &pem, err);
    if (done) {
        *descriptor = memfd_create("certificates", MFD_CLOEXEC);
        if (*descriptor < 0 || write(*descriptor, pem.data, pem.length) != (ssize_t)pem.length)
            done = error_errno(err, errno, "cannot keep it in memory");
    }
    buffer_free(&store);
    buffer_free(&pem);
    if (!done)
        err->kind = ERROR_GENERAL;
    return done || error_context(err, "the truststore %s", path);
}

static const char *setting(const config *first, const config *second, const char *name)
{
    return config_get(first, name, config_get(second, name, ""));
}

bool truststore_open(const context *job, int *descriptor, error *err)
{
    config *file = config_new(err);
    const char *name = config_get(job->config, "hadoop.ssl.client.conf", "ssl-client.xml");
    bool done = file != NULL && config_load_hadoop_file(file, name, err);
    const char *path = done ? setting(job->config, file, "ssl.client.truststore.location") : "";
    if (path[0] != '\0')
        done = convert(path, setting(job->config, file, "ssl.client.truststore.password"),
                       descriptor, err);
    config_free(file);
    return done;
}
