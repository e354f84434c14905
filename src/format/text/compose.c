/* Rows are written a tile at a time. First each column's values become cells, in a loop that knows
 * their type; then the cells are strung into lines, in a loop that needs no decision. */
#include "format/text/compose.h"

#include <openssl/evp.h>
#include <stdlib.h>

#include "base/hot.h"
#include "batch/spell.h"
#include "format/text/escape.h"

/* A value as it will stand in the line, with BUFFER_SLACK bytes after it. While a tile is being
 * made, one that went through the escaper has no data yet, as `escaped` may move. */
typedef slice cell;

typedef struct {
    bool careful_always, careful; /* whether every value needs the escaper; in the batch at hand */
    const field *type;
    const column *values;
    size_t next_special; /* where in the column's bytes the next one stands */
    size_t null_length;  /* the length at which a string might be the NULL marker */
    const buffer *null;  /* the marker as it is written */
} column_writer;

/* A table's dates lie within some years, so most have been spelled before. */
#define KNOWN_DATES 16384

typedef struct {
    char text[11];
    uint8_t length; /* 0 if the entry is unused */
    int32_t days;
} known_date;

struct composer {
    known_date *dates; /* made once the file is large enough for it to pay */
    const text_layout *layout;
    const losses *policy;
    escaper escaping;
    buffer spelled, rewritten;
    buffer cells;         /* of the tile, row by row */
    buffer numbers;       /* its spelled values, with room for all */
    buffer escaped;       /* its values that needed care */
    buffer escaped_cells; /* and for each, the address of its cell and its offset */
    size_t tile_bytes, tiles;
    buffer null_string, null_other;
    buffer line_start, between, line_end; /* with the enclosures that every field has */
    local_zone zone;
    size_t count;
    column_writer columns[];
};

static const slice *marker_to_avoid(const text_layout *layout, const field *type)
{
    bool is_string = type->type == TYPE_STRING;
    bool asked_for = is_string ? layout->null_string_given : layout->null_other_given;
    if (asked_for && !layout->postgres_csv)
        return NULL;
    return is_string ? &layout->null_string : &layout->null_other;
}

