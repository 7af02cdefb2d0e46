#include "daemon/deliver/retry.h"

#include <stdio.h>
#include <string.h>

#include "common/base/json.h"

#define MAX_RETRY_AFTER_S 3600

#define CHECK_NETWORK "Check the network and the endpoint in the config."
#define WAIT "If this lasts, ask whoever runs the endpoint."
#define CHECK(what) "Check " what " in the config, then reload hiccupd."

/* The first row whose range contains the code applies. The last row is the default. */
struct row {
    long first, last;
    enum retry_action action;
    const char *problem, *advice;
};

#define ONLY(code) code, code

static const struct row errors[] = {
    {ONLY(CURLE_COULDNT_RESOLVE_HOST), RETRY_SOON, "the endpoint's host name cannot be looked up",
     CHECK_NETWORK},
    {ONLY(CURLE_COULDNT_RESOLVE_PROXY), RETRY_SOON, "the proxy's host name cannot be looked up",
     "Check the network and the proxy."},
    {ONLY(CURLE_COULDNT_CONNECT), RETRY_SOON, "cannot connect to the endpoint", CHECK_NETWORK},
    {ONLY(CURLE_OPERATION_TIMEDOUT), RETRY_SOON, "the endpoint did not answer in time",
     CHECK_NETWORK},
    {ONLY(CURLE_SSL_CONNECT_ERROR), RETRY_SOON, "the TLS handshake with the endpoint failed",
     "Check that the endpoint speaks HTTPS on that port."},
    {ONLY(CURLE_PEER_FAILED_VERIFICATION), RETRY_SLOWLY,
     "the endpoint's certificate is not trusted",
     "Check this machine's date. For a private authority, set ca_file in the config and reload "
     "hiccupd."},
    {ONLY(CURLE_SSL_CACERT_BADFILE), RETRY_SLOWLY, "the trusted certificates cannot be read",
     "Install ca-certificates, or set ca_file to a PEM file that hiccupd can read, and reload it."},
    {ONLY(CURLE_UNSUPPORTED_PROTOCOL), RETRY_SLOWLY, "the endpoint does not speak HTTP or HTTPS",
     CHECK("endpoint")},
    {ONLY(CURLE_URL_MALFORMAT), RETRY_SLOWLY, "the endpoint is not a valid URL", CHECK("endpoint")},
    {ONLY(0), RETRY_SOON, "the connection to the endpoint broke", CHECK_NETWORK},
};

static const struct row statuses[] = {
    {200, 299, RETRY_NONE, "delivered", ""},
    {300, 399, RETRY_SLOWLY, "the endpoint redirects, and redirects are not followed",
     CHECK("that endpoint is the final URL")},
    {ONLY(400), RETRY_BISECT, "the endpoint refuses events", CHECK("write_key and endpoint")},
    {ONLY(422), RETRY_BISECT, "the endpoint refuses events", CHECK("write_key and endpoint")},
    {ONLY(413), RETRY_BISECT, "the endpoint refuses events as too large",
     "Raise the endpoint's limit, or set samples = false in the config."},
    {ONLY(401), RETRY_SLOWLY, "the endpoint refuses the write key",
     CHECK("write_key") " If systemd hands the key over, check its file and restart the service."},
    {ONLY(403), RETRY_SLOWLY, "the endpoint forbids the request",
     CHECK("write_key") " If the key is right, a firewall may dislike the text of an event."},
    {404, 405, RETRY_SLOWLY, "the endpoint takes no events at that path",
     CHECK("that endpoint is the full URL, with a path such as /v1/batch,")},
    {ONLY(407), RETRY_SLOWLY, "the proxy wants a user name and password", CHECK("proxy")},
    {ONLY(408), RETRY_SOON, "the request was too slow for the endpoint", CHECK_NETWORK},
    {ONLY(429), RETRY_SOON, "the endpoint asks for fewer requests", WAIT},
    {ONLY(410), RETRY_SOON, "the endpoint is unavailable", WAIT},
    {ONLY(460), RETRY_SOON, "the endpoint is unavailable", WAIT},
    {400, 499, RETRY_SLOWLY, "the endpoint refuses the request",
     CHECK("endpoint, header and gzip")},
    {ONLY(0), RETRY_SOON, "the endpoint is unavailable", WAIT},
};

static const struct row tunnel_refused = {.action = RETRY_SLOWLY,
                                          .problem = "the proxy refuses the connection",
                                          .advice = CHECK("proxy")};
