/* Keeping an incremental import's upper bound below whatever may still commit. */
#pragma once

#include "transfer/incremental/window.h"

/* A bound that a run had to give up. It is good once those writers have ended, which lets a job
 * advance on a table that always has some. */
typedef struct {
    check_value bound;
    text_list writers;
} deferred_bound;

/* Waits for the transactions that are open now, for a limited time. If some stay open it sets
 * *held and lowers the bound, perhaps to no value. The bound must have been read before the call.
 * Brings `deferred` up to date, in the window's memory. */
bool late_commits_settle(window *range, check_value *upper, deferred_bound *deferred, bool *held,
                         error *err);
