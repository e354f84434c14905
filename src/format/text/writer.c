#include "format/text/writer.h"

#include <openssl/evp.h>
#include <stdlib.h>

#include "batch/spell.h"
#include "format/text/encode.h"
#include "format/text/escape.h"

#define FLUSH_BYTES ((size_t)256 << 10)

/* Most values are spelled or copied straight into the line; the rest go through the escaper. */
typedef enum {
    PUT_INT32,
    PUT_INT64,
    PUT_FIXED,
    PUT_BYTES,
    PUT_CAREFULLY,
} putting;

typedef struct {
    putting usual, now; /* for the column, and for the batch at hand */
    const field *type;
    const column *values;
    size_t next_special; /* where in the column's bytes the next one stands */
    size_t null_length;  /* the length at which a string might be the NULL marker */
    const buffer *null;  /* the marker as it is written */
} column_writer;

typedef struct {
    writer base;
    const text_layout *layout;
    const losses *policy;
    output *out, *compressor;
    encoder *encoding;
    escaper escaping;
    buffer lines, encoded, spelled, rewritten;
    buffer null_string, null_other;
    buffer line_start, between, line_end; /* with the enclosures that every field has */
    size_t fixed_room;                    /* for a line, apart from its strings */
    local_zone zone;
    size_t count;
    column_writer columns[];
} text_writer;

static const slice *marker_to_avoid(const text_layout *layout, const field *type)
{
    bool is_string = type->type == TYPE_STRING;
    bool asked_for = is_string ? layout->null_string_given : layout->null_other_given;
    if (asked_for && !layout->postgres_csv)
        return NULL;
    return is_string ? &layout->null_string : &layout->null_other;
}

static bool accept_outcome(text_writer *self, field_outcome outcome, size_t row, size_t index,
                           error *err)
{
    static const char escaping[] = "keep the value with --escaped-by '\\' or --as-parquetfile";
    const text_layout *layout = self->layout;
    slice field_end = layout->field_end;
    switch (outcome) {
    case FIELD_HOLDS_FIELD_END:
        return loss_accept(self->policy, row, index,
                           "keep the value with --escaped-by '\\' or --as-parquetfile, or choose "
                           "another delimiter",
                           err,
                           field_end.data[0] < ' ' ? "contains the field delimiter '\\%03o'%.*s"
                                                   : "contains the field delimiter '%.0o%.*s'",
                           field_end.data[0] < ' ' ? field_end.data[0] : 0,
                           field_end.data[0] < ' ' ? 0 : (int)field_end.length, field_end.data);
    case FIELD_HOLDS_LINE_END:
        return loss_accept(
            self->policy, row, index,
            "keep the value with --escaped-by '\\' or --as-parquetfile, or drop line "
            "breaks with --hive-drop-import-delims",
            err, "contains a line break or the line delimiter");
    case FIELD_HOLDS_ENCLOSURE:
        return loss_accept(self->policy, row, index, escaping, err,
                           "contains the enclosing character %.*s", SLICE_FORMAT(layout->enclose));
    case FIELD_LOOKS_NULL:
        return loss_accept(self->policy, row, index,
                           "choose another marker, as with --null-string '\\\\N', or use "
                           "--as-parquetfile",
                           err, "holds the text '%.*s', which also stands for NULL",
                           SLICE_FORMAT(*marker_to_avoid(layout, self->columns[index].type)));
    default:
        return true;
    }
}

static void append_base64(buffer *text, slice bytes)
{
    uint8_t *room = buffer_reserve(text, (bytes.length + 2) / 3 * 4);
    if (room != NULL)
        text->length += (size_t)EVP_EncodeBlock(room, bytes.data, (int)bytes.length);
}

