/* What the parts of the text reader share. */
#pragma once

#include "batch/parse.h"
#include "format/text/reader.h"
#include "format/text/reader_tile.h"

/* How one of the reader's columns is filled. */
typedef struct {
    size_t field;    /* its position in a record */
    size_t expected; /* its column in the expected schema, or NO_COLUMN */
    slice marker;    /* for NULL */
} text_column;

typedef struct {
    reader base;
    const context *job;
    text_tolerance tolerance;
    input *expanded, *decoded; /* either may be NULL */
    splitter split;
    record_tile records;
    size_t tile_rows; /* the most to try next */
    size_t field_count;
    text_column *plan; /* for each of base.columns */
    buffer value;      /* an unescaped one */
    buffer lines;      /* of uint64_t, for each row of the last batch */
    bool warns_of_empty;
    local_zone zone;
} text_reader;

/* Sets the batch's next row, without counting it. What is wrong with the record is an ERROR_VALUE
 * whose message follows "line N". */
bool text_convert_record(text_reader *self, const text_record *record, batch *rows, error *err);

/* Sets one value, unless it is wrong or would be a loss. Take the row back then. */
bool text_convert_exactly(text_reader *self, size_t index, const text_field *raw, column *values,
                          size_t row);

/* Adds the tile's records, and ends it before the first that text_convert_record has to judge. */
void text_convert_tile(text_reader *self, batch *rows);

/* The field's value, until the next call. */
slice text_field_value(text_reader *self, const text_field *raw);

/* Each fills that ERROR_VALUE, with the likely way out, and returns false. */
bool text_explain_shape(text_reader *self, const text_record *record, error *err);
bool text_explain_value(text_reader *self, const text_record *record, size_t index,
                        parse_result result, error *err);

/* Hints at a delimiter that the record holds more of than the chosen one. Returns false. */
bool text_hint_delimiter(const text_reader *self, const text_record *record, error *err);

/* These warn of what in a file's first rows is read as asked, but was hardly meant. */
void text_warn_of_first_record(text_reader *self, const text_record *record);
void text_warn_of_misreads(text_reader *self, const batch *rows);
