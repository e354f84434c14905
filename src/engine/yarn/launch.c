#include "engine/yarn/launch.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/config.h"
#include "engine/yarn/bundle.h"
#include "engine/yarn/scheduler.h"
#include "engine/yarn/secrets.h"

#define WATCH_SECONDS 0.25
#define WATCH_SECONDS_PER_WORKER 0.01
#define LISTEN_SECONDS 0.1
#define JOB_ID_START " job_"

typedef struct {
    const launch_request *request;
    scheduler client;
    text_list command, variables;
    text_list settings; /* Hadoop's generic options */
    const char *job_id; /* once the client has told it */
    bool job_has_ended;
    guard killer;        /* of the application */
    char complaint[700]; /* the line that best tells what went wrong */
    arena memory;
} launch;

const char *launch_url(const location *place, const char *path, arena *memory, error *err)
{
    if (path == NULL)
        return NULL;
    return location_is_local(place) ? arena_format(memory, err, "file://%s", path)
                                    : location_label(place, path, memory, err);
}

PRINTF_LIKE(4)
static bool add(launch *self, text_list *list, error *err, const char *format, ...)
{
    buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&text, format, arguments);
    va_end(arguments);
    bool done =
        buffer_check(&text, err) && text_list_add(list, &self->memory, buffer_slice(&text), err);
    buffer_free(&text);
    return done;
}

static bool add_all(launch *self, text_list *list, const char *const *words, size_t count,
                    error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (!text_list_add(list, &self->memory, slice_of(words[i]), err))
            return false;
    }
    return true;
}

static const char *url_in_folder(launch *self, const char *name, error *err)
{
    const launch_request *request = self->request;
    return launch_url(request->place, path_join(&self->memory, request->folder, name, err),
                      &self->memory, err);
}

static bool supervise(launch *self, error *err)
{
    const launch_request *request = self->request;
    scheduler *client = &self->client;
    bool done = scheduler_start(client, &self->command, &self->variables, request->secrets, err);
    bool is_complete = false;
    for (double next = 0; done && client->program.pid != 0;) {
        done =
            context_continues(request->job, err) && scheduler_listen(client, LISTEN_SECONDS, err);
        if (done && (client->program.pid == 0 || clock_seconds() >= next)) {
            done = request->watch(request->owner, &is_complete, err);
            next =
                clock_seconds() + WATCH_SECONDS + WATCH_SECONDS_PER_WORKER * (double)request->count;
        }
        /* A job winds up by itself, which takes seconds. */
        if (is_complete && self->job_id != NULL)
            break;
    }
    if (done && !is_complete && !client->program.succeeded)
        done = error_set(err, "%s failed%s%s", self->job_id != NULL ? self->job_id : request->name,
                         self->complaint[0] != '\0' ? ": " : "", self->complaint);
    if (!done)
        request->fence(request->owner);
    scheduler_end(client);
    return done;
}

static bool hear_command(void *listener, const char *line, error *err)
{
    (void)err;
    launch *self = listener;
    log_detail(self->request->job, "%s", line);
    if (line[0] != '\0')
        (void)snprintf(self->complaint, sizeof self->complaint, "%s", line);
    return true;
}

bool launch_by_command(const launch_request *request, error *err)
{
    launch self = {.request = request, .client = {.hear = hear_command, .listener = &self}};
    const char *shell[] = {"/bin/sh", "-c",
                           config_get(request->job->config, "ladle.engine.command", "")};
    const char *plan = url_in_folder(&self, PLAN_NAME, err);
    bool done = plan != NULL && add_all(&self, &self.command, shell, COUNT_OF(shell), err) &&
                add(&self, &self.variables, err, "LADLE_PLAN=%s", plan) &&
                add(&self, &self.variables, err, "LADLE_WORKERS=%zu", request->count) &&
                add(&self, &self.variables, err, SECRETS_VARIABLE "=" SCHEDULER_SECRETS_PATH) &&
                supervise(&self, err);
    arena_free(&self.memory);
    return done;
}

/* Adds the first file that the pattern finds in one of Hadoop's folders; else `fallback`, if any.
 */
