/* The JDBC URLs that lead to ODBC, and the arguments after -- that go with them. */
#pragma once

#include "db/db.h"

#define URL_ODBC "jdbc:odbc:"
#define URL_ORACLE "jdbc:oracle:"
#define URL_SQL_SERVER "jdbc:sqlserver:"
#define URL_JTDS "jdbc:jtds:sqlserver:"
#define URL_DB2 "jdbc:db2:"

typedef enum { SCHEME_ODBC, SCHEME_ORACLE, SCHEME_SQL_SERVER, SCHEME_DB2 } odbc_scheme;

/* For Oracle, the login's `database` is a whole connect identifier. */
bool odbc_parse_url(db_login *login, const char *url, size_t prefix_length, error *err);

odbc_scheme odbc_scheme_of(const db_login *login);

typedef struct {
    const char *table_hints; /* or NULL */
    bool identity_insert;
} odbc_extras;

/* Refuses arguments that it does not know. */
bool odbc_read_extras(const db_login *login, odbc_extras *extras, error *err);
