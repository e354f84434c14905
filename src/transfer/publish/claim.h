/* One run per target. A run puts a claim into a hidden control folder, beside the target or in it,
 * and then lists both places: of two runs, at least one sees the other. That needs nothing of the
 * file system but listings that are up to date. */
#pragma once

#include "transfer/publish/survey.h"

typedef struct claim claim;

/* Finishes or undoes what a dead run left in its work folder, and removes that folder. */
typedef bool (*claim_settler)(void *owner, const char *work, error *err);

typedef struct {
    location *target;
    bool prefer_inside; /* of a target folder that exists */
    claim_settler settle;
    void *owner;
} claim_request;

typedef struct {
    const char *work; /* a path for this run's files; not made yet */
    bool is_inside;
    bool target_exists, target_is_folder;
} claim_grant;

/* Settles all dead runs first. ERROR_BUSY if a live one has the target. The caller releases the
 * claim even if this fails. */
bool claim_acquire(const claim_request *request, claim **opened, claim_grant *grant, error *err);

/* The error for a target that a live run has. */
bool claim_refuse_busy(const char *label, error *err);

/* These take the target's file system, which may be a new connection. */

/* Fails if another run took this one for dead. */
bool claim_check(claim *self, file_system *fs, error *err);

/* Makes the parent folders that it made durable, and if asked, the path to the work folder. */
bool claim_sync(claim *self, bool with_work, error *err);

/* Also removes the folders that it made, if they are empty. Takes NULL. */
void claim_release(claim *self, file_system *fs);