/* False for NULL. */
static bool spell_carefully(text_writer *self, const column_writer *how, size_t row, slice *text)
{
    const text_layout *layout = self->layout;
    value_type type = how->type->type;
    bool present = !column_is_null(how->values, row),
         usual = present && how->values->misfits.length == 0;
    self->spelled.length = self->rewritten.length = 0;
    if (usual && type == TYPE_STRING) {
        *text = column_bytes(how->values, row);
        return true;
    }
    if (usual && type == TYPE_BINARY && layout->hive_escapes)
        append_base64(&self->spelled, column_bytes(how->values, row));
    else if (usual && type == TYPE_BOOL && layout->postgres_csv)
        buffer_append_text(&self->spelled, how->values->bools[row] ? "TRUE" : "FALSE");
    else if (!spell_value(&self->spelled, how->type, how->values, row, &self->zone))
        return false;
    *text = buffer_slice(&self->spelled);
    if (layout->scientific && type_is_decimal(type)) {
        spell_scientific(&self->rewritten, *text);
        *text = buffer_slice(&self->rewritten);
    }
    return true;
}

/* Appends a value between the enclosures that `between` supplies, which it takes back first. */
static bool put_carefully(text_writer *self, size_t row, size_t index, error *err)
{
    column_writer *how = &self->columns[index];
    slice text;
    if (!spell_carefully(self, how, row, &text)) {
        buffer_append_slice(&self->lines, buffer_slice(how->null));
        return true;
    }
    field_place place = {how->type->type == TYPE_STRING, index + 1 == self->count,
                         marker_to_avoid(self->layout, how->type)};
    self->lines.length -= self->line_start.length;
    field_outcome outcome = escaper_append(&self->escaping, text, place, &self->lines);
    if (!buffer_check(&self->lines, err))
        return false;
    self->lines.length -= self->line_start.length;
    if (how->now == PUT_BYTES)
        how->next_special = escaper_find(&self->escaping, buffer_slice(&how->values->bytes),
                                         (size_t)how->values->offsets[row + 1]);
    return accept_outcome(self, outcome, row, index, err);
}

static inline char *put_short(char *at, const buffer *text)
{
    memcpy(at, text->data, 16);
    return at + text->length;
}

/* Writes the value at `at`, or returns NULL if it needs care. */
static inline char *put_quickly(text_writer *self, const column_writer *how, size_t row, char *at)
{
    const column *values = how->values;
    if (how->now == PUT_CAREFULLY)
        return NULL;
    if (values->null_count > 0 && column_is_null(values, row))
        return copy_with_slack(at, how->null->data, how->null->length);
    if (how->now == PUT_BYTES) {
        slice text = column_bytes(values, row);
        if ((size_t)values->offsets[row + 1] > how->next_special ||
            (text.length == how->null_length && slice_equal(text, self->layout->null_string)))
            return NULL;
        return copy_with_slack(at, text.data, text.length);
    }
    if (how->now == PUT_FIXED)
        return spell_fixed(at, how->type, values, row, &self->zone);
    return spell_int64(at, how->now == PUT_INT32 ? values->int32s[row] : values->int64s[row]);
}

static bool put_row(text_writer *self, size_t row, size_t room, error *err)
{
    char *at = (char *)buffer_reserve(&self->lines, room);
    if (at == NULL)
        return error_memory(err);
    at = put_short(at, &self->line_start);
    const buffer between = self->between;
    const column_writer *end = self->columns + self->count;
    for (const column_writer *how = self->columns; how < end; how++) {
        char *after = put_quickly(self, how, row, at);
        if (__builtin_expect(after == NULL, 0)) {
            buffer_end_at(&self->lines, at);
            if (!put_carefully(self, row, (size_t)(how - self->columns), err))
                return false;
            if ((after = (char *)buffer_reserve(&self->lines, room)) == NULL)
                return error_memory(err);
        }
        at = put_short(after, &between);
    }
    buffer_end_at(&self->lines, put_short(at - between.length, &self->line_end));
    return true;
}

