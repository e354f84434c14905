/* Messages about text that is not what the options say. */
#include <ctype.h>

#include "batch/utf8.h"
#include "format/text/reader_state.h"

#define QUOTES_HINT "give --input-optionally-enclosed-by '\"'"

static size_t count_byte(slice text, char byte)
{
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += text.data[i] == (uint8_t)byte;
    return count;
}

bool text_hint_delimiter(const text_reader *self, const text_record *record, error *err)
{
    static const char *const spellings[] = {",", "\\t", "\\001", "|", ";"};
    static const char delimiters[] = ",\t\001|;";
    size_t best = 0, most = 0;
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        size_t count = count_byte(record->text, delimiters[i]);
        if (count > most && (uint8_t)delimiters[i] != self->split.layout.field_end.data[0]) {
            best = i;
            most = count;
        }
    }
    if (most == 0 || (most < record->count && most + 1 != self->field_count))
        return false;
    return error_hint(err, "the line holds '%s': give --input-fields-terminated-by '%s'",
                      spellings[best], spellings[best]);
}

static bool has_unread_quotes(const text_reader *self, const text_record *record)
{
    for (size_t i = 0; i < record->count && i < SCHEMA_MAX_COLUMNS; i++) {
        slice text = record->fields[i].text;
        if (self->split.layout.enclose.length == 0 && text.length > 0 && text.data[0] == '"')
            return true;
    }
    return false;
}

static bool is_header(text_reader *self, const text_record *record)
{
    size_t count = self->base.columns.count, alike = 0;
    for (size_t i = 0; i < count && self->plan[i].field < record->count; i++) {
        slice value = text_field_value(self, &record->fields[self->plan[i].field]);
        alike += slice_is_word(slice_trim(value), self->base.columns.fields[i].name);
    }
    return alike > count / 2;
}

/* The start of a text, on one line. */
typedef struct {
    char text[128];
} excerpt;

static excerpt excerpt_of(slice text)
{
    excerpt shown = {{0}};
    size_t length = text.length < 80 ? text.length : 80;
    while (length < text.length && length > 0 && (text.data[length] & 0xc0) == 0x80)
        length--;
    bool valid = utf8_is_valid((slice){text.data, length});
    for (size_t i = 0; i < length; i++) {
        uint8_t byte = text.data[i];
        shown.text[i] = (char)(byte < ' ' ? ' ' : byte >= 0x80 && !valid ? '?' : byte);
    }
    if (length < text.length)
        memcpy(shown.text + length, "...", 4);
    return shown;
}

bool text_explain_shape(text_reader *self, const text_record *record, error *err)
{
    excerpt line = excerpt_of(slice_trim(record->text));
    if (record->problem != NULL) {
        error_set_kind(err, ERROR_VALUE, ": field %zu %s: %s", record->count, record->problem,
                       line.text);
        return error_hint(err, "a quote inside a value must be doubled, or follow the character "
                               "of --input-escaped-by");
    }
    error_set_kind(err, ERROR_VALUE, " has %zu field%s where %zu %s expected: %s", record->count,
                   record->count == 1 ? "" : "s", self->field_count,
                   self->field_count == 1 ? "is" : "are", line.text);
    if (memchr(record->text.data, '\0', record->text.length) != NULL)
        return error_hint(err,
                          "it holds NUL bytes: if the file is UTF-16, give --encoding UTF-16LE");
    text_hint_delimiter(self, record, err);
    if (has_unread_quotes(self, record))
        return error_hint(err, "the line holds quotes: " QUOTES_HINT);
    if (record->count == self->field_count + 1 &&
        record->fields[self->field_count].text.length == 0)
        return error_hint(err, "the line ends in a delimiter; --allow-lossy drops surplus fields");
    if (record->count == 1 && !self->split.layout.header)
        return error_hint(
            err, "the line has no field delimiter; --reject-dir sets titles and notes aside");
    if (self->split.layout.header)
        return error_hint(err, "each line needs the fields that the header names");
    return error_hint(err, "--columns names the fields that the files have; a delimiter inside a "
                           "value needs --input-escaped-by or --input-optionally-enclosed-by");
}

