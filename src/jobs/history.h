/* A job's runs, for people to read. */
#pragma once

#include "db/db.h"

/* Appends a table of what job_store_history gave. */
bool job_history_format(const db_rows *runs, buffer *text, error *err);
