/* Preloaded into the program. Allocation number STARVE_AT fails, and with STARVE_ALL so do all
 * later ones. With STARVE_OWN, those of shared libraries are left alone. The number of allocations
 * is left in the file STARVE_COUNT. Counting starts with main: the loader and the constructors of
 * libraries have nobody to report a failure to. */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

typedef int main_function(int, char **, char **);
typedef int start_function(main_function *, int, char **, void *, void *, void *, void *);
start_function __libc_start_main;

static main_function *real_main;
static atomic_long calls;
static long first, last;
static bool spares_libraries;

static bool is_in_program(const void *code)
{
    Dl_info found, program;
    return dladdr(code, &found) && dladdr((const void *)real_main, &program) &&
           found.dli_fbase == program.dli_fbase;
}

static bool starves(const void *caller)
{
    if (spares_libraries && !is_in_program(caller))
        return false;
    long number = ++calls;
    if (number < first || number > last)
        return false;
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

static int starved_main(int count, char **arguments, char **environment)
{
    const char *at = getenv("STARVE_AT"), *path = getenv("STARVE_COUNT");
    spares_libraries = getenv("STARVE_OWN") != NULL;
    calls = 0;
    first = at != NULL ? strtol(at, NULL, 10) : 0;
    last = getenv("STARVE_ALL") != NULL ? 1L << 62 : first;
    int status = real_main(count, arguments, environment);
    long total = calls;
    last = 0;
    FILE *file = path != NULL ? fopen(path, "w") : NULL;
    if (file != NULL && (fprintf(file, "%ld", total) < 0 || fclose(file) != 0))
        abort();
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
