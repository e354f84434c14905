/* A handle's diagnostic records, as errors. */
#include "db/odbc/odbc.h"

#define DIAGNOSTIC_UNITS 1024
#define SHOWN_RECORDS 3
#define READ_RECORDS 100

/* Drivers put their makers' names in front: [Microsoft][ODBC Driver 18 for SQL Server]... */
static slice without_brands(slice message)
{
    const uint8_t *close;
    while (message.length > 0 && message.data[0] == '[' &&
           (close = memchr(message.data, ']', message.length)) != NULL)
        message = slice_between(close + 1, message.data + message.length);
    return slice_trim(message);
}

/* False past the last record. */
static bool read_diagnostic(const odbc_connection *db, SQLSMALLINT kind, SQLHANDLE handle,
                            SQLSMALLINT number, char state[6], buffer *message)
{
    SQLWCHAR code[8] = {0}, text[DIAGNOSTIC_UNITS + 1] = {0};
    SQLINTEGER native;
    SQLSMALLINT length;
    if (!SQL_SUCCEEDED(ODBC_CALL(db, SQLGetDiagRec, kind, handle, number, (void *)code, &native,
                                 (void *)text, DIAGNOSTIC_UNITS, &length)))
        return false;
    for (size_t i = 0; i < 6; i++)
        state[i] = (char)(db->wide ? code[i] : ((const uint8_t *)code)[i]);
    size_t units = db->wide ? 0 : strlen((const char *)text);
    while (db->wide && text[units] != 0)
        units++;
    message->length = 0;
    odbc_decode(db, (slice){(const uint8_t *)text, units * odbc_unit(db)}, message);
    for (size_t i = 0; i < message->length; i++)
        message->data[i] = message->data[i] < ' ' ? ' ' : message->data[i];
    return true;
}

static bool starts_with_any(const char *text, const char *const *starts)
{
    while (*starts != NULL && !text_starts_with(text, *starts))
        starts++;
    return *starts != NULL;
}

static bool contains_any(const char *text, const char *const *parts)
{
    while (*parts != NULL && strcasestr(text, *parts) == NULL)
        parts++;
    return *parts != NULL;
}

/* Drivers give a full server the state of any failed login, so only its words tell. */
static error_kind kind_of(const char *state, const char *words)
{
    static const char *const data[] = {"22", "23", NULL};
    static const char *const passing[] = {"08S01", "08003", "08006", "08007",
                                          "40001", "40P01", "57P0",  NULL};
    static const char *const full[] = {"too many conn",    "too many clients",
                                       "connection slots", "max_user_connections",
                                       "ORA-00018",        "ORA-00020",
                                       "ORA-02391",        "ORA-12516",
                                       "ORA-12519",        NULL};
    if (starts_with_any(state, data))
        return ERROR_VALUE;
    if (contains_any(words, full))
        return ERROR_BUSY;
    return starts_with_any(state, passing) ? ERROR_PASSING : ERROR_GENERAL;
}

/* Drivers give a lost connection a general state as often as its own. */
static bool is_dead(odbc_connection *db)
{
    SQLULEN dead = SQL_CD_FALSE;
    return db->connected &&
           SQL_SUCCEEDED(ODBC_ASK(db, SQLGetConnectAttr, db->handle, SQL_ATTR_CONNECTION_DEAD,
                                  &dead, 0, NULL)) &&
           dead == SQL_CD_TRUE;
}

bool odbc_fail(odbc_connection *db, SQLSMALLINT kind, SQLHANDLE handle, bool about_values,
               error *err)
{
    buffer all = {0}, one = {0};
    char state[6];
    error_kind found = ERROR_GENERAL;
    db->refused = false;
    if (db->sentry.has_cut) { /* the driver would only say that the connection is lost */
        *err = db->sentry.reason;
        return false;
    }
    for (SQLSMALLINT i = 1; i <= SHOWN_RECORDS && read_diagnostic(db, kind, handle, i, state, &one);
         i++) {
        const char *words = buffer_text(&one, err);
        if (words == NULL)
            break;
        slice plain = without_brands(slice_of(words));
        buffer_format(&all, "%s%.*s (%s)", i > 1 ? "; " : "", SLICE_FORMAT(plain), state);
        found = found == ERROR_GENERAL ? kind_of(state, words) : found;
        /* 40003 is the one of its class whose outcome is unknown. */
        db->refused |=
            found == ERROR_VALUE || (text_starts_with(state, "40") && strcmp(state, "40003") != 0);
    }
    if (context_continues(db->base.job, err)) {
        found = found == ERROR_GENERAL && is_dead(db) ? ERROR_PASSING : found;
        slice words = all.length > 0 ? buffer_slice(&all) : slice_of("the ODBC driver failed");
        error_fill(err, found == ERROR_VALUE && !about_values ? ERROR_GENERAL : found, 0, "%.*s",
                   SLICE_FORMAT(words));
    }
    buffer_free(&all);
    buffer_free(&one);
    return false;
}

bool odbc_warned_of_loss(const odbc_connection *db, SQLHSTMT statement)
{
    static const char *const losses[] = {"01004", "01S07", "22", NULL};
    buffer words = {0};
    char state[6];
    bool lost = false;
    for (SQLSMALLINT i = 1; !lost && i <= READ_RECORDS &&
                            read_diagnostic(db, SQL_HANDLE_STMT, statement, i, state, &words);
         i++)
        lost = starts_with_any(state, losses);
    buffer_free(&words);
    return lost;
}
