/* One bucket, and signed requests to it with retries. */
#pragma once

#include <pthread.h>

#include "fs/fs.h"
#include "fs/s3/s3_keys.h"

typedef struct {
    file_system base;
    s3_settings settings;
    http_client *client;
    pthread_mutex_t lock; /* guards the next three */
    key_lease lease;
    int64_t renew_at; /* milliseconds since 1970; 0 for never */
    char region[64];
    atomic_bool has_answered; /* else the address is probably wrong, and retrying is no use */
    atomic_bool is_down;      /* a request used up its retries, so later ones try less hard */
    atomic_bool wants_md5;    /* as buckets with Object Lock do */
    atomic_long clock_error;  /* seconds by which the store's clock is ahead, if that matters */
} s3_bucket;

typedef struct {
    const char *action; /* for messages, as in "cannot ACTION s3a://..." */
    const char *method;
    const char *path;  /* a driver's path; "/" for the bucket itself */
    const char *about; /* the path for messages, if it is another */
    const char *query; /* as in aws_request; may be NULL */
    const char *headers[3];
    bool creates;         /* adds the headers for a new object */
    bool touches_content; /* adds the customer's encryption key */
    bool replies_in_xml;  /* then even a 200 may hold an error, or be cut short */
    slice body;
    uint8_t *into;
    size_t capacity;
    const atomic_bool *stop;
    bool *was_repeated; /* may be NULL */
} s3_request;

bool s3_check_key(const char *path, error *err);

/* True for a 2xx reply. A missing key or upload is ERROR_NOT_FOUND. The caller frees the response
 * either way. */
bool s3_send(s3_bucket *bucket, const s3_request *request, http_response *response, error *err);

/* The same, where the reply is of no interest. */
bool s3_call(s3_bucket *bucket, const s3_request *request, error *err);

/* Milliseconds since 1970 of a header such as Date; 0 if it is missing or malformed. */
int64_t s3_header_time(const http_response *response, const char *name);

bool s3_is_denial(const error *err);

/* A request that runs while its owner goes on. A zeroed one is idle. */
typedef struct {
    s3_bucket *bucket;
    s3_request request;
    http_response response;
    error err;
    pthread_t thread;
    bool is_running, has_failed;
} s3_errand;

bool s3_errand_start(s3_errand *errand, s3_bucket *bucket, const s3_request *request, error *err);

/* Does nothing if it is idle. */
bool s3_errand_wait(s3_errand *errand, error *err);
