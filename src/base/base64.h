/* Base64 with the standard alphabet and padding, on one line. */
#pragma once

#include "base/arena.h"

void buffer_append_base64(buffer *text, slice bytes);

/* The same as a string in the arena. */
char *base64_encode(arena *memory, slice bytes, error *err);

/* Appends the bytes. False, with nothing appended, if the text is not Base64 or memory runs out. */
bool base64_decode(buffer *bytes, slice text);