/* Finds the values that made the encoder put question marks. */
static bool blame_encoding(text_writer *self, size_t first, size_t end, error *err)
{
    bool found = false;
    for (size_t row = first; row < end; row++) {
        for (size_t i = 0; i < self->count; i++) {
            slice text;
            if (!spell_carefully(self, &self->columns[i], row, &text) ||
                encoder_can_hold(self->encoding, text))
                continue;
            found = true;
            if (!loss_accept(self->policy, row, i,
                             "choose an --encoding that has it, such as UTF-8", err,
                             "holds a character that %s does not have", self->layout->encoding))
                return false;
        }
    }
    return found ||
           error_set(err, "%s lacks a character of a column's name, a delimiter or a marker",
                     self->layout->encoding);
}

/* Passes on the lines, which are those of these rows of the batch at hand. */
static bool flush(text_writer *self, size_t first, size_t end, error *err)
{
    static const char mark[] = "\xef\xbb\xbf";
    slice lines = buffer_slice(&self->lines);
    if (!buffer_check(&self->spelled, err) || !buffer_check(&self->rewritten, err) ||
        !buffer_check(&self->lines, err))
        return false;
    if (self->encoding != NULL) {
        self->lines.length = 0;
        return (encoder_append(self->encoding, lines, &self->encoded) ||
                blame_encoding(self, first, end, err)) &&
               output_drain(self->out, &self->encoded, err);
    }
    /* Readers drop a byte order mark at the start of a file, so one that is data needs another. */
    if (self->out->written == 0 && lines.length >= 3 && memcmp(lines.data, mark, 3) == 0 &&
        !output_write(self->out, slice_of(mark), err))
        return false;
    return output_drain(self->out, &self->lines, err);
}

static bool text_append(writer *base, const batch *rows, error *err)
{
    text_writer *self = (text_writer *)base;
    size_t room = self->fixed_room, flushed = 0;
    for (size_t i = 0; i < self->count; i++) {
        column_writer *how = &self->columns[i];
        how->values = &rows->columns[i];
        how->now = how->values->misfits.length > 0 ? PUT_CAREFULLY : how->usual;
        if (how->now != PUT_BYTES)
            continue;
        slice bytes = buffer_slice(&how->values->bytes);
        room += bytes.length;
        bool plain = how->type->type == TYPE_NUMERIC && self->escaping.numbers_are_plain;
        how->next_special = plain ? bytes.length : escaper_find(&self->escaping, bytes, 0);
    }
    for (size_t row = 0; row < rows->length; row++) {
        if (!put_row(self, row, room, err))
            return false;
        if (self->lines.length >= FLUSH_BYTES ||
            (self->encoding != NULL && row + 1 == rows->length)) {
            if (!flush(self, flushed, row + 1, err))
                return false;
            flushed = row + 1;
        }
    }
    return true;
}

static bool text_finish(writer *base, error *err)
{
    text_writer *self = (text_writer *)base;
    if (!flush(self, 0, 0, err))
        return false;
    if (self->encoding != NULL)
        encoder_finish(self->encoding, &self->encoded);
    return output_drain(self->out, &self->encoded, err) &&
           (self->compressor == NULL || output_finish(self->compressor, err));
}

static size_t text_pending(const writer *base)
{
    const text_writer *self = (const text_writer *)base;
    return self->lines.length / (self->compressor != NULL ? 3 : 1);
}

static void text_free(writer *base)
{
    text_writer *self = (text_writer *)base;
    buffer *buffers[] = {&self->lines,      &self->encoded,     &self->spelled,
                         &self->rewritten,  &self->null_string, &self->null_other,
                         &self->line_start, &self->between,     &self->line_end};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    output_free(self->compressor);
    encoder_free(self->encoding);
    escaper_free(&self->escaping);
    free(self);
}

/* Appends a marker or a name, without the enclosures that every field has. */
static bool append_label(text_writer *self, slice label, buffer *text, error *err)
{
    self->spelled.length = self->rewritten.length = 0;
    buffer_append_slice(&self->spelled, label);
    field_outcome outcome = escaper_append(&self->escaping, buffer_slice(&self->spelled),
                                           (field_place){0}, &self->rewritten);
    if (!buffer_check(&self->spelled, err) || !buffer_check(&self->rewritten, err))
        return false;
    size_t margin = self->line_start.length;
    buffer_append(text, self->rewritten.data + margin, self->rewritten.length - 2 * margin);
    return outcome == FIELD_EXACT ||
           error_set(err, "'%.*s' contains a delimiter, so it needs --escaped-by",
                     SLICE_EXCERPT(label));
}

