/* Escaping and enclosing one field. */
#pragma once

#include "base/match.h"
#include "format/format.h"

/* What becomes of a special byte. */
typedef struct {
    uint8_t escape_length; /* of what goes before it */
    uint8_t written;
    uint8_t roles;
} treatment;

typedef struct {
    const text_layout *layout;
    /* The first bytes of everything that needs care; the last is repeated to fill the array. */
    byte_block specials[8];
    size_t special_count;
    treatment usual[128]; /* of those in ASCII, unless they end the text */
    uint8_t escape[4];
    bool numbers_are_plain; /* no number, date or hexadecimal byte holds a special one */
    buffer replaced;
} escaper;

void escaper_init(escaper *self, const text_layout *layout);
void escaper_free(escaper *self);

/* The index of the first special byte from `start` on, or the text's length. The text must be
 * followed by BUFFER_SLACK bytes. */
size_t escaper_find(const escaper *self, slice text, size_t start);

typedef struct {
    bool is_string; /* so that --hive-drop-import-delims applies */
    bool ends_line;
    const slice *marker; /* what a reader would take for NULL, or NULL if that is no matter */
} field_place;

typedef enum {
    FIELD_EXACT,
    FIELD_HOLDS_FIELD_END,
    FIELD_HOLDS_LINE_END,
    FIELD_HOLDS_ENCLOSURE,
    FIELD_LOOKS_NULL,
} field_outcome;

/* Appends the field as Sqoop would, and tells whether it will read back. The text must be
 * followed by BUFFER_SLACK bytes. */
field_outcome escaper_append(escaper *self, slice text, field_place place, buffer *line);
