#include "jobs/history.h"

#include "batch/spell.h"
#include "jobs/store.h"

static const char *const headings[] = {"run",  "started",     "seconds",     "outcome",
                                       "rows", "lower bound", "upper bound", "error"};
#define WIDTH COUNT_OF(headings)

static const char *format_cell(const db_rows *runs, size_t row, size_t index, local_zone *zone,
                               arena *memory, error *err)
{
    const char *stored = db_cell(runs, row, index);
    int64_t micros = db_cell_integer(runs, row, index, 0);
    if (stored == NULL)
        return index == RUN_MESSAGE ? "" : "-";
    if (index == RUN_MICROS)
        return arena_format(memory, err, "%.3f", (double)micros / 1e6);
    if (index != RUN_STARTED)
        return arena_format(memory, err, "%.*s", (int)strcspn(stored, "\r\n"), stored);
    char time[SPELL_ROOM];
    int64_t second = micros - floor_modulo(micros, MICROS_PER_SECOND);
    char *end = spell_timestamp(time, zone_clock(zone, second));
    return arena_copy(memory, slice_between(time, end - strlen(".0")), err);
}

static void append_row(const char *const *cells, const size_t *widths, buffer *text)
{
    for (size_t i = 0; i < WIDTH; i++)
        buffer_format(text, "%-*s  ", (int)widths[i], cells[i]);
    while (text->length > 0 && text->data[text->length - 1] == ' ')
        text->length--;
    buffer_append_byte(text, '\n');
}

bool job_history_format(const db_rows *runs, buffer *text, error *err)
{
    arena memory = {0};
    local_zone zone = {0};
    size_t widths[WIDTH] = {0}, count = (runs->length + 1) * WIDTH;
    const char **cells = arena_array(&memory, count, sizeof *cells, err);
    bool done = cells != NULL;
    for (size_t i = 0; done && i < count; i++) {
        cells[i] = i < WIDTH ? headings[i]
                             : format_cell(runs, i / WIDTH - 1, i % WIDTH, &zone, &memory, err);
        done = cells[i] != NULL;
        if (done && strlen(cells[i]) > widths[i % WIDTH])
            widths[i % WIDTH] = strlen(cells[i]);
    }
    for (size_t i = 0; done && i < count; i += WIDTH)
        append_row(cells + i, widths, text);
    arena_free(&memory);
    return done && buffer_check(text, err);
}
