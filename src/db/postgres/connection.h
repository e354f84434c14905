/* PostgreSQL, through libpq. */
#pragma once

#include <libpq-fe.h>

#include "db/db.h"

/* The types that Ladle decodes itself; a field's `origin` is its type's number. */
enum {
    PG_BOOL = 16,
    PG_BYTEA = 17,
    PG_NAME = 19,
    PG_INT8 = 20,
    PG_INT2 = 21,
    PG_INT4 = 23,
    PG_TEXT = 25,
    PG_OID = 26,
    PG_JSON = 114,
    PG_FLOAT4 = 700,
    PG_FLOAT8 = 701,
    PG_MONEY = 790,
    PG_INET = 869,
    PG_BPCHAR = 1042,
    PG_VARCHAR = 1043,
    PG_DATE = 1082,
    PG_TIME = 1083,
    PG_TIMESTAMP = 1114,
    PG_TIMESTAMPTZ = 1184,
    PG_BIT = 1560,
    PG_NUMERIC = 1700,
    PG_UUID = 2950,
    PG_JSONB = 3802,
};

/* Binary dates and times count from 2000. */
#define PG_EPOCH_DAYS 10957

typedef struct {
    db_connection base;
    PGconn *handle;
    PGcancel *canceller;
    bool read_only;
    int socket;           /* a copy for `cancel`, which must not touch the handle */
    int64_t read_seconds; /* how long the server may be silent; 0 for ever */
    double silent_since;
    /* The COPY being read: whole rows stand in received[consumed, length). */
    enum { COPY_ENDED, COPY_STARTED, COPY_STREAMING, COPY_RECEIVED } copy;
    buffer received;
    size_t consumed;
    bool header_due;
    bool sparse; /* as the last batch was */
} pg_connection;

/* Fills the error from a failed result, or from the connection if that is NULL. Returns false. */
bool pg_fail(pg_connection *self, const PGresult *result, error *err);

/* Waits until the server has sent more, and takes it in. */
bool pg_receive(pg_connection *self, error *err);

/* The next result, or NULL after the last. */
bool pg_next_result(pg_connection *self, PGresult **result, error *err);

bool pg_check_login(const db_login *login, const context *job, error *err);
bool pg_open(pg_connection *self, error *err);

bool pg_list_tables(db_connection *db, text_list *names, arena *memory, error *err);
bool pg_find_table(db_connection *db, const char *name, db_table *table, error *err);
bool pg_estimate(db_connection *db, const text_list *queries, int64_t *rows, error *err);
void pg_page_range(int64_t first, int64_t end, buffer *sql);

bool pg_describe(db_connection *db, const char *sql, schema *columns, error *err);
const char *pg_select_as(db_connection *db, const field *wanted);

bool pg_start(db_connection *db, const char *sql, const schema *columns, error *err);
bool pg_next(db_connection *db, batch *rows, error *err);

/* Sets the row from a numeric in binary form. False if that is malformed. */
bool pg_set_numeric(column *to, size_t row, const field *wanted, slice bytes);
