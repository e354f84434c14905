#include "net/http.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#define BODY_LIMIT (64 << 20)
#define HEADER_LIMIT (1 << 20)
#define IDLE_LIMIT 64
#define TRANSFER_BUFFER_SIZE (256L << 10)

#define CURL_FUNCTIONS(EACH) \
    EACH(global_init)        \
    EACH(easy_init)          \
    EACH(easy_setopt)        \
    EACH(easy_perform)       \
    EACH(easy_reset)         \
    EACH(easy_cleanup)       \
    EACH(easy_strerror)      \
    EACH(slist_append)       \
    EACH(slist_free_all)

typedef struct {
#define DECLARE(name) __typeof__(curl_##name) *(name);
    CURL_FUNCTIONS(DECLARE)
#undef DECLARE
} curl_library;

struct http_client {
    const context *job;
    http_settings settings;
    curl_library curl;
    pthread_mutex_t lock;
    CURL *idle[IDLE_LIMIT]; /* each holds on to its connections */
    size_t idle_count;
    atomic_bool needs_bundle; /* of the system's certificates */
};

typedef struct {
    const http_client *client;
    const http_request *request;
    http_response *response;
    size_t sent;
    curl_off_t moved;
    double last_progress;
    error *err;
    bool has_failed; /* in a callback, which has filled `err` */
    char words[CURL_ERROR_SIZE];
} transfer;

/* The library stays loaded: it has state of its own, and others in the process may use it. */
static bool load_library(curl_library *curl, error *err)
{
    void *library = dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
    bool found = library != NULL;
#define FIND(name) found = found && (curl->name = dlsym(library, "curl_" #name)) != NULL;
    CURL_FUNCTIONS(FIND)
#undef FIND
    if (!found) {
        (void)error_set(err, "cannot load libcurl: %s", dlerror());
        return error_hint(err, "install it; Debian's package is libcurl4");
    }
    return curl->global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ||
           error_set(err, "cannot start libcurl");
}

bool http_client_open(const context *job, const http_settings *settings, http_client **opened,
                      error *err)
{
    http_client *client = calloc(1, sizeof *client);
    if (client == NULL)
        return error_memory(err);
    if (!load_library(&client->curl, err)) {
        free(client);
        return false;
    }
    client->job = job;
    client->settings = *settings;
    client->settings.connect_seconds =
        context_timeout(job, settings->connect_seconds > 0 ? settings->connect_seconds : 20);
    client->settings.silent_seconds =
        context_timeout(job, settings->silent_seconds > 0 ? settings->silent_seconds : 60);
    pthread_mutex_init(&client->lock, NULL);
    *opened = client;
    return true;
}

void http_client_free(http_client *client)
{
    if (client == NULL)
        return;
    for (size_t i = 0; i < client->idle_count; i++)
        client->curl.easy_cleanup(client->idle[i]);
    pthread_mutex_destroy(&client->lock);
    free(client);
}

static CURL *take_handle(http_client *client)
{
    pthread_mutex_lock(&client->lock);
    CURL *handle = client->idle_count > 0 ? client->idle[--client->idle_count] : NULL;
    pthread_mutex_unlock(&client->lock);
    return handle != NULL ? handle : client->curl.easy_init();
}

static void return_handle(http_client *client, CURL *handle)
{
    client->curl.easy_reset(handle);
    pthread_mutex_lock(&client->lock);
    bool is_kept = client->idle_count < IDLE_LIMIT;
    if (is_kept)
        client->idle[client->idle_count++] = handle;
    pthread_mutex_unlock(&client->lock);
    if (!is_kept)
        client->curl.easy_cleanup(handle);
}

static size_t keep(transfer *self, buffer *into, slice bytes, size_t limit)
{
    if (into->length + bytes.length > limit) {
        self->has_failed = !error_set(self->err, "the reply is longer than %zu bytes", limit);
        return 0;
    }
    buffer_append_slice(into, bytes);
    self->has_failed = !buffer_check(into, self->err);
    return self->has_failed ? 0 : bytes.length;
}

/* Keeps the lines of the last response, each as a C string. */
static size_t on_header(char *data, size_t size, size_t count, void *owner)
{
    transfer *self = owner;
    buffer *headers = &self->response->headers;
    slice line = slice_trim(slice_between(data, data + size * count));
    bool is_status = line.length > 5 && memcmp(line.data, "HTTP/", 5) == 0;
    if (is_status)
        headers->length = 0;
    (void)keep(self, headers, line, HEADER_LIMIT);
    if (self->has_failed || keep(self, headers, (slice){(const uint8_t *)"", 1}, HEADER_LIMIT) == 0)
        return 0;
    if (is_status)
        self->response->status = strtol(strchrnul((const char *)headers->data, ' '), NULL, 10);
    return size * count;
}

