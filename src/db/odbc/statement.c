/* Running statements, and reading their results as text. */
#include <stdlib.h>

#include "batch/utf8.h"
#include "db/odbc/odbc.h"
#include "db/odbc/utf16.h"

#define FIRST_PIECE_BYTES 4096
#define UNFILLED 0xff
#define UNFILLED_BYTES 8

void *odbc_encode(const odbc_connection *db, const char *text, buffer *room, error *err)
{
    slice whole = {(const uint8_t *)text, strlen(text) + 1};
    if (!utf8_is_valid(whole)) {
        (void)error_set(err, "text for the ODBC driver is not UTF-8");
        return NULL;
    }
    room->length = 0;
    void *encoded = buffer_reserve(room, whole.length * odbc_unit(db));
    if (!buffer_check(room, err))
        return NULL;
    if (db->wide)
        utf16_from_utf8(whole, encoded);
    else
        memcpy(encoded, whole.data, whole.length);
    return encoded;
}

void odbc_decode(const odbc_connection *db, slice raw, buffer *text)
{
    if (db->wide)
        utf16_to_utf8(raw, text);
    else
        buffer_append_slice(text, raw);
}

/* What fails here fails again in the statement that follows, and is reported there. */
void odbc_reset(odbc_connection *db, SQLHSTMT statement)
{
    WATCHED(&db->sentry, SQLFreeStmt(statement, SQL_CLOSE));
    SQLFreeStmt(statement, SQL_UNBIND);
    SQLFreeStmt(statement, SQL_RESET_PARAMS);
    SQLSetStmtAttr(statement, SQL_ATTR_ROW_ARRAY_SIZE, odbc_number(1), 0);
    SQLSetStmtAttr(statement, SQL_ATTR_ROW_STATUS_PTR, NULL, 0);
    SQLSetStmtAttr(statement, SQL_ATTR_ROWS_FETCHED_PTR, NULL, 0);
    SQLSetStmtAttr(statement, SQL_ATTR_PARAMSET_SIZE, odbc_number(1), 0);
    SQLSetStmtAttr(statement, SQL_ATTR_PARAM_STATUS_PTR, NULL, 0);
}

static void *make_ready(odbc_connection *db, const char *sql, error *err)
{
    odbc_stop(db);
    return context_continues(db->base.job, err) ? odbc_encode(db, sql, &db->raw, err) : NULL;
}

bool odbc_prepare(odbc_connection *db, SQLHSTMT statement, const char *sql, error *err)
{
    void *text = make_ready(db, sql, err);
    return text != NULL && (SQL_SUCCEEDED(ODBC_ASK(db, SQLPrepare, statement, text, SQL_NTS)) ||
                            odbc_fail(db, SQL_HANDLE_STMT, statement, false, err));
}

bool odbc_run(odbc_connection *db, const char *sql, error *err)
{
    void *text = make_ready(db, sql, err);
    if (text == NULL)
        return false;
    SQLRETURN result = ODBC_ASK(db, SQLExecDirect, db->statement, text, SQL_NTS);
    return result == SQL_NO_DATA || odbc_check(db, result, err);
}

static bool refuse_narrow_lengths(error *err)
{
    (void)error_set(err, "the ODBC driver was built for 32-bit lengths, and unixODBC for 64");
    return error_hint(err, "use its 64-bit build; for Db2 that is libdb2o.so, not libdb2.so");
}

/* A driver may end a piece of text early, so as not to split a character. Its terminator then
 * stands before bytes that it left alone. */
static size_t filled_bytes(const uint8_t *piece, size_t room, size_t terminator)
{
    size_t end = room + terminator;
    while (terminator > 0 && end > room + terminator - UNFILLED_BYTES && piece[end - 1] == UNFILLED)
        end--;
    return terminator > 0 && piece[end - 1] == 0 ? end - terminator : room;
}

