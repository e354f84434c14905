/* AWS Signature Version 4. */
#pragma once

#include "base/arena.h"

/* An empty `access` stands for no keys: the request goes unsigned. */
typedef struct {
    const char *access, *secret, *token;
} aws_keys;

typedef struct {
    const char *method, *host;
    const char *path;  /* escaped */
    const char *query; /* escaped, in order of name, each with its "=" */
    const char *region, *service;
    slice body;
    bool signs_body;  /* else TLS alone protects it */
    long clock_error; /* seconds to add to this machine's time */
} aws_request;

/* `headers` holds "name: value" with names in lower case. Adds those of the signature. */
bool aws_sign(const aws_request *request, const aws_keys *keys, text_list *headers, arena *memory,
              error *err);

/* The MD5 digest in base 64, as some headers want it. */
const char *aws_md5(slice bytes, arena *memory, error *err);

/* Adds "name: value". A NULL value is an earlier failure. */
bool aws_add_header(text_list *headers, arena *memory, const char *name, const char *value,
                    error *err);

/* The lines followed by a NULL, as a request takes them. */
const char *const *aws_header_array(const text_list *headers, arena *memory, error *err);
