#include "fs/s3/s3_xml.h"

#include <expat.h>
#include <stdio.h>
#include <time.h>

#define DEPTH_LIMIT 8

typedef struct {
    XML_Parser parser;
    xml_handler handler;
    void *owner;
    error *err;
    bool has_failed;
    size_t depth;
    char names[DEPTH_LIMIT + 1][48]; /* of the open elements, from 1 */
    buffer text;
} walk;

static void start_element(void *data, const char *name, const char **attributes)
{
    (void)attributes;
    walk *self = data;
    if (++self->depth <= DEPTH_LIMIT)
        snprintf(self->names[self->depth], sizeof self->names[0], "%s", name);
    self->text.length = 0;
}

static void end_element(void *data, const char *name)
{
    walk *self = data;
    if (self->depth-- > DEPTH_LIMIT || self->has_failed)
        return;
    const char *text = buffer_text(&self->text, self->err);
    self->has_failed = text == NULL ||
                       !self->handler(self->owner, self->names[self->depth], name, text, self->err);
    if (self->has_failed)
        XML_StopParser(self->parser, XML_FALSE);
    self->text.length = 0;
}

static void add_text(void *data, const char *text, int length)
{
    buffer_append(&((walk *)data)->text, text, (size_t)length);
}

bool xml_walk(slice document, xml_handler handler, void *owner, error *err)
{
    walk self = {.parser = XML_ParserCreate(NULL), .handler = handler, .owner = owner, .err = err};
    if (self.parser == NULL)
        return error_memory(err);
    XML_SetUserData(self.parser, &self);
    XML_SetElementHandler(self.parser, start_element, end_element);
    XML_SetCharacterDataHandler(self.parser, add_text);
    /* A slow request is kept alive with blanks, which may come before the declaration. */
    document = slice_trim(document);
    bool done = XML_Parse(self.parser, (const char *)document.data, (int)document.length,
                          XML_TRUE) == XML_STATUS_OK;
    if (!done && !self.has_failed)
        (void)error_set(err, "the reply is not XML: %s",
                        XML_ErrorString(XML_GetErrorCode(self.parser)));
    XML_ParserFree(self.parser);
    buffer_free(&self.text);
    return done;
}

typedef struct {
    const char *name, *found;
    arena *memory;
} search;

static bool keep_first(void *owner, const char *parent, const char *name, const char *text,
                       error *err)
{
    (void)parent;
    search *self = owner;
    if (strcmp(name, self->name) != 0)
        return true;
    self->found = arena_copy(self->memory, slice_of(text), err);
    return false;
}

const char *xml_find(slice document, const char *name, arena *memory)
{
    search self = {name, NULL, memory};
    error ignored;
    (void)xml_walk(document, keep_first, &self, &ignored);
    return self.found != NULL ? self.found : "";
}

int64_t xml_time(const char *text)
{
    struct tm parts = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
    if (rest == NULL)
        return 0;
    int64_t milliseconds = (int64_t)timegm(&parts) * 1000;
    for (int weight = 100; *rest == '.' || (*rest >= '0' && *rest <= '9'); rest++) {
        if (*rest != '.') {
            milliseconds += (*rest - '0') * weight;
            weight /= 10;
        }
    }
    return milliseconds;
}

bool aws_may_pass(long status, const char *code)
{
    static const char *const passing[] = {"InternalError",
                                          "SlowDown",
                                          "ServiceUnavailable",
                                          "RequestTimeout",
                                          "OperationAborted",
                                          "BadDigest",
                                          "XAmzContentSHA256Mismatch",
                                          "IncompleteBody",
                                          "Throttl",
                                          "RequestLimitExceeded",
                                          "BandwidthLimitExceeded",
                                          "TooManyRequests",
                                          "PriorRequestNotComplete",
                                          "IDPCommunicationError"};
    for (size_t i = 0; i < COUNT_OF(passing); i++) {
        if (strstr(code, passing[i]) != NULL) /* each service has its own prefixes and suffixes */
            return true;
    }
    return (status >= 500 && status != 501 && status != 507) || status == 429 || status == 408;
}
