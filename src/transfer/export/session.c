#include "transfer/export/session.h"

#include <stdlib.h>

#include "db/load/sql.h"
#include "db/retry.h"

static void replace_connection(export_session *self, db_connection *db)
{
    pthread_mutex_lock(&self->lock);
    db_connection *old = self->db;
    self->db = db;
    pthread_mutex_unlock(&self->lock);
    db_close(old);
}

static bool adopt(export_session *self, db_connection *db, error *err)
{
    replace_connection(self, db);
    self->ticket = (commit_ticket){0};
    self->has_connected = true;
    return context_continues(db->job, err);
}

bool session_connect(export_session *self, const db_login *login, const context *job, error *err)
{
    db_connection *db;
    replace_connection(self, NULL);
    return db_connect(login, DB_READ_WRITE, job, &db, err) && adopt(self, db, err);
}

bool session_connect_patiently(export_session *self, const db_login *login, const context *job,
                               error *err)
{
    db_connection *db;
    replace_connection(self, NULL);
    return db_connect_patiently(login, DB_READ_WRITE, job, self->has_connected, &db, err) &&
           adopt(self, db, err);
}

bool session_prepare(export_session *self, const export_plan *plan, error *err)
{
    const db_table *table = plan->mode != EXPORT_CALL ? &plan->table : NULL;
    return plan->loader->prepare == NULL ||
           plan->loader->prepare(self->db, table, &plan->loaded, err);
}

void session_cancel(export_session *self)
{
    pthread_mutex_lock(&self->lock);
    if (self->db != NULL && !self->committing)
        self->db->driver->cancel(self->db);
    pthread_mutex_unlock(&self->lock);
}

void session_close(export_session *self)
{
    replace_connection(self, NULL);
}

bool session_begin(export_session *self, const export_plan *plan, bool staging, error *err)
{
    const db_loader *loader = plan->loader;
    bool wanted = !staging && loader->create_scratch != NULL &&
                  (export_updates(plan) || !export_can_roll_back(plan));
    bool inside = loader->scratch_in_transaction;
    self->scratch = NULL;
    return (!inside || loader->begin(self->db, &self->ticket, err)) &&
           (!wanted || loader->create_scratch(self->db, &plan->merge, &self->scratch, err)) &&
           (inside || loader->begin(self->db, &self->ticket, err));
}

static void set_committing(export_session *self, bool committing)
{
    pthread_mutex_lock(&self->lock);
    self->committing = committing;
    pthread_mutex_unlock(&self->lock);
}

static commit_outcome ask_outcome(export_session *self, const export_plan *plan)
{
    const context *job = plan->run->job;
    commit_ticket ticket = self->ticket;
    commit_outcome outcome = COMMIT_UNKNOWN;
    error failure;
    if (plan->loader->find_outcome == NULL)
        return outcome;
    if (session_connect_patiently(self, self->db->login, job, &failure) &&
        session_prepare(self, plan, &failure) &&
        plan->loader->find_outcome(self->db, &ticket, &outcome, &failure))
        return outcome;
    log_warning(job, "cannot ask how the commit ended: %s", failure.message);
    return COMMIT_UNKNOWN;
}

bool session_commit(export_session *self, const export_plan *plan, error *err)
{
    set_committing(self, true);
    commit_outcome outcome = COMMIT_REFUSED;
    if (context_continues(plan->run->job, err))
        outcome = plan->loader->commit(self->db, err);
    if (outcome == COMMIT_UNKNOWN && (outcome = ask_outcome(self, plan)) == COMMIT_DONE)
        log_warning(plan->run->job, "the server confirms a commit whose answer was lost: %s",
                    err->message);
    set_committing(self, false);
    self->in_doubt = outcome == COMMIT_UNKNOWN;
    self->at_risk &= outcome != COMMIT_DONE;
    return outcome == COMMIT_DONE;
}

