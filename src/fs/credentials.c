#include "fs/credentials.h"

#include <stdlib.h>

#include "base/config.h"
#include "fs/fs.h"
#include "fs/jceks.h"

#define PROVIDER_PATH "hadoop.security.credential.provider.path"
#define S3_PROVIDER_PATH "fs.s3a.security.credential.provider.path"
#define PASSWORD_FILE "hadoop.security.credstore.java-keystore-provider.password-file"
#define CLEAR_TEXT_FALLBACK "hadoop.security.credential.clear-text-fallback"
#define STORE_LIMIT ((size_t)16 << 20)

typedef struct {
    const context *job;
    const char *alias;
    bool for_s3;
    arena memory;
} search;

/* jceks://hdfs@host:8020/a is the file hdfs://host:8020/a, and jceks:///a is /a. */
static const char *store_location(search *self, const char *provider, error *err)
{
    bool local = text_starts_with(provider, "localjceks://");
    if (!local && !text_starts_with(provider, "jceks://")) {
        (void)error_set(err, "Ladle reads only jceks:// and localjceks:// stores");
        (void)error_hint(err, "make one with: hadoop credential create NAME -provider "
                              "jceks://file/PATH");
        return NULL;
    }
    const char *authority = strstr(provider, "://") + 3;
    const char *path = authority + strcspn(authority, "/");
    if (local || path == authority)
        return arena_format(&self->memory, err, "%s%s", local ? "file://" : "", path);
    slice scheme = {(const uint8_t *)authority, strcspn(authority, "@/")};
    const char *rest = authority + scheme.length + (authority[scheme.length] == '@');
    return arena_format(&self->memory, err, "%.*s://%s", SLICE_FORMAT(scheme), rest);
}

/* Hadoop seeks the password file on its class path, which starts with its configuration folder. */
static const char *store_password(search *self, error *err)
{
    const char *given = getenv("HADOOP_CREDSTORE_PASSWORD");
    const char *name = config_get(self->job->config, PASSWORD_FILE, NULL);
    if (given != NULL || name == NULL)
        return given != NULL ? given : "none";
    const char *folder = getenv("HADOOP_CONF_DIR"), *path = name;
    if (name[0] != '/')
        path = arena_format(&self->memory, err, "%s/%s",
                            folder != NULL ? folder : "/etc/hadoop/conf", name);
    buffer text = {0};
    const char *password = NULL;
    if (path != NULL && read_local_file(path, STORE_LIMIT, &text, err))
        password = arena_copy(&self->memory, slice_trim(buffer_slice(&text)), err);
    buffer_free(&text);
    return password;
}

static bool is_on_s3(const search *self, const char *place)
{
    return text_starts_with(
        place[0] == '/' ? config_get(self->job->config, "fs.defaultFS", "") : place, "s3");
}

static bool search_store(search *self, const char *provider, buffer *secret, bool *found,
                         error *err)
{
    /* This provider holds the secrets of a running Hadoop job, so here it is empty. */
    if (text_starts_with(provider, "user:"))
        return true;
    const char *place = store_location(self, provider, err);
    if (place == NULL)
        return false;
    if (self->for_s3 && is_on_s3(self, place)) /* reading it needs the key that is sought */
        return true;
    buffer store = {0};
    bool done;
    if (fs_read_file(self->job, place, STORE_LIMIT, &store, err)) {
        const char *password = store_password(self, err);
        done = password != NULL &&
               jceks_find(buffer_slice(&store), password, self->alias, secret, found, err);
    } else {
        done = err->kind == ERROR_NOT_FOUND;
        if (done)
            log_warning(self->job, "the credential store %s does not exist", provider);
    }
    buffer_free(&store);
    return done;
}

static bool search_stores(search *self, const char *property, buffer *secret, bool *found,
                          error *err)
{
    text_list providers = {0};
    const char *path = config_get(self->job->config, property, "");
    if (!text_list_split(&providers, &self->memory, path, ',', err))
        return false;
    for (size_t i = 0; i < providers.count && !*found; i++) {
        if (!search_store(self, providers.items[i], secret, found, err))
            return error_context(err, "reading the credential store %s", providers.items[i]);
    }
    return true;
}

bool credential_find(const context *job, const char *alias, buffer *secret, bool *found, error *err)
{
    search self = {job, alias, text_starts_with(alias, "fs.s3a."), {0}};
    bool fall_back = true;
    *found = false;
    bool done = (!self.for_s3 || search_stores(&self, S3_PROVIDER_PATH, secret, found, err)) &&
                search_stores(&self, PROVIDER_PATH, secret, found, err) &&
                config_get_bool(job->config, CLEAR_TEXT_FALLBACK, &fall_back, err);
    arena_free(&self.memory);
    const char *clear = done && !*found && fall_back ? config_get(job->config, alias, NULL) : NULL;
    if (clear == NULL)
        return done;
    *found = true;
    buffer_append_text(secret, clear);
    return buffer_check(secret, err);
}
