/* Preloaded into the program. An allocation's path is a hash of the program's own calls that led to
 * it. Each is appended to the file STARVE_PATHS. Allocation number STARVE_AT of the path
 * STARVE_PATH fails, and with STARVE_ALL so do all later ones. With STARVE_OWN, those of shared
 * libraries are left alone. This starts with main: the loader and the constructors of libraries
 * have nobody to report a failure to. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

typedef int main_function(int, char **, char **);
typedef int start_function(main_function *, int, char **, void *, void *, void *, void *);
start_function __libc_start_main;

static main_function *real_main;
static struct dl_find_object program;
static uint64_t chosen_path;
static atomic_long countdown;
static atomic_bool running, exhausted;
static bool spares_libraries, lasts;
static int paths_file = -1;

static bool is_in_program(const void *code)
{
    return code >= program.dlfo_map_start && code < program.dlfo_map_end;
}

static uint64_t path_here(void)
{
    void *calls[128];
    uint64_t path = 0;
    for (int i = 0, count = backtrace(calls, 128); i < count; i++) {
        if (is_in_program(calls[i]))
            path = path * 0x9e3779b97f4a7c15 +
                   (uint64_t)((char *)calls[i] - (char *)program.dlfo_map_start);
    }
    return path;
}

static bool starves(const void *caller)
{
    if (!running || (spares_libraries && !is_in_program(caller)))
        return false;
    if (!exhausted) {
        if (paths_file < 0 && countdown <= 0)
            return false;
        uint64_t path = path_here();
        if (paths_file >= 0 && write(paths_file, &path, sizeof path) < 0)
            abort();
        if (path != chosen_path || --countdown != 0)
            return false;
        exhausted = lasts;
    }
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return starves(__builtin_return_address(0)) ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return starves(__builtin_return_address(0)) ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
    return size > 0 && starves(__builtin_return_address(0)) ? NULL : __libc_realloc(old, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return starves(__builtin_return_address(0)) ? NULL : __libc_memalign(alignment, size);
}

/* Thousands of runs need not wait for the disk. */
int fsync(int file)
{
    (void)file;
    return 0;
}

static uint64_t number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text != NULL ? strtoull(text, NULL, 10) : 0;
}

static int starved_main(int count, char **arguments, char **environment)
{
    const char *paths = getenv("STARVE_PATHS");
    if (paths != NULL)
        paths_file = open(paths, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    chosen_path = number_in("STARVE_PATH");
    countdown = (long)number_in("STARVE_AT");
    lasts = number_in("STARVE_ALL");
    spares_libraries = number_in("STARVE_OWN");
    if (_dl_find_object((void *)real_main, &program) != 0)
        abort();
    path_here(); /* the first call loads the unwinder */
    running = true;
    int status = real_main(count, arguments, environment);
    running = false;
    return status;
}

int __libc_start_main(main_function *run, int count, char **arguments, void *init, void *fini,
                      void *loader_fini, void *stack)
{
    start_function *start = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");
    real_main = run;
    return start(starved_main, count, arguments, init, fini, loader_fini, stack);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
