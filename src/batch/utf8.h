/* Checking that text is UTF-8. */
#pragma once

#include "batch/batch.h"

bool utf8_is_valid(slice text);

/* The first of `length` rows whose value is not UTF-8; `length` if all are. */
size_t utf8_first_invalid_row(const column *values, size_t length);

/* Appends the text with U+FFFD for each byte that belongs to no character. */
void utf8_repair(slice text, buffer *repaired);
