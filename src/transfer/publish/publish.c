#include "transfer/publish/publish.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "transfer/publish/claim.h"
#include "transfer/publish/guard.h"
#include "transfer/publish/intent.h"

#define PART_DIGITS 5

typedef struct staged_file {
    struct staged_file *next;
    const char *name;
    buffer ticket;
} staged_file;

struct publication {
    location *target;
    const char *label;
    publish_mode mode;
    char request[17];
    const commit_method *method;
    claim *claim;
    claim_grant grant;
    pthread_mutex_t lock; /* guards the next four while files are created */
    staged_file *files;
    size_t file_count;
    text_list drops;
    arena memory;
    bool is_lent; /* so that there may be uploads that it does not know of */
    enum { STAGING, COMMITTED, FAILED, LEFT_TO_NEXT_RUN } state;
    context calm; /* is never cancelled, so that an interrupted run can clear up */
    location calm_target;
};

static commit_site site_at(publication *self, const char *work)
{
    file_system *fs = self->calm_target.fs != NULL ? self->calm_target.fs : self->target->fs;
    return (commit_site){fs, self->target->path, work, &self->memory, NULL};
}

/* Returns whether it has just changed over to a connection that ignores the interruption. */
static bool calm_down(publication *self)
{
    const context *job = self->target->fs->job;
    if (!job->cancelled || self->calm_target.fs != NULL)
        return false;
    self->calm = (context){job->config, job->verbose, job->log, job->listener, false};
    error ignored;
    return location_reopen(&self->calm, self->target, &self->calm_target, &ignored);
}

static bool have_all_arrived(const publication *self, const commit_site *site, const intent *plan,
                             bool *all, error *err)
{
    *all = plan->added_count > 0;
    for (size_t i = plan->added_count; *all && i-- > 0;) {
        if (!self->method->has_arrived(site, &plan->added[i], all, err))
            return false;
    }
    return true;
}

/* A whole result stays, since a script may have seen it, unless this very command is tried again
 * or a step outside the file system may be missing. */
static bool settle_intent(const publication *self, const commit_site *site, const intent *plan,
                          error *err)
{
    bool is_retry = self->request[0] != '\0' && strcmp(self->request, plan->request) == 0;
    bool stays = plan->is_final;
    if (!stays && !is_retry && !plan->has_step && !have_all_arrived(self, site, plan, &stays, err))
        return false;
    log_warning(site->fs->job, "an earlier run was interrupted while publishing to %s; %s",
                self->label, stays ? "its files stay" : "its files are taken out");
    if (!stays)
        return self->method->undo(site, plan, err);
    return site->fs->driver->uploads == NULL || self->method->apply(site, plan, err);
}

static bool settle_dead_run(void *owner, const char *work, error *err)
{
    publication *self = owner;
    commit_site site = site_at(self, work);
    intent plan;
    bool found;
    if (intent_read(&site, &plan, &found, err) &&
        (!found || (settle_intent(self, &site, &plan, err) && intent_remove(&site, err))) &&
        self->method->discard(&site, false, err))
        return true;
    if (err->kind != ERROR_CANCELLED)
        err->kind = ERROR_GENERAL;
    const char *label = location_label(self->target, work, &self->memory, err);
    return label != NULL &&
           error_hint(err,
                      "run the command again once the cause is gone; to keep the target as it "
                      "is now, remove %s, which may hold its old files",
                      label);
}

static uint64_t add_to_digest(uint64_t digest, const char *text)
{
    return XXH3_64bits_withSeed(text, text != NULL ? strlen(text) : 0, digest);
}

/* Covers what chooses the rows, so that a retry with, say, another -m is still a retry. The URL
 * may hold a password, so it gives only 16 bits: too few to tell guesses apart. */
static uint64_t digest_request(const options *request)
{
    static const option_id choosers[] = {
        OPTION_TABLE,       OPTION_COLUMNS,      OPTION_WHERE,      OPTION_QUERY,
        OPTION_INCREMENTAL, OPTION_CHECK_COLUMN, OPTION_LAST_VALUE, OPTION_BOUNDARY_QUERY,
        OPTION_NEW_DATA,    OPTION_ONTO,         OPTION_EXPORT_DIR, OPTION_HIVE_PARTITION_VALUE,
    };
    uint64_t digest = add_to_digest(0, option_text(request, OPTION_CONNECT)) & 0xffff;
    for (size_t i = 0; i < COUNT_OF(choosers); i++)
        digest = add_to_digest(digest, option_text(request, choosers[i]));
    for (size_t i = 0; i < request->extra.count; i++)
        digest = add_to_digest(digest, request->extra.items[i]);
    return digest;
}

