/* The rows of a prepared statement. */
#include "db/mysql/connection.h"

#include <mysqld_error.h>

#include "db/mysql/decode.h"
#include "db/mysql/packets.h"

bool my_start(db_connection *db, const char *sql, const schema *columns, error *err)
{
    my_connection *self = (my_connection *)db;
    if (!my_run_prepared(self, sql, err))
        return false;
    MYSQL_STMT *statement = self->statement;
    if (mysql_stmt_field_count(statement) != columns->count)
        return error_set(err, "the number of columns changed during the import");
    return my_choose_decoders(self, mariadb_stmt_fetch_fields(statement), columns, err) &&
           my_begin_packets(self, err);
}

/* These make the server send a shortened value, NULL or too few rows, with only a warning. */
static bool refuse_cut_values(db_connection *db, error *err)
{
    db_rows warnings = {0};
    bool done = db_query(db, &warnings, err, "SHOW WARNINGS");
    for (size_t row = 0; done && row < warnings.length; row++) {
        int64_t code = db_cell_integer(&warnings, row, 1, 0);
        if (code == ER_CUT_VALUE_GROUP_CONCAT || code == ER_WARN_ALLOWED_PACKET_OVERFLOWED) {
            error_set(err, "the server cut a value short: %s", db_cell(&warnings, row, 2));
            done =
                error_hint(err, "raise the limit, as with sessionVariables=group_concat_max_len=N "
                                "in the URL");
        } else if (code == ER_QUERY_RESULT_INCOMPLETE) {
            error_set(err, "the server left out rows: %s", db_cell(&warnings, row, 2));
            done = error_hint(err, "raise the limit, as with "
                                   "sessionVariables=max_recursive_iterations=N in the URL");
        }
    }
    db_rows_free(&warnings);
    return done;
}

/* Adds the rows that have arrived, at least one, or ends the result. `bytes` counts their size. */
static bool read_tile(my_connection *self, batch *rows, size_t *bytes, error *err)
{
    wire_tile wire;
    slice packet;
    size_t most = wire_tile_begin(&wire, rows);
    if (!my_next_packet(self, &packet, err))
        return false;
    for (bool more = true; more;) {
        if (!my_packet_is_row(packet)) {
            bool warned;
            return (wire.rows.length == 0 || my_decode(self, &wire, rows, err)) &&
                   my_end_packets(self, packet, &warned, err) &&
                   (!warned || refuse_cut_values(&self->base, err));
        }
        wire_tile_add(&wire, packet);
        *bytes += packet.length;
        more = wire.rows.length < most && my_packet_at_hand(self, &packet);
    }
    return my_decode(self, &wire, rows, err);
}

bool my_next(db_connection *db, batch *rows, error *err)
{
    my_connection *self = (my_connection *)db;
    batch_clear(rows);
    for (size_t bytes = 0;
         self->decoders != NULL && rows->length < rows->capacity && bytes < BATCH_BYTES;) {
        if (!read_tile(self, rows, &bytes, err))
            return false;
    }
    return batch_check(rows, err);
}
