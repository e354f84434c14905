/* Takes the staged files into the target, and mends a commit that fails. */
#include <stdlib.h>

#include "transfer/publish/publication.h"

static int compare_files(const void *a, const void *b)
{
    return strcmp(((const added_file *)a)->name, ((const added_file *)b)->name);
}

static bool make_plan(publication *self, bool mark_success, bool has_step, intent *plan, error *err)
{
    *plan = (intent){
        .request = self->request,
        .added = arena_array(&self->memory, self->file_count + 1, sizeof(added_file), err),
        .dropped = self->drops,
        .is_whole =
            !self->grant.is_inside && (self->mode == PUBLISH_REPLACE || !self->grant.target_exists),
        .has_step = has_step,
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
    commit_site site = publication_site(self, self->grant.work);
    return self->method->plan(&site, self->grant.target_exists, plan, err);
}

static bool perform(const publish_step *step, error *err)
{
    return step == NULL || step->perform(step->owner, err);
}

/* Takes a failed commit back, or where that cannot be done, tries once more to finish it. */
static bool mend(publication *self, const intent *plan, error *err)
{
    commit_site site = publication_site(self, self->grant.work);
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
    (void)publication_calm_down(self);
    if (mend(self, plan, &problem) || (publication_calm_down(self) && mend(self, plan, &problem))) {
        self->state = finishes ? COMMITTED : FAILED;
        return finishes;
    }
    log_warning(self->target->fs->job, "cannot %s the commit: %s", finishes ? "finish" : "undo",
                problem.message);
    return leave_to_next_run(self, finishes, err);
}

/* After a failure with the record written. Returns whether the commit holds after all. */
static bool give_up(publication *self, const publish_step *step, error *err)
{
    if (step == NULL || step->may_undo == NULL || step->may_undo(step->owner))
        return recover(self, &self->plan, err);
    return leave_to_next_run(self, self->plan.is_final, err);
}

/* The second look at the claim keeps a run that was taken for dead from touching the target. */
static bool apply_with_record(publication *self, const commit_site *site, error *err)
{
    const intent *plan = &self->plan;
    const publish_step *step = site->step;
    if (plan->is_final && !perform(step, err))
        return false;
    if (!claim_sync(self->claim, true, err) || !intent_write(site, plan, err) ||
        !claim_check(self->claim, site->fs, err))
        return recover(self, NULL, err);
    if (!self->method->apply(site, plan, err) || !(plan->is_final || perform(step, err)))
        return give_up(self, step, err);
    error ignored; /* what stays is removed with the work folder */
    if (self->method->shed != NULL && !self->is_lent)
        self->has_work = !self->method->shed(site, self->file_count, &ignored);
    self->state = APPLIED;
    return true;
}

static bool apply_in_one_step(publication *self, const commit_site *site, error *err)
{
    intent one_step = self->plan;
    one_step.dropped.count = 0;
    if (!claim_sync(self->claim, false, err))
        return false;
    if (self->method->apply(site, &one_step, err)) {
        self->state = COMMITTED;
        return true;
    }
    bool cannot_exchange = err->kind == ERROR_EXISTS && one_step.swapped_id != 0;
    return cannot_exchange ? apply_with_record(self, site, err) : recover(self, &self->plan, err);
}

/* Only what comes before the commit may be tried again unasked. */
static bool fail_for_good(error *err)
{
    if (err->kind == ERROR_PASSING)
        err->kind = ERROR_GENERAL;
    return false;
}

/* One rename or exchange needs no record, unless a retry would add to its result. */
static bool apply(publication *self, bool mark_success, const publish_step *step, error *err)
{
    if (self->state != STAGING)
        return error_set(err, "the files for %s were committed twice", self->label);
    self->state = FAILED;
    commit_site site = publication_site(self, self->grant.work);
    site.step = step;
    intent *plan = &self->plan;
    if (!claim_check(self->claim, site.fs, err) ||
        !make_plan(self, mark_success, step != NULL, plan, err) ||
        !context_continues(site.fs->job, err))
        return fail_for_good(err);
    bool is_one_step = plan->is_whole && (plan->dropped.count == 0 || plan->swapped_id != 0);
    bool needs_record = !is_one_step || self->mode == PUBLISH_APPEND || step != NULL;
    return (needs_record ? apply_with_record : apply_in_one_step)(self, &site, err) ||
           fail_for_good(err);
}

/* An interruption comes too late for this. */
static bool conclude(publication *self, const publish_step *step, error *err)
{
    if (self->state != APPLIED)
        return self->state == COMMITTED || error_set(err, "nothing is ready in %s", self->label);
    self->state = FAILED;
    (void)publication_calm_down(self);
    commit_site site = publication_site(self, self->grant.work);
    if (!intent_remove(&site, err))
        return give_up(self, step, err) || fail_for_good(err);
    self->state = COMMITTED;
    return true;
}

bool publication_commit_with(publication *self, bool mark_success, const publish_step *step,
                             error *err)
{
    return apply(self, mark_success, step, err) && conclude(self, step, err);
}

bool publication_commit(publication *self, bool mark_success, error *err)
{
    return publication_commit_with(self, mark_success, NULL, err);
}

bool publication_show(publication *self, bool mark_success, error *err)
{
    return apply(self, mark_success, NULL, err);
}

bool publication_conclude(publication *self, error *err)
{
    return conclude(self, NULL, err);
}

void commit_take_back(publication *self)
{
    error unheard = {0};
    self->state = FAILED;
    (void)recover(self, &self->plan, &unheard);
}
