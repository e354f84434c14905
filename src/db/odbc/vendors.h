/* What differs between the databases behind ODBC, as data. Statements are formats for db_query;
 * any may be NULL, and each list of them ends in NULL. */
#pragma once

#include "db/db.h"

typedef enum {
    SIZE_DECLARED, /* a value is no longer than its column says, if the column says */
    SIZE_UNKNOWN,
} size_promise;

/* How a type is read and written. The first rule that fits wins. A list ends in a zeroed rule. */
typedef struct {
    /* A pattern for "name(size)", which " unsigned" follows for such integers; NULL for any. */
    const char *pattern;
    int code;        /* ODBC's number for the type; 0 for any */
    value_type type; /* DECIMAL128 is a decimal as declared; NUMERIC, one of any scale */
    jdbc_type jdbc;
    int bits;
    int scale; /* of a time, where the driver reports none */
    size_promise size;
    bool lacks_literal;       /* as in a field */
    bool unordered;           /* MIN, MAX or comparing with a literal does not work for it */
    const char *select;       /* for select_as */
    const char *select_clock; /* the same, for an INSTANT that is wanted on the session's clock */
    const char *convert;      /* makes a value of the type from a string, which %s stands for */
} type_rule;

typedef struct {
    const char *name;    /* for the property ladle.odbc.dialect */
    const char *product; /* a pattern for what the server calls itself */
    db_dialect dialect;
    const type_rule *types;  /* tried before the standard ones */
    int (*fold)(int letter); /* how it stores names that are not quoted, or NULL */
    bool national_text;      /* Unicode literals start with N */
    bool catalogs_qualify;   /* the a of a.b is what ODBC calls a catalog */
    bool untyped;            /* any column may hold anything */
    bool zero_dates;         /* it has 0000-00-00 */
    bool lacks_bigint;       /* its driver cannot bind 64-bit integers */
    bool lacks_arrays;       /* its driver takes wrong lengths from arrays of parameters */
    bool lists_views;        /* among its tables, as Sqoop does */
    bool takes_hints;        /* --table-hints and --identity-insert */

    const char *as_text;          /* for select_as: any value as the server spells it */
    const char *const *session;   /* run after connecting */
    const char *set_zone;         /* takes oracle.sessionTimeZone */
    const char *schemas;          /* where a name without one is sought, in order */
    const char *row_estimate;     /* takes the schema and the table */
    const char *cannot_roll_back; /* takes the same, and gives a row if so */
    /* Takes a number, then a column's schema, table and name; gives the number if it is a boolean,
     * a SET or JSON. */
    const char *find_disguised;

    const char *can_snapshot;        /* gives 1 if `begin_read` will work */
    const char *const *begin_read;   /* makes the transaction see one moment */
    const char *begin_relaxed;       /* makes it see uncommitted rows */
    const char *name_moment;         /* gives a name for `join_moment` */
    const char *join_moment;         /* makes another connection see that moment */
    bool moment_without_transaction; /* every connection joins, in place of `begin_read` */

    /* Takes a query's text; gives each column's name, its type's name and its code page. */
    const char *find_limits;
    const char *load_session;  /* run before loading */
    const char *load_instants; /* run before loading an INSTANT, if it needs a session in UTC */
    const char *scratch_name, *drop_scratch;
    const char *create_scratch; /* takes, once or twice, a query that gives its columns */
    int merge_since;            /* the first major version with MERGE and such tables */
    const char *merge_end;
} odbc_vendor;

/* The last one matches any product; past it, NULL. */
const odbc_vendor *odbc_vendor_at(size_t index);

/* For the types of the ODBC standard. The last rule fits any type. */
extern const type_rule odbc_standard_types[];
