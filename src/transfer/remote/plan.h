/* The part of a plan that every tool has: the run's options, properties and environment. Whatever
 * may be secret goes into a second object of the same shape. */
#pragma once

#include "db/db.h"
#include "transfer/run.h"

/* The caller frees both either way. */
bool plan_pack_run(const run *this_run, const db_login *login, json_t **plan, json_t **secrets,
                   error *err);

/* The properties that the user gave for Hadoop's client, as name=value. */
bool plan_list_job_properties(const run *this_run, text_list *list, arena *memory, error *err);

/* Refuses a plan that another release of Ladle wrote. */
bool plan_check_version(const json_t *plan, error *err);

/* Fills the run's empty options and properties, and sets this process's environment. */
bool plan_unpack_run(const json_t *plan, const json_t *secrets, run *this_run, error *err);