static size_t on_body(char *data, size_t size, size_t count, void *owner)
{
    transfer *self = owner;
    http_response *response = self->response;
    size_t length = size * count;
    if (self->request->into == NULL || response->status / 100 != 2)
        return keep(self, &response->body, slice_between(data, data + length), BODY_LIMIT);
    if (length > self->request->capacity - response->received) {
        self->has_failed = !error_set(self->err, "more bytes came than were asked for");
        return 0;
    }
    memcpy(self->request->into + response->received, data, length);
    response->received += length;
    return length;
}

static size_t on_upload(char *into, size_t size, size_t count, void *owner)
{
    transfer *self = owner;
    const http_request *request = self->request;
    size_t got = size * count;
    if (request->pull != NULL) {
        self->has_failed = !request->pull(request->source, (uint8_t *)into, got, &got, self->err);
        self->last_progress = clock_seconds(); /* the wait was ours, not the server's */
        return self->has_failed ? CURL_READFUNC_ABORT : got;
    }
    got = got < request->body.length - self->sent ? got : request->body.length - self->sent;
    if (got > 0)
        memcpy(into, request->body.data + self->sent, got);
    self->sent += got;
    return got;
}

/* libcurl sends again by itself when a kept connection turns out to be closed. */
static int on_rewind(void *owner, curl_off_t offset, int origin)
{
    transfer *self = owner;
    if (self->request->pull != NULL || origin != SEEK_SET || offset != 0)
        return CURL_SEEKFUNC_CANTSEEK;
    self->sent = 0;
    return CURL_SEEKFUNC_OK;
}

static int on_sending(void *owner, char *peer, char *local, int peer_port, int local_port)
{
    (void)peer, (void)local, (void)peer_port, (void)local_port;
    ((transfer *)owner)->response->times_sent++;
    return CURL_PREREQFUNC_OK;
}

static int on_progress(void *owner, curl_off_t down_total, curl_off_t down, curl_off_t up_total,
                       curl_off_t up)
{
    (void)down_total, (void)up_total;
    transfer *self = owner;
    double now = clock_seconds(), patience = self->client->settings.silent_seconds;
    if (down + up != self->moved)
        self->last_progress = now;
    self->moved = down + up;
    if (self->client->job->cancelled || (self->request->stop != NULL && *self->request->stop)) {
        self->has_failed = !error_set_kind(self->err, ERROR_CANCELLED, "interrupted");
    } else if (now - self->last_progress > patience) {
        self->has_failed = !error_set(self->err, "no answer for %.0f s", patience);
        self->response->is_transient = true;
    }
    return self->has_failed;
}

#define SET(option, value) (curl->easy_setopt(handle, CURLOPT_##option, value) == CURLE_OK)

static bool set_connection(const http_client *client, bool with_bundle, CURL *handle)
{
    const curl_library *curl = &client->curl;
    const http_settings *settings = &client->settings;
    return SET(NOSIGNAL, 1L) && SET(TCP_KEEPALIVE, 1L) && SET(PATH_AS_IS, 1L) &&
           SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) && SET(SUPPRESS_CONNECT_HEADERS, 1L) &&
           SET(USERAGENT, "ladle/" LADLE_VERSION) && SET(BUFFERSIZE, TRANSFER_BUFFER_SIZE) &&
           SET(UPLOAD_BUFFERSIZE, TRANSFER_BUFFER_SIZE) &&
           SET(CONNECTTIMEOUT_MS, (long)fmin(settings->connect_seconds * 1000, 1e9)) &&
           (with_bundle || SET(CAINFO, settings->ca_file)) && SET(PROXY, settings->proxy) &&
           SET(PROXYUSERNAME, settings->proxy_user) && SET(PROXYPASSWORD, settings->proxy_password);
}

static bool set_request(transfer *self, CURL *handle, struct curl_slist *headers)
{
    const curl_library *curl = &self->client->curl;
    const http_request *request = self->request;
    bool uploads = strcmp(request->method, "PUT") == 0 || strcmp(request->method, "POST") == 0;
    curl_off_t size = request->pull != NULL ? -1 : (curl_off_t)request->body.length;
    return SET(URL, request->url) && SET(HTTPHEADER, headers) && SET(ERRORBUFFER, self->words) &&
           (uploads ? SET(UPLOAD, 1L) && SET(INFILESIZE_LARGE, size)
                    : SET(NOBODY, (long)(strcmp(request->method, "HEAD") == 0))) &&
           SET(CUSTOMREQUEST, request->method) && SET(READFUNCTION, on_upload) &&
           SET(READDATA, self) && SET(SEEKFUNCTION, on_rewind) && SET(SEEKDATA, self) &&
           SET(HEADERFUNCTION, on_header) && SET(HEADERDATA, self) && SET(WRITEFUNCTION, on_body) &&
           SET(WRITEDATA, self) && SET(NOPROGRESS, 0L) && SET(XFERINFOFUNCTION, on_progress) &&
           SET(XFERINFODATA, self) && SET(PREREQFUNCTION, on_sending) && SET(PREREQDATA, self);
}

