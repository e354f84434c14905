#include "transfer/verify/tally.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "transfer/verify/show_value.h"
#include "transfer/verify/value_hash.h"

#define SUM_BITS 20
#define SUM_COUNT ((size_t)1 << SUM_BITS)
#define BLOCK_ROWS 512
#define MOST_NAMED 10
#define MOST_SUSPECTS ((size_t)1 << 16)
#define SLOT_COUNT (2 * MOST_SUSPECTS)
#define MOST_KEPT_BYTES ((size_t)32 << 20)
#define WIDEST_VALUE 60
#define WIDEST_ROW 8 /* columns */

typedef enum { IN_TABLE, IN_FILES } side;

typedef struct {
    uint64_t hash;
    const char *text;
} kept_value;

/* The rows that have one key. */
typedef struct {
    uint64_t key, balance;
    uint64_t counts[2];
    kept_value *values[2]; /* of the first on each side */
    dataset_place place;
} suspect;

struct tally {
    tally_plan plan;
    atomic_uint_least64_t *sums;
    pthread_mutex_t lock; /* over what follows, which serves the second pass */
    size_t followed[MOST_NAMED], followed_count; /* indexes of sums */
    suspect *suspects;                           /* in the order in which they were met */
    size_t suspect_count, kept_bytes;
    uint32_t *slots; /* by key: a suspect's index + 1, or 0 */
    arena memory;
};

/* One call of tally_add. */
typedef struct {
    hashed_rows values;
    const dataset_reader *from;
} arrival;

bool tally_open(const tally_plan *plan, tally **opened, error *err)
{
    tally *self = *opened = malloc(sizeof *self);
    if (self == NULL)
        return error_memory(err);
    *self =
        (tally){*plan, calloc(SUM_COUNT, sizeof *self->sums), .lock = PTHREAD_MUTEX_INITIALIZER};
    return self->sums != NULL || error_memory(err);
}

void tally_free(tally *self)
{
    if (self == NULL)
        return;
    free(self->sums);
    arena_free(&self->memory);
    free(self);
}

static bool keep_values(tally *self, arrival *taken, size_t row, kept_value **kept, error *err)
{
    size_t count = self->plan.columns->count;
    kept_value *values = *kept = arena_array(&self->memory, count, sizeof *values, err);
    for (size_t i = 0; values != NULL && i < count; i++) {
        buffer text = {0};
        const column *all = &taken->values.rows->columns[i];
        bool quoted =
            self->plan.columns->fields[i].type == TYPE_STRING && !column_is_null(all, row);
        buffer_append_text(&text, quoted ? "'" : "");
        show_value(&text, taken->values.rows, i, row, WIDEST_VALUE);
        buffer_append_text(&text, quoted ? "'" : "");
        self->kept_bytes += sizeof *values + text.length;
        hash_values(&taken->values, i, row, 1, &values[i].hash);
        values[i].text = arena_take(&self->memory, &text, err);
        if (values[i].text == NULL)
            return false;
    }
    return values != NULL;
}

static bool follows(tally *self, size_t sum)
{
    for (size_t i = 0; i < self->followed_count; i++) {
        if (self->followed[i] == sum)
            return true;
    }
    if (self->followed_count == MOST_NAMED)
        return false;
    self->followed[self->followed_count++] = sum;
    return true;
}

/* A key is taken up when it is first met or never, so what is known of a suspect is complete. */
static suspect *find_suspect(tally *self, uint64_t key)
{
    size_t slot = key % SLOT_COUNT;
    for (; self->slots[slot] != 0; slot = (slot + 1) % SLOT_COUNT) {
        if (self->suspects[self->slots[slot] - 1].key == key)
            return &self->suspects[self->slots[slot] - 1];
    }
    if (self->suspect_count == MOST_SUSPECTS || self->kept_bytes > MOST_KEPT_BYTES)
        return NULL;
    suspect *added = &self->suspects[self->suspect_count++];
    self->slots[slot] = (uint32_t)self->suspect_count;
    added->key = key;
    return added;
}

static bool examine(tally *self, arrival *taken, size_t row, uint64_t key, uint64_t change,
                    error *err)
{
    side where = taken->from != NULL ? IN_FILES : IN_TABLE;
    bool done = true;
    pthread_mutex_lock(&self->lock);
    suspect *found = follows(self, key >> (64 - SUM_BITS)) ? find_suspect(self, key) : NULL;
    if (found != NULL) {
        found->balance += change;
        if (found->counts[where]++ == 0)
            done = keep_values(self, taken, row, &found->values[where], err);
        if (where == IN_FILES)
            found->place = dataset_place_of(taken->from, row);
    }
    pthread_mutex_unlock(&self->lock);
    return done;
}

