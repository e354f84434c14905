/* Kerberos, through MIT's GSSAPI. */
#pragma once

#include "base/arena.h"

/* Who we are. It may be used from many threads. */
typedef struct kerberos_login kerberos_login;

/* Logs in with the keytab in KRB5KEYTAB, as KRB5PRINCIPAL or else as its first principal; tickets
 * are then kept in memory and fetched again as they age. Without that variable it takes the
 * ticket cache, or the keytab in KRB5_CLIENT_KTNAME. */
bool kerberos_login_open(kerberos_login **opened, error *err);
void kerberos_login_close(kerberos_login *self); /* takes NULL */

const char *kerberos_principal(const kerberos_login *self);

/* The default realm of krb5.conf, or "". */
const char *kerberos_default_realm(arena *memory, error *err);

/* A configured principal such as hive/_HOST@REALM, with the full name of `host` filled in. */
const char *kerberos_principal_on(const char *pattern, const char *host, arena *memory, error *err);

/* A security context with one server. */
typedef struct kerberos_session kerberos_session;

/* `server` is a principal, service/host[@REALM], or a service to look up, service@host. */
bool kerberos_session_open(const kerberos_login *login, const char *server,
                           kerberos_session **opened, error *err);
void kerberos_session_close(kerberos_session *self); /* takes NULL */

/* Appends the next token for the server. The first step takes no token from it. */
bool kerberos_session_step(kerberos_session *self, slice received, buffer *token, bool *established,
                           error *err);

bool kerberos_wrap(kerberos_session *self, bool encrypt, slice plain, buffer *into, error *err);
bool kerberos_unwrap(kerberos_session *self, bool must_be_encrypted, slice wrapped, buffer *into,
                     error *err);
