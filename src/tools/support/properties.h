/* What Ladle does with the properties of Sqoop and Hadoop. */
#pragma once

#include "transfer/run.h"

typedef enum { VERDICT_ACTED_ON, VERDICT_HARMLESS, VERDICT_UNSUPPORTED } verdict;

const char *verdict_name(verdict given);

typedef struct {
    const char *names; /* patterns, with blanks between them */
    const char *value; /* a pattern for the values that the entry is about, or NULL for all */
    verdict verdict;
    const char *note; /* what it does, why it does not matter, or the nearest alternative */
} property_entry;

/* The first entry that fits counts; the last fits all. Past it, NULL. */
const property_entry *property_at(size_t index);
const property_entry *property_find(const char *name, const char *value);

/* Fails on the first property, wherever it was set, that would change Sqoop's result and that
 * Ladle does not have. */
bool properties_refuse_unsupported(const run *this_run, error *err);