static bool add_from_home(launch *self, text_list *list, const char *pattern, const char *fallback,
                          error *err)
{
    const char *homes[] = {self->request->mapred_home, getenv("HADOOP_MAPRED_HOME"),
                           getenv("HADOOP_HOME")};
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        if (homes[i] == NULL || homes[i][0] == '\0')
            continue;
        const char *whole = path_join(&self->memory, homes[i], pattern, err);
        glob_t found = {0};
        bool matched = whole != NULL && glob(whole, GLOB_BRACE, NULL, &found) == 0;
        bool done = matched ? add(self, list, err, "%s", found.gl_pathv[0]) : whole != NULL;
        globfree(&found);
        if (matched || !done)
            return done;
    }
    return fallback == NULL || add(self, list, err, "%s", fallback);
}

/* Hadoop 2 has no `mapred streaming`. */
static bool add_client(launch *self, error *err)
{
    const char *named = config_get(self->request->job->config, "ladle.yarn.streaming.jar", NULL);
    text_list jar = {0}, *command = &self->command;
    if (!(named != NULL
              ? add(self, &jar, err, "%s", named)
              : add_from_home(self, &jar, "{share/hadoop/tools/lib,.}/hadoop-streaming*.jar", NULL,
                              err)))
        return false;
    if (jar.count == 0)
        return add_from_home(self, command, "bin/mapred", "mapred", err) &&
               add(self, command, err, "streaming");
    return add_from_home(self, command, "bin/hadoop", "hadoop", err) &&
           add_all(self, command, (const char *[]){"jar", jar.items[0]}, 2, err);
}

static bool guard_job(launch *self, error *err)
{
    text_list command = {0};
    return add_from_home(self, &command, "bin/mapred", "mapred", err) &&
           add(self, &command, err, "job") &&
           add_all(self, &command, self->settings.items, self->settings.count, err) &&
           add_all(self, &command, (const char *[]){"-kill", self->job_id}, 2, err) &&
           guard_set(&self->killer, &command, err);
}

static bool tells_a_cause(const char *line)
{
    return line[0] != '\t' &&
           (strstr(line, "Error") != NULL || strstr(line, "Exception") != NULL ||
            strstr(line, "ERROR") != NULL || strstr(line, "due to: Application") != NULL ||
            strstr(line, "REDUCE capability") != NULL || strstr(line, "MAP capability") != NULL ||
            strstr(line, "is running beyond") != NULL) &&
           strstr(line, "Job not successful") == NULL;
}

/* The client names the job before it submits it. */
static bool hear_client(void *listener, const char *line, error *err)
{
    launch *self = listener;
    const context *job = self->request->job;
    const char *id = strstr(line, JOB_ID_START), *page = strstr(line, "track the job: ");
    log_detail(job, "%s", line);
    if (tells_a_cause(line))
        (void)snprintf(self->complaint, sizeof self->complaint, "%s", line);
    if (page != NULL && self->job_id != NULL)
        log_info(job, "Running job: %s, with %zu worker%s: %s", self->job_id, self->request->count,
                 self->request->count == 1 ? "" : "s", strchr(page, ' ') + strlen(" the job: "));
    self->job_has_ended |= strstr(line, " failed with state ") != NULL ||
                           strstr(line, " completed successfully") != NULL;
    if (self->job_id != NULL || id == NULL)
        return true;
    const char *digits = id + strlen(JOB_ID_START), *end = digits + strspn(digits, "0123456789_");
    return end == digits ||
           ((self->job_id = arena_copy(&self->memory, slice_between(id + 1, end), err)) != NULL &&
            guard_job(self, err));
}

static bool set_property(launch *self, text_list *list, const char *name, const char *value,
                         error *err)
{
    return value != NULL && add(self, list, err, "-D") &&
           add(self, list, err, "%s=%s", name, value);
}

/* The client gets a delegation token from each. */
static const char *list_file_systems(launch *self, error *err)
{
    const launch_request *request = self->request;
    buffer list = {0};
    buffer_append_text(
        &list, config_get(request->job->config, "mapreduce.job.hdfs-servers", request->place->url));
    for (size_t i = 0; i < request->file_systems.count; i++)
        buffer_format(&list, ",%s", request->file_systems.items[i]);
    return arena_take(&self->memory, &list, err);
}

