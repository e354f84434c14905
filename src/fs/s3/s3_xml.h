/* The XML replies of S3 and STS. */
#pragma once

#include "base/arena.h"

/* Called as each element ends, with its own text. `parent` is "" for the outermost. */
typedef bool (*xml_handler)(void *owner, const char *parent, const char *name, const char *text,
                            error *err);

bool xml_walk(slice document, xml_handler handler, void *owner, error *err);

/* The text of the first element of that name; "" if there is none, or the document is not XML. */
const char *xml_find(slice document, const char *name, arena *memory);

/* Milliseconds since 1970 of a time such as 2024-01-31T12:00:00.250Z; 0 if it is malformed. */
int64_t xml_time(const char *text);

/* Whether a refusal with this status and error code may not come again. */
bool aws_may_pass(long status, const char *code);
