#include "transfer/settings/java_text.h"

#include <ctype.h>

#include "base/lines.h"
#include "batch/utf8.h"

static size_t take_digits(cursor *from, unsigned base, size_t most, uint32_t *value)
{
    size_t count = 0;
    for (*value = 0; count < most && cursor_left(from) > 0 && isxdigit(*from->at); count++) {
        unsigned digit = isdigit(*from->at) ? *from->at & 15U : (*from->at | 0x20U) - 'a' + 10;
        if (digit >= base)
            break;
        *value = *value * base + digit;
        from->at++;
    }
    return count;
}

static bool take_unicode(cursor *from, uint32_t *unit)
{
    return cursor_byte(from) == 'u' && take_digits(from, 16, 4, unit) == 4;
}

/* Takes what follows a backslash; false, taking nothing, if Java has no such escape. */
static bool take_escape(cursor *from, buffer *plain)
{
    static const char letters[] = "btnfr\"'\\", meanings[] = "\b\t\n\f\r\"'\\";
    cursor ahead = *from;
    uint32_t code, low;
    const char *letter =
        cursor_left(from) > 0 && *from->at != 0 ? strchr(letters, *from->at) : NULL;
    if (letter != NULL) {
        code = (uint8_t)meanings[letter - letters];
        ahead.at++;
    } else if (take_digits(&ahead, 8, 3, &code) == 0 && !take_unicode(&ahead, &code)) {
        return false;
    }
    *from = ahead;
    if (code >> 10 == 0xd800 >> 10 && cursor_byte(&ahead) == '\\' && take_unicode(&ahead, &low)) {
        code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
        *from = ahead;
    }
    utf8_append(plain, code);
    return true;
}

static void unescape(slice text, bool keep_unknown, buffer *plain)
{
    for (cursor from = cursor_over(text); cursor_left(&from) > 0;) {
        uint8_t byte = cursor_byte(&from);
        if (byte != '\\' || (!take_escape(&from, plain) && keep_unknown))
            buffer_append_byte(plain, byte);
    }
}

void java_unescape(slice text, buffer *plain)
{
    unescape(text, true, plain);
}

/* Appends the next entry, joining lines that end in a backslash. */
static void take_entry(cursor *lines, buffer *entry)
{
    for (bool continued = true; continued && cursor_left(lines) > 0;) {
        slice line = slice_trim(lines_next(lines));
        if (entry->length == 0 && (line.length == 0 || line.data[0] == '#' || line.data[0] == '!'))
            continue;
        size_t slashes = 0;
        while (slashes < line.length && line.data[line.length - 1 - slashes] == '\\')
            slashes++;
        continued = slashes % 2 == 1;
        buffer_append(entry, line.data, line.length - continued);
    }
}

bool java_read_properties(slice text,
                          bool (*take)(void *state, slice name, slice value, error *err),
                          void *state, error *err)
{
    buffer entry = {0}, name = {0}, value = {0};
    bool done = true;
    for (cursor lines = lines_over(text); done && cursor_left(&lines) > 0;) {
        entry.length = name.length = value.length = 0;
        take_entry(&lines, &entry);
        const char *start = buffer_text(&entry, err);
        if (start == NULL || entry.length == 0) {
            done = start != NULL;
            continue;
        }
        const char *end = start + strcspn(start, "=: \t"), *rest = end + strspn(end, " \t");
        unescape(slice_between(start, end), false, &name);
        unescape(slice_trim(slice_of(rest + (*rest == '=' || *rest == ':'))), false, &value);
        done = buffer_check(&name, err) && buffer_check(&value, err) &&
               take(state, buffer_slice(&name), buffer_slice(&value), err);
    }
    buffer_free(&entry);
    buffer_free(&name);
    buffer_free(&value);
    return done;
}
