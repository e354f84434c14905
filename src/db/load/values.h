/* Values as database servers read them. */
#pragma once

#include "base/hex.h"
#include "batch/spell.h"

typedef struct {
    bool offsets;           /* instants end in +00:00; they are in UTC either way */
    bool wide_floats;       /* a FLOAT is spelled as the double that it equals */
    const char *hex_prefix; /* of bytes, in a line; may be "" */
} load_style;

/* A value of any type but those of bytes, in at most SPELL_ROOM bytes. */
char *load_spell_fixed(char *at, const field *type, const column *values, size_t row,
                       const load_style *style);

/* The spelling of a value that has no nearest one in its type, such as NaN; empty if it is NULL. */
slice load_misfit(const column *values, size_t row);

/* Appends the rows as lines of tab-separated values with backslash escapes, and \N for NULL. */
bool load_append_lines(const batch *rows, const load_style *style, buffer *lines, error *err);
