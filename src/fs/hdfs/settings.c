#include <sys/param.h>

#include "base/config.h"
#include "fs/hdfs/client.h"
#include "net/sasl.h"

#define REPLACE "dfs.client.block.write.replace-datanode-on-failure."

/* The index of the property's value among `words`; *choice holds the default. */
static bool get_choice(const config *properties, const char *name, const char *const words[3],
                       unsigned *choice, error *err)
{
    slice value = slice_trim(slice_of(config_get(properties, name, words[*choice])));
    for (*choice = 0; *choice < 3; ++*choice) {
        if (slice_is_word(value, words[*choice]))
            return true;
    }
    return error_set(err, "%s is '%.*s', not %s, %s or %s", name, SLICE_EXCERPT(value), words[0],
                     words[1], words[2]);
}

static bool read_sizes(const hadoop_site *site, hdfs_settings *into, error *err)
{
    /* Larger packets than Hadoop's 64 KB cost the DataNodes less. */
    int64_t chunk = 512, packet = 512 << 10;
    unsigned type = CHECKSUM_CRC32C;
    if (!get_choice(site->job->config, "dfs.checksum.type",
                    (const char *[]){"NULL", "CRC32", "CRC32C"}, &type, err) ||
        !hadoop_get_number(site, "dfs.bytes-per-checksum", 4, 4 << 20, &chunk, err) ||
        !hadoop_get_number(site, "dfs.client-write-packet-size", 1, INT32_MAX, &packet, err))
        return false;
    into->checksum = (checksum_scheme){type, (uint32_t)chunk};
    into->packet_size = MAX(MIN(packet, PACKET_LIMIT / 4) / chunk, 1) * chunk;
    return site->block_size % chunk == 0 ||
           error_set(err,
                     "dfs.blocksize (%lld) must be a multiple of dfs.bytes-per-checksum (%lld)",
                     (long long)site->block_size, (long long)chunk);
}

static bool read_patience(const hadoop_site *site, hdfs_settings *into, error *err)
{
    const config *properties = site->job->config;
    unsigned policy = REPLACE_AT_HALF;
    bool replace = true;
    if (!get_choice(properties, REPLACE "policy", (const char *[]){"NEVER", "DEFAULT", "ALWAYS"},
                    &policy, err) ||
        !config_get_bool(properties, REPLACE "enable", &replace, err))
        return false;
    into->replacement = replace ? policy : REPLACE_NEVER;
    return config_get_seconds(properties, "dfs.client.socket-timeout", 0.001, &into->read_timeout,
                              err) &&
           config_get_seconds(properties, "dfs.datanode.socket.write.timeout", 0.001,
                              &into->write_timeout, err) &&
           config_get_seconds(properties, "dfs.client.retry.window.base", 0.001, &into->read_pause,
                              err) &&
           hadoop_get_number(site, "dfs.client.block.write.retries", 0, INT32_MAX,
                             &into->write_retries, err) &&
           hadoop_get_number(site, "dfs.client.max.block.acquire.failures", 0, INT32_MAX,
                             &into->read_retries, err);
}

bool hdfs_read_settings(const hadoop_site *site, hdfs_settings *into, error *err)
{
    const config *properties = site->job->config;
    *into = (hdfs_settings){.read_timeout = 60,
                            .write_timeout = 480,
                            .read_pause = 3,
                            .write_retries = 3,
                            .read_retries = 3};
    const char *protection = config_get(properties, "dfs.data.transfer.protection", "");
    if (protection[0] != '\0' && !sasl_parse_levels(protection, &into->levels, err))
        return error_context(err, "dfs.data.transfer.protection");
    const char *suites = config_get(properties, "dfs.encrypt.data.transfer.cipher.suites", "");
    into->offer_aes = strstr(suites, "AES/CTR/NoPadding") != NULL;
    return read_sizes(site, into, err) && read_patience(site, into, err) &&
           config_get_bool(properties, "dfs.client.use.datanode.hostname", &into->use_host_names,
                           err);
}
