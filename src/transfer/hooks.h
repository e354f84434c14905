/* What a program that calls the library adds to a run. */
#pragma once

#include "transfer/destination.h"

typedef struct ladle_hooks {
    void *state;
    /* Adds the columns that `transform` gives for those that it takes. NULL if there is none. */
    bool (*transform_columns)(void *state, const schema *taken, schema *given, error *err);
    /* `changed` is an empty batch of the worker's own. Sets *result to it, or to `rows`. */
    bool (*transform)(void *state, const batch *rows, batch *changed, const batch **result,
                      error *err);
    /* In place of an import's folder. May be NULL. */
    bool (*open_destination)(void *state, const schema *columns, destination **opened, error *err);
} ladle_hooks;