static bool accept_outcome(composer *self, field_outcome outcome, size_t row, size_t index,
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

bool composer_value(composer *self, size_t row, size_t index, slice *text)
{
    const column_writer *how = &self->columns[index];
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

typedef struct {
    cell *where;
    size_t offset;
} escaped_cell;

/* The cell leaves out the enclosures that every field has. */
static bool make_cell_carefully(composer *self, size_t row, size_t index, cell *made, error *err)
{
    column_writer *how = &self->columns[index];
    slice text;
    if (!composer_value(self, row, index, &text))
        return true;
    field_place place = {how->type->type == TYPE_STRING, index + 1 == self->count,
                         marker_to_avoid(self->layout, how->type)};
    escaped_cell note = {made, self->escaped.length + self->line_start.length};
    field_outcome outcome = escaper_append(&self->escaping, text, place, &self->escaped);
    buffer_append(&self->escaped_cells, &note, sizeof note);
    *made = (cell){NULL, self->escaped.length - note.offset - self->line_start.length};
    self->tile_bytes += made->length;
    return buffer_check(&self->escaped, err) && accept_outcome(self, outcome, row, index, err);
}

/* Here and below, `present` has a bit for each row of the tile that is not NULL. */
static HOT_PART bool make_cells_of_bytes(composer *self, size_t index, size_t first, size_t length,
                                         uint64_t present, error *err)
{
    column_writer *how = &self->columns[index];
    const column values = *how->values;
    const size_t count = self->count, null_length = how->null_length;
    size_t next_special = how->next_special;
    const uint8_t null_start = self->layout->null_string.data[0],
                  null_mask = null_length > 0 ? 0xff : 0;
    cell *cells = (cell *)self->cells.data + index;
    size_t bytes = (size_t)(values.offsets[first + length] - values.offsets[first]);
    for (; present != 0; present &= present - 1) {
        size_t place = (size_t)__builtin_ctzll(present), row = first + place;
        slice text = cells[place * count] = column_bytes(&values, row);
        size_t end = (size_t)values.offsets[row + 1];
        /* One test, as its length or its first byte alone would often match. */
        bool like_null =
            ((text.data[0] ^ null_start) & null_mask) + (text.length ^ null_length) == 0;
        if (__builtin_expect(end <= next_special && !like_null, 1))
            continue;
        if (!make_cell_carefully(self, row, index, &cells[place * count], err))
            return false;
        if (end > next_special)
            next_special = how->next_special =
                escaper_find(&self->escaping, buffer_slice(&values.bytes), end);
    }
    self->tile_bytes += bytes;
    return true;
}

static HOT_PART char *spell_known_date(known_date *dates, char *at, int32_t days)
{
    known_date *known = &dates[(uint32_t)days % KNOWN_DATES];
    if (known->days == days && known->length > 0) {
        memcpy(at, known, sizeof *known);
        return at + known->length;
    }
    size_t length = (size_t)(spell_date(at, days) - at);
    *known =
        (known_date){.length = length <= sizeof known->text ? (uint8_t)length : 0, .days = days};
    memcpy(known->text, at, sizeof known->text);
    return at + length;
}

/* Inlined with a constant type, so that each gets its own loop. */
static HOT_PART void spell_cells(composer *self, size_t index, size_t first, uint64_t present,
                                 value_type type)
{
    const column_writer *how = &self->columns[index];
    const column values = *how->values;
    const size_t count = self->count;
    cell *cells = (cell *)self->cells.data + index;
    char *at = (char *)self->numbers.data + self->numbers.length;
    for (; present != 0; present &= present - 1) {
        size_t place = (size_t)__builtin_ctzll(present), row = first + place;
        char *end = type == TYPE_INT32   ? spell_int64(at, values.int32s[row])
                    : type == TYPE_INT64 ? spell_int64(at, values.int64s[row])
                    : type == TYPE_DATE  ? spell_known_date(self->dates, at, values.int32s[row])
                                        : spell_fixed(at, how->type, how->values, row, &self->zone);
        cells[place * count] = slice_between(at, end);
        at = end;
    }
    buffer_end_at(&self->numbers, at);
}

HOT_LOOP static bool make_cells(composer *self, size_t index, size_t first, size_t length,
                                error *err)
{
    const column_writer *how = &self->columns[index];
    cell *cells = (cell *)self->cells.data + index;
    uint64_t present, all = ~UINT64_C(0) >> (TILE_ROWS - length);
    memcpy(&present, how->values->validity + first / 8, sizeof present);
    present &= all;
    if (present != all || how->careful) {
        const cell null = buffer_slice(how->null);
        for (size_t place = 0, count = self->count; place < length; place++)
            cells[place * count] = null;
        self->tile_bytes += length * null.length;
    }
    for (size_t place = 0; how->careful && place < length; place++) {
        if (!make_cell_carefully(self, first + place, index, &cells[place * self->count], err))
            return false;
    }
    value_type type = how->type->type;
    if (how->careful || type_is_bytes(type))
        return how->careful || make_cells_of_bytes(self, index, first, length, present, err);
    if (type == TYPE_DATE && self->dates == NULL && self->tiles > TILE_ROWS)
        self->dates = calloc(KNOWN_DATES, sizeof(known_date));
    if (type == TYPE_INT32)
        spell_cells(self, index, first, present, TYPE_INT32);
    else if (type == TYPE_INT64)
        spell_cells(self, index, first, present, TYPE_INT64);
    else if (type == TYPE_DATE && self->dates != NULL)
        spell_cells(self, index, first, present, TYPE_DATE);
    else
        spell_cells(self, index, first, present, TYPE_DOUBLE);
    return true;
}

/* Each of the three has at most twelve bytes. */
typedef struct {
    byte_block bytes;
    size_t length;
} punctuation;

static inline punctuation punctuation_of(const buffer *text)
{
    punctuation copy = {.length = text->length};
    memcpy(&copy.bytes, text->data, sizeof copy.bytes);
    return copy;
}

static inline uint8_t *put_punctuation(uint8_t *at, punctuation text)
{
    memcpy(at, &text.bytes, sizeof text.bytes);
    return at + text.length;
}

HOT_LOOP static bool join_cells(composer *self, size_t length, buffer *lines, error *err)
{
    const punctuation start = punctuation_of(&self->line_start),
                      between = punctuation_of(&self->between),
                      end = punctuation_of(&self->line_end);
    const size_t count = self->count;
    uint8_t *at = buffer_reserve(lines, self->tile_bytes + self->numbers.length +
                                            length * (count + 2) * sizeof(byte_block));
    /* Even empty cells are copied from, so `escaped` needs its room. */
    if (at == NULL || self->escaped_cells.failed || buffer_reserve(&self->escaped, 0) == NULL)
        return error_memory(err);
    const escaped_cell *notes = (const escaped_cell *)self->escaped_cells.data;
    for (size_t i = 0; i < self->escaped_cells.length / sizeof *notes; i++)
        notes[i].where->data = self->escaped.data + notes[i].offset;
    for (const cell *next = (const cell *)self->cells.data; length > 0; length--) {
        at = put_punctuation(at, start);
        for (const cell *last = next + count; next < last; next++)
            at = put_punctuation(copy_with_slack(at, next->data, next->length), between);
        at = put_punctuation(at - between.length, end);
    }
    buffer_end_at(lines, at);
    return true;
}

bool composer_add_tile(composer *self, size_t first, size_t length, buffer *lines, error *err)
{
    self->tile_bytes = self->numbers.length = self->escaped.length = self->escaped_cells.length = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (!make_cells(self, i, first, length, err))
            return false;
    }
    self->tiles++;
    return buffer_check(&self->spelled, err) && buffer_check(&self->rewritten, err) &&
           join_cells(self, length, lines, err);
}

void composer_begin(composer *self, const batch *rows)
{
    for (size_t i = 0; i < self->count; i++) {
        column_writer *how = &self->columns[i];
        how->values = &rows->columns[i];
        how->careful = how->careful_always || how->values->misfits.length > 0;
        slice bytes = buffer_slice(&how->values->bytes);
        bool plain =
            how->careful || (how->type->type == TYPE_NUMERIC && self->escaping.numbers_are_plain);
        how->next_special = plain ? bytes.length : escaper_find(&self->escaping, bytes, 0);
    }
}

/* Appends a marker or a name, without the enclosures that every field has. */
static bool append_label(composer *self, slice label, buffer *text, error *err)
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

static bool prepare_punctuation(composer *self, error *err)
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
    if (buffer_reserve(&self->cells, TILE_ROWS * self->count * sizeof(cell)) == NULL ||
        buffer_reserve(&self->numbers, TILE_ROWS * self->count * SPELL_ROOM) == NULL)
        return error_memory(err);
    return !(self->line_start.failed || self->between.failed || self->line_end.failed ||
             self->null_string.failed || self->null_other.failed) ||
           error_memory(err);
}

