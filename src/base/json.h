/* JSON to and from text. When an allocation fails in the middle of a string, Jansson's own
 * functions can drop bytes and report success; these fail. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"

/* As json_loadb. */
json_t *json_from_text(slice text, size_t flags, json_error_t *problem);

/* False, or a failed buffer, if it could not be done. */
bool json_append_to(buffer *text, const json_t *value, size_t flags);

/* As json_dumps: the caller frees the result. */
char *json_to_text(const json_t *value, size_t flags);