/* Counts the rows of another feed. If `columns` has one more than that, it numbers them there. */
typedef struct {
    row_feed base;
    row_feed *inner;
    const merge_plan *merge;
    uint64_t rows;
    bool ascending; /* whether each key so far is a number above the one before */
    int64_t last_key;
    schema numbered, number;
    batch numbers, joined;
} counting_feed;

static void follow_keys(counting_feed *self, const batch *rows)
{
    const column *keys = &rows->columns[self->merge->keys[0]];
    value_type type = rows->schema->fields[self->merge->keys[0]].type;
    self->ascending &= keys->null_count == 0 && (type == TYPE_INT32 || type == TYPE_INT64);
    for (size_t row = 0; self->ascending && row < rows->length; row++) {
        int64_t key = type == TYPE_INT32 ? keys->int32s[row] : keys->int64s[row];
        self->ascending = key > self->last_key;
        self->last_key = key;
    }
}

static bool number_rows(counting_feed *self, const batch *rows, error *err)
{
    size_t count = rows->schema->count;
    if (self->numbers.capacity < rows->length) {
        batch_free(&self->numbers);
        if (!batch_init(&self->numbers, &self->number, rows->length, err))
            return false;
    }
    for (size_t row = 0; row < rows->length; row++)
        self->numbers.columns[0].int64s[row] = (int64_t)(self->rows + row);
    memcpy(self->joined.columns, rows->columns, count * sizeof(column));
    self->joined.columns[count] = self->numbers.columns[0];
    self->joined.length = self->joined.capacity = rows->length;
    follow_keys(self, rows);
    return true;
}

static bool next_counted(row_feed *base, const batch **rows, error *err)
{
    counting_feed *self = (counting_feed *)base;
    if (!self->inner->next(self->inner, rows, err))
        return false;
    if (*rows == NULL)
        return true;
    if (self->joined.columns != NULL) {
        if (!number_rows(self, *rows, err))
            return false;
        *rows = &self->joined;
    }
    self->rows += (*rows)->length;
    return true;
}

static bool start_numbering(counting_feed *self, error *err)
{
    static const field order = {.name = SCRATCH_ORDER, .type = TYPE_INT64, .jdbc = JDBC_BIGINT};
    if (!schema_copy(&self->numbered, self->inner->columns, err) ||
        !schema_add(&self->numbered, &order, err) || !schema_add(&self->number, &order, err))
        return false;
    self->base.columns = self->joined.schema = &self->numbered;
    self->joined.columns = calloc(self->numbered.count + 1, sizeof(column));
    self->ascending = true;
    self->last_key = INT64_MIN;
    return self->joined.columns != NULL || error_memory(err);
}

static bool merge_scratch(export_session *self, const export_plan *plan, bool keys_unique,
                          export_counts *counts, error *err)
{
    merge_plan merge = plan->merge;
    merge.keys_unique = keys_unique;
    bool was_at_risk = self->at_risk;
    self->at_risk |= !plan->table.transactional;
    if (plan->loader->merge(self->db, &merge, counts->rows, &counts->unmatched, err))
        return true;
    if (err->kind == ERROR_VALUE && err->state[0] == '\0')
        self->at_risk = was_at_risk;
    return false;
}

static bool load_through_scratch(export_session *self, const export_plan *plan, counting_feed *feed,
                                 export_counts *counts, error *err)
{
    bool done = (!export_updates(plan) || start_numbering(feed, err)) &&
                plan->loader->insert(self->db, self->scratch, &feed->base, err);
    if (!done && err->kind == ERROR_VALUE && err->column >= plan->loaded.count)
        err->column = NO_COLUMN;
    counts->rows = feed->rows;
    done = done && (feed->rows == 0 || merge_scratch(self, plan, feed->ascending, counts, err));
    batch_free(&feed->numbers);
    free(feed->joined.columns);
    schema_free(&feed->numbered);
    schema_free(&feed->number);
    return done;
}

