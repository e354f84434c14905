#include "hive/client.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/stream.h"
#include "base/user.h"
#include "hive/hiveql.h"

#define MAX_PRINTED ((size_t)64 << 20)
#define POLL_SECONDS 0.01

/* Files in memory, which the program has as its descriptors 1, 2 and 3. */
enum { OUTPUT, ERRORS, LOGIN, FILE_COUNT };
#define LOGIN_PATH "/dev/fd/3"

typedef struct {
    const context *job;
    const hive_client *client;
    int files[FILE_COUNT];
    const char *folder, *script, *tickets; /* the folder is private, and holds the other two */
    char **environment;
    arena memory;
} session;

const char *hive_user_name(arena *memory, error *err)
{
    user_account account;
    const char *name = getenv("HADOOP_USER_NAME");
    if (name == NULL || name[0] == '\0')
        name = user_current(&account) ? account.name : "anonymous";
    return arena_copy(memory, slice_of(name), err);
}

static bool read_back(session *self, int which, buffer *into, error *err)
{
    const char *path = arena_format(&self->memory, err, "/dev/fd/%d", self->files[which]);
    return path != NULL && read_local_file(path, MAX_PRINTED, into, err);
}

/* Sets *path to NULL if the program is neither in Hive's home nor on PATH. */
static bool find_program(session *self, const char *name, const char **path, error *err)
{
    const char *home = self->client->home, *search = getenv("PATH");
    const char *all = arena_format(&self->memory, err, "%s%s:%s", home != NULL ? home : "",
                                   home != NULL ? "/bin" : "", search != NULL ? search : "");
    text_list folders = {0};
    if (all == NULL || !text_list_split(&folders, &self->memory, all, ':', err))
        return false;
    for (size_t i = 0; i < folders.count; i++) {
        *path = arena_format(&self->memory, err, "%s/%s", folders.items[i], name);
        if (*path == NULL || access(*path, X_OK) == 0)
            return *path != NULL;
    }
    *path = NULL;
    return true;
}

static bool start(const session *self, const char *const *arguments, pid_t *child, error *err)
{
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure != 0)
        return error_memory(err);
    failure = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    for (int i = 0; failure == 0 && i < FILE_COUNT; i++)
        failure = posix_spawn_file_actions_adddup2(&actions, self->files[i], i + 1);
    if (failure == 0)
        failure = posix_spawnp(child, arguments[0], &actions, NULL, (char *const *)arguments,
                               self->environment);
    (void)posix_spawn_file_actions_destroy(&actions);
    return failure == 0 || error_set(err, "cannot run %s: %s", arguments[0], strerror(failure));
}

static bool await(const session *self, pid_t child, int *status, error *err)
{
    for (pid_t ended; (ended = waitpid(child, status, WNOHANG)) != child;) {
        if (ended < 0 && errno != EINTR)
            return error_errno(err, errno, "waiting for Hive's client");
        if (!context_sleep(self->job, POLL_SECONDS, err)) {
            (void)kill(child, SIGTERM);
            (void)waitpid(child, status, 0);
            return false;
        }
    }
    return true;
}

/* Of all that a client prints, the line with its complaint, or else the last. */
static slice complaint(const char *printed)
{
    const char *line = strstr(printed, "Error: ");
    if (line == NULL)
        line = strstr(printed, "FAILED: ");
    if (line != NULL)
        return slice_between(line, strchrnul(line, '\n'));
    slice all = slice_trim(slice_of(printed));
    const uint8_t *last = memrchr(all.data, '\n', all.length);
    return last != NULL ? slice_between(last + 1, all.data + all.length) : all;
}

/* A client repeats its URL in errors, and the URL's parameters may hold passwords. */
static void hide_secrets(const hive_client *client, char *text)
{
    for (char *at = text; (at = strcasestr(at, "password=")) != NULL;)
        for (at += strlen("password="); *at != '\0' && strchr("; \n", *at) == NULL; at++)
            *at = '*';
    const char *password = client->password;
    for (char *at = text; password != NULL && *password != '\0' && (at = strstr(at, password));)
        at = (char *)memset(at, '*', strlen(password)) + strlen(password);
}

static bool explain(session *self, const char *program, error *err)
{
    buffer printed = {0};
    char *text = read_back(self, OUTPUT, &printed, err) && read_back(self, ERRORS, &printed, err)
                     ? buffer_text(&printed, err)
                     : NULL;
    if (text != NULL) {
        bool missing = strstr(text, "Table not found") != NULL;
        hide_secrets(self->client, text);
        (void)error_set_kind(err, missing ? ERROR_NOT_FOUND : ERROR_GENERAL, "%s failed: %.*s",
                             program, SLICE_FORMAT(complaint(text)));
    }
    buffer_free(&printed);
    return false;
}

static bool run_program(session *self, const char *const *arguments, error *err)
{
    pid_t child;
    int status;
    return start(self, arguments, &child, err) && await(self, child, &status, err) &&
           (status == 0 || explain(self, arguments[0], err));
}

