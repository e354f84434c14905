/* The state of a publication, for the files that carry it out. */
#pragma once

#include "transfer/publish/claim.h"
#include "transfer/publish/intent.h"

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
    intent plan;
    bool has_work; /* its work folder may hold something */
    enum { STAGING, APPLIED, COMMITTED, FAILED, LEFT_TO_NEXT_RUN } state;
    context calm; /* is never cancelled, so that an interrupted run can clear up */
    location calm_target;
};

commit_site publication_site(publication *self, const char *work);

/* Returns whether it has just changed over to a connection that ignores the interruption. */
bool publication_calm_down(publication *self);

/* Of a commit that is applied, but was never concluded. */
void commit_take_back(publication *self);

/* The claim_settler of a publication. */
bool settle_dead_run(void *owner, const char *work, error *err);

/* By which a run knows an earlier attempt at the same command. */
uint64_t settle_request_digest(const options *request);
