/* Text in the forms that Java reads, which Sqoop's options and files inherit. */
#pragma once

#include "base/buffer.h"

/* Appends the text with \t, \\, \001, \u00e9 and their like undone. An escape that Java does not
 * have, such as \N, stays as it is. */
void java_unescape(slice text, buffer *plain);

/* Calls `take` for each entry of a .properties file. */
bool java_read_properties(slice text,
                          bool (*take)(void *state, slice name, slice value, error *err),
                          void *state, error *err);
