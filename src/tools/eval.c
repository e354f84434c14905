/* Scripts cut values out of Sqoop's table, so its layout is kept, oddities included. */
#include <inttypes.h>

#include "tools/tool.h"
#include "transfer/import/pool.h"
#include "transfer/settings/settings.h"

#define WIDEST_COLUMN 20
#define FLUSH_BYTES 65536

typedef struct {
    db_listener base;
    const run *run;
    buffer text, rule;
    buffer widths; /* a byte for each column */
} table_printer;

static void append_cell(table_printer *self, size_t index, slice value)
{
    /* Java counts UTF-16 units. */
    int padding = self->widths.data[index];
    for (size_t i = 0; i < value.length && padding > 0; i++)
        padding -= ((value.data[i] & 0xc0) != 0x80) + (value.data[i] >= 0xf0);
    buffer_append_text(&self->text, index == 0 ? "| " : "");
    buffer_append_slice(&self->text, value);
    static const char ending[] = "                     | \n";
    size_t blanks = padding > 0 ? (size_t)padding : 0;
    buffer_append(&self->text, ending + WIDEST_COLUMN - blanks,
                  blanks + strlen(" | ") + (index + 1 == self->widths.length));
}

static void end_table(table_printer *self)
{
    buffer_append_slice(&self->text, buffer_slice(&self->rule));
}

static bool print_heading(db_listener *listener, const char *const *names, const size_t *widths,
                          size_t count, error *err)
{
    table_printer *self = (table_printer *)listener;
    end_table(self); /* of the result before */
    self->rule.length = self->widths.length = 0;
    for (size_t i = 0; i < count; i++) {
        int width = widths[i] < WIDEST_COLUMN ? (int)widths[i] : WIDEST_COLUMN;
        buffer_append_byte(&self->widths, (uint8_t)width);
        buffer_format(&self->rule, "%.*s", width + 3, "-----------------------");
    }
    buffer_append_text(&self->rule, "-\n");
    if (!buffer_check(&self->widths, err) || buffer_text(&self->rule, err) == NULL)
        return false;
    buffer_append_slice(&self->text, buffer_slice(&self->rule));
    for (size_t i = 0; i < count; i++)
        append_cell(self, i, slice_of(names[i]));
    buffer_append_slice(&self->text, buffer_slice(&self->rule));
    return true;
}

static bool print_row(db_listener *listener, const slice *values, size_t count, error *err)
{
    table_printer *self = (table_printer *)listener;
    for (size_t i = 0; i < count && i < self->widths.length; i++)
        append_cell(self, i, values[i].data != NULL ? values[i] : slice_of("(null)"));
    return self->text.length < FLUSH_BYTES || output_drain(self->run->results, &self->text, err);
}

static bool evaluate(connection_pool *pool, void *state, error *err)
{
    (void)state;
    const run *this_run = pool->run;
    db_connection *db = pool->all[0];
    table_printer table = {{print_heading, print_row}, .run = this_run};
    bool done =
        db->driver->execute(db, option_text(this_run->options, OPTION_QUERY), &table.base, err);
    end_table(&table);
    done = done && output_drain(this_run->results, &table.text, err);
    if (done && table.rule.length == 0)
        log_info(this_run->job, "%" PRId64 " row(s) updated.", db->affected_rows);
    buffer_free(&table.text);
    buffer_free(&table.rule);
    buffer_free(&table.widths);
    return done;
}

static bool check(const run *this_run, error *err)
{
    return settings_check_login(this_run, err) &&
           options_require(this_run->options, OPTION_QUERY, err);
}

static bool eval(const run *this_run, error *err)
{
    return pool_run(this_run, DB_READ_WRITE, evaluate, NULL, err);
}

const tool eval_tool = {
    .name = "eval",
    .summary = "Run one SQL statement and print its result",
    .example = "--connect jdbc:sqlite:shop.db --query 'select count(*) from orders'",
    .audience = FOR_EVAL,
    .unlisted = "relaxed-isolation hadoop-mapred-home",
    .check = check,
    .perform = eval,
};
