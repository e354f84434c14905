#include "engine/yarn/secrets.h"

#include <stdlib.h>

#include "base/scratch.h"
#include "base/vint.h"

#define ALIAS "ladle.secrets"
#define FILE_LIMIT ((size_t)16 << 20)
#define PARTS_OF_TOKEN 5 /* alias, identifier, password, kind and service */

static const slice file_start = {(const uint8_t *)"HDTS", 5}; /* with its version, 0 */

bool secrets_seal(slice secrets, int *descriptor, error *err)
{
    buffer file = {0};
    uint8_t length[VINT_ROOM];
    buffer_append_slice(&file, file_start);
    buffer_append(&file, (uint8_t[]){0, 1, sizeof ALIAS - 1}, 3); /* no token, and one key */
    buffer_append_text(&file, ALIAS);
    buffer_append_slice(&file, slice_between(length, vint_put(length, secrets.length)));
    buffer_append_slice(&file, secrets);
    bool done = buffer_check(&file, err) && scratch_in_memory(buffer_slice(&file), descriptor, err);
    secrets_forget(&file);
    return done;
}

static bool find_key(slice file, slice *key)
{
    cursor from = cursor_over(file);
    if (!slice_equal(cursor_take(&from, file_start.length), file_start))
        return false;
    for (size_t left = cursor_vint(&from) * PARTS_OF_TOKEN; left > 0 && !from.failed; left--)
        cursor_take(&from, cursor_vint(&from));
    for (size_t left = cursor_vint(&from); left > 0 && !from.failed; left--) {
        slice alias = cursor_take(&from, cursor_vint(&from));
        *key = cursor_take(&from, cursor_vint(&from));
        if (slice_equal(alias, slice_of(ALIAS)))
            return !from.failed;
    }
    return false;
}

bool secrets_receive(buffer *secrets, error *err)
{
    const char *path = getenv(SECRETS_VARIABLE);
    path = path != NULL ? path : getenv("HADOOP_TOKEN_FILE_LOCATION");
    if (path == NULL) {
        (void)error_set(err, "this worker was given no credentials");
        return error_hint(err, "name a copy of the coordinator's in " SECRETS_VARIABLE);
    }
    buffer file = {0};
    slice key = {0};
    bool done = read_local_file(path, FILE_LIMIT, &file, err) &&
                (find_key(buffer_slice(&file), &key) ||
                 error_set(err, "%s does not hold the credentials of a run of Ladle", path));
    if (done)
        buffer_append_slice(secrets, key);
    secrets_forget(&file);
    return done && buffer_check(secrets, err);
}

void secrets_forget(buffer *secrets)
{
    if (secrets->data != NULL)
        explicit_bzero(secrets->data, secrets->length);
    buffer_free(secrets);
}
