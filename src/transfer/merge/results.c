#include "transfer/merge/results.h"

#define MEBIBYTE ((uint64_t)1 << 20)

/* Sqoop's merge gives one file. Only where files are large and read by column is more worth it. */
static bool is_columnar(const format *kind)
{
    return strcmp(kind->name, "parquet") == 0 || strcmp(kind->name, "orc") == 0;
}

dataset merge_piece_file(const merge_plan *plan, const merge_piece *piece)
{
    return (dataset){
        .options = plan->older->options, .files = (dataset_file *)&piece->file, .count = 1};
}

static merge_piece whole_file(const dataset *set, size_t index, row_span span, bool is_old)
{
    merge_piece piece = {set->files[index], span, 0, span.count, is_old};
    if (piece.file.layout == NULL)
        piece.file.layout = &set->options.text;
    return piece;
}

/* Lists the files to rewrite, older then newer, and returns their number. */
static size_t sort_files(const merge_plan *plan, const merge_scan *found, merge_piece *rewritten,
                         merge_results *planned)
{
    size_t count = 0;
    for (size_t i = 0; i < plan->older->count; i++) {
        row_span span = found->older[i];
        uint64_t end = span.first + span.count;
        if (is_columnar(plan->format) && span.count > 0 &&
            marks_next(&found->marks, span.first, end) == end)
            planned->untouched[planned->untouched_count++] = &plan->older->files[i];
        else
            rewritten[count++] = whole_file(plan->older, i, span, true);
    }
    for (size_t i = 0; i < plan->newer->count; i++)
        rewritten[count++] = whole_file(plan->newer, i, found->newer[i], false);
    return count;
}

/* Results of 32 to 128 MiB, in a number that two or four threads share evenly. */
static size_t count_shares(const format *kind, uint64_t bytes)
{
    if (!is_columnar(kind) || bytes < 64 * MEBIBYTE)
        return 1;
    return bytes < 128 * MEBIBYTE ? 2 : 4 * (size_t)((bytes - 1) / (512 * MEBIBYTE) + 1);
}

typedef struct {
    const merge_plan *plan;
    merge_results *planned;
    merge_piece *next;
    uint64_t share, next_cut, passed; /* in bytes of the files */
    size_t cuts_left;
} cutter;

static void add_piece(cutter *self, merge_piece piece)
{
    *self->next++ = piece;
    self->planned->results[self->planned->result_count - 1].count++;
}

static void start_result(cutter *self)
{
    merge_results *planned = self->planned;
    if (planned->result_count == 0 || planned->results[planned->result_count - 1].count > 0)
        planned->results[planned->result_count++] = (merge_result){self->next, 0};
}

/* A cut near the file's end is left to the start of the next. */
static bool add_file(cutter *self, merge_piece rest, error *err)
{
    uint64_t size = rest.file.size, near = (size < self->share ? size : self->share) / 8;
    dataset one = merge_piece_file(self->plan, &rest);
    for (; self->cuts_left > 0 && self->next_cut + near < self->passed + size; self->cuts_left--) {
        uint64_t bytes = self->next_cut > self->passed + near ? self->next_cut - self->passed : 0;
        uint64_t row = (uint64_t)((uint128)rest.span.count * bytes / size);
        if (row > 0 && !dataset_find_cut(&one, &row, err))
            return false;
        if (row > rest.first) {
            add_piece(self, (merge_piece){rest.file, rest.span, rest.first, row, rest.is_old});
            rest.first = row;
        }
        start_result(self);
        self->next_cut += self->share;
    }
    add_piece(self, rest);
    self->passed += size;
    return true;
}

bool merge_plan_results(const merge_plan *plan, const merge_scan *found, arena *memory,
                        merge_results *planned, error *err)
{
    size_t most = plan->older->count + plan->newer->count + 1;
    merge_piece *files = arena_array(memory, most, sizeof *files, err);
    *planned = (merge_results){.untouched = arena_array(memory, most, sizeof(void *), err)};
    if (files == NULL || planned->untouched == NULL)
        return false;
    size_t count = sort_files(plan, found, files, planned);
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += files[i].file.size;
    size_t shares = count_shares(plan->format, bytes);
    cutter self = {plan,
                   planned,
                   arena_array(memory, count + shares, sizeof(merge_piece), err),
                   .share = bytes / shares,
                   .next_cut = bytes / shares,
                   .cuts_left = shares - 1};
    planned->results = arena_array(memory, shares, sizeof(merge_result), err);
    bool done = self.next != NULL && planned->results != NULL;
    if (done)
        start_result(&self);
    for (size_t i = 0; done && i < count; i++)
        done = add_file(&self, files[i], err);
    return done;
}
