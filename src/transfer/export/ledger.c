#include "transfer/export/ledger.h"

#include <inttypes.h>
#include <stdlib.h>

static size_t span_count(const buffer *ledger)
{
    return ledger->length / sizeof(row_span);
}

static row_span *span_at(const buffer *ledger, size_t index)
{
    return (row_span *)ledger->data + index;
}

void ledger_add(buffer *ledger, row_span span)
{
    row_span *last = ledger->length > 0 ? span_at(ledger, span_count(ledger) - 1) : NULL;
    if (last != NULL && last->first.file == span.first.file &&
        last->first.row + last->count == span.first.row) {
        last->count += span.count;
        last->last_line = span.last_line;
    } else {
        buffer_append(ledger, &span, sizeof span);
    }
}

void ledger_add_all(buffer *ledger, const buffer *other)
{
    for (size_t i = 0; i < span_count(other); i++)
        ledger_add(ledger, *span_at(other, i));
    ledger->failed |= other->failed;
}

bool ledger_find(const buffer *ledger, uint64_t ordinal, dataset_place *place)
{
    for (size_t i = 0; i < span_count(ledger); i++) {
        const row_span *span = span_at(ledger, i);
        if (ordinal < span->count) {
            *place = (dataset_place){span->first.file, span->first.row + ordinal, 0};
            return true;
        }
        ordinal -= span->count;
    }
    return false;
}

static int compare_spans(const void *left, const void *right)
{
    const dataset_place *a = left, *b = right;
    if (a->file != b->file)
        return a->file < b->file ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

void ledger_sort_into(buffer *sorted, buffer *ledger)
{
    if (ledger->length > 0)
        qsort(ledger->data, span_count(ledger), sizeof(row_span), compare_spans);
    ledger_add_all(sorted, ledger);
}

size_t ledger_alike(const buffer *sorted, dataset_place place, size_t most, bool *listed)
{
    *listed = false;
    for (size_t i = 0; i < span_count(sorted); i++) {
        const row_span *span = span_at(sorted, i);
        uint64_t end = span->first.row + span->count;
        if (span->first.file != place.file || end <= place.row)
            continue;
        *listed = span->first.row <= place.row;
        uint64_t count = (*listed ? end : span->first.row) - place.row;
        return count < most ? (size_t)count : most;
    }
    return most;
}

static bool report_span(const export_plan *plan, const row_span *span, json_t *list, error *err)
{
    size_t file = span->first.file;
    const char *label = file != NO_FILE ? plan->source->files->files[file].label : "the input";
    bool lines = span->first.line > 0;
    uint64_t first = lines ? span->first.line : span->first.row + 1;
    uint64_t last = lines ? span->last_line : span->first.row + span->count;
    log_warning(plan->run->job, "committed: %s: %s %" PRIu64 " to %" PRIu64, label,
                lines ? "lines" : "rows", first, last);
    json_t *entry = json_pack("{s:s, s:s, s:I, s:I, s:I}", "file", label, "unit",
                              lines ? "line" : "row", "first", (json_int_t)first, "last",
                              (json_int_t)last, "rows", (json_int_t)span->count);
    return json_array_append_new(list, entry) == 0 || error_memory(err);
}

bool ledger_report(buffer *ledger, const export_plan *plan, error *err)
{
    buffer joined = {0};
    ledger_sort_into(&joined, ledger);
    json_t *list = json_array();
    bool done = run_report(plan->run, "committed", list, err) && buffer_check(&joined, err);
    for (size_t i = 0; done && i < span_count(&joined); i++)
        done = report_span(plan, span_at(&joined, i), list, err);
    buffer_free(&joined);
    return done;
}