static bool check_target(const publication *self, error *err)
{
    const claim_grant *grant = &self->grant;
    if (grant->target_exists && self->mode == PUBLISH_NEW) {
        (void)error_set_kind(err, ERROR_EXISTS, "the target %s already exists", self->label);
        return error_hint(err, "replace it with --delete-target-dir, or add to it with --append");
    }
    bool can_swap_file = self->mode == PUBLISH_REPLACE && self->method == &commit_by_renaming;
    if (grant->target_exists && !grant->target_is_folder && !can_swap_file)
        return error_set(err, "the target %s is a file, not a folder", self->label);
    return true;
}

static bool take_target(publication *self, error *err)
{
    location *target = self->target;
    bool has_uploads = target->fs->driver->uploads != NULL;
    self->method = has_uploads ? &commit_by_uploading : &commit_by_renaming;
    self->label = location_label(target, target->path, &self->memory, err);
    if (self->label == NULL || (self->mode == PUBLISH_REPLACE && !guard_replacing(target, err)))
        return false;
    const fs_driver *driver = target->fs->driver;
    bool must_stay = self->mode == PUBLISH_APPEND || has_uploads;
    if (!must_stay && self->mode == PUBLISH_REPLACE && driver->must_stay != NULL &&
        !driver->must_stay(target->fs, target->path, &must_stay, err))
        return false;
    claim_request request = {
        .target = target,
        .prefer_inside = must_stay,
        .settle = settle_dead_run,
        .owner = self,
    };
    if (!claim_acquire(&request, &self->claim, &self->grant, err) || !check_target(self, err))
        return false;
    const char *staging = path_join(&self->memory, self->grant.work, "new", err);
    return staging != NULL && target->fs->driver->make_folder(target->fs, staging, err) &&
           (self->mode != PUBLISH_REPLACE ||
            text_list_add(&self->drops, &self->memory, slice_of(""), err));
}

bool publication_begin_for(const options *request, location *target, publish_mode mode,
                           publication **opened, error *err)
{
    publication *self = calloc(1, sizeof *self);
    if (self == NULL)
        return error_memory(err);
    self->target = target;
    self->mode = mode;
    pthread_mutex_init(&self->lock, NULL);
    if (request != NULL)
        snprintf(self->request, sizeof self->request, "%016" PRIx64, digest_request(request));
    if (!take_target(self, err)) {
        publication_free(self);
        return false;
    }
    *opened = self;
    return true;
}

bool publication_begin(location *target, publish_mode mode, publication **opened, error *err)
{
    return publication_begin_for(NULL, target, mode, opened, err);
}

bool publication_settle(location *target, error *err)
{
    publication *self = NULL;
    bool done = publication_begin(target, PUBLISH_APPEND, &self, err);
    publication_free(self);
    return done;
}

location *publication_target(const publication *self)
{
    return self->target;
}

bool publication_target_existed(const publication *self)
{
    return self->grant.target_exists;
}

/* As in Sqoop, the number is the last run of five digits after a dash; longer runs count too. */
static unsigned number_after(const char *name)
{
    unsigned next = 0;
    for (const char *dash = strchr(name, '-'); dash != NULL; dash = strchr(dash + 1, '-')) {
        size_t digits = strspn(dash + 1, "0123456789");
        if (digits >= PART_DIGITS && digits <= 9 && strchr("-._", dash[1 + digits]) != NULL)
            next = (unsigned)strtoul(dash + 1, NULL, 10) + 1;
    }
    return next;
}

bool publication_next_part(publication *self, const char *base, unsigned *number, error *err)
{
    *number = 0;
    if (self->mode != PUBLISH_APPEND || !self->grant.target_exists)
        return true;
    arena memory = {0};
    fs_listing listing = {0};
    const char *start = path_name(base), *inner = path_parent(&memory, base, err);
    const char *folder = inner != NULL ? path_join(&memory, self->target->path, inner, err) : NULL;
    bool done = folder != NULL && fs_list(self->target->fs, folder, &listing, err);
    for (size_t i = 0; i < listing.count; i++) {
        const char *name = listing.entries[i].name;
        unsigned next = text_starts_with(name, start) ? number_after(name + strlen(start)) : 0;
        *number = next > *number ? next : *number;
    }
    fs_listing_free(&listing);
    arena_free(&memory);
    return done;
}

