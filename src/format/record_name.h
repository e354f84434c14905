/* The names that Sqoop gives to a table's records. */
#pragma once

#include "format/format.h"

/* Appends the name of the generated class, with its package. `for_avro` gives the full name of
 * Avro's record instead, which has fewer signs and another default. */
void append_record_name(const format_options *options, bool for_avro, buffer *into);
