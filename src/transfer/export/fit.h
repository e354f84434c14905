/* Values that their column's type can hold, and that a server would still change without a word. */
#pragma once

#include "db/loader.h"

/* For one thread. A zeroed one can be closed. */
typedef struct {
    const load_traits *traits;
    const losses *policy;
    struct fit_limit *limits;
    size_t limit_count;
    buffer scratch;
} fit_checker;

/* For rows of `columns` that will pass through each of the tables, the first being the target. It
 * borrows the traits and the policy. The caller closes it either way. */
bool fit_open(fit_checker *self, const schema *columns, const load_traits *const *tables,
              size_t count, const losses *policy, error *err);

/* Each such value goes to loss_accept. */
bool fit_check(fit_checker *self, const batch *rows, error *err);

void fit_close(fit_checker *self);
