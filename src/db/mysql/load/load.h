/* The parts of the loader for MySQL and MariaDB. */
#pragma once

#include "db/load/values.h"
#include "db/loader.h"
#include "db/mysql/connection.h"

/* The server reads a float as a double, and the largest one's shortest digits are out of range. */
#define MY_LOAD_STYLE ((load_style){.wide_floats = true, .hex_prefix = ""})

/* Around an instant's clock in UTC. */
#define MY_INSTANT_BEFORE "CONVERT_TZ("
#define MY_INSTANT_AFTER ", '+00:00', @@session.time_zone)"

/* The rows of the statement that the server complained of. */
typedef struct {
    const schema *columns; /* may be NULL */
    size_t first;          /* or ROW_UNKNOWN */
    size_t count;
} my_rows;

/* As my_fail_with, but an ERROR_VALUE if the server refused data. */
bool my_fail_at(unsigned code, const char *state, const char *message, my_rows rows, error *err);
bool my_fail_last(my_connection *self, my_rows rows, error *err);

/* Fails if the last statement left a warning that it changed or skipped a value. */
bool my_check_warnings(my_connection *self, my_rows rows, error *err);

bool my_load_data(my_connection *self, const char *sql_name, row_feed *feed, error *err);
bool my_insert_prepared(my_connection *self, const char *sql_name, row_feed *feed, error *err);

bool my_each_row(db_connection *db, const row_statement *first, const row_statement *otherwise,
                 row_feed *feed, uint64_t *unmatched, error *err);
bool my_describe_call(db_connection *db, const char *name, schema *parameters, row_statement *call,
                      error *err);

bool my_create_scratch(db_connection *db, const merge_plan *plan, const char **sql_name,
                       error *err);
bool my_merge(db_connection *db, const merge_plan *plan, uint64_t rows, uint64_t *unmatched,
              error *err);