static bool add_block(tally *self, arrival *taken, size_t first, size_t count, error *err)
{
    const tally_plan *plan = &self->plan;
    uint64_t hashes[BLOCK_ROWS], wholes[BLOCK_ROWS] = {0}, own_keys[BLOCK_ROWS] = {0};
    for (size_t i = plan->first_column; i < plan->columns->count; i++) {
        hash_values(&taken->values, i, first, count, hashes);
        hash_chain(wholes, hashes, count);
        if (plan->in_key != NULL && plan->in_key[i])
            hash_chain(own_keys, hashes, count);
    }
    const uint64_t *keys = plan->in_key != NULL ? own_keys : wholes;
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&self->sums[keys[i] >> (64 - SUM_BITS)], 1);
    for (size_t i = 0; i < count; i++) {
        uint64_t change = taken->from == NULL ? wholes[i] : 0 - wholes[i];
        atomic_uint_least64_t *sum = &self->sums[keys[i] >> (64 - SUM_BITS)];
        if (self->suspects == NULL)
            atomic_fetch_add_explicit(sum, change, memory_order_relaxed);
        else if (*sum != 0 && !examine(self, taken, first + i, keys[i], change, err))
            return false;
    }
    return true;
}

bool tally_add(tally *self, const batch *rows, const dataset_reader *from, error *err)
{
    arrival taken = {{rows, .replacement = from == NULL ? self->plan.replacement : NULL}, from};
    bool done = true;
    for (size_t first = 0; done && first < rows->length; first += BLOCK_ROWS) {
        size_t left = rows->length - first;
        done = add_block(self, &taken, first, left < BLOCK_ROWS ? left : BLOCK_ROWS, err);
    }
    done = done && buffer_check(&taken.values.scratch, err);
    buffer_free(&taken.values.scratch);
    return done;
}

bool tally_is_even(const tally *self)
{
    for (size_t i = 0; i < SUM_COUNT; i++) {
        if (self->sums[i] != 0)
            return false;
    }
    return true;
}

bool tally_begin_second_pass(tally *self, error *err)
{
    self->suspects = arena_array(&self->memory, MOST_SUSPECTS, sizeof *self->suspects, err);
    self->slots = arena_array(&self->memory, SLOT_COUNT, sizeof *self->slots, err);
    return self->suspects != NULL && self->slots != NULL;
}

static const char *name_of(const tally_plan *plan, size_t index)
{
    const field *named = &plan->columns->fields[index];
    return named->source_name != NULL ? named->source_name : named->name;
}

/* By its key, or else by its first values. */
static void name_row(const tally_plan *plan, const kept_value *values, buffer *text)
{
    size_t named = 0;
    for (size_t i = plan->first_column; i < plan->columns->count && named < WIDEST_ROW; i++) {
        if (plan->in_key == NULL || plan->in_key[i])
            buffer_format(text, "%s%s = %s", named++ > 0 ? ", " : "", name_of(plan, i),
                          values[i].text);
    }
}

static void describe_values(const tally_plan *plan, const suspect *each, buffer *text)
{
    const kept_value *table = each->values[IN_TABLE], *files = each->values[IN_FILES];
    for (size_t i = plan->first_column, named = 0; i < plan->columns->count; i++) {
        if (table[i].hash != files[i].hash && named < WIDEST_ROW)
            buffer_format(text, "%s %s is %s in the table and %s in the files",
                          named++ > 0 ? ";" : "", name_of(plan, i), table[i].text, files[i].text);
    }
}

static void describe_suspect(const tally_plan *plan, const suspect *each, buffer *text)
{
    uint64_t table = each->counts[IN_TABLE], files = each->counts[IN_FILES];
    name_row(plan, each->values[table > 0 ? IN_TABLE : IN_FILES], text);
    buffer_append_byte(text, ':');
    if (table == 0 || files == 0)
        buffer_format(text, " only in the %s", table > 0 ? "table" : "files");
    else if (table == 1 && files == 1)
        describe_values(plan, each, text);
    else
        buffer_format(text, " %" PRIu64 " in the table, %" PRIu64 " in the files", table, files);
    const dataset_place *place = &each->place;
    if (files > 0)
        buffer_format(text, " (%s, %s %" PRIu64 ")", plan->files->files[place->file].label,
                      place->line > 0 ? "line" : "row",
                      place->line > 0 ? place->line : place->row + 1);
    buffer_append_byte(text, '\n');
}

void tally_describe(const tally *self, buffer *text)
{
    for (size_t i = 0, named = 0; i < self->suspect_count && named < MOST_NAMED; i++) {
        if (self->suspects[i].balance != 0) {
            describe_suspect(&self->plan, &self->suspects[i], text);
            named++;
        }
    }
}
