#include "fs/hadoop/namenodes.h"

#define QUOTA_HINT "`hdfs dfs -count -q` shows the quota; "

/* The first row applies whose class matches, and whose words occur in the message. */
static const struct {
    const char *class_name, *words;
    hadoop_outcome outcome;
    error_kind kind;
    const char *meaning, *hint;
} known[] = {
    {"FileNotFoundException", "", HADOOP_REFUSED, ERROR_NOT_FOUND, NULL, NULL},
    {"FileAlreadyExistsException", "", HADOOP_REFUSED, ERROR_EXISTS, NULL, NULL},
    {"AlreadyBeingCreatedException", "", HADOOP_REFUSED, ERROR_EXISTS, NULL, NULL},
    {"PathIsNotEmptyDirectoryException", "", HADOOP_REFUSED, ERROR_EXISTS, NULL, NULL},
    {"", "is not a directory", HADOOP_REFUSED, ERROR_GENERAL, "a file is in the way", NULL},
    {"StandbyException", "", HADOOP_STANDBY, ERROR_GENERAL, "the NameNode is on standby", NULL},
    {"ObserverRetryOnActiveException", "", HADOOP_STANDBY, ERROR_GENERAL, NULL, NULL},
    {"RetriableException", "", HADOOP_NOT_YET, ERROR_GENERAL, "the NameNode is not ready", NULL},
    {"NotReplicatedYetException", "", HADOOP_NOT_YET, ERROR_GENERAL, NULL, NULL},
    {"", "in safe mode", HADOOP_REFUSED, ERROR_GENERAL, "HDFS is read-only, in safe mode",
     "try again when `hdfs dfsadmin -safemode get` says that it is off"},
    {"NSQuotaExceededException", "", HADOOP_REFUSED, ERROR_GENERAL,
     "the quota of files and folders is used up", QUOTA_HINT "fewer mappers write fewer files"},
    {"DSQuotaExceededException", "", HADOOP_REFUSED, ERROR_GENERAL, "the space quota is used up",
     QUOTA_HINT "each open file counts as dfs.blocksize times dfs.replication"},
    {"QuotaByStorageTypeExceededException", "", HADOOP_REFUSED, ERROR_GENERAL,
     "the space quota is used up", NULL},
    {"", "SIMPLE authentication is not enabled", HADOOP_REFUSED, ERROR_GENERAL,
     "the cluster demands Kerberos",
     "set HADOOP_CONF_DIR, or pass -D hadoop.security.authentication=kerberos"},
    {"AccessControlException", "", HADOOP_REFUSED, ERROR_GENERAL, NULL,
     "choose a folder that this user may use, or act as another: kinit with Kerberos, "
     "HADOOP_USER_NAME without"},
    {"InvalidToken", "", HADOOP_REFUSED, ERROR_GENERAL, "the delegation token is not valid",
     "fetch a new one, or unset HADOOP_TOKEN_FILE_LOCATION to use Kerberos"},
    {"LeaseExpiredException", "", HADOOP_REFUSED, ERROR_GENERAL,
     "the file was closed or removed by someone else", NULL},
    {"", "could only be ", HADOOP_REFUSED, ERROR_GENERAL, "no DataNode can take the data",
     "`hdfs dfsadmin -report` shows whether they run and have room"},
    /* From a DataNode that writes on behalf of a WebHDFS client. */
    {"", "All datanodes ", HADOOP_REFUSED, ERROR_PASSING, NULL, NULL},
    {"", "Failed to replace a bad datanode", HADOOP_REFUSED, ERROR_PASSING, NULL, NULL},
    {"InvalidPathException", "", HADOOP_REFUSED, ERROR_GENERAL, NULL,
     "HDFS takes no colon in a name; Hive writes %3A for it"},
    /* The answer to a client that offers no encryption. */
    {"UnknownCryptoProtocolVersionException", "", HADOOP_REFUSED, ERROR_GENERAL, HADOOP_IN_ZONE,
     NULL},
};

static const char *simple_name(const char *exception)
{
    const char *name = exception;
    for (const char *at = exception; *at != '\0'; at++) {
        if (*at == '.' || *at == '$')
            name = at + 1;
    }
    return name;
}

/* The rest is a stack trace. */
static slice first_line(const char *message)
{
    slice line = slice_trim(slice_between(message, strchrnul(message, '\n')));
    if (line.length > 0 && line.data[line.length - 1] == '.')
        line.length--;
    return line;
}

hadoop_outcome hadoop_explain(const char *exception, const char *message, error *err)
{
    const char *name = simple_name(exception);
    slice line = first_line(message);
    /* WebHDFS wraps what a NameNode says about a token. */
    if (strcmp(name, "SecurityException") == 0 && strstr(message, "StandbyException") != NULL)
        name = "StandbyException";
    /* Only a NameNode that has a standby says by itself that its start is worth waiting for. */
    if (strstr(message, "Safe mode will be turned off automatically") != NULL)
        name = "RetriableException";
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if ((known[i].class_name[0] != '\0' && strcmp(known[i].class_name, name) != 0) ||
            memmem(line.data, line.length, known[i].words, strlen(known[i].words)) == NULL)
            continue;
        error_fill(err, known[i].kind, 0, "%.*s", SLICE_FORMAT(line));
        if (known[i].meaning != NULL)
            error_prefix(err, "%s", known[i].meaning);
        if (known[i].hint != NULL)
            (void)error_hint(err, "%s", known[i].hint);
        return known[i].outcome;
    }
    error_fill(err, ERROR_GENERAL, 0, "%.*s (%s)", SLICE_FORMAT(line), name);
    return HADOOP_REFUSED;
}