static const char *value_hint(text_reader *self, const text_record *record, const field *type,
                              slice value, parse_result result)
{
    if (type->type == TYPE_STRING)
        return "give --encoding the character set that the file was saved in";
    if (result == PARSE_INEXACT)
        return "--allow-lossy takes the nearest value";
    if (is_header(self, record))
        return self->split.layout.header ? "the line repeats the header"
                                         : "the line names the columns: give --header";
    if (has_unread_quotes(self, record))
        return "the line holds quotes: " QUOTES_HINT;
    if (result == PARSE_RANGE)
        return "correct the value, or widen the column";
    if (type->type == TYPE_BINARY)
        return "bytes are written in hexadecimal, such as 00 ff 10";
    bool has_digit = false;
    for (size_t i = 0; i < value.length; i++)
        has_digit |= isdigit(value.data[i]) != 0;
    if (!has_digit || type->type == TYPE_BOOL)
        return "if it stands for NULL, give it as --input-null-non-string; --reject-dir sets such "
               "lines aside";
    if (type_is_temporal(type->type))
        return "dates are written 2024-02-29, and times 13:14:15";
    return "numbers are written -1234.5, with a point and no grouping or unit";
}

bool text_explain_value(text_reader *self, const text_record *record, size_t index,
                        parse_result result, error *err)
{
    const field *type = &self->base.columns.fields[index];
    const text_field *raw = &record->fields[self->plan[index].field];
    excerpt value = excerpt_of(text_field_value(self, raw));
    if (text_starts_with(value.text, "externalLob(lf,")) {
        error_set_kind(err, ERROR_VALUE, ": column %s " EXTERNAL_LOB_PROBLEM, type->name);
        return error_hint(err, EXTERNAL_LOB_HINT);
    }
    if (type->type == TYPE_STRING)
        error_set_kind(err, ERROR_VALUE, ": column %s: '%s' is not UTF-8", type->name, value.text);
    else
        error_set_kind(err, ERROR_VALUE, ": column %s: '%s' %s %s", type->name, value.text,
                       parse_problem(result), field_type_label(type).text);
    return error_hint(err, "%s", value_hint(self, record, type, slice_of(value.text), result));
}

void text_warn_of_first_record(text_reader *self, const text_record *record)
{
    const char *name = self->split.in->name;
    bool spaced = record->count > 1, strings = false;
    for (size_t i = 0; i < self->base.columns.count; i++) {
        size_t position = self->plan[i].field;
        if (position == 0 || position >= record->count)
            continue;
        slice text = record->fields[position].text;
        spaced &= text.length > 0 && text.data[0] == ' ';
        strings |= self->base.columns.fields[i].type == TYPE_STRING;
    }
    if (spaced && strings)
        log_warning(self->job,
                    "%s: a blank follows each delimiter, and is kept as part of the strings", name);
    if (!self->split.layout.header && is_header(self, record))
        log_warning(self->job, "%s: the first line names the columns; without --header it is a row",
                    name);
}

static bool is_quoted(slice value)
{
    value = slice_trim(value);
    return value.length >= 2 && value.data[0] == '"' && value.data[value.length - 1] == '"';
}

void text_warn_of_misreads(text_reader *self, const batch *rows)
{
    const text_layout *layout = &self->split.layout;
    const char *name = self->split.in->name;
    bool seek_quotes = layout->enclose.length == 0;
    bool seek_markers = !layout->null_string_given;
    for (size_t i = 0; i < rows->schema->count; i++) {
        const field *type = &rows->schema->fields[i];
        for (size_t row = 0; type->type == TYPE_STRING && row < rows->length; row++) {
            slice value = column_bytes(&rows->columns[i], row);
            if (seek_quotes && is_quoted(value)) {
                log_warning(self->job,
                            "%s: quotes are kept as part of column %s's values; if they enclose "
                            "fields, " QUOTES_HINT,
                            name, type->name);
                seek_quotes = false;
            }
            bool hives = slice_equal(value, slice_of("\\N"));
            if (seek_markers && (hives || slice_is_word(value, "null"))) {
                log_warning(self->job,
                            "%s: %.*s is kept as text in column %s; if it stands for NULL, give "
                            "--input-null-string '%s%.*s'",
                            name, SLICE_FORMAT(value), type->name, hives ? "\\" : "",
                            SLICE_FORMAT(value));
                seek_markers = false;
            }
        }
    }
}