static bool prepare_punctuation(text_writer *self, error *err)
{
    const text_layout *layout = self->layout;
    slice enclosure = layout->enclose_always ? layout->enclose : (slice){0};
    buffer_append_slice(&self->line_start, enclosure);
    buffer_append_slice(&self->between, enclosure);
    buffer_append_slice(&self->between, layout->field_end);
    buffer_append_slice(&self->between, enclosure);
    buffer_append_slice(&self->line_end, enclosure);
    buffer_append_slice(&self->line_end, layout->line_end);
    buffer_reserve(&self->rewritten, 1);
    if (layout->hive_escapes || layout->postgres_csv) {
        buffer_append_slice(&self->null_string, layout->null_string);
        buffer_append_slice(&self->null_other, layout->null_other);
    } else if (!append_label(self, layout->null_string, &self->null_string, err) ||
               !append_label(self, layout->null_other, &self->null_other, err)) {
        return false;
    }
    self->fixed_room = (self->count + 1) * (SPELL_ROOM + self->between.length +
                                            self->null_string.length + self->null_other.length);
    return !(self->line_start.failed || self->between.failed || self->line_end.failed ||
             self->null_string.failed || self->null_other.failed) ||
           error_memory(err);
}

static putting choose_putting(const text_writer *self, value_type type)
{
    const text_layout *layout = self->layout;
    if (type == TYPE_BINARY || (type == TYPE_BOOL && layout->postgres_csv) ||
        (type_is_decimal(type) && layout->scientific))
        return PUT_CAREFULLY;
    if (type_is_bytes(type))
        return PUT_BYTES;
    if (!self->escaping.numbers_are_plain)
        return PUT_CAREFULLY;
    return type == TYPE_INT32 ? PUT_INT32 : type == TYPE_INT64 ? PUT_INT64 : PUT_FIXED;
}

static bool write_header(text_writer *self, error *err)
{
    for (size_t i = 0; i < self->count; i++) {
        buffer_append_slice(&self->lines,
                            buffer_slice(i == 0 ? &self->line_start : &self->between));
        if (!append_label(self, slice_of(self->columns[i].type->name), &self->lines, err))
            return false;
    }
    buffer_append_slice(&self->lines, buffer_slice(&self->line_end));
    return flush(self, 0, 0, err);
}

bool text_open_writer(const format_options *options, const schema *columns, const losses *policy,
                      output *out, writer **opened, error *err)
{
    static const writer_functions functions = {text_append, text_finish, text_pending, text_free};
    text_writer *self = calloc(1, sizeof *self + columns->count * sizeof(column_writer));
    if (self == NULL)
        return error_memory(err);
    const text_layout *layout = self->layout = &options->text;
    self->base.functions = &functions;
    self->policy = policy;
    self->count = columns->count;
    escaper_init(&self->escaping, layout);
    for (size_t i = 0; i < columns->count; i++) {
        const field *type = &columns->fields[i];
        bool is_string = type->type == TYPE_STRING;
        bool watched = is_string && marker_to_avoid(layout, type) != NULL;
        self->columns[i] =
            (column_writer){.usual = choose_putting(self, type->type),
                            .type = type,
                            .null_length = watched ? layout->null_string.length : SIZE_MAX,
                            .null = is_string ? &self->null_string : &self->null_other};
    }
    bool done =
        prepare_punctuation(self, err) &&
        (layout->encoding == NULL || encoder_open(layout->encoding, &self->encoding, err)) &&
        (options->codec == CODEC_NONE ||
         codec_open_output(options->codec, out, &self->compressor, err));
    self->out = self->compressor != NULL ? self->compressor : out;
    if (done && (!layout->header || write_header(self, err))) {
        *opened = &self->base;
        return true;
    }
    text_free(&self->base);
    return false;
}
