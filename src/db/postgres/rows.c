/* Rows from a binary COPY. */
#include "db/postgres/connection.h"

#include "base/cursor.h"
#include "base/hot.h"
#include "batch/spell.h"
#include "db/socket.h"

#define RECEIVE_BYTES ((size_t)64 << 10)
#define END_OF_ROWS 0xffff
#define NULL_LENGTH 0xffffffff

bool pg_start(db_connection *db, const char *sql, const schema *columns, error *err)
{
    pg_connection *self = (pg_connection *)db;
    bool done = pg_begin_copy(self, sql, columns, err);
    self->copy = done ? COPY_STARTED : COPY_ENDED;
    self->header_due = true;
    self->received.length = self->consumed = 0;
    return done;
}

static bool confirm_end(pg_connection *self, error *err)
{
    self->copy = COPY_RECEIVED;
    for (PGresult *result; pg_next_result(self, &result, err);) {
        if (result == NULL)
            return true;
        bool done = PQresultStatus(result) == PGRES_COMMAND_OK || pg_fail(self, result, err);
        PQclear(result);
        if (!done)
            break;
    }
    return false;
}

/* Replaces what was received with more whole rows. Unlike PQgetCopyData, PQgetlineAsync allocates
 * nothing; a message is known to be whole once it did not fill the room that it was given. */
static bool receive_rows(pg_connection *self, error *err)
{
    buffer *bytes = &self->received;
    bytes->length = self->consumed = 0;
    bool whole = true, drained = false;
    while (!whole || bytes->length < RECEIVE_BYTES) {
        char *room = (char *)buffer_reserve(bytes, RECEIVE_BYTES);
        if (room == NULL)
            return error_memory(err);
        size_t size = bytes->capacity - bytes->length;
        int space = size < INT32_MAX ? (int)size : INT32_MAX;
        int got = PQgetlineAsync(self->handle, room, space);
        if (got < 0)
            return confirm_end(self, err);
        if (got > 0) {
            bytes->length += (size_t)got;
            whole = got < space;
            drained = false;
        } else if (!drained) {
            if (PQconsumeInput(self->handle) != 1)
                return pg_fail(self, NULL, err);
            drained = true;
        } else {
            if (self->copy == COPY_STREAMING)
                db_gather(self->socket);
            if (!pg_receive(self, err))
                return false;
        }
    }
    return true;
}

static void set_infinity(column *to, size_t row, value_type type, bool negative)
{
    column_set_null(to, row, type);
    column_add_misfit(to, row, slice_of(negative ? "-infinity" : "infinity"), NULL);
}

static HOT_PART void set_date(column *to, size_t row, int32_t days)
{
    if (days == INT32_MIN || __builtin_add_overflow(days, PG_EPOCH_DAYS, &to->int32s[row]))
        set_infinity(to, row, TYPE_DATE, days < 0);
}

/* PostgreSQL's last thirty years lie beyond what 64 bits count from 1970. */
static void set_far_timestamp(column *to, size_t row, value_type type, int64_t micros)
{
    char text[2 * SPELL_ROOM];
    char *end = spell_date(text, (int32_t)(micros / MICROS_PER_DAY + PG_EPOCH_DAYS));
    *end++ = ' ';
    end = spell_time(end, micros % MICROS_PER_DAY);
    if (type == TYPE_INSTANT)
        end = mempcpy(end, "+00", 3);
    column_set_null(to, row, type);
    column_add_misfit(to, row, slice_between(text, end), NULL);
}

static HOT_PART void set_timestamp(column *to, size_t row, value_type type, int64_t micros)
{
    if (micros == INT64_MIN || micros == INT64_MAX)
        set_infinity(to, row, type, micros < 0);
    else if (__builtin_add_overflow(micros, PG_EPOCH_DAYS * MICROS_PER_DAY, &to->int64s[row]))
        set_far_timestamp(to, row, type, micros);
}

static void append_uuid(buffer *text, slice bytes)
{
    uint8_t *at = buffer_reserve(text, 3 * bytes.length);
    if (at == NULL)
        return;
    for (size_t i = 0; i < bytes.length; i++) {
        *at = '-';
        at += i == 4 || i == 6 || i == 8 || i == 10;
        *at++ = (uint8_t) "0123456789abcdef"[bytes.data[i] >> 4];
        *at++ = (uint8_t) "0123456789abcdef"[bytes.data[i] & 15];
    }
    buffer_end_at(text, at);
}

