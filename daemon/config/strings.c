/* The types of value that are text: URLs, sockets, headers and secrets. */
#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>

#include "common/base/lines.h"
#include "common/config/text.h"
#include "common/http/proxy.h"
#include "daemon/config/keys.h"

#define HIDDEN "***"
#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static bool parse_socket(const struct config_key *key, const char *text, void *field,
                         struct buffer *why)
{
    size_t limit = sizeof(struct sockaddr_un) - offsetof(struct sockaddr_un, sun_path) - 1;
    if (strlen(text) <= limit)
        return config_parse_text(key, text, field, why);
    buffer_printf(why, "is longer than the %zu bytes that a socket's address holds", limit);
    return false;
}

static bool is_url(const char *text, struct buffer *why)
{
    CURLU *url = curl_url();
    bool valid = curl_url_set(url, CURLUPART_URL, text,
                              CURLU_NON_SUPPORT_SCHEME | CURLU_DEFAULT_SCHEME) == CURLUE_OK;
    curl_url_cleanup(url);
    if (valid && !strchr(text, ' '))
        return true;
    buffer_printf(why, "is not a valid URL; look for spaces, and check the host and the port");
    return false;
}

static bool has_scheme(const char *url, const char *schemes)
{
    const char *end = strstr(url, "://");
    return end && is_one_of(url, (size_t)(end - url), schemes);
}

static bool parse_endpoint(const struct config_key *key, const char *text, void *field,
                           struct buffer *why)
{
    if (*text && !has_scheme(text, "http https")) {
        buffer_printf(why, "must be a full URL that starts with https:// or http://");
        return false;
    }
    return (!*text || is_url(text, why)) && config_parse_text(key, text, field, why);
}

static bool parse_secure_url(const struct config_key *key, const char *text, void *field,
                             struct buffer *why)
{
    if (*text && !has_scheme(text, "https") &&
        !(has_scheme(text, "http") && http_is_loopback(text))) {
        buffer_printf(why, "must be a full URL that starts with https://, or with http:// for a "
                           "loopback address");
        return false;
    }
    return parse_endpoint(key, text, field, why);
}

static bool parse_proxy(const struct config_key *key, const char *text, void *field,
                        struct buffer *why)
{
    if (strstr(text, "://") && !has_scheme(text, "http https socks4 socks4a socks5 socks5h")) {
        buffer_printf(why, "must start with http://, https://, socks4://, socks4a://, socks5:// or "
                           "socks5h://");
        return false;
    }
    return (!*text || is_url(text, why)) && config_parse_text(key, text, field, why);
}

/* Overriding one of these headers would make the receiver misread the body. */
#define FRAMING_HEADERS "Content-Encoding Content-Length Transfer-Encoding"

/* Adds to the list. An empty value empties it. */
static bool parse_header(const struct config_key *key, const char *text, void *field,
                         struct buffer *why)
{
    (void)key;
    struct segment_config *segment = CONTAINER_OF(field, struct segment_config, headers);
    if (!*text) {
        while (segment->header_count)
            free(segment->headers[--segment->header_count]);
        return true;
    }
    size_t length = strspn(text, LETTERS_AND_DIGITS "!#$%&'*+-.^_`|~");
    const char *colon = skip_blanks(text + length);
    const char *value = *colon == ':' ? skip_blanks(colon + 1) : "";
    if (*colon != ':' && strchr(colon, ':'))
        buffer_printf(why, "has a name that HTTP does not allow; use A to Z, digits and -");
    else if (!length || !*value)
        buffer_printf(why, "must have the form Name: value");
    else if (is_one_of(text, length, FRAMING_HEADERS))
        buffer_printf(why, "cannot set %.*s, which depends on the body", (int)length, text);
    else if (segment->header_count == CONFIG_MAX_HEADERS)
        buffer_printf(why, "can be given at most %d times", CONFIG_MAX_HEADERS);
    else if (config_is_printable(value, why))
        segment->headers[segment->header_count++] = xprintf("%.*s: %s", (int)length, text, value);
    return !why->size;
}

/* No URL parser will do: people leave / ? # unescaped in passwords. In doubt, it hides more. */
char *config_url_hidden(const char *url)
{
    size_t scheme = strspn(url, LETTERS_AND_DIGITS);
    scheme = strncmp(url + scheme, "://", 3) == 0 ? scheme + 3 : 0;
    const char *at = strrchr(url, '@'), *query = url + strcspn(url, "?#");
    if (at && at > query)
        return xprintf("%.*s" HIDDEN, (int)scheme, url);
    const char *host = at ? at + 1 : url + scheme;
    return xprintf("%.*s%s%.*s%s", (int)scheme, url, at ? HIDDEN "@" : "", (int)(query - host),
                   host, *query ? "?" HIDDEN : "");
}

static void print_secret(const struct config_key *key, const void *field, FILE *out)
{
    config_print_line(key, **(char *const *)field ? HIDDEN : "", out);
}

static void print_url(const struct config_key *key, const void *field, FILE *out)
{
    char *hidden = config_url_hidden(*(char *const *)field);
    config_print_line(key, hidden, out);
    free(hidden);
}

static void print_headers(const struct config_key *key, const void *field, FILE *out)
{
    const struct segment_config *segment = CONTAINER_OF(field, struct segment_config, headers);
    if (!segment->header_count)
        config_print_line(key, "", out);
    for (size_t i = 0; i < segment->header_count; i++) {
        const char *header = segment->headers[i];
        char *hidden = xprintf("%.*s: " HIDDEN, (int)strcspn(header, ":"), header);
        config_print_line(key, hidden, out);
        free(hidden);
    }
}

const struct value_type type_endpoint = {parse_endpoint, print_url, true, NULL};
const struct value_type type_header = {parse_header, print_headers, true, NULL};
const struct value_type type_proxy = {parse_proxy, print_url, true, NULL};
const struct value_type type_secret = {config_parse_text, print_secret, true, NULL};
const struct value_type type_secure_url = {parse_secure_url, print_url, true, NULL};
const struct value_type type_socket = {parse_socket, config_print_text, true, NULL};
