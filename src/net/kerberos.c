#include "net/kerberos.h"

#include <ctype.h>
#include <gssapi/gssapi_ext.h>
#include <gssapi/gssapi_krb5.h>
#include <krb5.h>
#include <netdb.h>
#include <stdlib.h>

#define LOGIN_HINT "run kinit, or set KRB5KEYTAB and KRB5PRINCIPAL"

struct kerberos_login {
    const char *principal; /* NULL until known */
    const char *keytab, *cache;
    arena memory;
};

struct kerberos_session {
    gss_cred_id_t credentials;
    gss_name_t server;
    gss_ctx_id_t context;
    char server_name[256];
};

static bool gss_failure(OM_uint32 major, OM_uint32 minor, error *err)
{
    OM_uint32 ignored, more = 0;
    gss_buffer_desc words = GSS_C_EMPTY_BUFFER;
    gss_display_status(&ignored, minor != 0 ? minor : major,
                       minor != 0 ? GSS_C_MECH_CODE : GSS_C_GSS_CODE, GSS_C_NO_OID, &more, &words);
    error_fill(err, ERROR_GENERAL, 0, "%.*s", (int)words.length, (const char *)words.value);
    gss_release_buffer(&ignored, &words);
    return false;
}

static gss_buffer_desc gss_bytes(slice bytes)
{
    return (gss_buffer_desc){bytes.length, (void *)bytes.data};
}

/* Moves the result of a call into `into`. */
static bool take_result(OM_uint32 major, OM_uint32 minor, gss_buffer_desc *result, buffer *into,
                        error *err)
{
    OM_uint32 ignored;
    buffer_append(into, result->value, result->length);
    gss_release_buffer(&ignored, result);
    return GSS_ERROR(major) ? gss_failure(major, minor, err) : buffer_check(into, err);
}

static bool import_name(const char *text, gss_OID kind, gss_name_t *name, error *err)
{
    gss_buffer_desc bytes = gss_bytes(slice_of(text));
    OM_uint32 minor, major = gss_import_name(&minor, &bytes, kind, name);
    return !GSS_ERROR(major) || gss_failure(major, minor, err);
}

/* Each session acquires its own credentials, because that is when old tickets are replaced. */
static bool acquire(const kerberos_login *self, gss_cred_id_t *credentials, error *err)
{
    gss_key_value_element_desc places[] = {{"client_keytab", self->keytab},
                                           {"ccache", self->cache}};
    gss_key_value_set_desc store = {COUNT_OF(places), places};
    gss_name_t name = GSS_C_NO_NAME;
    if (self->principal != NULL &&
        !import_name(self->principal, GSS_KRB5_NT_PRINCIPAL_NAME, &name, err))
        return false;
    OM_uint32 minor, ignored;
    OM_uint32 major = gss_acquire_cred_from(
        &minor, name, GSS_C_INDEFINITE, gss_mech_set_krb5, GSS_C_INITIATE,
        self->keytab != NULL ? &store : GSS_C_NO_CRED_STORE, credentials, NULL, NULL);
    gss_release_name(&ignored, &name);
    return !GSS_ERROR(major) || gss_failure(major, minor, err);
}

static bool find_principal(kerberos_login *self, error *err)
{
    gss_cred_id_t credentials = GSS_C_NO_CREDENTIAL;
    if (!acquire(self, &credentials, err))
        return false;
    gss_name_t name = GSS_C_NO_NAME;
    gss_buffer_desc shown = GSS_C_EMPTY_BUFFER;
    OM_uint32 minor, ignored;
    OM_uint32 major = gss_inquire_cred(&minor, credentials, &name, NULL, NULL, NULL);
    if (!GSS_ERROR(major))
        major = gss_display_name(&minor, name, &shown, NULL);
    buffer text = {0};
    bool found = take_result(major, minor, &shown, &text, err) &&
                 (self->principal = arena_take(&self->memory, &text, err)) != NULL;
    buffer_free(&text);
    gss_release_name(&ignored, &name);
    gss_release_cred(&ignored, &credentials);
    return found;
}

static bool read_environment(kerberos_login *self, error *err)
{
    const char *keytab = getenv("KRB5KEYTAB"), *principal = getenv("KRB5PRINCIPAL");
    if (principal != NULL && principal[0] != '\0')
        self->principal = principal;
    if (keytab == NULL || keytab[0] == '\0')
        return true;
    self->keytab = arena_copy(&self->memory, slice_of(keytab), err);
    self->cache = arena_format(&self->memory, err, "MEMORY:ladle-%p", (void *)self);
    return self->keytab != NULL && self->cache != NULL;
}

bool kerberos_login_open(kerberos_login **opened, error *err)
{
    kerberos_login *self = calloc(1, sizeof *self);
    if (self == NULL)
        return error_memory(err);
    if (read_environment(self, err) && find_principal(self, err)) {
        *opened = self;
        return true;
    }
    if (self->keytab != NULL)
        error_prefix(err, "with the keytab %s", self->keytab);
    error_prefix(err, "cannot log in to Kerberos");
    kerberos_login_close(self);
    return error_hint(err, LOGIN_HINT);
}

