#include "transfer/import/pool.h"

#include "db/retry.h"
#include "engine/engine.h"
#include "transfer/import/plan.h"
#include "transfer/settings/settings.h"

typedef struct {
    connection_pool pool;
    db_connection *first;
    bool (*work)(connection_pool *pool, void *state, error *err);
    void *state;
    error last; /* of the attempt before */
} guarded_work;

bool pool_read_snapshot(const options *given, bool *required, error *err)
{
    int choice = 0;
    bool done = option_choice(given, OPTION_SNAPSHOT, (const char *[]){"auto", "require", NULL},
                              &choice, err);
    *required = choice == 1;
    return done;
}

static void close_beyond(connection_pool *pool, size_t kept)
{
    while (pool->count > kept)
        db_close(pool->all[--pool->count]);
}

static bool perform_work(void *shared, size_t index, const task_group *group, error *err)
{
    (void)index, (void)group;
    guarded_work *self = shared;
    return self->work(&self->pool, self->state, err);
}

static void interrupt_work(void *shared)
{
    guarded_work *self = shared;
    if (self->pool.run->job->cancelled)
        self->first->driver->cancel(self->first);
}

static bool attempt(guarded_work *self, db_access access, error *err)
{
    connection_pool *pool = &self->pool;
    const context *job = pool->run->job;
    pool->can_repeat = false;
    if (!db_connect_patiently(&pool->login, access, job, pool->retries > 0, &self->first, err))
        return error_state(err, "%s", self->last.state);
    pool->all[pool->count++] = self->first;
    bool done = engine_run(job, &(task_plan){1, perform_work, interrupt_work, self}, err);
    close_beyond(pool, 0);
    if (!done)
        self->last = *err;
    return done;
}

bool pool_run(const run *this_run, db_access access,
              bool (*work)(connection_pool *pool, void *state, error *err), void *state, error *err)
{
    guarded_work self = {.pool = {.run = this_run}, .work = work, .state = state};
    connection_pool *pool = &self.pool;
    unsigned most = 1;
    bool done =
        plan_read_mappers(this_run->options, &most, err) &&
        pool_read_snapshot(this_run->options, &pool->snapshot_required, err) &&
        (pool->all = arena_array(&pool->login.memory, most, sizeof *pool->all, err)) != NULL &&
        settings_login(this_run, &pool->login, err);
    while (done && !attempt(&self, access, err)) {
        done = pool->can_repeat && db_retry(this_run->job, &pool->retries, err);
        if (done)
            this_run->progress->rows = this_run->progress->bytes = this_run->progress->total_rows =
                0;
    }
    db_login_free(&pool->login);
    return done;
}

static bool connect_one(void *shared, size_t index, const task_group *group, error *err)
{
    (void)group;
    connection_pool *pool = shared;
    return db_connect(&pool->login, DB_READ_ONLY, pool->run->job, &pool->all[index + 1], err) ||
           err->kind == ERROR_BUSY;
}

static bool connect_more(connection_pool *pool, size_t wanted, error *err)
{
    memset(pool->all + 1, 0, (wanted - 1) * sizeof *pool->all);
    bool done = wanted == 1 ||
                engine_run(pool->run->job, &(task_plan){wanted - 1, connect_one, NULL, pool}, err);
    for (size_t i = 1; i < wanted; i++) {
        if (pool->all[i] != NULL)
            pool->all[pool->count++] = pool->all[i];
    }
    if (done && pool->count < wanted)
        log_warning(pool->run->job, "the server allows only %zu of %zu connections", pool->count,
                    wanted);
    return done;
}

bool pool_begin_read(connection_pool *pool, size_t wanted, const db_table *tables,
                     size_t table_count, bool needs_one, error *err)
{
    const options *given = pool->run->options;
    bool required = pool->snapshot_required;
    if (!connect_more(pool, wanted, err))
        return false;
    db_read_request request = {tables, table_count, option_given(given, OPTION_RELAXED_ISOLATION),
                               needs_one || required};
    if (!pool->all[0]->driver->begin_read(pool->all, pool->count, &request, &pool->snapshot, err))
        return error_context(err, "taking a snapshot");
    if (required && pool->snapshot == SNAPSHOT_NONE) {
        error_set(err, "--snapshot require cannot be met");
        return error_hint(err,
                          "it needs tables with transactions, and excludes --relaxed-isolation");
    }
    if (request.insist_shared && !request.relaxed && pool->snapshot != SNAPSHOT_SHARED &&
        pool->count > 1) {
        log_info(pool->run->job, "Reading on one connection: several could not share a snapshot%s.",
                 required ? "" : ", and an update could move a row from one's range to another's");
        close_beyond(pool, 1);
        pool->snapshot = pool->snapshot == SNAPSHOT_NONE ? SNAPSHOT_NONE : SNAPSHOT_SHARED;
    }
    return true;
}

const char *pool_snapshot_name(const connection_pool *pool)
{
    return pool->snapshot == SNAPSHOT_SHARED     ? "one snapshot"
           : pool->snapshot == SNAPSHOT_SEPARATE ? "a snapshot each"
                                                 : "no snapshot";
}
