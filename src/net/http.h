/* HTTP requests, through libcurl. The library is loaded when the first client opens: linking it
 * would slow down every start of the program. A client may be used from many threads, and keeps
 * its connections. Redirects are not followed. */
#pragma once

#include "base/buffer.h"
#include "base/context.h"

typedef struct http_client http_client;

/* The strings must outlive the client. */
typedef struct {
    double connect_seconds; /* 0 for 20 */
    double silent_seconds;  /* how long a request may make no progress; 0 for 60 */
    const char *ca_file;    /* PEM; NULL for the system's */
    const char *proxy;      /* a URL; "" for none; NULL for https_proxy and the like */
    const char *proxy_user, *proxy_password;
} http_settings;

typedef struct {
    const char *method, *url;
    const char *const *headers; /* "Name: value", up to a NULL; may be NULL */
    slice body;
    /* In place of `body`: gives the next bytes of a chunked upload, none at the end. */
    bool (*pull)(void *source, uint8_t *into, size_t capacity, size_t *got, error *err);
    void *source;
    /* If set, takes the body of a 2xx response; a longer one is an error. */
    uint8_t *into;
    size_t capacity;
    const atomic_bool *stop; /* ends the request like the job's cancellation; may be NULL */
} http_request;

/* Starts zeroed, and may be used again. */
typedef struct {
    long status;
    buffer body;     /* up to 64 MiB */
    size_t received; /* into the request's own memory */
    buffer headers;  /* for http_header */
    int times_sent;  /* above 1 if libcurl began anew on finding a kept connection closed */
    /* After a failure: whether trying again could help, and whether no connection was made. */
    bool is_transient, is_unreachable;
} http_response;

bool http_client_open(const context *job, const http_settings *settings, http_client **opened,
                      error *err);
void http_client_free(http_client *client); /* takes NULL */

/* True if a whole response came, whatever its status. Errors name only the URL's host. */
bool http_perform(http_client *client, const http_request *request, http_response *response,
                  error *err);

/* The value of the first header of that name, owned by the response; NULL if there is none. */
const char *http_header(const http_response *response, const char *name);

void http_response_free(http_response *response);