static HOT_PART void set_bytes(column *to, size_t row, uint32_t origin, slice bytes)
{
    if (origin == PG_JSONB && bytes.length > 0) /* after a version number */
        bytes = (slice){bytes.data + 1, bytes.length - 1};
    uint8_t *room;
    if (origin == PG_UUID)
        append_uuid(&to->bytes, bytes);
    else if ((room = buffer_reserve(&to->bytes, bytes.length)) != NULL)
        buffer_end_at(&to->bytes, copy_with_slack(room, bytes.data, bytes.length));
    column_end_bytes(to, row);
}

static HOT_PART bool set_value(column *to, size_t row, const field *wanted, slice bytes)
{
    cursor value = cursor_over(bytes);
    switch (wanted->type) {
    case TYPE_BOOL:
        to->bools[row] = cursor_byte(&value) != 0;
        break;
    case TYPE_INT32:
    case TYPE_FLOAT:
        to->int32s[row] =
            bytes.length == 2 ? (int16_t)cursor_be16(&value) : (int32_t)cursor_be32(&value);
        break;
    case TYPE_DATE:
        set_date(to, row, (int32_t)cursor_be32(&value));
        break;
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        set_timestamp(to, row, wanted->type, (int64_t)cursor_be64(&value));
        break;
    case TYPE_DECIMAL64:
    case TYPE_DECIMAL128:
    case TYPE_NUMERIC:
        return pg_set_numeric(to, row, wanted, bytes);
    case TYPE_STRING:
    case TYPE_BINARY:
        set_bytes(to, row, wanted->origin, bytes);
        return true;
    default:
        to->uint64s[row] = cursor_be64(&value);
    }
    return !value.failed && cursor_left(&value) == 0;
}

/* Decodes what was received, until the batch has `room` more bytes or is full. */
HOT_LOOP static bool decode_rows(pg_connection *self, batch *rows, size_t *room, error *err)
{
    cursor from = {self->received.data + self->consumed,
                   self->received.data + self->received.length, false};
    const uint8_t *start = from.at;
    if (self->header_due) { /* a signature, flags, and an extension of a given length */
        cursor_take(&from, 15);
        cursor_take(&from, cursor_be32(&from));
        self->header_due = false;
    }
    const bool sparse = self->sparse;
    const field *fields = rows->schema->fields, *end = fields + rows->schema->count;
    while (cursor_left(&from) > 0 && rows->length < rows->capacity &&
           (size_t)(from.at - start) < *room) {
        size_t count = cursor_be16(&from), row = rows->length;
        if (count == END_OF_ROWS)
            continue;
        if (count != rows->schema->count)
            return error_set(err, "the number of columns changed during the import");
        column *to = rows->columns;
        for (const field *wanted = fields; wanted < end; wanted++, to++) {
            uint32_t length = cursor_be32(&from);
            if (length == NULL_LENGTH) {
                if (!sparse)
                    column_set_null(to, row, wanted->type);
                continue;
            }
            if (sparse)
                column_mark_present(to, row);
            if (!set_value(to, row, wanted, cursor_take(&from, length)))
                return error_set(err, "the type of column %s changed during the import",
                                 wanted->name);
        }
        rows->length++;
    }
    size_t used = (size_t)(from.at - start);
    self->consumed += used;
    *room -= used < *room ? used : *room;
    return !from.failed || error_set(err, "the server sent a malformed row");
}

bool pg_next(db_connection *db, batch *rows, error *err)
{
    pg_connection *self = (pg_connection *)db;
    batch_clear(rows);
    if (self->sparse)
        batch_begin_sparse(rows);
    for (size_t room = BATCH_BYTES;
         self->copy != COPY_ENDED && rows->length < rows->capacity && room > 0;) {
        if (self->consumed < self->received.length) {
            if (!decode_rows(self, rows, &room, err))
                return false;
        } else if (self->copy == COPY_RECEIVED) {
            self->copy = COPY_ENDED;
        } else if (!receive_rows(self, err)) {
            return false;
        }
    }
    if (self->sparse)
        batch_end_sparse(rows);
    self->sparse = batch_is_sparse(rows);
    if (self->copy == COPY_STARTED)
        self->copy = COPY_STREAMING;
    return batch_check(rows, err);
}
