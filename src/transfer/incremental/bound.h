/* The upper bound that an incremental import would have if no transaction were open. */
#pragma once

#include "transfer/incremental/window.h"

/* No value if no row can qualify. Waits, for about a second at most, until no transaction that
 * starts later can write a time within the bound. */
bool upper_bound_find(window *range, check_value *upper, error *err);
