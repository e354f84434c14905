/* Hadoop's tokens, and the files in which YARN, Oozie and `hdfs fetchdt` hand them out. */
#pragma once

#include "fs/hadoop/namenodes.h"
#include "token.pb-c.h"

/* Either format. The tokens live in `memory`. */
bool hadoop_parse_tokens(slice file, arena *memory, Pb__TokenFile **tokens, error *err);

/* The delegation token for these NameNodes in the files that HADOOP_TOKEN_FILE_LOCATION and
 * hadoop.token.files name; NULL if there is none. */
bool hadoop_find_token(const hadoop_namenodes *namenodes, arena *memory, const Pb__Token **token,
                       error *err);

/* The principal that a delegation token stands for. */
const char *hadoop_token_owner(const Pb__Token *token, arena *memory, error *err);

/* The token as WebHDFS takes it in a URL. */
const char *hadoop_token_for_url(const Pb__Token *token, arena *memory, error *err);
