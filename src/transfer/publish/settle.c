/* Decides what becomes of a commit that a killed run left. */
#include <xxhash.h>

#include "transfer/publish/publication.h"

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

bool settle_dead_run(void *owner, const char *work, error *err)
{
    publication *self = owner;
    commit_site site = publication_site(self, work);
    intent plan;
    bool found;
    if (intent_read(&site, &plan, &found, err) &&
        (!found || (settle_intent(self, &site, &plan, err) && intent_remove(&site, err))) &&
        self->method->discard(&site, false, err))
        return true;
    if (err->kind != ERROR_CANCELLED && err->kind != ERROR_PASSING)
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
uint64_t settle_request_digest(const options *request)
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
