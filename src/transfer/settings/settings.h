/* What the options mean, where several tools need the same answer. */
#pragma once

#include "db/db.h"
#include "format/format.h"
#include "transfer/run.h"

/* From --connect, the password options, --connection-param-file and the arguments after --. */
bool settings_login(const run *this_run, db_login *login, error *err);

/* Refuses what settings_login would, but reads no file and asks for no password. */
bool settings_check_login(const run *this_run, error *err);

/* Logs in as settings_login says. The caller frees the login after closing the connection. */
bool settings_connect(const run *this_run, db_access access, db_login *login, db_connection **db,
                      error *err);

/* The format that --as-* names, its codec, --types, --class-name and the layout of written text.
 * `table_name` is left to the caller. Strings live in the options. */
bool settings_format(const run *this_run, const format **kind, format_options *chosen, error *err);

typedef enum { DIRECT_NONE, DIRECT_MYSQLDUMP, DIRECT_COPY } direct_tool;

/* Whose text an import's is to look like, as with Sqoop's --direct. */
direct_tool settings_direct_tool(const options *given);

/* Lays the --input-* options over the layout of written text. */
bool settings_input_layout(const run *this_run, text_layout *layout, error *err);

/* Gives the columns that --map-column-java names their types. */
bool settings_map_columns(const run *this_run, schema *columns, error *err);

/* Refuses validation classes other than Sqoop's own. */
bool settings_check_validation(const run *this_run, error *err);

/* Acts on a failed --validate as --validation-failurehandler says. */
bool settings_validate(const run *this_run, uint64_t expected, uint64_t moved, error *err);
