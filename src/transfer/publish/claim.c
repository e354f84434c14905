#include "transfer/publish/claim.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/config.h"
#include "transfer/publish/presence.h"

#define ATTEMPT_LIMIT 8
#define LONGEST_PLAIN_NAME 200
#define TIMEOUT_PROPERTY "fs.ladle.lock.timeout"

/* A control folder holds, for each run: ID.claim-N, where N counts the parent folders that the run
 * made; ID.beat-N, which show other machines that it lives; and its work folder ID. */
enum { BESIDE, INSIDE, PLACE_COUNT };

struct claim {
    claim_request request;
    presence presence;
    const char *label;
    const char *places[PLACE_COUNT]; /* a root has nothing beside it: NULL */
    int place;
    const char *file; /* the claim, from just before it is written */
    unsigned made_parents;
    double timeout;
    pthread_t heart;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool is_beating;
    unsigned beats;
    arena memory;
};

typedef struct {
    bool target_exists, target_is_folder;
    fs_listing places[PLACE_COUNT];
    bool has_others[PLACE_COUNT];
} survey;

static void remove_or_warn(file_system *fs, const char *path)
{
    error err;
    if (!fs_remove_file(fs, path, &err))
        log_warning(fs->job, "%s; the next run clears it away", err.message);
}

static const char *beat_path(const claim *self, unsigned number, arena *memory, error *err)
{
    return arena_format(memory, err, "%s/%s.beat-%u", self->places[self->place], self->presence.id,
                        number);
}

static void remove_beat(const claim *self, file_system *fs, unsigned number)
{
    arena memory = {0};
    error ignored;
    const char *path = beat_path(self, number, &memory, &ignored);
    if (path != NULL)
        remove_or_warn(fs, path);
    arena_free(&memory);
}

/* The last two beats are kept, so that a listing made meanwhile has one of them. */
static void beat(claim *self)
{
    file_system *fs = self->request.target->fs;
    arena memory = {0};
    error err;
    const char *path = beat_path(self, self->beats++, &memory, &err);
    if (path == NULL || !fs_put(fs, path, slice_of(""), &err))
        log_detail(fs->job, "cannot renew the claim on %s: %s", self->label, err.message);
    if (self->beats > 2)
        remove_beat(self, fs, self->beats - 3);
    arena_free(&memory);
}

