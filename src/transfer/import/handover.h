/* A destination that stores nothing: it hands each batch to a function. */
#pragma once

#include "transfer/import/destination.h"

typedef struct handover handover;

/* It owns nothing, so whoever sets `base.columns` frees them. */
struct handover {
    destination base;
    part every_part;
    void (*begin)(handover *self);                               /* may be NULL */
    bool (*take)(handover *self, const batch *rows, error *err); /* from any thread */
};

/* Fills in all but the two functions, the label and the columns. */
destination *handover_destination(handover *self);
