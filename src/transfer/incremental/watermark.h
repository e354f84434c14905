/* Where a saved job keeps its place between incremental imports. */
#pragma once

#include "base/error.h"

typedef struct watermark watermark;
struct watermark {
    const char *value; /* as --last-value takes it, or NULL before the first load */
    const char *note;  /* what else the import must remember, as JSON; or NULL */
    /* Replaces both at once, durably. Fails if another run has taken the job over. The strings
     * that the fields pointed to stay valid. */
    bool (*save)(watermark *self, const char *value, const char *note, error *err);
    /* The same for tidying up: it waits for the end of the run, and may be lost. */
    bool (*save_at_end)(watermark *self, const char *value, const char *note, error *err);
};