static bool update_each(export_session *self, const export_plan *plan, row_feed *feed,
                        uint64_t *unmatched, error *err)
{
    const db_loader *loader = plan->loader;
    bool lends = loader->lend_index != NULL;
    return (!lends || loader->lend_index(self->db, &plan->merge, true, err)) &&
           loader->each_row(self->db, &plan->update,
                            plan->mode == EXPORT_UPSERT ? &plan->insert : NULL, feed, unmatched,
                            err) &&
           (!lends || loader->lend_index(self->db, &plan->merge, false, err));
}

static bool insert_into(export_session *self, const export_plan *plan, const db_table *table,
                        row_feed *feed, error *err)
{
    bool staging = table == &plan->staging;
    bool built_for_it = staging || plan->staging.sql_name == NULL;
    if (built_for_it && (staging ? &plan->staging_traits : &plan->traits)->row_by_row)
        return plan->loader->each_row(self->db, &plan->insert, NULL, feed, NULL, err);
    return plan->loader->insert(self->db, table->sql_name, feed, err);
}

bool session_load_directly(export_session *self, const export_plan *plan, row_feed *feed,
                           uint64_t *unmatched, error *err)
{
    self->at_risk |= !export_can_roll_back(plan);
    if (plan->mode == EXPORT_CALL)
        return plan->loader->each_row(self->db, &plan->call, NULL, feed, NULL, err);
    if (export_updates(plan))
        return update_each(self, plan, feed, unmatched, err);
    return insert_into(self, plan, &plan->table, feed, err);
}

bool session_load(export_session *self, const export_plan *plan, row_feed *feed,
                  export_counts *counts, error *err)
{
    counting_feed counted = {
        .base = {feed->columns, .next = next_counted}, .inner = feed, .merge = &plan->merge};
    *counts = (export_counts){0};
    if (self->scratch != NULL)
        return load_through_scratch(self, plan, &counted, counts, err);
    bool done = plan->staging.sql_name != NULL
                    ? insert_into(self, plan, &plan->staging, &counted.base, err)
                    : session_load_directly(self, plan, &counted.base, &counts->unmatched, err);
    counts->rows = counted.rows;
    if (!plan->table.is_view) /* what its triggers do is not counted */
        counts->unmatched += counted.base.declined;
    return done;
}

static bool next_single(row_feed *base, const batch **rows, error *err)
{
    (void)err;
    *rows = ((single_feed *)base)->rows;
    ((single_feed *)base)->rows = NULL;
    return true;
}

single_feed single_feed_of(const batch *rows)
{
    return (single_feed){{rows->schema, .next = next_single}, rows};
}

/* Through the loader, as for one row of no values, since that tells a refusal from a failure. */
bool session_move_staged(export_session *self, const export_plan *plan, error *err)
{
    const char *overriding = plan->loader->overriding;
    row_statement move = {0};
    buffer_format(&move.sql, "INSERT INTO %s (",
                  self->scratch != NULL ? self->scratch : plan->table.sql_name);
    sql_list_columns(self->db, &plan->loaded, "", &move.sql);
    buffer_format(&move.sql, ") %s SELECT ", overriding != NULL ? overriding : "");
    sql_list_columns(self->db, &plan->loaded, "", &move.sql);
    buffer_format(&move.sql, " FROM %s", plan->staging.sql_name);
    self->at_risk |= self->scratch == NULL && !plan->table.transactional;
    batch once = {0};
    bool done = buffer_check(&move.sql, err) && batch_init(&once, &plan->loaded, 1, err);
    if (done) {
        once.length = 1;
        single_feed feed = single_feed_of(&once);
        done = plan->loader->each_row(self->db, &move, NULL, &feed.base, NULL, err);
    }
    batch_free(&once);
    row_statement_free(&move);
    return done &&
           (self->scratch == NULL || merge_scratch(self, plan, false, &(export_counts){0}, err));
}

bool session_count_rows(export_session *self, const db_table *table, uint64_t *count, error *err)
{
    db_rows result = {0};
    bool done = db_query(self->db, &result, err, "SELECT COUNT(*) FROM %s", table->sql_name);
    *count = (uint64_t)db_cell_integer(&result, 0, 0, 0);
    db_rows_free(&result);
    return done;
}
