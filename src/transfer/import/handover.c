#include "transfer/import/handover.h"

static bool append(part *base, const batch *rows, error *err)
{
    handover *self = (handover *)((char *)base - offsetof(handover, every_part));
    return self->take(self, rows, err);
}

static bool finish_part(part *base, error *err)
{
    (void)base, (void)err;
    return true;
}

static void keep_part(part *base)
{
    (void)base;
}

static bool begin(destination *base, error *err)
{
    (void)err;
    handover *self = (handover *)base;
    if (self->begin != NULL)
        self->begin(self);
    return true;
}

static bool open_part(destination *base, unsigned number, unsigned count, const losses *policy,
                      part **opened, error *err)
{
    (void)number, (void)count, (void)policy, (void)err;
    *opened = &((handover *)base)->every_part;
    return true;
}

static bool commit(destination *base, error *err)
{
    (void)base, (void)err;
    return true;
}

static void keep(destination *base)
{
    (void)base;
}

destination *handover_destination(handover *self)
{
    static const part_functions of_part = {
        .append = append, .finish = finish_part, .free = keep_part};
    static const destination_functions functions = {
        .begin = begin, .open_part = open_part, .commit = commit, .free = keep};
    self->base.functions = &functions;
    self->every_part.functions = &of_part;
    return &self->base;
}
