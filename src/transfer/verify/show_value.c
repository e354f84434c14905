#include "transfer/verify/show_value.h"

#include "batch/spell.h"
#include "batch/utf8.h"

static size_t append_escape(buffer *line, uint8_t byte)
{
    size_t start = line->length;
    if (byte == '\n' || byte == '\r' || byte == '\t')
        buffer_format(line, "\\%c", byte == '\n' ? 'n' : byte == '\r' ? 'r' : 't');
    else
        buffer_format(line, "\\x%02x", byte);
    return line->length - start;
}

void show_text(buffer *line, slice text, size_t most)
{
    size_t shown = 0, at = 0;
    while (at < text.length && shown < most) {
        slice next = {text.data + at, utf8_character_length(text.data[at])};
        bool plain = next.length <= text.length - at && utf8_is_valid(next) &&
                     next.data[0] >= ' ' && next.data[0] != 0x7f &&
                     (next.data[0] != 0xc2 || next.data[1] >= 0xa0);
        if (plain)
            buffer_append_slice(line, next);
        shown += plain ? 1 : append_escape(line, next.data[0]);
        at += plain ? next.length : 1;
    }
    if (at < text.length)
        buffer_append_text(line, "...");
}

void show_value(buffer *line, const batch *rows, size_t index, size_t row, size_t most)
{
    buffer text = {0};
    bool present =
        spell_value(&text, &rows->schema->fields[index], &rows->columns[index], row, NULL);
    show_text(line, present ? buffer_slice(&text) : slice_of("NULL"), most);
    line->failed |= text.failed;
    buffer_free(&text);
}
