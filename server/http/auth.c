#include "server/http/auth.h"

#include <errno.h>
#include <gnutls/gnutls.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "server/access/keys.h"

#define COOKIE "hiccup_key"
#define LOGIN_S (30 * 24 * 3600)

static const enum role needed_roles[] = {
    [ACCESS_WRITE] = ROLE_WRITE,
    [ACCESS_SYMBOLS] = ROLE_SYMBOLS,
    [ACCESS_READ] = ROLE_READ,
    [ACCESS_ADMIN] = ROLE_ADMIN,
};

static const char *after_scheme(const char *header, const char *scheme)
{
    size_t length = strlen(scheme);
    return strncasecmp(header, scheme, length) ? NULL
                                               : header + length + strspn(header + length, " ");
}

char *auth_key_in_header(const char *authorization)
{
    const char *bearer = after_scheme(authorization, "Bearer ");
    if (bearer)
        return xstrdup(bearer);

    /* Segment's key is the user name, and the password is empty. */
    const char *basic = after_scheme(authorization, "Basic ");
    gnutls_datum_t plain;
    if (!basic || !*basic ||
        gnutls_base64_decode2(&(gnutls_datum_t){(uint8_t *)basic, (unsigned)strlen(basic)}, &plain))
        return NULL;
    char *key = xprintf("%.*s", (int)plain.size, plain.size ? (const char *)plain.data : "");
    gnutls_free(plain.data);
    key[strcspn(key, ":")] = '\0';
    return key;
}

bool auth_check_key(struct request *request, const char *text, enum role role, struct key *key)
{
    int error = key_find(request->store, text, key);
    if (error == -ENOENT)
        respond_error(request, MHD_HTTP_UNAUTHORIZED, text ? "unknown key" : "a key is needed");
    else if (error)
        respond_store_error(request, error);
    else if (!key_allows(key, role, NULL))
        respond_error(request, MHD_HTTP_FORBIDDEN, "this needs a key with the role %s, not %s",
                      role_names[role], role_names[key->role]);
    else if (!key_allows(key, role, request->app))
        respond_error(request, MHD_HTTP_FORBIDDEN, "this key is for another game");
    else
        request->key = key;
    return request->key;
}

/* SameSite would still let a page on another port or subdomain act with the cookie. */
static bool is_cross_origin(const struct request *request)
{
    const char *site = request_header(request, "Sec-Fetch-Site");
    if (site)
        return strcmp(site, "same-origin") != 0;
    const char *origin = request_header(request, "Origin"), *host = request_header(request, "Host");
    const char *authority = origin ? strstr(origin, "://") : NULL;
    return origin && (!authority || !host || strcmp(authority + strlen("://"), host) != 0);
}

/* The caller frees it. */
static char *presented_key(const struct request *request)
{
    const char *header = request_header(request, "Authorization");
    const char *cookie = MHD_lookup_connection_value(request->connection, MHD_COOKIE_KIND, COOKIE);
    return header ? auth_key_in_header(header) : cookie ? xstrdup(cookie) : NULL;
}

bool auth_check(struct request *request, struct key *key)
{
    enum access access = request->route->access;
    const char *header = request_header(request, "Authorization");
    if (!header && access == ACCESS_WRITE)
        return true;
    if (!header && strcmp(request->route->method, "GET") != 0 && is_cross_origin(request)) {
        respond_error(request, MHD_HTTP_FORBIDDEN, "the request comes from another site");
        return false;
    }
    if (access == ACCESS_ANYONE)
        return true;

    char *text = presented_key(request);
    bool allowed = auth_check_key(request, text, needed_roles[access], key);
    free(text);
    return allowed;
}

/* `key` is NULL for nobody. */
static void describe_login(struct request *request, const struct key *key)
{
    cJSON *json = cJSON_CreateObject();
    json_add_bool(json, "logged_in", key);
    if (key) {
        json_add_text(json, "role", role_names[key->role]);
        json_add_text(json, "app", *key->app ? key->app : NULL);
        json_add_text(json, "public_url",
                      *request->settings->public_url ? request->settings->public_url : NULL);
    }
    respond_json(request, MHD_HTTP_OK, json);
}

static void get_login(struct request *request)
{
    struct key key;
    char *text = presented_key(request);
    int error = key_find(request->store, text, &key);
    free(text);
    if (error && error != -ENOENT)
        respond_store_error(request, error);
    else
        describe_login(request, !error && key_allows(&key, ROLE_READ, NULL) ? &key : NULL);
}

/* The cookie holds the key itself, so removing a key ends its logins on every server. */
static void set_cookie(struct request *request, const char *key, int seconds)
{
    char *cookie = xprintf(COOKIE "=%s; Path=/; Max-Age=%d; HttpOnly; SameSite=Strict%s", key,
                           seconds, request_is_secure(request) ? "; Secure" : "");
    respond_header(request, "Set-Cookie", cookie);
    free(cookie);
}

static void log_in(struct request *request)
{
    cJSON *json = json_parse(buffer_text(&request->body), request->body.size);
    const char *text = json_get_text(json, "key", NULL);
    struct key key;
    if (auth_check_key(request, text, ROLE_READ, &key)) {
        describe_login(request, &key);
        set_cookie(request, text, LOGIN_S);
    }
    request->key = NULL;
    cJSON_Delete(json);
}

static void log_out(struct request *request)
{
    describe_login(request, NULL);
    set_cookie(request, "", 0);
}

const struct route login_routes[] = {
    {"GET", "/api/v1/login", ACCESS_ANYONE, get_login},
    {"POST", "/api/v1/login", ACCESS_ANYONE, log_in},
    {"DELETE", "/api/v1/login", ACCESS_ANYONE, log_out},
    {0},
};
