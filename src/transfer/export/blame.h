/* Tracing a server's refusal back to the input. */
#pragma once

#include "transfer/export/input.h"
#include "transfer/export/session.h"

/* Adds the row's file and line to the refusal, and the value if it names a column. */
void blame_place(const export_plan *plan, dataset_place place, error *refusal);

/* For a refusal of an unknown row: loads the input again, in a transaction that is never committed,
 * until the server refuses one row with the same words. Gives up after a while. The session must be
 * newly connected and prepared, and is of no use afterwards. */
void blame_search(const export_plan *plan, export_session *session, error *refusal);
