/* Which members of each structure a plan carries. A list ends with one that has no name. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *name;
    enum {
        MEMBER_BOOL,
        MEMBER_INT,
        MEMBER_INT64,
        MEMBER_TEXT,
        MEMBER_SLICE,
        MEMBER_LIST,
        MEMBER_APART, /* workers do not need it, or it is packed by other code */
    } kind;
    size_t offset;
} member;

extern const member field_members[], layout_members[], option_members[], file_members[],
    import_members[], plan_members[], selection_members[], table_members[], destination_members[],
    file_set_members[], limit_members[];
