/* The floor for ODBC: array fetches into each column's natural C type, discarding the rows.
 * Usage: odbc_fetch CONNECTION_STRING QUERY. Prints the number of rows. */
#include <sqlext.h>
#include <stdio.h>
#include <stdlib.h>

#include "db/odbc/odbc.h"

#define ROWS 1024
#define WIDEST_TEXT 4096

static void require(SQLRETURN result, SQLSMALLINT kind, SQLHANDLE handle)
{
    if (SQL_SUCCEEDED(result))
        return;
    SQLCHAR state[6] = "", message[512] = "";
    SQLGetDiagRec(kind, handle, 1, state, NULL, message, sizeof message, NULL);
    (void)fprintf(stderr, "%s: %s\n", state, message);
    exit(1);
}

static void bind_column(SQLHSTMT statement, SQLUSMALLINT number, arena *memory)
{
    SQLSMALLINT type, c_type = SQL_C_CHAR;
    SQLULEN size;
    require(SQLDescribeCol(statement, number, NULL, 0, NULL, &type, &size, NULL, NULL),
            SQL_HANDLE_STMT, statement);
    size_t width = size > 0 && size < WIDEST_TEXT / 4 ? 4 * size + 4 : WIDEST_TEXT;
    static const SQLSMALLINT natural[][3] = {
        {SQL_INTEGER, SQL_C_SLONG, sizeof(SQLINTEGER)},
        {SQL_BIGINT, SQL_C_SBIGINT, sizeof(SQLBIGINT)},
        {SQL_DOUBLE, SQL_C_DOUBLE, sizeof(SQLDOUBLE)},
        {SQL_TYPE_DATE, SQL_C_TYPE_DATE, sizeof(SQL_DATE_STRUCT)},
    };
    for (size_t i = 0; i < COUNT_OF(natural); i++) {
        if (natural[i][0] == type) {
            c_type = natural[i][1];
            width = (size_t)natural[i][2];
        }
    }
    error err;
    void *slots = arena_array(memory, ROWS, width, &err);
    SQLLEN *lengths = arena_array(memory, ROWS, sizeof *lengths, &err);
    if (slots == NULL || lengths == NULL)
        exit(1);
    require(SQLBindCol(statement, number, c_type, slots, (SQLLEN)width, lengths), SQL_HANDLE_STMT,
            statement);
}

int main(int count, char **arguments)
{
    SQLHANDLE environment, connection, statement;
    if (count != 3 || !SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_ENV, NULL, &environment)))
        return 1;
    SQLSetEnvAttr(environment, SQL_ATTR_ODBC_VERSION, odbc_number(SQL_OV_ODBC3), 0);
    require(SQLAllocHandle(SQL_HANDLE_DBC, environment, &connection), SQL_HANDLE_ENV, environment);
    require(SQLDriverConnect(connection, NULL, (SQLCHAR *)arguments[1], SQL_NTS, NULL, 0, NULL,
                             SQL_DRIVER_NOPROMPT),
            SQL_HANDLE_DBC, connection);
    require(SQLAllocHandle(SQL_HANDLE_STMT, connection, &statement), SQL_HANDLE_DBC, connection);

    SQLULEN fetched = 0, total = 0;
    SQLSMALLINT columns = 0;
    arena memory = {0};
    SQLSetStmtAttr(statement, SQL_ATTR_ROW_ARRAY_SIZE, odbc_number(ROWS), 0);
    SQLSetStmtAttr(statement, SQL_ATTR_ROWS_FETCHED_PTR, &fetched, 0);
    require(SQLExecDirect(statement, (SQLCHAR *)arguments[2], SQL_NTS), SQL_HANDLE_STMT, statement);
    require(SQLNumResultCols(statement, &columns), SQL_HANDLE_STMT, statement);
    for (SQLSMALLINT i = 1; i <= columns; i++)
        bind_column(statement, (SQLUSMALLINT)i, &memory);
    for (SQLRETURN result; (result = SQLFetch(statement)) != SQL_NO_DATA; total += fetched)
        require(result, SQL_HANDLE_STMT, statement);
    printf("%lu\n", total);
    SQLFreeHandle(SQL_HANDLE_STMT, statement);
    SQLDisconnect(connection);
    arena_free(&memory);
    return 0;
}