static bool check_name(const publication *self, const char *name, error *err)
{
    return intent_name_is_plain(name) ||
           error_set(err, "'%s' cannot be the name of a file in %s", name, self->label);
}

static staged_file *add_file(publication *self, const char *name, size_t *number, error *err)
{
    if (!check_name(self, name, err))
        return NULL;
    pthread_mutex_lock(&self->lock);
    staged_file *file = arena_array(&self->memory, 1, sizeof *file, err);
    const char *copy = file != NULL ? arena_copy(&self->memory, slice_of(name), err) : NULL;
    *number = self->file_count;
    if (copy != NULL) {
        *file = (staged_file){self->files, copy, {0}};
        self->files = file;
        self->file_count++;
    }
    pthread_mutex_unlock(&self->lock);
    return copy != NULL ? file : NULL;
}

bool publication_create(publication *self, const char *name, output **opened, error *err)
{
    size_t number;
    staged_file *file = add_file(self, name, &number, err);
    arena memory = {0};
    commit_site site = {self->target->fs, self->target->path, self->grant.work, &memory, NULL};
    bool done =
        file != NULL && self->method->stage(&site, name, number, &file->ticket, opened, err);
    arena_free(&memory);
    return done;
}

const char *publication_lend(publication *self)
{
    self->is_lent = true;
    return self->grant.work;
}

bool publication_adopt(publication *self, const char *name, uint64_t number, const char *ticket,
                       error *err)
{
    size_t position;
    staged_file *file = add_file(self, name, &position, err);
    if (file == NULL)
        return false;
    buffer_append_text(&file->ticket, ticket);
    commit_site site = site_at(self, self->grant.work);
    return site.fs->driver->uploads != NULL || away_take_in(&site, name, number, err);
}

bool publication_drop(publication *self, const char *name, error *err)
{
    if (!(name[0] == '\0' ? guard_replacing(self->target, err) : check_name(self, name, err)))
        return false;
    pthread_mutex_lock(&self->lock);
    bool done = text_list_add(&self->drops, &self->memory, slice_of(name), err);
    pthread_mutex_unlock(&self->lock);
    return done;
}

static int compare_files(const void *a, const void *b)
{
    return strcmp(((const added_file *)a)->name, ((const added_file *)b)->name);
}

static bool make_plan(publication *self, bool mark_success, intent *plan, error *err)
{
    *plan = (intent){
        .request = self->request,
        .added = arena_array(&self->memory, self->file_count + 1, sizeof(added_file), err),
        .dropped = self->drops,
        .is_whole =
            !self->grant.is_inside && (self->mode == PUBLISH_REPLACE || !self->grant.target_exists),
        .marks_success = mark_success,
    };
    if (plan->added == NULL)
        return false;
    for (staged_file *file = self->files; file != NULL; file = file->next) {
        const char *ticket = buffer_text(&file->ticket, err);
        if (ticket == NULL)
            return false;
        plan->added[plan->added_count++] = (added_file){.name = file->name, .ticket = ticket};
    }
    qsort(plan->added, plan->added_count, sizeof *plan->added, compare_files);
    text_list_sort(&plan->dropped);
    for (size_t i = 1; i < plan->added_count; i++) {
        if (compare_files(&plan->added[i - 1], &plan->added[i]) == 0)
            return error_set(err, "two files are called %s", plan->added[i].name);
    }
    commit_site site = site_at(self, self->grant.work);
    return self->method->plan(&site, self->grant.target_exists, plan, err);
}

static bool perform(const publish_step *step, error *err)
{
    return step == NULL || step->perform(step->owner, err);
}

/* Takes a failed commit back, or where that cannot be done, tries once more to finish it. */
static bool mend(publication *self, const intent *plan, error *err)
{
    commit_site site = site_at(self, self->grant.work);
    if (plan != NULL &&
        !(claim_check(self->claim, site.fs, err) &&
          (plan->is_final ? self->method->apply : self->method->undo)(&site, plan, err)))
        return false;
    return intent_remove(&site, err);
}

static bool leave_to_next_run(publication *self, bool finishes, error *err)
{
    self->state = LEFT_TO_NEXT_RUN;
    err->state[0] = '\0';
    return error_state(err, "%s may hold part of the new files until the next run on it, which %s",
                       self->label, finishes ? "finishes this one" : "sorts that out");
}

