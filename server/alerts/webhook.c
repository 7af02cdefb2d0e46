#include "server/alerts/webhook.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/config/schema.h"
#include "common/http/proxy.h"
#include "server/alerts/message.h"
#include "server/base/log.h"

#define TIMEOUT_S 10L
#define MAX_FILE_BYTES ((size_t)4 * KIB)
#define BLANKS " \t\r\n"

#define FAIL(attempt, ...) snprintf((attempt)->failure, sizeof(attempt)->failure, __VA_ARGS__)

/* The cause leaves out the path too, which may be a URL under the wrong key. */
static char *read_url_file(const char *path, struct attempt *attempt)
{
    struct buffer text = {0};
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    int error = fd < 0 ? -errno : buffer_read(&text, fd, MAX_FILE_BYTES);
    if (fd >= 0)
        close(fd);
    const char *start = buffer_text(&text) + strspn(buffer_text(&text), BLANKS);
    size_t length = strcspn(start, BLANKS);
    if (error)
        FAIL(attempt, "cannot read webhook_file: %s", strerror(-error));
    else if (start[length + strspn(start + length, BLANKS)])
        FAIL(attempt, "webhook_file must hold the URL alone");
    char *url = *attempt->failure ? NULL : xprintf("%.*s", (int)length, start);
    buffer_free(&text);
    return url;
}

static bool part_is_one_of(CURLU *url, CURLUPart which, const char *names)
{
    char *part = NULL;
    bool is =
        curl_url_get(url, which, &part, 0) == CURLUE_OK && is_one_of(part, strlen(part), names);
    curl_free(part);
    return is;
}

char *webhook_url(const struct alert_settings *settings, struct attempt *attempt)
{
    char *text = *settings->webhook_file ? read_url_file(settings->webhook_file, attempt)
                                         : xstrdup(settings->webhook);
    if (!text)
        return NULL;
    char *whole = NULL;
    CURLU *url = curl_url();
    if (curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK &&
        part_is_one_of(url, CURLUPART_SCHEME, "http https")) {
        /* Without this, Discord reports success before it has saved the message. */
        if (part_is_one_of(url, CURLUPART_HOST, "discord.com discordapp.com") &&
            !strstr(text, "wait="))
            curl_url_set(url, CURLUPART_QUERY, "wait=true", CURLU_APPENDQUERY);
        curl_url_get(url, CURLUPART_URL, &whole, 0);
    }
    free(text);
    text = whole ? xstrdup(whole) : NULL;
    if (!text)
        FAIL(attempt, "the webhook is not a full URL that starts with https:// or http://");
    curl_free(whole);
    curl_url_cleanup(url);
    return text;
}

static bool is_usable(const struct alert_settings *alerts)
{
    struct attempt attempt = {0};
    if (has_webhook(alerts))
        free(webhook_url(alerts, &attempt));
    if (*attempt.failure)
        log_error("[%s%s]: %s", alerts->app ? "app:" : "", alerts->app ? alerts->app : "alerts",
                  attempt.failure);
    return !*attempt.failure;
}

bool webhooks_are_usable(const struct settings *settings)
{
    bool usable = is_usable(&settings->alerts);
    for (size_t i = 0; usable && i < settings->app_count; i++)
        usable = is_usable(&settings->app_alerts[i]);
    return usable;
}

/* An error page may quote the URL's path, so the answer's body is not kept. */
static size_t drop_answer(const char *bytes, size_t size, size_t count, void *context)
{
    (void)bytes, (void)context;
    return size * count;
}

static int is_stopping(void *stop_fd, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                       curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    return poll(&(struct pollfd){.fd = *(int *)stop_fd, .events = POLLIN}, 1, 0) > 0;
}

/* Redirects stay off, as they are by default. */
static void post(CURL *easy, const char *url, const char *body, int stop_fd,
                 struct attempt *attempt)
{
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    headers = curl_slist_append(headers, "Expect:");
    http_set_proxy_and_trust(easy, url, "", "");
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, body);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "hiccup-server/" HICCUP_BUILD_VERSION);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT, TIMEOUT_S);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, drop_answer);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, is_stopping);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, &stop_fd);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
    CURLcode error = curl_easy_perform(easy);

    long status = 0;
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &retry_after_s);
    attempt->retry_after_s = retry_after_s > 0 ? retry_after_s : 0;
    if (status == 0)
        FAIL(attempt, "the webhook did not answer: %s", curl_easy_strerror(error));
    else if (status / 100 != 2)
        FAIL(attempt, "the webhook answered with the status %ld", status);
    curl_slist_free_all(headers);
}

struct attempt webhook_post(const struct alert_settings *settings, const cJSON *alert, int stop_fd)
{
    struct attempt attempt = {0};
    char *url = webhook_url(settings, &attempt);
    if (!url)
        return attempt;
    char *body = message_body(alert);
    CURL *easy = curl_easy_init();
    if (easy)
        post(easy, url, body, stop_fd, &attempt);
    else
        FAIL(&attempt, "cannot start libcurl");
    curl_easy_cleanup(easy);
    free(body);
    free(url);
    return attempt;
}
