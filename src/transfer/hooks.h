/* What a program that calls the library adds to a run. */
#pragma once

#include "transfer/import/destination.h"

/* One thread's use of the program's transform. */
typedef struct transformer transformer;
struct transformer {
    /* The result is valid until the next call, and borrows the columns that did not change. */
    bool (*apply)(transformer *self, const batch *rows, const batch **changed, error *err);
    void (*free)(transformer *self);
};

typedef struct ladle_hooks {
    void *state;
    schema added; /* the columns that the transform adds after the others */
    /* `columns` are those of the rows that it will get, then any added ones. May be NULL. */
    bool (*open_transformer)(void *state, const schema *columns, transformer **opened, error *err);
    /* In place of an import's folder. May be NULL. */
    bool (*open_destination)(void *state, const schema *columns, destination **opened, error *err);
} ladle_hooks;
