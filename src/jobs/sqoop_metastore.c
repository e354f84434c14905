#include "jobs/sqoop_metastore.h"

#include <stdlib.h>

#include "base/arena.h"
#include "base/json.h"
#include "base/lines.h"
#include "base/stream.h"

#define FILE_LIMIT ((size_t)256 << 20)

/* The columns of the table of jobs. */
enum { JOB, PROPERTY, VALUE, CLASS, COLUMNS };

typedef struct {
    json_t *jobs;
    json_t *open; /* in the log: for each session without autocommit, its uncommitted changes */
    char session[24];
    bool has_table;
} metastore;

static bool skip(cursor *from, const char *word)
{
    size_t length = strlen(word);
    if (cursor_left(from) < length || memcmp(from->at, word, length) != 0)
        return false;
    (void)cursor_take(from, length);
    return true;
}

static slice take_until(cursor *from, char end)
{
    const uint8_t *found = memchr(from->at, end, cursor_left(from));
    return cursor_take(from, found != NULL ? (size_t)(found - from->at) : cursor_left(from));
}

/* HSQLDB writes all but printable ASCII as \uXXXX, in UTF-16, which is how JSON would; any other
 * backslash stands for itself. */
static json_t *take_string(cursor *from)
{
    buffer json = {0};
    buffer_append_byte(&json, '"');
    while (!from->failed) {
        uint8_t byte = cursor_byte(from);
        if (byte == '\'' && !skip(from, "'"))
            break;
        if (byte == '\\' && skip(from, "u"))
            buffer_append_text(&json, "\\u");
        else if (byte == '\\' || byte == '"' || byte < ' ')
            buffer_format(&json, "\\u%04x", byte);
        else
            buffer_append_byte(&json, byte);
    }
    buffer_append_byte(&json, '"');
    json_t *text = from->failed || json.failed
                       ? NULL
                       : json_from_text(buffer_slice(&json), JSON_DECODE_ANY, NULL);
    buffer_free(&json);
    return text;
}

/* The rest of "VALUES('a','b',NULL,'d')" or "WHERE JOB_NAME='a' AND ... PROPVAL IS NULL AND ...".
 */
static json_t *take_row(cursor *from)
{
    json_t *row = json_array();
    while (row != NULL && cursor_left(from) > 0) {
        bool is_null = skip(from, "NULL");
        if (!is_null && cursor_byte(from) != '\'')
            continue;
        if (json_array_append_new(row, is_null ? json_null() : take_string(from)) != 0)
            break;
    }
    bool whole = cursor_left(from) == 0 && !from->failed && json_array_size(row) == COLUMNS;
    for (size_t i = 0; i < COLUMNS; i++)
        whole &= i == VALUE || json_is_string(json_array_get(row, i));
    if (whole)
        return row;
    json_decref(row);
    return NULL;
}

static json_t *child(json_t *parent, const char *name, json_t *(*make)(void))
{
    if (json_object_get(parent, name) == NULL && json_object_set_new(parent, name, make()) != 0)
        return NULL;
    return json_object_get(parent, name);
}

/* A change is a row, followed by whether it is inserted. */
static bool apply(metastore *self, const json_t *change, error *err)
{
    const char *name = json_string_value(json_array_get(change, JOB));
    const char *property = json_string_value(json_array_get(change, PROPERTY));
    const char *class = json_string_value(json_array_get(change, CLASS));
    json_t *job = child(self->jobs, name, json_object),
           *properties = child(job, class, json_object);
    if (properties == NULL)
        return error_memory(err);
    if (json_is_true(json_array_get(change, COLUMNS)))
        return json_object_set(properties, property, json_array_get(change, VALUE)) == 0 ||
               error_memory(err);
    (void)json_object_del(properties, property); /* it need not be there */
    if (json_object_size(properties) == 0)
        (void)json_object_del(job, class);
    if (json_object_size(job) == 0)
        (void)json_object_del(self->jobs, name);
    return true;
}

/* Sqoop numbers the table's name if it is taken. */
static bool skip_job_table(cursor *from)
{
    (void)skip(from, "\"");
    if (!skip(from, "SQOOP_SESSIONS"))
        return false;
    (void)take_until(from, ' ');
    return true;
}

