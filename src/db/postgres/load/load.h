/* The parts of PostgreSQL's loader. */
#pragma once

#include "db/loader.h"
#include "db/postgres/connection.h"

/* As pg_fail, but an ERROR_VALUE about that row if the server refused data. */
bool pg_fail_at(pg_connection *self, const PGresult *result, size_t row, error *err);

/* `stored` is the server's description of the same columns. */
bool pg_binary_suits_columns(const schema *given, const schema *stored);
bool pg_binary_suits_rows(const batch *rows);
void pg_binary_start(buffer *bytes);
bool pg_binary_append(const batch *rows, buffer *bytes, error *err);
void pg_binary_end(buffer *bytes);

bool pg_insert(db_connection *db, const char *sql_name, row_feed *feed, error *err);
bool pg_each_row(db_connection *db, const row_statement *first, const row_statement *otherwise,
                 row_feed *feed, uint64_t *unmatched, error *err);
bool pg_describe_call(db_connection *db, const char *name, schema *parameters, row_statement *call,
                      error *err);
