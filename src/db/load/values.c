#include "db/load/values.h"

static inline char *spell_for_server(char *at, const field *type, const column *values, size_t row,
                                     const load_style *style)
{
    switch (type->type) {
    case TYPE_BOOL:
        *at = values->bools[row] ? '1' : '0';
        return at + 1;
    case TYPE_INT32:
        return spell_int64(at, values->int32s[row]);
    case TYPE_INT64:
        return spell_int64(at, values->int64s[row]);
    case TYPE_FLOAT:
        return style->wide_floats ? spell_double(at, values->floats[row])
                                  : spell_float(at, values->floats[row]);
    case TYPE_INSTANT:
    case TYPE_TIMESTAMP:
        if (type->type == TYPE_INSTANT && style->offsets)
            break;
        at = spell_timestamp(at, values->int64s[row]);
        return at[-2] == '.' && at[-1] == '0' ? at - 2 : at;
    default:
        break;
    }
    return spell_fixed(at, type, values, row, NULL);
}

char *load_spell_fixed(char *at, const field *type, const column *values, size_t row,
                       const load_style *style)
{
    return spell_for_server(at, type, values, row, style);
}

slice load_misfit(const column *values, size_t row)
{
    const misfit *odd = values->misfits.length > 0 ? column_find_misfit(values, row) : NULL;
    return odd != NULL ? column_misfit_text(values, odd) : (slice){0};
}

static char *append_escaped(char *at, slice text)
{
    static const char letters[256] = {['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['\\'] = '\\'};
    for (size_t i = 0; i < text.length; i++) {
        char letter = letters[text.data[i]];
        *at = '\\';
        at += letter != 0;
        *at++ = letter != 0 ? letter : (char)text.data[i];
    }
    return at;
}

/* Whether 16 bytes may hold one that needs an escape. */
static inline bool has_special(const uint8_t *bytes)
{
    typedef uint8_t block __attribute__((vector_size(16)));
    block chunk;
    uint64_t hits[2];
    memcpy(&chunk, bytes, sizeof chunk);
    chunk = (block)(((block)(chunk - '\t') <= '\r' - '\t') | (chunk == '\\'));
    memcpy(hits, &chunk, sizeof hits);
    return (hits[0] | hits[1]) != 0;
}

/* Reads and writes a little past the ends, and may look at the next value's bytes. */
static inline char *append_text(char *at, slice text)
{
    for (size_t done = 0; done < text.length; done += 16) {
        if (has_special(text.data + done))
            return append_escaped(at + done, (slice){text.data + done, text.length - done});
        memcpy(at + done, text.data + done, 16);
    }
    return at + text.length;
}

static inline char *append_value(char *at, const field *type, const column *values, size_t row,
                                 const load_style *style)
{
    if (values->null_count > 0 && column_is_null(values, row)) {
        slice spelling = load_misfit(values, row);
        return spelling.length > 0 ? append_escaped(at, spelling) : mempcpy(at, "\\N", 2);
    }
    if (!type_is_bytes(type->type))
        return spell_for_server(at, type, values, row, style);
    if (type->type != TYPE_BINARY)
        return append_text(at, column_bytes(values, row));
    return hex_put(stpcpy(at, style->hex_prefix), column_bytes(values, row));
}

bool load_append_lines(const batch *rows, const load_style *style, buffer *lines, error *err)
{
    const field *fields = rows->schema->fields;
    size_t count = rows->schema->count, room = rows->length * count * SPELL_ROOM;
    for (size_t i = 0; i < count; i++)
        room += 2 * (rows->columns[i].bytes.length + rows->columns[i].misfit_text.length);
    char *at = (char *)buffer_reserve(lines, room);
    if (at == NULL)
        return error_memory(err);
    for (size_t row = 0; row < rows->length; row++) {
        for (size_t i = 0; i < count; i++) {
            at = append_value(at, &fields[i], &rows->columns[i], row, style);
            *at++ = '\t';
        }
        at[-1] = '\n';
    }
    buffer_end_at(lines, at);
    return true;
}