static const struct row tunnel_failed = {.action = RETRY_SOON,
                                         .problem = "the proxy cannot reach the endpoint",
                                         .advice = CHECK_NETWORK};
static const struct row body_reports_failure = {
    .action = RETRY_UNSURE,
    .problem = "the endpoint's answer says that it failed",
    .advice = "Check write_key in the config, and the endpoint's own log."};
static const struct row body_is_a_page = {
    .action = RETRY_SLOWLY,
    .problem = "the answer is a web page, not a receipt",
    .advice = "Log in to the network if it has a login page, and check endpoint in the config. "
              "If the receiver really answers with a page, set accept_html = true."};
/* Such a response has an entry for each event, so a smaller batch gets a shorter one. */
static const struct row body_too_long = {
    .action = RETRY_BISECT, .problem = "the endpoint's answer is too long to read", .advice = WAIT};

static const struct row *find_row(const struct row *rows, size_t count, long code)
{
    size_t i = 0;
    while (i < count - 1 && (code < rows[i].first || code > rows[i].last))
        i++;
    return &rows[i];
}

/* Jitsu answers 200 with "ok": false if any event fails, by its own fault or by the server's. */
static bool reports_failure(const struct buffer *body)
{
    cJSON *json = json_parse(buffer_text(body), body->size);
    bool failed = cJSON_IsFalse(json_get(json, "ok")) || cJSON_IsFalse(json_get(json, "success"));
    cJSON_Delete(json);
    return failed;
}

/* Goes by the body, because many receivers label a plain "OK" as text/html. */
static bool is_web_page(const char *text)
{
    static const char *const tags[] = {"<!doctype html", "<html",  "<head",   "<body",
                                       "<meta",          "<title", "<script", "<form"};
    text += strspn(text, "\xef\xbb\xbf \t\r\n");
    for (size_t i = 0; *text == '<' && i < COUNT_OF(tags); i++)
        for (const char *tag = text; (tag = strcasestr(tag, tags[i]));)
            if (strchr(" \t\r\n>", *(tag += strlen(tags[i]))))
                return true;
    return false;
}

static const struct row *row_for_status(const struct http_response *response, bool accept_html)
{
    const struct row *row = find_row(statuses, COUNT_OF(statuses), response->status);
    if (response->from_proxy)
        return row->action == RETRY_SOON ? &tunnel_failed : &tunnel_refused;
    if (row->action != RETRY_NONE)
        return row;
    const char *text = buffer_text(&response->body);
    if (!accept_html && is_web_page(text))
        return &body_is_a_page;
    if (response->truncated)
        return text[strspn(text, " \t\r\n")] == '{' ? &body_too_long : row;
    return reports_failure(&response->body) ? &body_reports_failure : row;
}

struct retry_verdict retry_classify(const struct http_response *response, bool accept_html)
{
    const struct row *row = response->error ? find_row(errors, COUNT_OF(errors), response->error)
                                            : row_for_status(response, accept_html);
    struct retry_verdict verdict = {.action = row->action, .advice = row->advice};
    verdict.may_be_firewall = !response->error && !response->from_proxy &&
                              response->retry_after_s <= 0 &&
                              (response->status == 403 || response->status / 100 == 5);
    char status[32];
    snprintf(status, sizeof status, "HTTP %ld", response->status);
    const char *detail = response->error ? response->detail : status;
    snprintf(verdict.problem, sizeof verdict.problem, *detail ? "%s (%s)" : "%s", row->problem,
             detail);
    return verdict;
}

uint64_t retry_delay_ns(enum retry_action action, unsigned failures, int64_t retry_after_s,
                        uint32_t random)
{
    /* Jitter adds up to a half, so these run from 1 s to 5 min, and from 10 s to 15 min. */
    uint64_t first_s = action == RETRY_SLOWLY ? 10 : 1, last_s = action == RETRY_SLOWLY ? 600 : 200;
    uint64_t base_ms = 1000 * min_u64(first_s << min_u64(failures, 16), last_s);
    uint64_t jitter_ms = base_ms * random >> 33;
    uint64_t asked_s = retry_after_s > 0 ? min_u64((uint64_t)retry_after_s, MAX_RETRY_AFTER_S) : 0;
    return (max_u64(base_ms, 1000 * asked_s) + jitter_ms) * NS_PER_MS;
}