/* What the user sets comes first, so that these replace it. */
static bool add_settings(launch *self, error *err)
{
    static const char *const fixed[][2] = {
        {"mapreduce.framework.name", "yarn"},
        {"mapreduce.job.reduces", "0"},
        {"mapreduce.map.speculative", "false"},
        {"mapreduce.input.lineinputformat.linespermap", "1"},
        {"mapreduce.job.credentials.binary", SCHEDULER_SECRETS_PATH},
        /* A job that winds up after its run's folder has gone must not need it, nor make it anew.
         */
        {"mapreduce.fileoutputcommitter.algorithm.version", "2"},
        {"mapreduce.fileoutputcommitter.marksuccessfuljobs", "false"},
        {"stream.non.zero.exit.is.failure", "true"},
    };
    const launch_request *request = self->request;
    text_list *command = &self->command;
    bool done = true;
    for (size_t i = 0; done && i < request->properties.count; i++)
        done = add_all(self, &self->settings, (const char *[]){"-D", request->properties.items[i]},
                       2, err);
    done = done && add_all(self, command, self->settings.items, self->settings.count, err);
    for (size_t i = 0; done && i < COUNT_OF(fixed); i++)
        done = set_property(self, command, fixed[i][0], fixed[i][1], err);
    return done && set_property(self, command, "mapreduce.job.name", request->name, err) &&
           set_property(self, command, "mapreduce.job.hdfs-servers", list_file_systems(self, err),
                        err);
}

static bool write_tasks(launch *self, error *err)
{
    const launch_request *request = self->request;
    const char *path = path_join(&self->memory, request->folder, "tasks", err);
    buffer lines = {0};
    for (size_t i = 0; i < request->count; i++)
        buffer_format(&lines, "%zu\n", i);
    bool done = path != NULL && buffer_check(&lines, err) &&
                fs_put(request->place->fs, path, buffer_slice(&lines), err);
    buffer_free(&lines);
    return done;
}

static bool add_job(launch *self, error *err)
{
    static const char *const fixed[] = {
        "-inputformat",  "org.apache.hadoop.mapred.lib.NLineInputFormat",
        "-outputformat", "org.apache.hadoop.mapred.lib.NullOutputFormat",
        "-mapper",       ("ladle-bundle/ladle worker " PLAN_NAME " stdin")};
    const location *place = self->request->place;
    const char *bundle = config_get(self->request->job->config, "ladle.yarn.bundle", NULL);
    const char *bundles = path_join(&self->memory, place->path, "bundles", err);
    const char *folder = url_in_folder(self, "", err);
    if (bundles == NULL || folder == NULL ||
        (bundle == NULL && (bundle = bundle_provide(place, bundles, &self->memory, err)) == NULL))
        return false;
    text_list *command = &self->command;
    return add(self, command, err, "-archives") &&
           add(self, command, err, "%s#ladle-bundle", bundle) &&
           add(self, command, err, "-files") && add(self, command, err, "%s/" PLAN_NAME, folder) &&
           add(self, command, err, "-input") && add(self, command, err, "%s/tasks", folder) &&
           add(self, command, err, "-output") && add(self, command, err, "%s/unused", folder) &&
           add_all(self, command, fixed, COUNT_OF(fixed), err);
}

bool launch_on_yarn(const launch_request *request, error *err)
{
    launch self = {.request = request, .client = {.hear = hear_client, .listener = &self}};
    if (strpbrk(request->folder, " ,#%?*[]{}:") != NULL) {
        (void)error_set(err, "Hadoop would misread the name of the folder %s", request->folder);
        return error_hint(err, "name a plainer one with -Dladle.engine.folder=URL");
    }
    bool done = add_client(&self, err) && add_settings(&self, err) && add_job(&self, err) &&
                write_tasks(&self, err) &&
                add(&self, &self.variables, err, "HADOOP_ROOT_LOGGER=INFO,console") &&
                (supervise(&self, err) ||
                 (text_starts_with(err->message, "cannot run ") &&
                  error_hint(err, "--engine yarn needs Hadoop's commands, on PATH or under "
                                  "HADOOP_HOME")));
    if (done || self.job_has_ended) {
        guard_dismiss(&self.killer);
    } else if (self.job_id != NULL) {
        log_info(request->job, "Killing job %s.", self.job_id);
        guard_fire(&self.killer);
    }
    arena_free(&self.memory);
    return done;
}