static bool needs_care(const composer *self, value_type type)
{
    return type == TYPE_BINARY || (type == TYPE_BOOL && self->layout->postgres_csv) ||
           (type_is_decimal(type) && self->layout->scientific) ||
           (!type_is_bytes(type) && !self->escaping.numbers_are_plain);
}

bool composer_add_header(composer *self, buffer *lines, error *err)
{
    for (size_t i = 0; i < self->count; i++) {
        buffer_append_slice(lines, buffer_slice(i == 0 ? &self->line_start : &self->between));
        if (!append_label(self, slice_of(self->columns[i].type->name), lines, err))
            return false;
    }
    buffer_append_slice(lines, buffer_slice(&self->line_end));
    return true;
}

bool composer_open(const text_layout *layout, const schema *columns, const losses *policy,
                   composer **opened, error *err)
{
    composer *self = *opened = calloc(1, sizeof *self + columns->count * sizeof(column_writer));
    if (self == NULL)
        return error_memory(err);
    self->layout = layout;
    self->policy = policy;
    self->count = columns->count;
    escaper_init(&self->escaping, layout);
    for (size_t i = 0; i < columns->count; i++) {
        const field *type = &columns->fields[i];
        bool is_string = type->type == TYPE_STRING;
        bool watched = is_string && marker_to_avoid(layout, type) != NULL;
        self->columns[i] =
            (column_writer){.careful_always = needs_care(self, type->type),
                            .type = type,
                            .null_length = watched ? layout->null_string.length : SIZE_MAX,
                            .null = is_string ? &self->null_string : &self->null_other};
    }
    return prepare_punctuation(self, err);
}

void composer_free(composer *self)
{
    if (self == NULL)
        return;
    buffer *buffers[] = {&self->spelled,    &self->rewritten,    &self->null_string,
                         &self->null_other, &self->line_start,   &self->between,
                         &self->line_end,   &self->cells,        &self->numbers,
                         &self->escaped,    &self->escaped_cells};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    free(self->dates);
    escaper_free(&self->escaping);
    free(self);
}
