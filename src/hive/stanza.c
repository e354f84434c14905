#include "hive/stanza.h"

#include <ctype.h>

#include "hive/storage.h"
#include "hive/types.h"

#define BLANKS " \t\r\n"

typedef struct {
    const char *at;
    hive_table *table;
    arena *memory;
    bool lost;   /* in words that are not ours to read */
    bool failed; /* with `err` */
    error *err;
} parser;

static void require(parser *self, bool succeeded)
{
    self->failed |= !succeeded;
    self->lost |= !succeeded;
}

/* A word, or else one character. */
static slice peek(parser *self)
{
    self->at += strspn(self->at, BLANKS);
    const char *end = self->at;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    return slice_between(self->at, end == self->at && *end != '\0' ? end + 1 : end);
}

static slice take(parser *self)
{
    slice word = peek(self);
    self->at += word.length;
    return word;
}

/* Takes all the words of the phrase, or none. */
static bool accept(parser *self, const char *phrase)
{
    const char *start = self->at;
    for (const char *word = phrase; !self->lost; word += strcspn(word, " ") + 1) {
        size_t length = strcspn(word, " ");
        slice given = take(self);
        if (given.length != length || strncasecmp((const char *)given.data, word, length) != 0)
            break;
        if (word[length] == '\0')
            return true;
    }
    self->at = start;
    return false;
}

static void expect(parser *self, const char *phrase)
{
    self->lost |= !accept(self, phrase);
}

/* After a backslash. */
static char unescape(parser *self)
{
    const char *at = self->at;
    if (strspn(at, "01234567") >= 3 && at[0] <= '1') {
        self->at += 3;
        return (char)((at[0] - '0') * 64 + (at[1] - '0') * 8 + (at[2] - '0'));
    }
    if (text_starts_with(at, "u000") && isdigit((unsigned char)at[4])) {
        self->at += 5;
        return (char)(at[4] - '0');
    }
    if (*at == '\0' || strchr("0ubZ%_", *at) != NULL)
        return '\0';
    self->at++;
    return (char)(*at == 'n' ? '\n' : *at == 'r' ? '\r' : *at == 't' ? '\t' : *at);
}

static const char *take_string(parser *self)
{
    slice opening = take(self);
    char quote = (char)(opening.length == 1 ? opening.data[0] : 0);
    self->lost |= quote != '\'' && quote != '"';
    buffer text = {0};
    while (!self->lost && *self->at != quote) {
        char next = *self->at;
        self->at += next != '\0';
        if (next == '\\')
            next = unescape(self);
        self->lost |= next == '\0';
        buffer_append_byte(&text, (uint8_t)next);
    }
    self->at += !self->lost;
    const char *taken = arena_take(self->memory, &text, self->err);
    require(self, taken != NULL);
    return taken != NULL ? taken : "";
}

static void take_value(parser *self, hive_parameters *parameters, const char *name)
{
    const char *value = take_string(self);
    if (!self->lost)
        require(self, hive_parameter_set(parameters, self->memory, name, value, self->err));
}

static void take_key(parser *self)
{
    bool quoted = accept(self, "`");
    hive_column key = {.name = hive_name(self->memory, take(self), self->err)};
    if (quoted)
        expect(self, "`");
    const char *start = (const char *)take(self).data;
    if (accept(self, "(")) {
        self->at += strcspn(self->at, ")");
        expect(self, ")");
    }
    const char *written = hive_name(self->memory, slice_between(start, self->at), self->err);
    require(self, key.name != NULL && written != NULL);
    hive_type type;
    self->lost |= written == NULL || !hive_type_parse(written, &type);
    if (accept(self, "comment"))
        key.comment = take_string(self);
    if (self->lost)
        return;
    key.type = arena_format(self->memory, self->err, "%s", hive_type_label(written, &type).text);
    require(self,
            key.type != NULL && hive_columns_add(&self->table->keys, self->memory, key, self->err));
}

static void take_row_format(parser *self)
{
    static const char *const clauses[][2] = {
        {"fields terminated by", "field.delim"},
        {"escaped by", "escape.delim"},
        {"collection items terminated by", "collection.delim"},
        {"map keys terminated by", "mapkey.delim"},
        {"lines terminated by", "line.delim"},
        {"null defined as", "serialization.null.format"},
    };
    hive_storage *storage = &self->table->whole.storage;
    hive_storage_set_format(storage, hive_format_find(slice_of("text")));
    for (size_t i = 0; i < COUNT_OF(clauses); i++)
        if (accept(self, clauses[i][0]))
            take_value(self, &storage->serde_parameters, clauses[i][1]);
}

static void take_storage(parser *self)
{
    hive_entry *whole = &self->table->whole;
    if (accept(self, "row format delimited"))
        take_row_format(self);
    if (accept(self, "stored as")) {
        const hive_format *chosen = hive_format_find(take(self));
        if (chosen != NULL)
            hive_storage_set_format(&whole->storage, chosen);
        self->lost |= chosen == NULL;
    }
    if (accept(self, "location"))
        whole->storage.location = take_string(self);
    if (accept(self, "tblproperties (")) {
        do {
            const char *name = take_string(self);
            expect(self, "=");
            take_value(self, &whole->parameters, name);
        } while (accept(self, ","));
        expect(self, ")");
    }
}

bool hive_stanza_apply(const char *stanza, hive_table *table, arena *memory, bool *understood,
                       const char **storage_clauses, error *err)
{
    parser self = {.at = stanza, .table = table, .memory = memory, .err = err};
    if (accept(&self, "comment"))
        take_value(&self, &table->whole.parameters, "comment");
    if (accept(&self, "partitioned by (")) {
        do
            take_key(&self);
        while (accept(&self, ","));
        expect(&self, ")");
    }
    if (self.lost)
        return !self.failed && error_set(err, "cannot read the storage stanza at '%.40s'", self.at);
    *storage_clauses = self.at;
    take_storage(&self);
    (void)accept(&self, ";");
    *understood = !self.lost && peek(&self).length == 0;
    return !self.failed;
}