void kerberos_login_close(kerberos_login *self)
{
    if (self == NULL)
        return;
    krb5_context library;
    krb5_ccache cache;
    if (self->cache != NULL && krb5_init_context(&library) == 0) {
        if (krb5_cc_resolve(library, self->cache, &cache) == 0)
            krb5_cc_destroy(library, cache);
        krb5_free_context(library);
    }
    arena_free(&self->memory);
    free(self);
}

const char *kerberos_principal(const kerberos_login *self)
{
    return self->principal;
}

const char *kerberos_default_realm(arena *memory, error *err)
{
    krb5_context library;
    if (krb5_init_context(&library) != 0)
        return "";
    char *found = NULL;
    const char *realm = "";
    if (krb5_get_default_realm(library, &found) == 0)
        realm = arena_copy(memory, slice_of(found), err);
    krb5_free_default_realm(library, found);
    krb5_free_context(library);
    return realm;
}

const char *kerberos_principal_on(const char *pattern, const char *host, arena *memory, error *err)
{
    const char *mark = strstr(pattern, "/_HOST");
    if (mark == NULL)
        return arena_copy(memory, slice_of(pattern), err);
    struct addrinfo wanted = {.ai_flags = AI_CANONNAME}, *found = NULL;
    if (getaddrinfo(host, NULL, &wanted, &found) == 0 && found->ai_canonname != NULL)
        host = found->ai_canonname;
    buffer name = {0};
    buffer_append_slice(&name, slice_between(pattern, mark + 1));
    for (; *host != '\0'; host++)
        buffer_append_byte(&name, (uint8_t)tolower((unsigned char)*host));
    buffer_append_text(&name, mark + strlen("/_HOST"));
    if (found != NULL)
        freeaddrinfo(found);
    return arena_take(memory, &name, err);
}

bool kerberos_session_open(const kerberos_login *login, const char *server,
                           kerberos_session **opened, error *err)
{
    kerberos_session *self = calloc(1, sizeof *self);
    if (self == NULL)
        return error_memory(err);
    strncpy(self->server_name, server, sizeof self->server_name - 1);
    gss_OID kind = strchr(server, '/') ? GSS_KRB5_NT_PRINCIPAL_NAME : GSS_C_NT_HOSTBASED_SERVICE;
    if (!acquire(login, &self->credentials, err) ||
        !import_name(server, kind, &self->server, err)) {
        kerberos_session_close(self);
        error_prefix(err, "Kerberos, as %s", login->principal);
        return error_hint(err, LOGIN_HINT);
    }
    *opened = self;
    return true;
}

void kerberos_session_close(kerberos_session *self)
{
    if (self == NULL)
        return;
    OM_uint32 ignored;
    gss_delete_sec_context(&ignored, &self->context, GSS_C_NO_BUFFER);
    gss_release_name(&ignored, &self->server);
    gss_release_cred(&ignored, &self->credentials);
    free(self);
}

bool kerberos_session_step(kerberos_session *self, slice received, buffer *token, bool *established,
                           error *err)
{
    OM_uint32 flags = GSS_C_MUTUAL_FLAG | GSS_C_SEQUENCE_FLAG | GSS_C_INTEG_FLAG | GSS_C_CONF_FLAG;
    gss_buffer_desc in = gss_bytes(received), out = GSS_C_EMPTY_BUFFER;
    OM_uint32 minor, major = gss_init_sec_context(
                         &minor, self->credentials, &self->context, self->server, gss_mech_krb5,
                         flags, 0, GSS_C_NO_CHANNEL_BINDINGS, &in, NULL, &out, NULL, NULL);
    *established = major == GSS_S_COMPLETE;
    return take_result(major, minor, &out, token, err) ||
           error_context(err, "cannot authenticate to %s with Kerberos", self->server_name);
}

bool kerberos_wrap(kerberos_session *self, bool encrypt, slice plain, buffer *into, error *err)
{
    gss_buffer_desc in = gss_bytes(plain), out = GSS_C_EMPTY_BUFFER;
    int encrypted = 0;
    OM_uint32 minor, major = gss_wrap(&minor, self->context, encrypt, 0, &in, &encrypted, &out);
    if (!take_result(major, minor, &out, into, err))
        return error_context(err, "cannot protect a message to %s", self->server_name);
    return encrypted || !encrypt || error_set(err, "Kerberos did not encrypt a message");
}

bool kerberos_unwrap(kerberos_session *self, bool must_be_encrypted, slice wrapped, buffer *into,
                     error *err)
{
    gss_buffer_desc in = gss_bytes(wrapped), out = GSS_C_EMPTY_BUFFER;
    int encrypted = 0;
    OM_uint32 minor, major = gss_unwrap(&minor, self->context, &in, &out, &encrypted, NULL);
    if (!take_result(major, minor, &out, into, err))
        return error_context(err, "cannot verify a message from %s", self->server_name);
    if (major != GSS_S_COMPLETE || (must_be_encrypted && !encrypted))
        return error_set(err, "a message from %s is out of order or not encrypted",
                         self->server_name);
    return true;
}
