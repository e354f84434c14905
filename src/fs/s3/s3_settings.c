#include "fs/s3/s3_settings.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/base64.h"
#include "base/config.h"
#include "fs/credentials.h"
#include "fs/s3/s3_profile.h"
#include "fs/s3/s3_sign.h"

#define LOWER_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define SSE "x-amz-server-side-encryption"

typedef struct {
    char text[400];
} property_name;

static property_name bucket_property(const s3_settings *settings, const char *name)
{
    property_name full;
    snprintf(full.text, sizeof full.text, "fs.s3a.bucket.%.255s.%.100s", settings->bucket, name);
    return full;
}

static property_name general_property(const char *name)
{
    property_name full;
    snprintf(full.text, sizeof full.text, "fs.s3a.%.100s", name);
    return full;
}

static property_name name_in_force(const s3_settings *settings, const char *name)
{
    property_name full = bucket_property(settings, name);
    return config_get(settings->job->config, full.text, NULL) != NULL ? full
                                                                      : general_property(name);
}

const char *s3_property(const s3_settings *settings, const char *name, arena *memory, error *err)
{
    const char *value = config_get(settings->job->config, name_in_force(settings, name).text, "");
    return arena_copy(memory, slice_trim(slice_of(value)), err);
}

const char *s3_secret(const s3_settings *settings, const char *name, arena *memory, error *err)
{
    if (settings->is_offline)
        return s3_property(settings, name, memory, err);
    buffer secret = {0};
    bool found;
    bool done = credential_find(settings->job, bucket_property(settings, name).text, &secret,
                                &found, err) &&
                (found ||
                 credential_find(settings->job, general_property(name).text, &secret, &found, err));
    const char *copy = done ? arena_copy(memory, slice_trim(buffer_slice(&secret)), err) : NULL;
    buffer_free(&secret);
    return copy;
}

const char *s3_variable(const char *name)
{
    const char *value = getenv(name);
    return value != NULL ? value : "";
}

