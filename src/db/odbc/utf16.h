/* Between UTF-8 and the UTF-16 of ODBC's wide interface. */
#pragma once

#include "base/buffer.h"

/* A surrogate without its partner becomes three bytes that no check takes for UTF-8. */
void utf16_to_utf8(slice wide, buffer *text);

/* Writes at most one unit for each byte of valid `text`, and returns the end. */
uint16_t *utf16_from_utf8(slice text, uint16_t *at);