/* `changes` holds back what a transaction changes; without it a change counts at once. */
static bool read_statement(metastore *self, cursor *line, json_t *changes, error *err)
{
    if (skip(line, "CREATE MEMORY TABLE ") || skip(line, "CREATE TABLE "))
        self->has_table |= skip_job_table(line);
    bool inserts = skip(line, "INSERT INTO ");
    if (!(inserts || skip(line, "DELETE FROM ")) || !skip_job_table(line))
        return true;
    json_t *row = take_row(line);
    if (row == NULL)
        return error_set(err, "this is no row of Sqoop's table of jobs");
    bool done = (json_array_append_new(row, json_boolean(inserts)) == 0 || error_memory(err)) &&
                (changes != NULL ? json_array_append(changes, row) == 0 || error_memory(err)
                                 : apply(self, row, err));
    json_decref(row);
    return done;
}

/* In the log a comment names the session of the lines from there on. */
static bool read_log_line(metastore *self, cursor *line, error *err)
{
    if (skip(line, "/*C")) {
        slice name = take_until(line, '*');
        if (name.length >= sizeof self->session || !skip(line, "*/"))
            return error_set(err, "this names no session");
        memcpy(self->session, name.data, name.length);
        self->session[name.length] = '\0';
    }
    json_t *changes = json_object_get(self->open, self->session);
    if (skip(line, "SET AUTOCOMMIT FALSE"))
        return child(self->open, self->session, json_array) != NULL || error_memory(err);
    bool turns_automatic = skip(line, "SET AUTOCOMMIT TRUE");
    bool commits = turns_automatic || skip(line, "COMMIT");
    if (!commits && !skip(line, "ROLLBACK") && !skip(line, "DISCONNECT"))
        return read_statement(self, line, changes, err);
    for (size_t i = 0; commits && i < json_array_size(changes); i++)
        if (!apply(self, json_array_get(changes, i), err))
            return false;
    (void)json_array_clear(changes); /* these two fail only where there is nothing to do */
    if (turns_automatic)
        (void)json_object_del(self->open, self->session);
    return true;
}

static bool read_lines(metastore *self, const char *path, slice text, bool is_log, error *err)
{
    while (is_log && text.length > 0 && text.data[text.length - 1] != '\n')
        text.length--; /* a line that was cut short never counted */
    cursor from = lines_over(text);
    for (size_t number = 1; cursor_left(&from) > 0; number++) {
        cursor line = cursor_over(lines_next(&from));
        if (!(is_log ? read_log_line(self, &line, err) : read_statement(self, &line, NULL, err)))
            return error_context(err, "%s, line %zu", path, number);
    }
    return true;
}

static bool read_file(metastore *self, const char *path, bool is_log, error *err)
{
    buffer text = {0};
    bool done = read_local_file(path, FILE_LIMIT, &text, err)
                    ? read_lines(self, path, buffer_slice(&text), is_log, err)
                    : is_log && err->kind == ERROR_NOT_FOUND;
    buffer_free(&text);
    return done;
}

static bool read_files(metastore *self, const char *script, arena *memory, error *err)
{
    if (!read_file(self, script, false, err))
        return false;
    if (text_ends_with(script, ".script")) {
        int stem = (int)(strlen(script) - strlen(".script"));
        const char *log = arena_format(memory, err, "%.*s.log", stem, script);
        if (log == NULL || !read_file(self, log, true, err))
            return false;
    }
    if (self->has_table || json_object_size(self->jobs) > 0)
        return true;
    (void)error_set(err, "%s has no table of Sqoop's jobs", script);
    return error_hint(err, "Sqoop keeps them in ~/.sqoop/metastore.db.script, or where "
                           "sqoop.metastore.server.location says");
}

json_t *sqoop_metastore_read(const char *script, error *err)
{
    metastore self = {.jobs = json_object(), .open = json_object()};
    arena memory = {0};
    bool done = self.jobs != NULL && self.open != NULL ? read_files(&self, script, &memory, err)
                                                       : error_memory(err);
    arena_free(&memory);
    json_decref(self.open);
    if (done)
        return self.jobs;
    json_decref(self.jobs);
    return NULL;
}
