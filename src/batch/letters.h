/* Letter case in UTF-8 names, whatever the locale. It knows the Latin letters of Europe and
 * Vietnam, and the Greek, Cyrillic and Armenian ones. */
#pragma once

#include "base/slice.h"

/* Moves past one character, which is not the final NUL. Bytes that are not UTF-8 give any number.
 */
uint32_t letter_take(const char **text);

uint32_t letter_lower(uint32_t code);

bool letters_equal_but_for_case(const char *a, const char *b);

/* Characters of any kind. */
size_t letters_count(slice text);
