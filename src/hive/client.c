#include "hive/client.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/child.h"
#include "base/scratch.h"
#include "base/user.h"
#include "hive/hiveql.h"

#define MAX_PRINTED ((size_t)64 << 20)
#define POLL_SECONDS 0.05

/* The program's descriptors. All but the first are files in memory. */
enum { INPUT, OUTPUT, ERRORS, LOGIN };
#define LOGIN_PATH "/dev/fd/3"

typedef struct {
    const context *job;
    const hive_client *client;
    int files[PROCESS_STREAM_COUNT];
    const char *folder; /* private, for the script and Kerberos tickets */
    guard remover;      /* of the folder */
    text_list variables;
    hive_outcome outcome;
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
        if (strstr(text, "FAILED: ") != NULL)
            self->outcome = HIVE_REFUSED;
        hide_secrets(self->client, text);
        (void)error_set_kind(err, missing ? ERROR_NOT_FOUND : ERROR_GENERAL, "%s failed: %.*s",
                             program, SLICE_FORMAT(complaint(text)));
    }
    buffer_free(&printed);
    return false;
}

static bool run_program(session *self, const char **words, size_t count, error *err)
{
    child program = {0};
    bool ok = child_start(&program, &(text_list){words, count}, &self->variables, self->files, err);
    while (ok && !child_await(&program, POLL_SECONDS))
        ok = context_continues(self->job, err);
    child_end(&program);
    return ok && (program.succeeded || explain(self, words[0], err));
}

/* Hive's clients take Kerberos tickets, not keytabs. These go in a cache of their own. */
static bool get_tickets(session *self, error *err)
{
    const hive_client *client = self->client;
    const char *kinit[] = {"kinit", "-k", "-t", client->keytab, "--", client->user};
    char *cache = arena_format(&self->memory, err, "KRB5CCNAME=FILE:%s/tickets", self->folder);
    return cache != NULL && text_list_add(&self->variables, &self->memory, slice_of(cache), err) &&
           run_program(self, kinit, COUNT_OF(kinit), err);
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
              scratch_in_memory(buffer_slice(&text), &self->files[LOGIN], err);
    buffer_free(&text);
    return ok;
}

static bool write_script(const session *self, const char *path, slice script, error *err)
{
    buffer text = {0};
    if (self->client->url != NULL)
        buffer_append_text(&text, "!properties " LOGIN_PATH "\n");
    buffer_append_slice(&text, script);
    bool ok = buffer_check(&text, err) && write_local_file(path, buffer_slice(&text), err);
    buffer_free(&text);
    return ok;
}

static bool prepare(session *self, error *err)
{
    if ((self->folder = scratch_make_folder("hive", &self->memory, err)) == NULL)
        return false;
    const char *removal[] = {"rm", "-rf", "--", self->folder};
    return guard_set(&self->remover, &(text_list){removal, COUNT_OF(removal)}, err) &&
           scratch_in_memory(slice_of(""), &self->files[OUTPUT], err) &&
           scratch_in_memory(slice_of(""), &self->files[ERRORS], err) &&
           (self->client->url == NULL || write_login(self, err)) &&
           (self->client->keytab == NULL || get_tickets(self, err));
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
    const char *path = NULL;
    if (!prepare(self, err) ||
        (path = arena_format(&self->memory, err, "%s/script.hql", self->folder)) == NULL ||
        !write_script(self, path, script, err))
        return false;
    const char *with_hive[] = {hive, "-f", path};
    const char *with_beeline[] = {beeline, "--silent=true", "--outputformat=tsv2", "-f", path};
    self->outcome = HIVE_IN_DOUBT;
    return hive != NULL ? run_program(self, with_hive, COUNT_OF(with_hive), err)
                        : run_program(self, with_beeline, COUNT_OF(with_beeline), err);
}

hive_outcome hive_client_run(const context *job, const hive_client *client, slice script,
                             buffer *printed, error *err)
{
    session self = {job, client, {-1, -1, -1, -1}, .outcome = HIVE_REFUSED};
    log_detail(job, "running HiveQL:\n%.*s", SLICE_FORMAT(slice_trim(script)));
    if (run_script(&self, script, err) &&
        (printed == NULL || read_back(&self, OUTPUT, printed, err)))
        self.outcome = HIVE_DONE;
    for (size_t i = 0; i < COUNT_OF(self.files); i++)
        if (self.files[i] >= 0)
            (void)close(self.files[i]);
    guard_fire(&self.remover);
    arena_free(&self.memory);
    return self.outcome;
}
