/* What hdfs:// and webhdfs:// share: the cluster, who we are on it, and what new files are like. */
#pragma once

#include "fs/fs.h"
#include "fs/hadoop/namenodes.h"
#include "net/kerberos.h"
#include "token.pb-c.h"

/* Not changed once it is open, but for the choice of NameNode. */
typedef struct {
    const context *job;
    const char *url; /* scheme://authority */
    hadoop_namenodes namenodes;

    bool secure;            /* the settings ask for Kerberos */
    const Pb__Token *token; /* at most one of these two is set */
    kerberos_login *login;
    const char *user;       /* a principal, or a plain name */
    const char *acting_for; /* HADOOP_PROXY_USER, or NULL */
    const char *home;

    unsigned umask;
    int64_t replication, block_size;
    arena memory;
} hadoop_site;

/* The site must be zeroed, and is closed by the caller either way. */
bool hadoop_site_open(const context *job, const char *scheme, const char *authority,
                      hadoop_protocol protocol, hadoop_site *site, error *err);
void hadoop_site_close(hadoop_site *site);

/* Whether the settings describe the cluster of that name, without reaching it. */
bool hadoop_check_authority(const context *job, const char *authority, error *err);

/* Refuses a path under which HDFS hands out cipher text. */
bool hadoop_check_path(const char *path, error *err);

/* Adds what a server has listed, if its name is one. */
bool hadoop_add_entry(fs_listing *listing, fs_entry entry, error *err);

/* Puts "cannot VERB URL" before the error, and is false. */
bool hadoop_cannot(const hadoop_site *site, const char *verb, const char *path, error *err);

/* Reads a number that must lie in a range; *value holds the default. */
bool hadoop_get_number(const hadoop_site *site, const char *name, int64_t least, int64_t most,
                       int64_t *value, error *err);
