#include "db/mysql/pending/uncommitted.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* Room for a value, a blank and a checksum. */
#define MARK_ROOM 128

static void append_checksum(db_connection *db, const text_list *names, const char *checked,
                            buffer *sql)
{
    if (names->count == 0 || (names->count == 1 && strcmp(names->items[0], checked) == 0)) {
        db_format(db, sql, "CRC32(%N)", checked);
        return;
    }
    db_format(db, sql, "CRC32(CONCAT_WS(',', %N", checked);
    for (size_t i = 0; i < names->count; i++)
        db_format(db, sql, ", IFNULL(CRC32(%N), '')", names->items[i]);
    buffer_append_text(sql, "))");
}

/* A row can change again within the second that its time shows. Only its whole content tells, which
 * is too slow to read for all of a first load, and only recent rows need it. */
static const char *row_checksum(const pending_rows *rows, const char *name, arena *memory,
                                error *err)
{
    buffer sql = {0};
    if (rows->changing.count > 0) {
        db_format(rows->db, &sql, "IF(%N >= CURDATE() - INTERVAL 1 DAY, ", name);
        append_checksum(rows->db, &rows->changing, name, &sql);
        buffer_append_text(&sql, ", ");
    }
    append_checksum(rows->db, &rows->identity, name, &sql);
    if (rows->changing.count > 0)
        buffer_append_byte(&sql, ')');
    return arena_take(memory, &sql, err);
}

/* For the next statement that reads a table. */
static bool set_isolation(db_connection *db, bool dirty, error *err)
{
    return db_query(db, NULL, err, "SET TRANSACTION ISOLATION LEVEL READ %s",
                    dirty ? "UNCOMMITTED" : "COMMITTED");
}

static bool totals_differ(const pending_rows *rows, const char *checksum, const char *range,
                          arena *memory, bool *differ, error *err)
{
    const char *totals =
        arena_format(memory, err, "COUNT(*), CONCAT(COUNT(*), ' ', SUM(%s))", checksum);
    db_rows dirty = {0}, committed = {0};
    bool done = totals != NULL && set_isolation(rows->db, true, err) &&
                pending_select(rows, totals, range, &dirty, err) &&
                set_isolation(rows->db, false, err);
    *differ = false;
    if (done && db_cell_integer(&dirty, 0, 0, 0) > 0) {
        done = pending_select(rows, totals, range, &committed, err);
        const char *one = db_cell(&dirty, 0, 1), *other = db_cell(&committed, 0, 1);
        *differ = one == NULL || other == NULL || strcmp(one, other) != 0;
    }
    db_rows_free(&dirty);
    db_rows_free(&committed);
    return done;
}

/* Totals also differ when rows are deleted, or move past the bound, between the two looks. So the
 * rows are compared, each as a mark "value checksum", in the order of the marks. */
typedef struct {
    db_listener base;
    bool by_clock;
    FILE *dirty;            /* the first look's marks, a line each */
    char next[MARK_ROOM];   /* of those; empty at their end */
    char lowest[MARK_ROOM]; /* the lowest value that the second look lacked, or empty */
} comparison;

static bool keep_mark(db_listener *listener, const slice *values, size_t count, error *err)
{
    comparison *self = (comparison *)listener;
    if (count != 1 || values[0].data == NULL || values[0].length >= MARK_ROOM - 1)
        return error_set(err, "the server sent a check value that is not a number or a time");
    return fprintf(self->dirty, "%.*s\n", SLICE_FORMAT(values[0])) > 0 ||
           error_errno(err, errno, "cannot write a temporary file");
}

static void advance(comparison *self)
{
    if (fgets(self->next, sizeof self->next, self->dirty) == NULL)
        self->next[0] = '\0';
    self->next[strcspn(self->next, "\n")] = '\0';
}

static bool is_lower(const comparison *self, const char *value)
{
    if (self->lowest[0] == '\0')
        return true;
    long double one = strtold(value, NULL), other = strtold(self->lowest, NULL);
    if (!self->by_clock && one != other)
        return one < other;
    return (strcmp(value, self->lowest) < 0) != (value[0] == '-');
}

static void note_missing(comparison *self)
{
    char *blank = strrchr(self->next, ' ');
    if (blank != NULL)
        *blank = '\0';
    if (is_lower(self, self->next))
        memcpy(self->lowest, self->next, sizeof self->lowest);
    advance(self);
}

static bool match_mark(db_listener *listener, const slice *values, size_t count, error *err)
{
    comparison *self = (comparison *)listener;
    if (count != 1)
        return error_set(err, "the server sent %zu columns for one", count);
    while (self->next[0] != '\0' && slice_compare(slice_of(self->next), values[0]) < 0)
        note_missing(self);
    if (slice_equal(slice_of(self->next), values[0]))
        advance(self);
    return true;
}

static bool compare_marks(db_connection *db, const char *sql, comparison *self, error *err)
{
    self->base.row = keep_mark;
    if (!set_isolation(db, true, err) || !db->driver->execute(db, sql, &self->base, err))
        return false;
    if (fflush(self->dirty) != 0 || fseek(self->dirty, 0, SEEK_SET) != 0)
        return error_errno(err, errno, "cannot write a temporary file");
    advance(self);
    self->base.row = match_mark;
    if (!set_isolation(db, false, err) || !db->driver->execute(db, sql, &self->base, err))
        return false;
    while (self->next[0] != '\0')
        note_missing(self);
    return !ferror(self->dirty) || error_set(err, "cannot read a temporary file");
}

static const char *marks_query(const pending_rows *rows, const char *name, const char *checksum,
                               const char *range, arena *memory, error *err)
{
    buffer sql = {0};
    db_format(rows->db, &sql, "CAST(CONCAT(%N, ' ', %s) AS BINARY)", name, checksum);
    const char *mark = arena_take(memory, &sql, err);
    if (mark == NULL)
        return NULL;
    rows->select(rows, mark, range, &sql);
    buffer_append_text(&sql, "\nORDER BY 1");
    return arena_take(memory, &sql, err);
}

bool mysql_lowest_uncommitted(const pending_rows *rows, const char *name, const char *range,
                              arena *memory, const char **lowest, error *err)
{
    *lowest = NULL;
    if (rows->table != NULL && !rows->table->is_view && !rows->table->transactional)
        return true;
    const char *checksum = row_checksum(rows, name, memory, err);
    bool differ;
    if (checksum == NULL || !totals_differ(rows, checksum, range, memory, &differ, err))
        return false;
    if (!differ)
        return true;
    const char *sql = marks_query(rows, name, checksum, range, memory, err);
    if (sql == NULL)
        return false;
    comparison self = {.by_clock = rows->by_clock, .dirty = tmpfile()};
    if (self.dirty == NULL)
        return error_errno(err, errno, "cannot create a temporary file");
    bool done = compare_marks(rows->db, sql, &self, err);
    (void)fclose(self.dirty); /* nothing in it is needed any more */
    if (done && self.lowest[0] != '\0')
        done = (*lowest = arena_copy(memory, slice_of(self.lowest), err)) != NULL;
    return done;
}
