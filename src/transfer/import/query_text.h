/* What can be told of a free-form query from its words. */
#pragma once

#include "db/db.h"

#define QUERY_PLACEHOLDER "$CONDITIONS"

typedef struct {
    bool has_placeholder;
    bool closes_too_many;  /* parentheses, so that it would break out of those put around it */
    bool has_several;      /* statements */
    bool ordered, limited; /* at its outermost level */
    /* NULL if ranges in place of $CONDITIONS give each of its rows once; else why not. The words
     * do not tell an aggregate from another function: only the server can. */
    const char *why_whole;
} query_traits;

query_traits query_examine(const char *query, const db_dialect *dialect);

/* Appends the query with the condition in place of each $CONDITIONS outside strings and comments.
 */
void query_fill(const char *query, const db_dialect *dialect, const char *condition, buffer *sql);

/* The query without the semicolons, comments and blanks at its end. */
slice query_trim(const char *query, const db_dialect *dialect);