static void *keep_beating(void *data)
{
    claim *self = data;
    pthread_mutex_lock(&self->lock);
    while (self->is_beating) {
        if (!condition_wait(&self->wake, &self->lock, fmin(self->timeout / 6, 10)) &&
            self->is_beating && !self->request.target->fs->job->cancelled) {
            pthread_mutex_unlock(&self->lock);
            beat(self);
            pthread_mutex_lock(&self->lock);
        }
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static bool start_heart(claim *self, error *err)
{
    self->is_beating = true;
    int problem = pthread_create(&self->heart, NULL, keep_beating, self);
    if (problem != 0)
        self->is_beating = false;
    return problem == 0 || error_errno(err, problem, "cannot start a thread");
}

static void stop_heart(claim *self)
{
    if (!self->is_beating)
        return;
    pthread_mutex_lock(&self->lock);
    self->is_beating = false;
    pthread_cond_signal(&self->wake);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->heart, NULL);
}

/* A folder that stays is in use, so failures mean nothing here. */
static void withdraw(claim *self, file_system *fs)
{
    stop_heart(self);
    if (self->file == NULL)
        return;
    for (unsigned back = 1; back <= 3 && back <= self->beats; back++)
        remove_beat(self, fs, self->beats - back);
    error ignored;
    bool exists;
    if (fs->driver->uploads != NULL ||
        (fs_exists(fs, self->file, NULL, &exists, &ignored) && exists))
        remove_or_warn(fs, self->file);
    if (fs->driver->uploads == NULL && self->places[!self->place] != NULL)
        (void)fs->driver->remove_empty(fs, self->places[!self->place], &ignored);
    const char *folder = self->places[self->place];
    for (unsigned level = 0; folder != NULL && level <= self->made_parents; level++) {
        if (!fs->driver->remove_empty(fs, folder, &ignored))
            break;
        folder = path_parent(&self->memory, folder, &ignored);
    }
    self->file = NULL;
    self->made_parents = 0;
}

static bool count_missing_parents(claim *self, error *err)
{
    file_system *fs = self->request.target->fs;
    const char *folder = self->places[self->place];
    for (bool exists = fs->driver->uploads != NULL; !exists; self->made_parents += !exists) {
        folder = path_parent(&self->memory, folder, err);
        if (folder == NULL || !fs_exists(fs, folder, NULL, &exists, err))
            return false;
        exists |= strcmp(folder, "/") == 0;
    }
    return true;
}

static bool stake_at(claim *self, int place, error *err)
{
    file_system *fs = self->request.target->fs;
    self->place = place;
    if (!count_missing_parents(self, err))
        return false;
    self->file = arena_format(&self->memory, err, "%s/%s.claim-%u", self->places[place],
                              self->presence.id, self->made_parents);
    for (int attempt = 1; self->file != NULL; attempt++) {
        if (fs->driver->make_folder(fs, self->places[place], err) &&
            fs_put(fs, self->file, slice_of(""), err))
            return start_heart(self, err);
        /* A run that is leaving may remove the folder between the two steps. */
        if (err->kind != ERROR_NOT_FOUND || attempt == ATTEMPT_LIMIT)
            break;
    }
    return false;
}

/* A file in the way of a parent folder is not "the target exists". */
static bool refuse_place(const claim *self, error *err)
{
    if (err->kind != ERROR_CANCELLED)
        err->kind = ERROR_GENERAL;
    return error_context(err, "preparing to write %s", self->label);
}

static bool stake(claim *self, const survey *seen, error *err)
{
    file_system *fs = self->request.target->fs;
    const fs_uploads *uploads = fs->driver->uploads;
    /* Settling a run beside the target may move the target, so we must not be in it. */
    bool inside =
        self->places[BESIDE] == NULL || (seen->target_is_folder && !seen->has_others[BESIDE] &&
                                         (self->request.prefer_inside || seen->has_others[INSIDE]));
    if (stake_at(self, inside ? INSIDE : BESIDE, err))
        return true;
    if (err->kind == ERROR_CANCELLED)
        return false;
    bool has_second_choice = !inside && !seen->has_others[BESIDE] &&
                             (uploads != NULL ? uploads->is_denial(err) : seen->target_is_folder);
    if (uploads != NULL && uploads->is_denial(err))
        self->file = NULL;
    withdraw(self, fs);
    return (has_second_choice && stake_at(self, INSIDE, err)) || refuse_place(self, err);
}

static bool is_own(const claim *self, const fs_entry *entry)
{
    return text_starts_with(entry->name, self->presence.id);
}

static const char *claim_suffix(const fs_entry *entry)
{
    const char *suffix = strstr(entry->name, ".claim-");
    return suffix != NULL ? suffix + strlen(".claim-") : NULL;
}

static void survey_free(survey *seen)
{
    fs_listing_free(&seen->places[BESIDE]);
    fs_listing_free(&seen->places[INSIDE]);
    *seen = (survey){0};
}

static bool take_survey(const claim *self, survey *seen, error *err)
{
    const location *target = self->request.target;
    const fs_uploads *uploads = target->fs->driver->uploads;
    fs_entry entry;
    survey_free(seen);
    if (!fs_exists(target->fs, target->path, &entry, &seen->target_exists, err))
        return false;
    seen->target_is_folder = seen->target_exists && entry.is_folder;
    for (int place = 0; place < PLACE_COUNT; place++) {
        if (self->places[place] == NULL || (place == INSIDE && !seen->target_is_folder))
            continue;
        fs_listing *listing = &seen->places[place];
        if (!fs_list(target->fs, self->places[place], listing, err) &&
            !(place == BESIDE && uploads != NULL && uploads->is_denial(err)))
            return false;
        for (size_t i = 0; i < listing->count; i++)
            seen->has_others[place] |= !is_own(self, &listing->entries[i]);
    }
    return true;
}

typedef struct {
    bool alive;
    bool elsewhere;
    int64_t last_sign, own_sign; /* by the file system's clock; the first of runs elsewhere */
} rivals;

static rivals find_rivals(const claim *self, const survey *seen)
{
    rivals found = {0};
    for (int place = 0; place < PLACE_COUNT; place++) {
        const fs_listing *listing = &seen->places[place];
        for (size_t i = 0; i < listing->count; i++) {
            const fs_entry *entry = &listing->entries[i];
            char id[RUN_ID_SIZE];
            snprintf(id, sizeof id, "%s", entry->name);
            if (entry->is_folder)
                continue;
            if (is_own(self, entry)) {
                found.own_sign =
                    entry->modified > found.own_sign ? entry->modified : found.own_sign;
                continue;
            }
            run_state state = presence_of(&self->presence, id);
            bool is_claim = claim_suffix(entry) != NULL;
            found.alive |= is_claim && state == RUN_ALIVE;
            found.elsewhere |= is_claim && state == RUN_ELSEWHERE;
            if (state == RUN_ELSEWHERE && entry->modified > found.last_sign)
                found.last_sign = entry->modified;
        }
    }
    return found;
}

/* A run on another machine is alive if it beats again, and dead once it has missed the timeout. */
static bool watch_rivals(const claim *self, survey *seen, bool *alive, error *err)
{
    const context *job = self->request.target->fs->job;
    rivals first = find_rivals(self, seen), now = first;
    double silence = fmax(0, (double)(first.own_sign - first.last_sign) / 1000);
    double end = clock_seconds() + self->timeout - silence;
    if (!now.alive && now.elsewhere && silence < self->timeout)
        log_info(job,
                 "a run on another machine has claimed %s; waiting up to %.0f s to see "
                 "whether it is alive",
                 self->label, self->timeout - silence);
    while (!now.alive && now.elsewhere && clock_seconds() < end) {
        if (!context_sleep(job, fmin(self->timeout / 12, 2), err) || !take_survey(self, seen, err))
            return false;
        now = find_rivals(self, seen);
        now.alive |= now.last_sign > first.last_sign;
    }
    *alive = now.alive;
    return true;
}

/* Should the run be alive after all, renaming its folder makes its next step fail. */
static bool settle_work(claim *self, const char *work, error *err)
{
    file_system *fs = self->request.target->fs;
    const char *taken = work;
    if (fs->driver->rename != NULL && !text_ends_with(work, ".taken")) {
        taken = arena_format(&self->memory, err, "%s.taken", work);
        if (taken == NULL)
            return false;
        if (!fs->driver->rename(fs, work, taken, err)) {
            if (err->kind != ERROR_EXISTS)
                return err->kind == ERROR_NOT_FOUND;
            taken = work;
        }
    }
    return self->request.settle(self->request.owner, taken, err);
}

/* Claims go first, so that their runs cannot commit any more. */
static bool settle_place(claim *self, const survey *seen, int place, error *err)
{
    file_system *fs = self->request.target->fs;
    const fs_listing *listing = &seen->places[place];
    for (int folders = 0; folders < 2; folders++) {
        for (size_t i = 0; i < listing->count; i++) {
            const fs_entry *entry = &listing->entries[i];
            if (is_own(self, entry) || entry->is_folder != folders)
                continue;
            const char *path = path_join(&self->memory, self->places[place], entry->name, err);
            if (path == NULL ||
                !(folders ? settle_work(self, path, err) : fs_remove_file(fs, path, err)))
                return error_context(err, "clearing up after an interrupted run on %s",
                                     self->label);
            unsigned long made =
                claim_suffix(entry) != NULL ? strtoul(claim_suffix(entry), NULL, 10) : 0;
            if (made > self->made_parents && made < 1000)
                self->made_parents = (unsigned)made;
        }
    }
    return true;
}

static bool refuse_busy(const claim *self, error *err)
{
    (void)error_set_kind(err, ERROR_BUSY, "another run is writing to %s", self->label);
    return error_hint(err, "wait for it to end, or choose another target");
}

/* On an object store, a claim inside is enough to make the target seem to exist. */
static bool fill_grant(claim *self, bool existed, const survey *seen, claim_grant *grant,
                       error *err)
{
    const location *target = self->request.target;
    *grant = (claim_grant){
        .work = path_join(&self->memory, self->places[self->place], self->presence.id, err),
        .is_inside = self->place == INSIDE,
        .target_exists = seen->target_exists,
        .target_is_folder = seen->target_is_folder,
    };
    if (grant->work == NULL || existed || !grant->is_inside)
        return grant->work != NULL;
    fs_listing listing = {0};
    bool done = fs_list(target->fs, target->path, &listing, err);
    grant->target_exists = grant->target_is_folder = listing.count > 1;
    fs_listing_free(&listing);
    return done;
}

/* Settling may change whether the target exists, and so where the claim belongs: start again. */
static bool contend(claim *self, survey *seen, claim_grant *grant, error *err)
{
    file_system *fs = self->request.target->fs;
    bool alive = false;
    for (int attempt = 0; attempt < ATTEMPT_LIMIT; attempt++) {
        if (!take_survey(self, seen, err))
            return false;
        rivals others = find_rivals(self, seen);
        if (alive && (others.alive || others.elsewhere))
            break;
        bool existed = seen->target_exists;
        alive = others.alive;
        if (!alive && !(stake(self, seen, err) && take_survey(self, seen, err) &&
                        watch_rivals(self, seen, &alive, err)))
            return false;
        if (!alive && !seen->has_others[BESIDE] && !seen->has_others[INSIDE])
            return fill_grant(self, existed, seen, grant, err);
        if (!alive && !(settle_place(self, seen, INSIDE, err) &&
                        (self->place == INSIDE || settle_place(self, seen, BESIDE, err))))
            return false;
        withdraw(self, fs);
        /* Two runs that started together have both withdrawn; chance lets one go first. */
        uint64_t chance = XXH3_64bits_withSeed(self->presence.id, RUN_ID_SIZE, (uint64_t)attempt);
        if (alive && !context_sleep(fs->job, (double)(chance % 200) / 1000, err))
            return false;
    }
    return refuse_busy(self, err);
}

static bool name_places(claim *self, error *err)
{
    const location *target = self->request.target;
    arena *memory = &self->memory;
    const char *name = path_name(target->path);
    self->label = location_label(target, target->path, memory, err);
    self->places[INSIDE] = path_join(memory, target->path, CONTROL_NAME, err);
    if (self->label == NULL || self->places[INSIDE] == NULL || name[0] == '\0')
        return self->label != NULL && self->places[INSIDE] != NULL;
    int start = (int)(name - target->path);
    if (strlen(name) > LONGEST_PLAIN_NAME)
        name = arena_format(memory, err, "%016" PRIx64, XXH3_64bits(name, strlen(name)));
    if (name != NULL)
        self->places[BESIDE] =
            arena_format(memory, err, "%.*s.%s" CONTROL_NAME, start, target->path, name);
    return self->places[BESIDE] != NULL;
}

static bool read_timeout(claim *self, error *err)
{
    const config *properties = self->request.target->fs->job->config;
    self->timeout = 60;
    if (properties != NULL &&
        !config_get_seconds(properties, TIMEOUT_PROPERTY, 1, &self->timeout, err))
        return false;
    return self->timeout >= 1 || error_set(err, TIMEOUT_PROPERTY " must be at least one second");
}

bool claim_acquire(const claim_request *request, claim **opened, claim_grant *grant, error *err)
{
    claim *self = calloc(1, sizeof *self);
    if (self == NULL)
        return error_memory(err);
    self->request = *request;
    pthread_cond_init(&self->wake, NULL);
    pthread_mutex_init(&self->lock, NULL);
    *opened = self;
    survey seen = {0};
    bool done = read_timeout(self, err) && name_places(self, err) &&
                presence_open(&self->presence, err) && contend(self, &seen, grant, err);
    survey_free(&seen);
    return done;
}

bool claim_check(claim *self, file_system *fs, error *err)
{
    bool exists;
    if (!fs_exists(fs, self->file, NULL, &exists, err) || exists)
        return exists;
    (void)error_set_kind(err, ERROR_BUSY, "this run lost its claim on %s", self->label);
    return error_hint(err,
                      "it was silent for longer than " TIMEOUT_PROPERTY
                      " and another run took over, or someone removed %s",
                      self->places[self->place]);
}

bool claim_sync(claim *self, bool with_work, error *err)
{
    if (!with_work && self->made_parents == 0)
        return true;
    const char *folder = self->places[self->place];
    for (unsigned level = 0; level < self->made_parents + 2; level++) {
        if (!fs_sync_folder(self->request.target->fs, folder, err))
            return false;
        folder = path_parent(&self->memory, folder, err);
    }
    return true;
}

void claim_release(claim *self, file_system *fs)
{
    if (self == NULL)
        return;
    withdraw(self, fs);
    presence_close(&self->presence);
    pthread_cond_destroy(&self->wake);
    pthread_mutex_destroy(&self->lock);
    arena_free(&self->memory);
    free(self);
}