bool odbc_read_value(odbc_connection *db, size_t index, SQLSMALLINT c_type, buffer *into,
                     bool *is_null, error *err)
{
    const SQLLEN untouched = INT64_MAX;
    size_t terminator = odbc_terminator(c_type), start = into->length, room = FIRST_PIECE_BYTES;
    for (*is_null = false; into->length - start <= 2 * VALUE_MAX_BYTES;) {
        SQLLEN left = untouched;
        uint8_t *piece = buffer_reserve(into, room + terminator);
        if (!buffer_check(into, err))
            return false;
        memset(piece + room + terminator - UNFILLED_BYTES, UNFILLED, UNFILLED_BYTES);
        SQLRETURN result =
            WATCHED(&db->sentry, SQLGetData(db->statement, (SQLUSMALLINT)(index + 1), c_type, piece,
                                            (SQLLEN)(room + terminator), &left));
        if (result == SQL_NO_DATA)
            return true;
        if (!odbc_check(db, result, err))
            return false;
        if (left >> 32 == untouched >> 32)
            return refuse_narrow_lengths(err);
        *is_null = left == SQL_NULL_DATA;
        if (*is_null || (size_t)left <= room) {
            into->length += *is_null ? 0 : (size_t)left;
            return true;
        }
        size_t filled = filled_bytes(piece, room, terminator);
        into->length += filled;
        /* A driver that converts as it goes does not know how much is left. */
        room = left > 0 ? (size_t)left - filled + FIRST_PIECE_BYTES : into->length - start;
        room = (room < VALUE_MAX_BYTES ? room : VALUE_MAX_BYTES) & ~(size_t)1;
    }
    return error_set(err, "a value is longer than 1 GiB");
}

/* The values of one row, or the names of the columns. */
typedef struct {
    size_t count;
    slice *values;
    const char **names;
    size_t *widths;
    buffer text;
    arena memory;
} result_row;

static bool deliver_columns(odbc_connection *db, result_row *row, db_listener *listener, error *err)
{
    for (size_t i = 0; i < row->count; i++) {
        odbc_type type;
        if (!odbc_describe_column(db, i, &type, &row->text, NULL, err) ||
            (row->names[i] = arena_copy(&row->memory, buffer_slice(&row->text), err)) == NULL)
            return false;
        SQLLEN width = 0;
        if (!odbc_check(db,
                        SQLColAttribute(db->statement, (SQLUSMALLINT)(i + 1), SQL_DESC_DISPLAY_SIZE,
                                        NULL, 0, NULL, &width),
                        err))
            return false;
        row->widths[i] = width > 0 ? (size_t)width : INT32_MAX;
    }
    return listener->columns(listener, row->names, row->widths, row->count, err);
}

static bool deliver_row(odbc_connection *db, result_row *row, db_listener *listener, error *err)
{
    row->text.length = 0;
    for (size_t i = 0; i < row->count; i++) {
        bool is_null;
        size_t start = row->text.length;
        db->raw.length = 0;
        if (!odbc_read_value(db, i, odbc_text_type(db), &db->raw, &is_null, err))
            return false;
        odbc_decode(db, buffer_slice(&db->raw), &row->text);
        row->values[i] = (slice){is_null ? NULL : db->raw.data, row->text.length - start};
    }
    const char *at = buffer_text(&row->text, err);
    if (at == NULL)
        return false;
    for (size_t i = 0; i < row->count; at += row->values[i++].length) {
        if (row->values[i].data != NULL)
            row->values[i].data = (const uint8_t *)at;
    }
    return listener->row(listener, row->values, row->count, err);
}

static bool deliver_rows(odbc_connection *db, size_t count, db_listener *listener, error *err)
{
    result_row row = {.count = count};
    bool done =
        (row.values = arena_array(&row.memory, count, sizeof(slice), err)) != NULL &&
        (row.names = arena_array(&row.memory, count, sizeof(char *), err)) != NULL &&
        (row.widths = arena_array(&row.memory, count, sizeof(size_t), err)) != NULL &&
        (listener == NULL || listener->columns == NULL || deliver_columns(db, &row, listener, err));
    SQLRETURN result;
    while (done && (result = WATCHED(&db->sentry, SQLFetch(db->statement))) != SQL_NO_DATA)
        done = odbc_check(db, result, err) && context_continues(db->base.job, err) &&
               (listener == NULL || deliver_row(db, &row, listener, err));
    buffer_free(&row.text);
    arena_free(&row.memory);
    return done;
}

static bool deliver_result(odbc_connection *db, db_listener *listener, error *err)
{
    SQLSMALLINT count = 0;
    SQLLEN affected = 0;
    if (!odbc_check(db, WATCHED(&db->sentry, SQLNumResultCols(db->statement, &count)), err))
        return false;
    if (count > 0)
        return deliver_rows(db, (size_t)count, listener, err);
    if (SQL_SUCCEEDED(SQLRowCount(db->statement, &affected)) && affected > 0)
        db->base.affected_rows = affected;
    return true;
}

bool odbc_deliver(odbc_connection *db, db_listener *listener, error *err)
{
    db->base.affected_rows = 0;
    bool done = deliver_result(db, listener, err);
    SQLRETURN more;
    while (done && (more = WATCHED(&db->sentry, SQLMoreResults(db->statement))) != SQL_NO_DATA)
        done = odbc_check(db, more, err) && deliver_result(db, listener, err);
    WATCHED(&db->sentry, SQLFreeStmt(db->statement, SQL_CLOSE));
    return done;
}
