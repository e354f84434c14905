#include "engine/yarn/bundle.h"

#include <dlfcn.h>
#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/random.h"
#include "engine/yarn/launch.h"

#define TAR_BLOCK 512
#define TAR_NAME_ROOM 100
#define LARGEST_FILE ((size_t)1 << 30)
#define PROGRAM "libexec/ladle"

static const char launcher[] =
    "#!/bin/sh\n"
    "here=$(dirname \"$(readlink -f \"$0\")\")\n"
    "exec \"$here/lib/ld.so\" --library-path \"$here/lib\" \"$here/" PROGRAM "\" \"$@\"\n";

/* What libraries read or load later, and the variable that tells them where it is. */
static const struct {
    const char *variable, *name;
    const char *usual; /* a relative path starts at the C library's folder */
} extras[] = {
    {"GCONV_PATH", "lib/gconv", "gconv"},
    {"MARIADB_PLUGIN_DIR", "lib/mariadb", "libmariadb3/plugin"},
    {"OPENSSL_MODULES", "lib/openssl", "ossl-modules"},
    {"TZDIR", "share/zoneinfo", "/usr/share/zoneinfo"},
};

static const char *const loaded_on_demand[] = {"libcurl.so.4", "liblzo2.so.2"};

typedef struct {
    text_list names, paths;
    const char *libc_folder;
    uint64_t digest;
    arena memory;
    error *err;
} contents;

