/* Rows of the binary protocol as columns. The text protocol would round a FLOAT to six digits, and
 * cost both sides the spelling of numbers. */
#pragma once

#include "db/mysql/connection.h"
#include "db/wire_tile.h"

/* Gives the connection `decoders` for a result with these fields, one for each column. */
bool my_choose_decoders(my_connection *self, const MYSQL_FIELD *fields, const schema *columns,
                        error *err);

/* Adds the rows, which are whole packets. */
bool my_decode(const my_connection *self, wire_tile *wire, batch *rows, error *err);
