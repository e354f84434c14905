/* RFC 4752. */
#include <stdlib.h>

#include "base/cursor.h"
#include "net/sasl.h"

#define SIZE_MASK 0xffffffU
#define WRAP_OVERHEAD 128 /* more than any of Kerberos's encryption types adds */

typedef struct {
    sasl_client base;
    kerberos_session *session;
    bool established;
} gssapi_client;

/* Each side sends one byte of levels, and three that say how large a message it takes. */
static bool agree_on_level(gssapi_client *self, slice challenge, buffer *response, error *err)
{
    buffer plain = {0};
    bool unwrapped = kerberos_unwrap(self->session, false, challenge, &plain, err);
    cursor from = cursor_over(buffer_slice(&plain));
    uint32_t offer = cursor_be32(&from), room = offer & SIZE_MASK;
    buffer_free(&plain);
    if (!unwrapped || !sasl_choose_level(&self->base, offer >> 24, err))
        return false;
    bool wraps = self->base.level != SASL_AUTHENTICATION;
    if (wraps && room <= WRAP_OVERHEAD)
        return error_set(err, "the server takes messages of only %u bytes", room);
    self->base.wrap_limit = wraps ? room - WRAP_OVERHEAD : 0;
    self->base.complete = true;
    uint32_t choice = htobe32((uint32_t)self->base.level << 24 | (wraps ? SIZE_MASK : 0));
    return kerberos_wrap(self->session, false, (slice){(uint8_t *)&choice, 4}, response, err);
}

static bool gssapi_step(sasl_client *base, slice challenge, buffer *response, error *err)
{
    gssapi_client *self = (gssapi_client *)base;
    if (self->established)
        return agree_on_level(self, challenge, response, err);
    return kerberos_session_step(self->session, challenge, response, &self->established, err);
}

static bool gssapi_wrap(sasl_client *base, slice plain, buffer *into, error *err)
{
    bool encrypt = base->level == SASL_PRIVACY;
    return kerberos_wrap(((gssapi_client *)base)->session, encrypt, plain, into, err);
}

static bool gssapi_unwrap(sasl_client *base, slice wrapped, buffer *into, error *err)
{
    bool encrypted = base->level == SASL_PRIVACY;
    return kerberos_unwrap(((gssapi_client *)base)->session, encrypted, wrapped, into, err);
}

static void gssapi_free(sasl_client *base)
{
    kerberos_session_close(((gssapi_client *)base)->session);
    free(base);
}

bool sasl_open_gssapi(const kerberos_login *login, const char *server, unsigned levels,
                      sasl_client **opened, error *err)
{
    static const sasl_mechanism mechanism = {gssapi_step, gssapi_wrap, gssapi_unwrap, gssapi_free};
    gssapi_client *self = calloc(1, sizeof *self);
    if (self == NULL)
        return error_memory(err);
    self->base = (sasl_client){.mechanism = &mechanism, .accepted = levels};
    if (!kerberos_session_open(login, server, &self->session, err)) {
        free(self);
        return false;
    }
    *opened = &self->base;
    return true;
}