bool s3_is_region(const char *text)
{
    size_t length = strspn(text, LOWER_AND_DIGITS "-_ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return length > 0 && length < 64 && text[length] == '\0';
}

const char *s3_amazon_host(const char *service, const char *region, arena *memory, error *err)
{
    return arena_format(memory, err, "%s.%s.amazonaws.com%s", service, region,
                        text_starts_with(region, "cn-") ? ".cn" : "");
}

bool s3_split_endpoint(const char *text, const char **scheme, const char **host, const char **path,
                       arena *memory, error *err)
{
    const char *start = strstr(text, "://");
    if (start != NULL)
        *scheme = text_starts_with(text, "https://")  ? "https"
                  : text_starts_with(text, "http://") ? "http"
                                                      : NULL;
    if (*scheme == NULL || strpbrk(text, "@?# ") != NULL)
        return error_set(err, "an S3 or STS endpoint is not of the form https://HOST:PORT");
    start = start != NULL ? start + 3 : text;
    const char *slash = strchrnul(start, '/'), *end = slash + strlen(slash);
    while (end > slash && end[-1] == '/')
        end--;
    *host = arena_copy(memory, slice_between(start, slash), err);
    *path = arena_copy(memory, slice_between(slash, end), err);
    return *host != NULL && *path != NULL;
}

/* Such as s3.eu-west-1.amazonaws.com, or s3-eu-west-1.amazonaws.com. */
static const char *region_in_host(const char *host, arena *memory, error *err)
{
    const char *end = strstr(host, ".amazonaws.com"), *start = end;
    if (end == NULL)
        return "";
    while (start > host && start[-1] != '.')
        start--;
    if (text_starts_with(start, "s3-"))
        start += 3;
    return end[-1] >= '0' && end[-1] <= '9' && memchr(start, '-', (size_t)(end - start)) != NULL
               ? arena_copy(memory, slice_between(start, end), err)
               : "";
}

static bool read_address(s3_settings *settings, error *err)
{
    const config *properties = settings->job->config;
    arena *memory = &settings->memory;
    const char *endpoint = s3_property(settings, "endpoint", memory, err);
    const char *region = s3_property(settings, "endpoint.region", memory, err);
    bool uses_tls = true;
    if (endpoint == NULL || region == NULL ||
        !config_get_bool(properties, name_in_force(settings, "connection.ssl.enabled").text,
                         &uses_tls, err))
        return false;
    /* Amazon's own tools put the bucket into the path on an endpoint that their settings name. */
    const char *from_aws = s3_aws_endpoint(settings, "AWS_ENDPOINT_URL_S3", "s3.endpoint_url");
    settings->path_style = endpoint[0] == '\0' && from_aws[0] != '\0';
    settings->scheme = uses_tls ? "https" : "http";
    if (!s3_split_endpoint(s3_either(endpoint, from_aws), &settings->scheme, &settings->endpoint,
                           &settings->base_path, memory, err) ||
        !config_get_bool(properties, name_in_force(settings, "path.style.access").text,
                         &settings->path_style, err))
        return false;
    const char *host = settings->endpoint, *in_host = region_in_host(host, memory, err);
    if (in_host == NULL)
        return false;
    bool is_address =
        host[0] == '[' || (host[0] != '\0' && host[strspn(host, "0123456789.:")] == '\0');
    settings->path_style |=
        is_address || settings->bucket[strspn(settings->bucket, LOWER_AND_DIGITS "-")] != '\0';
    /* On Amazon's plain hosts, a bucket that lives in another region can be followed there. */
    const char *regional = s3_amazon_host("s3", in_host, memory, err);
    if (regional == NULL)
        return false;
    if (strcmp(host, "s3.amazonaws.com") == 0 || strcmp(host, regional) == 0)
        settings->endpoint = "";
    region = s3_either(s3_either(region, in_host),
                       s3_either(s3_variable("AWS_REGION"), s3_variable("AWS_DEFAULT_REGION")));
    settings->region =
        s3_either(region, s3_either(s3_profile_value(settings, "region"), "us-east-1"));
    return s3_is_region(settings->region) ||
           error_set(err, "'%s' is not a region", settings->region);
}

/* Changes only the choice among Amazon's own hosts. */
static bool read_fips(s3_settings *settings, error *err)
{
    bool is_wanted = s3_aws_flag(settings, "AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint");
    if (!config_get_bool(settings->job->config, name_in_force(settings, "endpoint.fips").text,
                         &is_wanted, err))
        return false;
    if (is_wanted && settings->endpoint[0] == '\0')
        settings->endpoint = s3_amazon_host("s3-fips", settings->region, &settings->memory, err);
    return settings->endpoint != NULL;
}

static bool read_proxy(s3_settings *settings, error *err)
{
    arena *memory = &settings->memory;
    const config *properties = settings->job->config;
    const char *host = s3_property(settings, "proxy.host", memory, err);
    if (host == NULL || host[0] == '\0')
        return host != NULL;
    bool uses_tls = false;
    if (!config_get_bool(properties, name_in_force(settings, "proxy.ssl.enabled").text, &uses_tls,
                         err))
        return false;
    int64_t port = uses_tls ? 443 : 80;
    const char *user = s3_secret(settings, "proxy.username", memory, err);
    const char *password = user != NULL ? s3_secret(settings, "proxy.password", memory, err) : NULL;
    if (password == NULL ||
        !config_get_integer(properties, name_in_force(settings, "proxy.port").text, &port, err))
        return false;
    settings->http.proxy =
        arena_format(memory, err, "http%s://%s:%d", uses_tls ? "s" : "", host, (int)port);
    settings->http.proxy_user = user[0] != '\0' ? user : NULL;
    settings->http.proxy_password = user[0] != '\0' ? password : NULL;
    return settings->http.proxy != NULL;
}

static bool read_limits(s3_settings *settings, error *err)
{
    const config *properties = settings->job->config;
    http_settings *http = &settings->http;
    const char *ca_file =
        s3_either(s3_variable("AWS_CA_BUNDLE"), s3_profile_value(settings, "ca_bundle"));
    *http = (http_settings){.connect_seconds = 30,
                            .silent_seconds = 200,
                            .ca_file = ca_file[0] != '\0' ? ca_file : NULL};
    settings->retries = 7;
    settings->retry_seconds = 0.5;
    settings->part_size = 8 << 20;
    settings->parts_at_once = 4;
#define NAMED(name) properties, name_in_force(settings, name).text
    if (!config_get_seconds(NAMED("connection.establish.timeout"), 1e-3, &http->connect_seconds,
                            err) ||
        !config_get_seconds(NAMED("connection.timeout"), 1e-3, &http->silent_seconds, err) ||
        !config_get_seconds(NAMED("retry.interval"), 1e-3, &settings->retry_seconds, err) ||
        !config_get_integer(NAMED("retry.limit"), &settings->retries, err) ||
        !config_get_size(NAMED("multipart.size"), &settings->part_size, err) ||
        !config_get_integer(NAMED("fast.upload.active.blocks"), &settings->parts_at_once, err))
        return false;
#undef NAMED
    if (settings->part_size < 5 << 20 || settings->part_size > 1 << 30)
        return error_set(err, "fs.s3a.multipart.size must lie between 5m and 1g");
    if (settings->parts_at_once < 1 || settings->parts_at_once > 64)
        return error_set(err, "fs.s3a.fast.upload.active.blocks must lie between 1 and 64");
    return true;
}

static bool add_customer_key(s3_settings *settings, const char *key, error *err)
{
    arena *memory = &settings->memory;
    buffer bytes = {0};
    bool is_key = base64_decode(&bytes, slice_of(key)) && bytes.length == 32;
    const char *digest = is_key ? aws_md5(buffer_slice(&bytes), memory, err) : NULL;
    buffer_free(&bytes);
    if (!is_key)
        return error_set(err, "SSE-C needs 32 bytes in base 64 in fs.s3a.encryption.key");
    if (strcmp(settings->scheme, "https") != 0)
        return error_set(err,
                         "SSE-C sends its key with each request, so it needs an https endpoint");
    text_list *headers = &settings->key_headers;
    return aws_add_header(headers, memory, SSE "-customer-algorithm", "AES256", err) &&
           aws_add_header(headers, memory, SSE "-customer-key", key, err) &&
           aws_add_header(headers, memory, SSE "-customer-key-md5", digest, err);
}

/* A bucket's own setting may still have the old name, which config.c cannot know. */
static const char *encryption_setting(s3_settings *settings, const char *name, const char *old_name,
                                      error *err)
{
    const config *properties = settings->job->config;
    bool is_old = config_get(properties, bucket_property(settings, name).text, NULL) == NULL &&
                  config_get(properties, bucket_property(settings, old_name).text, NULL) != NULL;
    const char *value = s3_secret(settings, is_old ? old_name : name, &settings->memory, err);
    return value == NULL || value[0] != '\0' || is_old
               ? value
               : s3_secret(settings, old_name, &settings->memory, err);
}

static bool read_encryption(s3_settings *settings, error *err)
{
    const char *method = encryption_setting(settings, "encryption.algorithm",
                                            "server-side-encryption-algorithm", err);
    if (method == NULL || method[0] == '\0')
        return method != NULL;
    const char *key =
        encryption_setting(settings, "encryption.key", "server-side-encryption.key", err);
    if (key == NULL)
        return false;
    text_list *headers = &settings->creating_headers;
    arena *memory = &settings->memory;
    if (strcasecmp(method, "SSE-C") == 0)
        return add_customer_key(settings, key, err);
    if (strcasecmp(method, "AES256") == 0 || strcasecmp(method, "SSE-S3") == 0)
        return aws_add_header(headers, memory, SSE, "AES256", err);
    bool is_double = strcasecmp(method, "DSSE-KMS") == 0;
    if (!is_double && strcasecmp(method, "SSE-KMS") != 0) {
        (void)error_set(err, "the S3 encryption %.20s is not supported", method);
        return error_hint(err,
                          "set fs.s3a.encryption.algorithm to AES256, SSE-KMS, DSSE-KMS or SSE-C");
    }
    const char *scope = s3_property(settings, "encryption.context", memory, err);
    return scope != NULL &&
           (scope[0] == '\0' || error_set(err, "fs.s3a.encryption.context is not supported")) &&
           aws_add_header(headers, memory, SSE, is_double ? "aws:kms:dsse" : "aws:kms", err) &&
           (key[0] == '\0' || aws_add_header(headers, memory, SSE "-aws-kms-key-id", key, err));
}

/* S3A writes BucketOwnerFullControl and reduced_redundancy, where S3 wants
 * bucket-owner-full-control and REDUCED_REDUNDANCY. */
static bool add_respelled(s3_settings *settings, const char *property, const char *header,
                          bool capitals, error *err)
{
    const char *value = s3_property(settings, property, &settings->memory, err);
    if (value == NULL || value[0] == '\0')
        return value != NULL;
    buffer text = {0};
    for (const char *next = value; *next != '\0'; next++) {
        bool is_capital = *next >= 'A' && *next <= 'Z', is_small = *next >= 'a' && *next <= 'z';
        if (!capitals && is_capital && next > value && next[-1] >= 'a')
            buffer_append_byte(&text, '-');
        if (capitals)
            buffer_append_byte(&text, (uint8_t)(is_small ? *next - 32 : *next));
        else
            buffer_append_byte(&text, (uint8_t)(is_capital     ? *next + 32
                                                : *next == '_' ? '-'
                                                               : *next));
    }
    bool done = aws_add_header(&settings->creating_headers, &settings->memory, header,
                               buffer_text(&text, err), err);
    buffer_free(&text);
    return done;
}

static bool read_headers(s3_settings *settings, error *err)
{
    bool pays = false;
    const char *encoding = s3_property(settings, "object.content.encoding", &settings->memory, err);
    return encoding != NULL &&
           (encoding[0] == '\0' || aws_add_header(&settings->creating_headers, &settings->memory,
                                                  "content-encoding", encoding, err)) &&
           config_get_bool(settings->job->config,
                           name_in_force(settings, "requester.pays.enabled").text, &pays, err) &&
           (!pays || aws_add_header(&settings->headers, &settings->memory, "x-amz-request-payer",
                                    "requester", err)) &&
           add_respelled(settings, "acl.default", "x-amz-acl", false, err) &&
           add_respelled(settings, "create.storage.class", "x-amz-storage-class", true, err) &&
           read_encryption(settings, err);
}

/* Each would change where requests go, or as whom. */
static bool refuse_unsupported(s3_settings *settings, error *err)
{
    static const char *const names[] = {"accesspoint.arn", "custom.signers",
                                        "delegation.token.binding"};
    const config *properties = settings->job->config;
    for (size_t i = 0; i <= COUNT_OF(names); i++) {
        property_name name = i < COUNT_OF(names)
                                 ? name_in_force(settings, names[i])
                                 : bucket_property(settings, "security.credential.provider.path");
        if (slice_trim(slice_of(config_get(properties, name.text, ""))).length > 0) {
            (void)error_set(err, "the property %s is not supported", name.text);
            return error_hint(
                err, "clear it with -D %s= and name the endpoint and keys another way", name.text);
        }
    }
    return true;
}

bool s3_settings_read(s3_settings *settings, const char *bucket, error *err)
{
    size_t length = strspn(bucket, LOWER_AND_DIGITS ".-_ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (length == 0 || length > 255 || bucket[length] != '\0' || bucket[0] == '.') {
        (void)error_set(err, "'%.*s' is not the name of a bucket", SLICE_EXCERPT(slice_of(bucket)));
        return error_hint(err, "write s3a://BUCKET/path, and name a server in fs.s3a.endpoint");
    }
    if (text_ends_with(bucket, "--x-s3") || text_ends_with(bucket, "--xa-s3")) {
        (void)error_set(err, "%s is a directory bucket, which is not supported", bucket);
        return error_hint(err, "use a general purpose bucket");
    }
    settings->bucket = arena_copy(&settings->memory, slice_of(bucket), err);
    return settings->bucket != NULL && refuse_unsupported(settings, err) &&
           s3_profile_read(settings, err) && read_address(settings, err) &&
           read_fips(settings, err) && read_limits(settings, err) && read_proxy(settings, err) &&
           read_headers(settings, err);
}
