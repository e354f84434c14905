/* The floor of an import: fetches each query's rows on a connection of its own, in the protocol
 * that Ladle uses and with the same large reads, and throws them away. Prints the number of
 * rows of each.
 *
 *     discard URL USER PASSWORD QUERY... */
#include <stdio.h>

#include "base/config.h"
#include "batch/tile.h"
#include "db/mysql/packets.h"
#include "db/postgres/connection.h"
#include "db/sqlite/connection.h"
#include "engine/engine.h"

typedef struct {
    context job;
    db_login login;
    char **queries;
} workload;

static bool discard_mysql(my_connection *db, long *rows, error *err)
{
    for (slice packet; my_next_packet(db, &packet, err); ++*rows) {
        if (packet.length == 0 || packet.data[0] != 0)
            return my_end_packets(db, packet, &(bool){false}, err);
    }
    return false;
}

static bool discard_postgres(pg_connection *db, long *rows, error *err)
{
    size_t ends[TILE_ROWS], count;
    *rows = -1; /* the last message is the trailer */
    for (; db->copying; *rows += (long)count) {
        if (!pg_receive_rows(db, TILE_ROWS, ends, &count, err))
            return false;
    }
    return true;
}

static bool discard_sqlite(lite_connection *db, long *rows, error *err)
{
    int status;
    while ((status = sqlite3_step(db->statement)) == SQLITE_ROW)
        ++*rows;
    return status == SQLITE_DONE || lite_fail(db, err);
}

static bool discard_rows(db_connection *db, long *rows, error *err)
{
    if (strcmp(db->driver->name, "mysql") == 0)
        return discard_mysql((my_connection *)db, rows, err);
    if (strcmp(db->driver->name, "sqlite") == 0)
        return discard_sqlite((lite_connection *)db, rows, err);
    return discard_postgres((pg_connection *)db, rows, err);
}

static bool discard(void *shared, size_t index, const task_group *group, error *err)
{
    (void)group;
    workload *work = shared;
    db_connection *db;
    schema columns = {0};
    long rows = 0;
    bool done = db_connect(&work->login, DB_READ_ONLY, &work->job, &db, err) &&
                db->driver->describe(db, work->queries[index], &columns, err) &&
                db->driver->start(db, work->queries[index], &columns, err) &&
                discard_rows(db, &rows, err) && printf("%ld\n", rows) > 0;
    db_close(db);
    schema_free(&columns);
    return done;
}

int main(int count, char **arguments)
{
    workload work = {.queries = arguments + 4};
    error err = {.message = "usage: discard URL USER PASSWORD QUERY..."};
    bool done = count > 4 && (work.job.config = config_new(&err)) != NULL &&
                db_login_parse(&work.login, arguments[1], &err);
    if (done) {
        work.login.user = arguments[2];
        work.login.password = arguments[3];
        done = engine_run(&work.job, &(task_plan){(size_t)count - 4, discard, NULL, &work}, &err);
    }
    if (!done)
        fprintf(stderr, "%s\n", err.message);
    db_login_free(&work.login);
    config_free(work.job.config);
    return !done;
}
