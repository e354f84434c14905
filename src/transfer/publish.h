/* Puts new files into a target folder, all or nothing. */
#pragma once

#include "fs/fs.h"

typedef enum {
    PUBLISH_NEW,     /* the target must not exist: ERROR_EXISTS */
    PUBLISH_REPLACE, /* the old contents go once the new are complete */
    PUBLISH_APPEND,  /* the old files stay */
} publish_mode;

typedef struct publication publication;

/* Takes the target for this run alone, and settles whatever a killed run left there.
 * Borrows the location. */
bool publication_begin(location *target, publish_mode mode, publication **opened, error *err);

/* The number after the highest in the target's BASE-?-NNNNN file names; 0 unless appending. */
bool publication_next_part(publication *self, const char *base, unsigned *number, error *err);

/* A file that will have this path, relative to the target. Safe from many threads. The caller
 * finishes and frees the output. */
bool publication_create(publication *self, const char *name, output **opened, error *err);

/* Makes the files visible, with _SUCCESS last if `mark_success`. */
bool publication_commit(publication *self, bool mark_success, error *err);

/* Leaves no trace unless committed. Takes NULL. */
void publication_free(publication *self);
