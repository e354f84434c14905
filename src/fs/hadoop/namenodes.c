#include "fs/hadoop/namenodes.h"

#include <math.h>
#include <stdlib.h>

#include "base/config.h"

#define CONFIGURATION_HINT \
    "HADOOP_CONF_DIR should hold the cluster's core-site.xml and hdfs-site.xml"

/* A restarted NameNode stays in safe mode for 30 s after the DataNodes have reported. */
#define READINESS_SECONDS 120.0
#define QUIET_SECONDS 5.0

static const struct {
    const char *key;
    int port;
} protocols[] = {
    [HADOOP_RPC] = {"dfs.namenode.rpc-address", 8020},
    [HADOOP_HTTP] = {"dfs.namenode.http-address", 9870},
    [HADOOP_HTTPS] = {"dfs.namenode.https-address", 9871},
};

/* `host` stands in for a wildcard, with which daemons are told to listen everywhere. */
static bool parse_address(const char *given, hadoop_protocol protocol, const char *host,
                          arena *memory, hadoop_address *address, error *err)
{
    char *text = arena_copy(memory, slice_trim(slice_of(given)), err);
    if (text == NULL)
        return false;
    char *colon = strrchr(text, ':'), *end = "";
    long port = protocols[protocol].port;
    if (colon != NULL && strchr(colon, ']') == NULL) {
        *colon = '\0';
        port = strtol(colon + 1, &end, 10);
    }
    if (text[0] == '\0' || *end != '\0' || port < 1 || port > 65535 || strpbrk(text, "?#/\\ "))
        return error_set(err, "'%s' is neither a nameservice nor a NameNode's host:port", given);
    if (host == NULL || strcmp(text, "0.0.0.0") != 0)
        host = text;
    address->port = (int)port;
    address->authority = arena_format(memory, err, "%s:%ld", host, port);
    size_t bracket = host[0] == '[' && text_ends_with(host, "]");
    address->host =
        arena_copy(memory, slice_between(host + bracket, strchr(host, 0) - bracket), err);
    return address->authority != NULL && address->host != NULL;
}

static bool begin(const context *job, size_t count, arena *memory, hadoop_namenodes *found,
                  error *err)
{
    *found =
        (hadoop_namenodes){.job = job, .count = count, .first_pause = 0.5, .longest_pause = 15};
    found->attempts = count > 1 ? 15 : 10;
    found->addresses = arena_array(memory, count, sizeof *found->addresses, err);
    if (found->addresses == NULL)
        return false;
    if (count == 1) {
        found->first_pause = 1;
        bool read = config_get_integer(job->config, "ipc.client.connect.max.retries",
                                       &found->attempts, err) &&
                    config_get_seconds(job->config, "ipc.client.connect.retry.interval", 0.001,
                                       &found->first_pause, err);
        found->longest_pause = found->first_pause;
        return read;
    }
    return config_get_integer(job->config, "dfs.client.failover.max.attempts", &found->attempts,
                              err) &&
           config_get_seconds(job->config, "dfs.client.failover.sleep.base.millis", 0.001,
                              &found->first_pause, err) &&
           config_get_seconds(job->config, "dfs.client.failover.sleep.max.millis", 0.001,
                              &found->longest_pause, err);
}

/* What follows the address keys of each NameNode of a nameservice; nothing if it is none. */
static bool find_suffixes(const config *properties, const char *name, arena *memory,
                          text_list *suffixes, error *err)
{
    const char *members = arena_format(memory, err, "dfs.ha.namenodes.%s", name);
    const char *single = arena_format(memory, err, "%s.%s", protocols[HADOOP_RPC].key, name);
    if (members == NULL || single == NULL ||
        !text_list_split(suffixes, memory, config_get(properties, members, ""), ',', err))
        return false;
    for (size_t i = 0; i < suffixes->count; i++) {
        suffixes->items[i] = arena_format(memory, err, ".%s.%s", name, suffixes->items[i]);
        if (suffixes->items[i] == NULL)
            return false;
    }
    return suffixes->count > 0 || config_get(properties, single, NULL) == NULL ||
           text_list_add(suffixes, memory, slice_of(single + strlen(protocols[HADOOP_RPC].key)),
                         err);
}

/* Without a setting of its own, an address is the protocol's usual port on `host`. */
static bool configured_address(const config *properties, hadoop_protocol protocol,
                               const char *suffix, const char *host, arena *memory,
                               hadoop_address *address, error *err)
{
    const char *key = arena_format(memory, err, "%s%s", protocols[protocol].key, suffix);
    if (key == NULL)
        return false;
    const char *text = config_get(properties, key, host);
    if (text == NULL) {
        (void)error_set(err, "%s is not set", key);
        return error_hint(err, CONFIGURATION_HINT);
    }
    return parse_address(text, protocol, host, memory, address, err) ||
           error_context(err, "%s", key);
}