static bool list_headers(const transfer *self, struct curl_slist **list)
{
    const curl_library *curl = &self->client->curl;
    *list = curl->slist_append(NULL, "Expect:"); /* saves a round trip before each upload */
    if (*list == NULL)
        return error_memory(self->err);
    for (const char *const *each = self->request->headers; each != NULL && *each != NULL; each++) {
        if (strpbrk(*each, "\r\n") != NULL)
            return error_set(self->err, "the header %.*s holds a line break",
                             (int)strcspn(*each, ":\r\n"), *each);
        if (curl->slist_append(*list, *each) == NULL)
            return error_memory(self->err);
    }
    return true;
}

static bool judge(transfer *self, CURLcode result)
{
    if (self->has_failed || result == CURLE_OK)
        return !self->has_failed;
    http_response *response = self->response;
    response->is_unreachable =
        result == CURLE_COULDNT_RESOLVE_HOST || result == CURLE_COULDNT_RESOLVE_PROXY ||
        result == CURLE_COULDNT_CONNECT || result == CURLE_OPERATION_TIMEDOUT ||
        result == CURLE_SSL_CONNECT_ERROR;
    response->is_transient = response->is_unreachable || result == CURLE_SEND_ERROR ||
                             result == CURLE_RECV_ERROR || result == CURLE_GOT_NOTHING ||
                             result == CURLE_PARTIAL_FILE || result == CURLE_SEND_FAIL_REWIND;
    return error_set(self->err, "%s",
                     self->words[0] != '\0' ? self->words
                                            : self->client->curl.easy_strerror(result));
}

/* Parsing the system's bundle of certificates costs each connection some 20 ms. Its folder of
 * them, where there is one, is read on demand, so that is tried first. */
static bool run(http_client *client, transfer *self, CURL *handle, struct curl_slist *headers)
{
    bool uses_system = client->settings.ca_file == NULL;
    for (bool with_bundle = uses_system && client->needs_bundle;; with_bundle = true) {
        if (!set_connection(client, with_bundle, handle) || !set_request(self, handle, headers))
            return error_set(self->err, "libcurl refuses an option; it must be 7.80 or later");
        CURLcode result = client->curl.easy_perform(handle);
        if (!uses_system || with_bundle ||
            (result != CURLE_PEER_FAILED_VERIFICATION && result != CURLE_SSL_CACERT_BADFILE))
            return judge(self, result);
        client->needs_bundle = true;
        client->curl.easy_reset(handle);
    }
}

bool http_perform(http_client *client, const http_request *request, http_response *response,
                  error *err)
{
    *response = (http_response){.body = response->body, .headers = response->headers};
    response->body.length = response->headers.length = 0;
    if (strncasecmp(request->url, "http://", 7) != 0 &&
        strncasecmp(request->url, "https://", 8) != 0)
        return error_set(err, "an address starts with neither http:// nor https://");
    CURL *handle = take_handle(client);
    if (handle == NULL)
        return error_memory(err);
    transfer self = {client, request, response, .last_progress = clock_seconds(), .err = err};
    struct curl_slist *headers = NULL;
    bool done = list_headers(&self, &headers) && run(client, &self, handle, headers);
    return_handle(client, handle);
    client->curl.slist_free_all(headers);
    if (done || err->kind == ERROR_CANCELLED)
        return done;
    const char *host = strstr(request->url, "://") + 3, *end = host + strcspn(host, "/?#");
    const char *at = memrchr(host, '@', (size_t)(end - host));
    return error_context(err, "talking to %.*s",
                         SLICE_FORMAT(slice_between(at != NULL ? at + 1 : host, end)));
}

const char *http_header(const http_response *response, const char *name)
{
    size_t length = strlen(name);
    for (size_t start = 0; start < response->headers.length;) {
        const char *line = (const char *)response->headers.data + start;
        if (strncasecmp(line, name, length) == 0 && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
        start += strlen(line) + 1;
    }
    return NULL;
}

void http_response_free(http_response *response)
{
    buffer_free(&response->body);
    buffer_free(&response->headers);
}