static bool add_file(contents *self, const char *name, const char *path)
{
    struct stat status;
    if (name == NULL)
        return false;
    if (stat(path, &status) != 0)
        return error_errno(self->err, errno, "cannot bundle %s", path);
    int64_t facts[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    self->digest += XXH3_64bits_withSeed(name, strlen(name), XXH3_64bits(facts, sizeof facts));
    return text_list_add(&self->names, &self->memory, slice_of(name), self->err) &&
           text_list_add(&self->paths, &self->memory, slice_of(path), self->err);
}

static int add_library(struct dl_phdr_info *object, size_t size, void *state)
{
    (void)size;
    contents *self = state;
    const char *path = object->dlpi_name, *name = path_name(path);
    if (name == path) /* the program, or the kernel's own */
        return 0;
    if (text_starts_with(name, "libc.so") &&
        (self->libc_folder = path_parent(&self->memory, path, self->err)) == NULL)
        return 1;
    bool is_loader = object->dlpi_addr == _r_debug.r_ldbase;
    return !add_file(self, path_join(&self->memory, "lib", is_loader ? "ld.so" : name, self->err),
                     path);
}

static bool add_libraries(contents *self)
{
    /* They stay loaded: libcurl does not take well to being unloaded. */
    for (size_t i = 0; i < COUNT_OF(loaded_on_demand); i++)
        (void)dlopen(loaded_on_demand[i], RTLD_LAZY | RTLD_LOCAL);
    return dl_iterate_phdr(add_library, self) == 0;
}

/* A file, or a folder with all that is in it; it may be missing. */
static bool add_tree(contents *self, const char *name, const char *root)
{
    FTS *walk = fts_open((char *[]){(char *)root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    bool done = walk != NULL || error_errno(self->err, errno, "cannot bundle %s", root);
    for (FTSENT *each; done && (each = fts_read(walk)) != NULL;) {
        const char *rest = each->fts_path + strlen(root);
        if (strcmp(rest, "/right") == 0 || strcmp(rest, "/posix") == 0) /* copies of the zones */
            done = fts_set(walk, each, FTS_SKIP) == 0 || error_memory(self->err);
        else if (each->fts_info == FTS_F)
            done = add_file(self, arena_format(&self->memory, self->err, "%s%s", name, rest),
                            each->fts_path);
    }
    if (walk != NULL)
        (void)fts_close(walk);
    return done;
}

/* Where the loader is run as a command, /proc/self/exe is the loader. */
static bool find_program(char path[PATH_MAX])
{
    return realpath(getauxval(AT_BASE) == 0 ? program_invocation_name : "/proc/self/exe", path) !=
           NULL;
}

static bool list_contents(contents *self)
{
    char program[PATH_MAX];
    if (!find_program(program))
        return error_errno(self->err, errno, "cannot find this program's file");
    const char *name = path_name(program);
    if (!text_starts_with(name, "ladle") && !text_starts_with(name, "sqoop")) {
        (void)error_set(self->err, "%s is not Ladle's own program, so it cannot be a worker", name);
        return error_hint(self->err,
                          "name what 'ladle bundle' writes with -Dladle.yarn.bundle=URL");
    }
    bool done = add_file(self, PROGRAM, program) && add_libraries(self);
    for (size_t i = 0; done && i < COUNT_OF(extras); i++) {
        const char *root = getenv(extras[i].variable);
        if (root == NULL || root[0] == '\0')
            root = extras[i].usual[0] == '/' || self->libc_folder == NULL
                       ? extras[i].usual
                       : path_join(&self->memory, self->libc_folder, extras[i].usual, self->err);
        done = root != NULL && add_tree(self, extras[i].name, root);
    }
    return done;
}

/* An entry of a ustar archive. */
static bool append_entry(buffer *archive, const char *name, slice content, error *err)
{
    char header[TAR_BLOCK] = {0};
    if (strlen(name) >= TAR_NAME_ROOM)
        return error_set(err, "the name %s is too long for the bundle", name);
    (void)snprintf(header, TAR_NAME_ROOM, "%s", name);
    (void)snprintf(header + 100, 48, "%07o%c%07o%c%07o%c%011zo%c%011o",
                   text_starts_with(name, "share/") ? 0644 : 0755, 0, 0, 0, 0, 0,
                   content.length & (2 * LARGEST_FILE - 1), 0, 0);
    memset(header + 148, ' ', 8);
    header[156] = '0';
    memcpy(header + 257, "ustar\00000", 9);
    unsigned sum = 0;
    for (size_t i = 0; i < sizeof header; i++)
        sum += (uint8_t)header[i];
    (void)snprintf(header + 148, 7, "%06o", sum & 0777777);
    buffer_append(archive, header, sizeof header);
    buffer_append_slice(archive, content);
    buffer_append(archive, (char[TAR_BLOCK]){0}, (0 - content.length) % TAR_BLOCK);
    return true;
}

static bool write_contents(const contents *self, output *out, error *err)
{
    buffer archive = {0}, file = {0};
    bool done = append_entry(&archive, "ladle", slice_of(launcher), err);
    for (size_t i = 0; done && i < self->names.count; i++) {
        file.length = 0;
        done = read_local_file(self->paths.items[i], LARGEST_FILE, &file, err) &&
               append_entry(&archive, self->names.items[i], buffer_slice(&file), err) &&
               output_drain(out, &archive, err);
    }
    buffer_append(&archive, (char[2 * TAR_BLOCK]){0}, (size_t)2 * TAR_BLOCK);
    done = done && output_drain(out, &archive, err);
    buffer_free(&archive);
    buffer_free(&file);
    return done;
}

bool bundle_write(output *out, error *err)
{
    contents self = {.err = err};
    bool done = list_contents(&self) && write_contents(&self, out, err);
    arena_free(&self.memory);
    return done;
}

static bool upload(contents *self, file_system *fs, const char *path, error *err)
{
    uint64_t mark;
    const char *partial = random_fill(&mark, sizeof mark, err)
                              ? arena_format(&self->memory, err, "%s.%016" PRIx64, path, mark)
                              : NULL;
    if (partial == NULL)
        return false;
    output *out = NULL;
    bool done = fs->driver->create(fs, partial, &out, err) && write_contents(self, out, err) &&
                output_finish(out, err);
    output_free(out);
    if (done && fs->driver->rename(fs, partial, path, err))
        return true;
    error ignored;
    (void)fs_remove_file(fs, partial, &ignored);
    return done && err->kind == ERROR_EXISTS; /* another run was quicker */
}

const char *bundle_provide(const location *place, const char *folder, arena *memory, error *err)
{
    contents self = {.err = err};
    file_system *fs = place->fs;
    const char *path =
        list_contents(&self)
            ? arena_format(memory, err, "%s/ladle-%016" PRIx64 ".tar", folder, self.digest)
            : NULL;
    bool exists = false;
    bool done =
        path != NULL && fs_exists(fs, path, NULL, &exists, err) &&
        (exists || (fs->driver->make_folder(fs, folder, err) && upload(&self, fs, path, err)));
    arena_free(&self.memory);
    return done ? launch_url(place, path, memory, err) : NULL;
}

void bundle_enter(void)
{
    char root[PATH_MAX], path[PATH_MAX + TAR_NAME_ROOM];
    if (getauxval(AT_BASE) != 0 || !find_program(root) || !text_ends_with(root, "/" PROGRAM))
        return;
    root[strlen(root) - strlen(PROGRAM)] = '\0';
    for (size_t i = 0; i < COUNT_OF(extras); i++) {
        (void)snprintf(path, sizeof path, "%s%s", root, extras[i].name);
        if (access(path, R_OK) == 0)
            (void)setenv(extras[i].variable, path, 1);
    }
}