/* Hive's clients take Kerberos tickets, not keytabs. These go in a cache of their own. */
static bool get_tickets(session *self, error *err)
{
    size_t count = 0, kept = 0;
    while (environ[count] != NULL)
        count++;
    self->environment = arena_array(&self->memory, count + 2, sizeof(char *), err);
    char *cache = arena_format(&self->memory, err, "KRB5CCNAME=FILE:%s", self->tickets);
    if (self->environment == NULL || cache == NULL)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!text_starts_with(environ[i], "KRB5CCNAME="))
            self->environment[kept++] = environ[i];
    self->environment[kept] = cache;
    const hive_client *client = self->client;
    const char *kinit[] = {"kinit", "-k", "-t", client->keytab, "--", client->user, NULL};
    return run_program(self, kinit, err);
}

/* A line of a Java properties file, which has HiveQL's escapes. */
static void append_property(buffer *text, const char *name, const char *value)
{
    buffer_format(text, "%s=", name);
    hiveql_escape(text, value != NULL ? value : "");
    buffer_append_byte(text, '\n');
}

static bool write_login(session *self, error *err)
{
    const hive_client *client = self->client;
    const char *user = client->user != NULL ? client->user : hive_user_name(&self->memory, err);
    buffer text = {0};
    append_property(&text, "url", client->url);
    append_property(&text, "driver", "org.apache.hive.jdbc.HiveDriver");
    append_property(&text, "user", user);
    append_property(&text, "password", client->password);
    bool ok = user != NULL && buffer_check(&text, err) &&
              (write(self->files[LOGIN], text.data, text.length) == (ssize_t)text.length ||
               error_errno(err, errno, "passing the login to beeline"));
    buffer_free(&text);
    return ok;
}

static bool write_script(const session *self, slice script, error *err)
{
    buffer text = {0};
    if (self->client->url != NULL)
        buffer_append_text(&text, "!properties " LOGIN_PATH "\n");
    buffer_append_slice(&text, script);
    bool ok = buffer_check(&text, err) && write_local_file(self->script, buffer_slice(&text), err);
    buffer_free(&text);
    return ok;
}

static bool prepare(session *self, error *err)
{
    for (int i = 0; i < FILE_COUNT; i++) {
        int first = memfd_create("hive", MFD_CLOEXEC);
        if (first < 0)
            return error_errno(err, errno, "preparing to run Hive's client");
        /* Above the numbers that the program will have them under. */
        self->files[i] = fcntl(first, F_DUPFD_CLOEXEC, FILE_COUNT + 1);
        int failure = errno;
        (void)close(first);
        if (self->files[i] < 0)
            return error_errno(err, failure, "preparing to run Hive's client");
    }
    const char *temporary = getenv("TMPDIR");
    char *folder = arena_format(&self->memory, err, "%s/ladle-hive-XXXXXX",
                                temporary != NULL ? temporary : "/tmp");
    if (folder == NULL)
        return false;
    if ((self->folder = mkdtemp(folder)) == NULL)
        return error_errno(err, errno, "creating %s", folder);
    self->script = arena_format(&self->memory, err, "%s/script.hql", folder);
    self->tickets = arena_format(&self->memory, err, "%s/tickets", folder);
    return self->script != NULL && self->tickets != NULL;
}

static bool run_script(session *self, slice script, error *err)
{
    const hive_client *client = self->client;
    const char *hive = NULL, *beeline = NULL;
    if ((client->url == NULL && !find_program(self, "hive", &hive, err)) ||
        !find_program(self, "beeline", &beeline, err))
        return false;
    if (hive == NULL && beeline == NULL) {
        (void)error_set(err, "%s in Hive's home or on PATH",
                        client->url != NULL ? "there is no beeline"
                                            : "there is no hive or beeline");
        return error_hint(err, "name Hive's folder with --hive-home or HIVE_HOME");
    }
    if (!prepare(self, err) || !write_script(self, script, err) ||
        (client->url != NULL && !write_login(self, err)) ||
        (client->keytab != NULL && !get_tickets(self, err)))
        return false;
    const char *with_hive[] = {hive, "-f", self->script, NULL};
    const char *with_beeline[] = {beeline, "--silent=true", "--outputformat=tsv2",
                                  "-f",    self->script,    NULL};
    return run_program(self, hive != NULL ? with_hive : with_beeline, err);
}

bool hive_client_run(const context *job, const hive_client *client, slice script, buffer *printed,
                     error *err)
{
    session self = {.job = job, .client = client, .environment = environ};
    log_detail(job, "running HiveQL:\n%.*s", SLICE_FORMAT(slice_trim(script)));
    bool ok = run_script(&self, script, err) &&
              (printed == NULL || read_back(&self, OUTPUT, printed, err));
    for (int i = 0; i < FILE_COUNT; i++)
        if (self.files[i] > 0)
            (void)close(self.files[i]);
    const char *made[] = {self.script, self.tickets, self.folder};
    for (size_t i = 0; i < COUNT_OF(made); i++)
        if (made[i] != NULL)
            (void)remove(made[i]);
    arena_free(&self.memory);
    return ok;
}
