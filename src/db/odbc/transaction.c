/* Transactions, and one moment for all readers where the database offers it. */
#include "base/config.h"
#include "db/odbc/odbc.h"

static bool set_autocommit(odbc_connection *db, bool on, error *err)
{
    SQLRETURN result = WATCHED(
        &db->sentry, SQLSetConnectAttr(db->handle, SQL_ATTR_AUTOCOMMIT, odbc_number(on), 0));
    if (!SQL_SUCCEEDED(result))
        return odbc_fail(db, SQL_HANDLE_DBC, db->handle, false, err);
    db->in_transaction = !on;
    return true;
}

bool odbc_begin(db_connection *base, error *err)
{
    odbc_stop(odbc_of(base));
    return set_autocommit(odbc_of(base), false, err);
}

bool odbc_finish(db_connection *base, bool commit, error *err)
{
    odbc_connection *db = odbc_of(base);
    odbc_stop(db);
    SQLRETURN result = WATCHED(
        &db->sentry, SQLEndTran(SQL_HANDLE_DBC, db->handle, commit ? SQL_COMMIT : SQL_ROLLBACK));
    if (SQL_SUCCEEDED(result)) {
        /* The outcome is settled; a connection that is lost now fails its next statement. */
        error later;
        (void)set_autocommit(db, true, &later);
        return true;
    }
    return odbc_fail(db, SQL_HANDLE_DBC, db->handle, false, err);
}

static bool begin_own_moment(db_connection *base, error *err)
{
    if (!odbc_begin(base, err))
        return false;
    for (const char *const *at = odbc_of(base)->vendor->begin_read; *at != NULL; at++) {
        if (!db_query(base, NULL, err, "%s", *at))
            return false;
    }
    return true;
}

/* Oracle: each session goes back to one system change number. That takes a privilege, so unless
 * the user asked for it, a refusal only leaves `*joined` false. */
static bool join_past_moment(db_connection *const *all, size_t count, bool insist, bool *joined,
                             error *err)
{
    const odbc_vendor *vendor = odbc_of(all[0])->vendor;
    const config *properties = all[0]->job->config;
    const char *name = config_get(properties, "oraoop.import.consistent.read.scn", "0");
    bool asked = false;
    if (!config_get_bool(properties, "oraoop.import.consistent.read", &asked, err))
        return false;
    name = strcmp(name, "0") != 0 ? name : NULL;
    insist = (insist && count > 1) || asked || name != NULL;
    if (count == 1 && !insist)
        return true;
    db_rows now = {0};
    size_t entered = 0;
    if (name == NULL && db_query(all[0], &now, err, "%s", vendor->name_moment))
        name = db_cell(&now, 0, 0);
    while (name != NULL && entered < count &&
           db_query(all[entered], NULL, err, vendor->join_moment, name))
        entered++;
    db_rows_free(&now);
    *joined = entered == count;
    if (*joined || (entered == 0 && !insist && !all[0]->job->cancelled))
        return true;
    return error_hint(err, "one moment for all connections needs EXECUTE on DBMS_FLASHBACK");
}

static bool share_first_moment(db_connection *const *all, size_t count, error *err)
{
    const odbc_vendor *vendor = odbc_of(all[0])->vendor;
    db_rows name = {0};
    bool done = db_query(all[0], &name, err, "%s", vendor->name_moment) &&
                (db_cell(&name, 0, 0) != NULL || error_set(err, "the server named no snapshot"));
    for (size_t i = 1; done && i < count; i++)
        done = db_query(all[i], NULL, err, vendor->join_moment, db_cell(&name, 0, 0));
    db_rows_free(&name);
    return done;
}

static bool offers_snapshots(db_connection *base, bool *offered, error *err)
{
    const odbc_connection *db = odbc_of(base);
    /* Hints choose their own locking, and some are refused in a snapshot. */
    *offered = db->vendor->begin_read != NULL && db->extras.table_hints == NULL;
    if (!*offered || db->vendor->can_snapshot == NULL)
        return true;
    db_rows answer = {0};
    bool done = db_query(base, &answer, err, "%s", db->vendor->can_snapshot);
    *offered = db_cell_integer(&answer, 0, 0, 0) == 1;
    db_rows_free(&answer);
    return done;
}

static bool relax(db_connection *const *all, size_t count, error *err)
{
    const char *statement = odbc_of(all[0])->vendor->begin_relaxed;
    for (size_t i = 0; statement != NULL && i < count; i++) {
        if (!db_query(all[i], NULL, err, "%s", statement))
            return false;
    }
    return true;
}

bool odbc_begin_read(db_connection *const *all, size_t count, const db_read_request *request,
                     db_snapshot *obtained, error *err)
{
    const odbc_vendor *vendor = odbc_of(all[0])->vendor;
    bool offered, shared = false;
    *obtained = SNAPSHOT_NONE;
    if (odbc_of(all[0])->holds_results)
        log_warning(all[0]->job, "this ODBC driver holds each result in memory, however large: "
                                 "use version 3.1.17 or later, or a jdbc:mariadb: URL");
    if (request->relaxed)
        return relax(all, count, err);
    if (!offers_snapshots(all[0], &offered, err))
        return false;
    if (!offered)
        return true;
    if (vendor->moment_without_transaction &&
        !join_past_moment(all, count, request->insist_shared, &shared, err))
        return false;
    for (size_t i = 0; !shared && i < count; i++) {
        if (!begin_own_moment(all[i], err))
            return false;
    }
    bool can_share = vendor->name_moment != NULL && !vendor->moment_without_transaction;
    *obtained = shared || can_share || count == 1 ? SNAPSHOT_SHARED : SNAPSHOT_SEPARATE;
    return count == 1 || !can_share || share_first_moment(all, count, err);
}
