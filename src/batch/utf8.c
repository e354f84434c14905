#include "batch/utf8.h"

#include "batch/shims.h"

bool utf8_is_valid(slice text)
{
    return text.length == 0 || shim_validate_utf8((const char *)text.data, text.length);
}

static bool is_ascii(slice text)
{
    uint64_t seen = 0;
    size_t at = 0;
    for (; at + 32 <= text.length && (seen & 0x8080808080808080) == 0; at += 32) {
        uint64_t words[4];
        memcpy(words, text.data + at, sizeof words);
        seen |= words[0] | words[1] | words[2] | words[3];
    }
    for (; at < text.length && (seen & 0x8080808080808080) == 0; at++)
        seen |= text.data[at];
    return (seen & 0x8080808080808080) == 0;
}

size_t utf8_first_invalid_row(const column *values, size_t length)
{
    slice all = {values->bytes.data, (size_t)values->offsets[length]};
    if (is_ascii(all))
        return length;
    /* Values that are valid together are so apart, unless one starts inside a character. */
    bool valid = utf8_is_valid(all);
    for (size_t row = 0; valid && row < length && (size_t)values->offsets[row] < all.length; row++)
        valid = (all.data[values->offsets[row]] & 0xc0) != 0x80;
    size_t row = 0;
    while (!valid && row < length && utf8_is_valid(column_bytes(values, row)))
        row++;
    return valid ? length : row;
}

void utf8_repair(slice text, buffer *repaired)
{
    for (size_t at = 0; at < text.length;) {
        slice character = {text.data + at, utf8_character_length(text.data[at])};
        bool valid = character.length <= text.length - at && utf8_is_valid(character);
        buffer_append_slice(repaired, valid ? character : slice_of("\xef\xbf\xbd"));
        at += valid ? character.length : 1;
    }
}

void utf8_append(buffer *text, uint32_t code_point)
{
    static const uint8_t marks[] = {0x00, 0xc0, 0xe0, 0xf0};
    int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    buffer_append_byte(text, (uint8_t)(marks[more] | code_point >> 6 * more));
    while (more-- > 0)
        buffer_append_byte(text, (uint8_t)(0x80 | (code_point >> 6 * more & 0x3f)));
}
