/* What the files of the ODBC driver share. */
#pragma once

#include <sqlext.h>

#include "db/odbc/sentry.h"
#include "db/odbc/url.h"
#include "db/odbc/vendors.h"

typedef struct {
    db_connection base;
    const odbc_vendor *vendor;
    db_dialect dialect;
    odbc_extras extras;
    int version;        /* the server's major one */
    bool wide;          /* text crosses the interface as UTF-16 */
    bool holds_results; /* its driver takes all of a result into memory */
    bool connected, in_transaction;
    bool refused; /* the last failure was the server's refusal of data or of the transaction */
    SQLHENV environment;
    SQLHDBC handle;
    /* They last as long as the connection, so that another thread can cancel them. */
    SQLHSTMT statement, second_statement;
    buffer raw; /* a value or a statement, as the driver has it */
    struct odbc_fetch *fetch;
    odbc_sentry sentry;
} odbc_connection;

static inline odbc_connection *odbc_of(db_connection *db)
{
    return (odbc_connection *)db;
}

/* Calls the wide or the narrow form of a function. Pass text as `void *`. */
#define ODBC_CALL(db, function, ...) ((db)->wide ? function##W(__VA_ARGS__) : function(__VA_ARGS__))

/* The same for a function that may wait for the server. */
#define ODBC_ASK(db, ...) WATCHED(&(db)->sentry, ODBC_CALL(db, __VA_ARGS__))

static inline size_t odbc_unit(const odbc_connection *db)
{
    return db->wide ? sizeof(SQLWCHAR) : 1;
}

static inline SQLSMALLINT odbc_text_type(const odbc_connection *db)
{
    return db->wide ? SQL_C_WCHAR : SQL_C_CHAR;
}

/* The bytes of the NUL that a driver puts after a value of that C type. */
static inline size_t odbc_terminator(SQLSMALLINT c_type)
{
    return c_type == SQL_C_WCHAR ? sizeof(SQLWCHAR) : c_type == SQL_C_CHAR;
}

/* diagnostics.c */

/* Fills the error from the handle's diagnostics, and returns false. A refusal of data is an
 * ERROR_VALUE if `about_values`. */
bool odbc_fail(odbc_connection *db, SQLSMALLINT kind, SQLHANDLE handle, bool about_values,
               error *err);

/* After SQL_SUCCESS_WITH_INFO: whether the news is that a value was cut. */
bool odbc_warned_of_loss(const odbc_connection *db, SQLHSTMT statement);

/* statement.c */

/* Takes the result of a call on the first statement. */
static inline bool odbc_check(odbc_connection *db, SQLRETURN result, error *err)
{
    return SQL_SUCCEEDED(result) || odbc_fail(db, SQL_HANDLE_STMT, db->statement, false, err);
}

static inline SQLPOINTER odbc_number(size_t value)
{
    return (SQLPOINTER)value; // NOLINT(performance-no-int-to-ptr): how ODBC takes numbers
}

/* The text as the driver takes it, terminated, in `room`; NULL and an error if it is no UTF-8. */
void *odbc_encode(const odbc_connection *db, const char *text, buffer *room, error *err);

/* Appends text from the driver as UTF-8. */
void odbc_decode(const odbc_connection *db, slice raw, buffer *text);

/* Drops a statement's result and bindings. */
void odbc_reset(odbc_connection *db, SQLHSTMT statement);

bool odbc_prepare(odbc_connection *db, SQLHSTMT statement, const char *sql, error *err);

/* Runs the statement, and leaves its first result open. */
bool odbc_run(odbc_connection *db, const char *sql, error *err);

/* Appends the current row's value of a column, counted from 0, however long it is. */
bool odbc_read_value(odbc_connection *db, size_t index, SQLSMALLINT c_type, buffer *into,
                     bool *is_null, error *err);

/* Hands the open result, and those after it, to the listener, which may be NULL. */
bool odbc_deliver(odbc_connection *db, db_listener *listener, error *err);

/* types.c */

typedef struct {
    SQLSMALLINT code, digits;
    size_t size; /* 0 if unknown */
    bool is_unsigned;
} odbc_type;

/* Describes a column of the open result. Either name may be NULL; they are left terminated. */
bool odbc_describe_column(odbc_connection *db, size_t index, odbc_type *type, buffer *name,
                          buffer *type_name, error *err);

/* Sets all of the field but its name. */
void odbc_map_type(const odbc_connection *db, const odbc_type *type, const char *type_name,
                   field *mapped);

/* The rule by which the field was mapped. */
const type_rule *odbc_rule_of(const odbc_connection *db, const field *mapped);

bool odbc_describe(db_connection *base, const char *sql, schema *columns, error *err);
const char *odbc_select_as(db_connection *base, const field *wanted);
void odbc_quote_text(db_connection *base, slice text, buffer *sql);
void odbc_quote_value(db_connection *base, const field *type, slice spelled, buffer *sql);

/* catalog.c */

bool odbc_list_tables(db_connection *base, text_list *names, arena *memory, error *err);
bool odbc_find_table(db_connection *base, const char *name, db_table *table, error *err);

/* Adds a procedure's input parameters, and appends its quoted name. */
bool odbc_find_procedure(odbc_connection *db, const char *name, schema *parameters, buffer *sql,
                         error *err);

/* fetch.c */

bool odbc_start(db_connection *base, const char *sql, const schema *columns, error *err);
bool odbc_next(db_connection *base, batch *rows, error *err);

/* Ends the reading that odbc_start began, if any. */
void odbc_stop(odbc_connection *db);

/* transaction.c */

bool odbc_begin(db_connection *base, error *err);
bool odbc_finish(db_connection *base, bool commit, error *err);
bool odbc_begin_read(db_connection *const *all, size_t count, const db_read_request *request,
                     db_snapshot *obtained, error *err);