/* `plan` is NULL if nothing of it was applied. Returns whether the commit holds after all. */
static bool recover(publication *self, const intent *plan, error *err)
{
    error problem;
    bool finishes = plan != NULL && plan->is_final;
    (void)calm_down(self);
    if (mend(self, plan, &problem) || (calm_down(self) && mend(self, plan, &problem)))
        return finishes;
    log_warning(self->target->fs->job, "cannot %s the commit: %s", finishes ? "finish" : "undo",
                problem.message);
    return leave_to_next_run(self, finishes, err);
}

/* The second look at the claim keeps a run that was taken for dead from touching the target. */
static bool commit_with_record(publication *self, const commit_site *site, const intent *plan,
                               error *err)
{
    if (plan->is_final && !perform(site->step, err))
        return false;
    if (!claim_sync(self->claim, true, err) || !intent_write(site, plan, err) ||
        !claim_check(self->claim, site->fs, err))
        return recover(self, NULL, err);
    const publish_step *step = site->step;
    if (self->method->apply(site, plan, err) && (plan->is_final || perform(step, err)) &&
        intent_remove(site, err))
        return true;
    if (step == NULL || step->may_undo == NULL || step->may_undo(step->owner))
        return recover(self, plan, err);
    return leave_to_next_run(self, plan->is_final, err);
}

/* One rename or exchange needs no record, unless a retry would add to its result. */
static bool commit_plan(publication *self, const commit_site *site, const intent *plan, error *err)
{
    bool is_one_step = plan->is_whole && (plan->dropped.count == 0 || plan->swapped_id != 0);
    if (!is_one_step || self->mode == PUBLISH_APPEND || site->step != NULL)
        return commit_with_record(self, site, plan, err);
    intent one_step = *plan;
    one_step.dropped.count = 0;
    if (!claim_sync(self->claim, false, err))
        return false;
    if (self->method->apply(site, &one_step, err))
        return true;
    bool cannot_exchange = err->kind == ERROR_EXISTS && plan->swapped_id != 0;
    return cannot_exchange ? commit_with_record(self, site, plan, err) : recover(self, plan, err);
}

bool publication_commit_with(publication *self, bool mark_success, const publish_step *step,
                             error *err)
{
    if (self->state != STAGING)
        return error_set(err, "the files for %s were committed twice", self->label);
    self->state = FAILED;
    commit_site site = site_at(self, self->grant.work);
    site.step = step;
    intent plan;
    if (!claim_check(self->claim, site.fs, err) || !make_plan(self, mark_success, &plan, err) ||
        !context_continues(site.fs->job, err))
        return false;
    plan.has_step = step != NULL;
    if (!commit_plan(self, &site, &plan, err))
        return false;
    self->state = COMMITTED;
    return true;
}

bool publication_commit(publication *self, bool mark_success, error *err)
{
    return publication_commit_with(self, mark_success, NULL, err);
}

/* By their tickets: that needs no listing, and is safe even if another run has taken over. */
static void abandon_uploads(publication *self, file_system *fs)
{
    error err;
    for (staged_file *file = self->files; file != NULL; file = file->next) {
        if (file->ticket.length == 0)
            continue;
        const char *path = path_join(&self->memory, self->target->path, file->name, &err);
        const char *ticket = buffer_text(&file->ticket, &err);
        if (path == NULL || ticket == NULL || !fs->driver->uploads->abandon(fs, path, ticket, &err))
            return;
    }
}

static bool clear_work(publication *self, error *err)
{
    commit_site site = site_at(self, self->grant.work);
    bool is_spent =
        (self->state == COMMITTED && !self->is_lent) || site.fs->driver->uploads == NULL;
    if (!is_spent && self->state != COMMITTED)
        abandon_uploads(self, site.fs);
    if (!is_spent && !claim_check(self->claim, site.fs, err)) {
        if (err->kind != ERROR_BUSY)
            return false;
        is_spent = true;
    }
    return self->method->discard(&site, is_spent, err);
}

void publication_free(publication *self)
{
    if (self == NULL)
        return;
    error err;
    (void)calm_down(self);
    if (self->grant.work != NULL && self->state != LEFT_TO_NEXT_RUN && !clear_work(self, &err) &&
        !(calm_down(self) && clear_work(self, &err)))
        log_warning(self->target->fs->job, "%s; the next run on %s clears it away", err.message,
                    self->label);
    claim_release(self->claim, site_at(self, NULL).fs);
    for (staged_file *file = self->files; file != NULL; file = file->next)
        buffer_free(&file->ticket);
    location_close(&self->calm_target);
    pthread_mutex_destroy(&self->lock);
    arena_free(&self->memory);
    free(self);
}
