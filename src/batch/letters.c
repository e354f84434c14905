#include "batch/letters.h"

#include "batch/utf8.h"

/* Capitals from `first` to `last`. With a distance of 1, they take turns with the small letters. */
static const struct {
    uint16_t first, last;
    int16_t distance;
} capitals[] = {
    {'A', 'Z', 32},       {0xc0, 0xd6, 32},    {0xd8, 0xde, 32},     {0x100, 0x12e, 1},
    {0x130, 0x130, -199}, {0x132, 0x136, 1},   {0x139, 0x147, 1},    {0x14a, 0x176, 1},
    {0x178, 0x178, -121}, {0x179, 0x17d, 1},   {0x1a0, 0x1a4, 1},    {0x1af, 0x1af, 1},
    {0x1f8, 0x21e, 1},    {0x386, 0x386, 38},  {0x388, 0x38a, 37},   {0x38c, 0x38c, 64},
    {0x38e, 0x38f, 63},   {0x391, 0x3ab, 32},  {0x400, 0x40f, 80},   {0x410, 0x42f, 32},
    {0x460, 0x480, 1},    {0x48a, 0x4be, 1},   {0x4d0, 0x52e, 1},    {0x531, 0x556, 48},
    {0x1e00, 0x1e94, 1},  {0x1ea0, 0x1efe, 1}, {0xff21, 0xff3a, 32},
};

uint32_t letter_take(const char **text)
{
    uint32_t code = (uint8_t) * (*text)++;
    size_t more = utf8_character_length((uint8_t)code) - 1;
    if (more > 0)
        code &= 0x3fU >> more;
    for (; more > 0 && (**text & 0xc0) == 0x80; more--)
        code = code << 6 | (*(*text)++ & 0x3fU);
    return code;
}

uint32_t letter_lower(uint32_t code)
{
    for (size_t i = 0; i < COUNT_OF(capitals) && code >= capitals[i].first; i++) {
        if (code <= capitals[i].last &&
            (capitals[i].distance != 1 || (code - capitals[i].first) % 2 == 0))
            return code + (uint32_t)capitals[i].distance;
    }
    return code;
}

bool letters_equal_but_for_case(const char *a, const char *b)
{
    while (*a == *b && (int8_t)*a > 0)
        a++, b++;
    while (*a != '\0' && *b != '\0') {
        uint32_t one = letter_take(&a), other = letter_take(&b);
        if (one != other && letter_lower(one) != letter_lower(other))
            return false;
    }
    return *a == *b;
}

size_t letters_count(slice text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += (text.data[i] & 0xc0) != 0x80;
    return count;
}
