/* Checking that text is UTF-8. */
#pragma once

#include "batch/batch.h"

bool utf8_is_valid(slice text);

/* The first of `length` rows whose value is not UTF-8; `length` if all are. */
size_t utf8_first_invalid_row(const column *values, size_t length);

/* Appends the text with U+FFFD for each byte that belongs to no character. */
void utf8_repair(slice text, buffer *repaired);

/* The bytes of the character that starts with this one. */
static inline size_t utf8_character_length(uint8_t first)
{
    return 1 + (first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);
}

/* Appends a code point up to U+10FFFF. */
void utf8_append(buffer *text, uint32_t code_point);
