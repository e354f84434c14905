/* Where Ladle deliberately does something else than Sqoop. */
#pragma once

#include "options/options.h"

typedef struct {
    const char *topic;
    const char *text;
    unsigned tools;
    bool (*applies)(const options *given); /* NULL if it always does */
    const char *url;                       /* a pattern for --connect, or NULL */
} difference;

/* NULL past the last. */
const difference *difference_at(size_t index);

bool difference_applies(const difference *each, option_audience tool, const options *given);
