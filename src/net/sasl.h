/* The client's side of SASL: GSSAPI for Kerberos, and DIGEST-MD5 for Hadoop's tokens. Carrying the
 * messages is left to the protocol that uses it. */
#pragma once

#include "base/buffer.h"
#include "net/kerberos.h"

/* A set of levels is their sum. The strongest that both sides accept is chosen. */
typedef enum { SASL_AUTHENTICATION = 1, SASL_INTEGRITY = 2, SASL_PRIVACY = 4 } sasl_level;

/* Reads a list of Hadoop's words (authentication, integrity, privacy) or of SASL's own (auth,
 * auth-int, auth-conf). */
bool sasl_parse_levels(const char *list, unsigned *levels, error *err);

typedef struct sasl_client sasl_client;
typedef struct {
    bool (*step)(sasl_client *self, slice challenge, buffer *response, error *err);
    bool (*wrap)(sasl_client *self, slice plain, buffer *into, error *err);
    bool (*unwrap)(sasl_client *self, slice wrapped, buffer *into, error *err);
    void (*free)(sasl_client *self);
} sasl_mechanism;

struct sasl_client {
    const sasl_mechanism *mechanism;
    unsigned accepted; /* levels */
    bool complete;     /* the server has proved who it is, and the two fields below are set */
    sasl_level level;
    size_t wrap_limit; /* the most that one sasl_wrap may be given */
};

/* `server` is as for kerberos_session_open. The first step takes an empty challenge. */
bool sasl_open_gssapi(const kerberos_login *login, const char *server, unsigned levels,
                      sasl_client **opened, error *err);

/* `uri` is service/host. The first step takes the server's challenge. */
bool sasl_open_digest(const char *user, const char *password, const char *uri, unsigned levels,
                      sasl_client **opened, error *err);

/* Each of these appends its result. A response may be empty. */
bool sasl_step(sasl_client *self, slice challenge, buffer *response, error *err);
bool sasl_wrap(sasl_client *self, slice plain, buffer *into, error *err);
bool sasl_unwrap(sasl_client *self, slice wrapped, buffer *into, error *err);

/* Whether what follows the exchange has to be wrapped. Takes NULL. */
bool sasl_wraps(const sasl_client *self);

void sasl_free(sasl_client *self); /* takes NULL */

/* For mechanisms: sets `level` from the levels that the server offers. */
bool sasl_choose_level(sasl_client *self, unsigned offered, error *err);