bool hadoop_find_namenodes(const context *job, const char *authority, hadoop_protocol protocol,
                           arena *memory, hadoop_namenodes *found, error *err)
{
    if (authority[0] == '\0') {
        (void)error_set(err, "the path names no NameNode, and neither does fs.defaultFS");
        return error_hint(err, "put HOST:PORT after the //, or set HADOOP_CONF_DIR");
    }
    text_list suffixes = {0};
    if (!find_suffixes(job->config, authority, memory, &suffixes, err) ||
        !begin(job, suffixes.count > 0 ? suffixes.count : 1, memory, found, err))
        return false;
    if (suffixes.count == 0)
        return parse_address(authority, protocol, NULL, memory, found->addresses, err);
    for (size_t i = 0; i < suffixes.count; i++) {
        hadoop_address *address = &found->addresses[i];
        const char *suffix = suffixes.items[i];
        if (!configured_address(job->config, HADOOP_RPC, suffix, NULL, memory, address, err) ||
            !configured_address(job->config, protocol, suffix, address->host, memory, address, err))
            return false;
    }
    found->nameservice = arena_copy(memory, slice_of(authority), err);
    return found->nameservice != NULL;
}

/* The suffix under which the configuration describes the NameNode at this RPC address. It may
 * describe only another cluster, whose web address must not be taken for this one's. */
static const char *suffix_of(const config *properties, const hadoop_address *address)
{
    const char *key = protocols[HADOOP_RPC].key, *name;
    for (size_t i = 0; (name = config_name_at(properties, i)) != NULL; i++) {
        if (text_starts_with(name, key) &&
            slice_is_word(slice_trim(slice_of(config_get(properties, name, ""))),
                          address->authority))
            return name + strlen(key);
    }
    return NULL;
}

bool hadoop_find_web_namenodes(const hadoop_namenodes *known, hadoop_protocol protocol,
                               arena *memory, hadoop_namenodes *found, error *err)
{
    const context *job = known->job;
    if (known->nameservice != NULL)
        return hadoop_find_namenodes(job, known->nameservice, protocol, memory, found, err);
    const char *host = known->addresses->host, *suffix = suffix_of(job->config, known->addresses);
    hadoop_address *address = begin(job, 1, memory, found, err) ? found->addresses : NULL;
    if (address == NULL || !configured_address(job->config, protocol, suffix != NULL ? suffix : "",
                                               host, memory, address, err))
        return false;
    if (suffix != NULL)
        return true;
    const char *text = arena_format(memory, err, "%s:%d", host, address->port);
    return text != NULL && parse_address(text, protocol, NULL, memory, address, err);
}

static bool give_up(const hadoop_namenodes *self, hadoop_outcome outcome, error *err)
{
    if (err->kind == ERROR_CANCELLED)
        return false;
    err->kind = ERROR_GENERAL;
    if (self->count > 1)
        return error_context(err, "no NameNode of %s is active", self->nameservice);
    if (outcome == HADOOP_STANDBY)
        return error_hint(err, "name the nameservice instead of one NameNode; " CONFIGURATION_HINT);
    return error_hint(err, "check the NameNode's address and port; " CONFIGURATION_HINT);
}

/* Pauses as long again as it has, within bounds. */
static bool await_readiness(const hadoop_namenodes *self, double *waited, error *err)
{
    double pause = fmin(*waited + 0.01, 2);
    if (*waited > fmax((double)self->attempts * self->longest_pause, READINESS_SECONDS))
        return false;
    if (*waited < QUIET_SECONDS && *waited + pause >= QUIET_SECONDS)
        log_warning(self->job, "waiting: %s", err->message);
    *waited += pause;
    return context_sleep(self->job, pause, err);
}

bool hadoop_call(hadoop_namenodes *self, bool patient, hadoop_attempt *attempt, void *call,
                 error *err)
{
    bool is_hurried = self->job->patience > 0;
    if (is_hurried && self->is_down)
        return error_set(err, "the NameNode does not answer");
    patient = patient && !is_hurried;
    double pause = self->first_pause, waited = 0;
    for (int64_t failures = 0;;) {
        size_t index = self->current;
        hadoop_outcome outcome = attempt(call, &self->addresses[index], err);
        if (outcome != HADOOP_DONE && err->kind == ERROR_MEMORY)
            return false;
        if (outcome != HADOOP_UNREACHABLE)
            self->answered = true;
        if (outcome == HADOOP_DONE || outcome == HADOOP_REFUSED) {
            self->is_down = false;
            return outcome == HADOOP_DONE;
        }
        log_detail(self->job, "NameNode %s: %s", self->addresses[index].authority, err->message);
        if (outcome == HADOOP_NOT_YET) {
            if (!patient || !await_readiness(self, &waited, err))
                return false;
            continue;
        }
        atomic_compare_exchange_strong(&self->current, &index, (index + 1) % self->count);
        if (++failures % (int64_t)self->count != 0)
            continue;
        /* An address that never worked is more likely a mistake than an outage. */
        if (!patient || !self->answered || self->is_down || failures >= self->attempts ||
            (outcome == HADOOP_STANDBY && self->count == 1)) {
            self->is_down |= patient || is_hurried;
            return give_up(self, outcome, err);
        }
        if (failures == (int64_t)self->count)
            log_warning(self->job, "waiting for an active NameNode: %s", err->message);
        if (!context_sleep(self->job, pause, err))
            return false;
        pause = fmin(4 * pause, self->longest_pause);
    }
}
