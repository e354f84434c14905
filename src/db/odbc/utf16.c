#include "db/odbc/utf16.h"

static uint32_t unit_at(const uint8_t *at)
{
    uint16_t unit;
    memcpy(&unit, at, sizeof unit);
    return unit;
}

static uint8_t *put_character(uint8_t *at, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *at++ = (uint8_t)(leads[more] | code >> 6 * more);
    while (more-- > 0)
        *at++ = (uint8_t)(0x80 | (code >> 6 * more & 0x3f));
    return at;
}

void utf16_to_utf8(slice wide, buffer *text)
{
    uint8_t *to = buffer_reserve(text, wide.length / 2 * 3);
    if (to == NULL)
        return;
    for (size_t i = 0; i + 2 <= wide.length;) {
        uint64_t four = UINT64_MAX;
        if (i + sizeof four <= wide.length)
            memcpy(&four, wide.data + i, sizeof four);
        if ((four & 0xff80ff80ff80ff80) == 0) {
            four |= four >> 8;
            uint32_t ascii = (uint32_t)(four & 0xffff) | (uint32_t)(four >> 16 & 0xffff0000);
            memcpy(to, &ascii, sizeof ascii);
            to += sizeof ascii;
            i += sizeof four;
            continue;
        }
        uint32_t code = unit_at(wide.data + i);
        i += 2;
        if (code >> 10 == 0x36 && i + 2 <= wide.length && unit_at(wide.data + i) >> 10 == 0x37) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (unit_at(wide.data + i) & 0x3ff));
            i += 2;
        }
        to = put_character(to, code);
    }
    buffer_end_at(text, to);
}

uint16_t *utf16_from_utf8(slice text, uint16_t *at)
{
    for (size_t i = 0; i < text.length;) {
        uint32_t code = text.data[i++];
        if (code >= 0x80) {
            int more = 1 + (code >= 0xe0) + (code >= 0xf0);
            code &= 0x3fU >> more;
            for (; more > 0 && i < text.length; more--)
                code = code << 6 | (text.data[i++] & 0x3f);
        }
        if (code >= 0x10000) {
            *at++ = (uint16_t)(0xd800 | (code - 0x10000) >> 10);
            code = 0xdc00 | (code & 0x3ff);
        }
        *at++ = (uint16_t)code;
    }
    return at;
}
