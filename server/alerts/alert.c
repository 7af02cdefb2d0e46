#include "server/alerts/alert.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "server/access/keys.h"

#define ID_LENGTH 16

const char *const alert_kind_names[ALERT_KINDS] = {
    [ALERT_WORSE_VERSION] = "worse_version",           [ALERT_MORE_HANGS] = "more_hangs",
    [ALERT_MORE_ABNORMAL_ENDS] = "more_abnormal_ends", [ALERT_NEW_STUTTER] = "new_stutter",
    [ALERT_REGRESSED_STUTTER] = "regressed_stutter",   [ALERT_TEST] = "test",
};

/* The members that tell a game's alerts of one kind apart. */
static const char *const subject_members[ALERT_KINDS][2] = {
    [ALERT_WORSE_VERSION] = {"version"},
    [ALERT_MORE_HANGS] = {"version", "day"},
    [ALERT_MORE_ABNORMAL_ENDS] = {"version", "day"},
    [ALERT_NEW_STUTTER] = {"stutter", "version"},
    [ALERT_REGRESSED_STUTTER] = {"stutter", "resolved_in"},
    [ALERT_TEST] = {"raised"},
};

static cJSON *begin(enum alert_kind kind, const char *app, int64_t now_ms)
{
    cJSON *alert = cJSON_CreateObject();
    json_add_text(alert, "kind", alert_kind_names[kind]);
    json_add_text(alert, "app", app);
    json_add_time(alert, "raised", now_ms);
    return alert;
}

/* It is a secure hash, so that no forged version can take the id of a real one's alert. */
static void add_id(cJSON *alert, enum alert_kind kind)
{
    struct buffer subject = {0};
    const char *members[] = {"kind", "app", subject_members[kind][0], subject_members[kind][1]};
    for (size_t i = 0; i < COUNT_OF(members) && members[i]; i++) {
        const char *text = json_get_text(alert, members[i], "");
        buffer_printf(&subject, "%zu:%s", strlen(text), text);
    }
    char hash[KEY_HASH_SIZE];
    key_hash(buffer_text(&subject), hash);
    hash[ID_LENGTH] = '\0';
    json_add_text(alert, "id", hash);
    buffer_free(&subject);
}

/* Leaves out a NULL value. Encodes all that a chat could take for formatting. */
static void add_parameter(struct buffer *url, const char *name, const char *value)
{
    if (!value)
        return;
    buffer_printf(url, "%s%s=", strchr(buffer_text(url), '?') ? "&" : "?", name);
    for (const unsigned char *at = (const unsigned char *)value; *at; at++)
        buffer_printf(url, isalnum(*at) || *at == '.' || *at == '-' ? "%c" : "%%%02X", *at);
}

/* The dashboard's screen for the alert, from `first_day` on unless that is 0. */
static void add_url(cJSON *alert, const struct settings *settings, int32_t first_day)
{
    const char *stutter = json_get_text(alert, "stutter", NULL);
    const char *version = json_get_text(alert, "version", NULL);
    struct buffer url = {0};
    buffer_add_text(&url, settings->public_url);
    if (url.data[url.size - 1] != '/')
        buffer_add_text(&url, "/");
    add_parameter(&url, "app", json_get_text(alert, "app", NULL));
    add_parameter(&url, "screen", stutter ? "stutter" : version ? "releases" : "overview");
    add_parameter(&url, "id", stutter);
    /* The screen cannot compare "no version", and a forged one can be too long for Discord. */
    const char *baseline = json_get_text(alert, "baseline", "");
    if (version && !stutter && *version && *baseline &&
        max_u64(strlen(baseline), strlen(version)) < PROTO_NAME_SIZE) {
        add_parameter(&url, "a", baseline);
        add_parameter(&url, "b", version);
    }
    if (first_day) {
        char time[TIMESTAMP_SIZE];
        timestamp_format(first_day * MS_PER_DAY, time);
        time[strcspn(time, "T")] = '\0';
        add_parameter(&url, "since", time);
    }
    json_add_text(alert, "url", buffer_text(&url));
    buffer_free(&url);
}

static void add_rates(cJSON *alert, const struct symptom *symptom)
{
    cJSON *rates = json_child(alert, "rates");
    for (enum rate rate = 0; rate < RATES; rate++) {
        if (!symptom->rates[rate].is_higher)
            continue;
        cJSON *item = json_child(rates, rate_rules[rate].name);
        json_add_float(item, "before", symptom->rates[rate].before);
        json_add_float(item, "after", symptom->rates[rate].after);
    }
}

static void add_stutter(cJSON *alert, const struct reading *reading, const struct symptom *symptom)
{
    const struct history *history = reading->histories[symptom->stutter];
    char *title = catalog_stack_title(&reading->catalog, history->stack);
    json_add_text(alert, "stutter", history->id);
    json_add_text(alert, "title", title);
    json_add_text(alert, "cause", history->stack->variant->cause);
    json_add_float(alert, "lost_time_percent", 100 * symptom->share);
    if (symptom->kind == ALERT_REGRESSED_STUTTER)
        json_add_text(alert, "resolved_in", history->resolved_in);
    free(title);
}

cJSON *alert_make(const struct reading *reading, const struct symptom *symptom, int64_t now_ms)
{
    const struct call *call = reading->catalog.call;
    const struct version *versions = reading->catalog.versions.items;
    cJSON *alert = begin(symptom->kind, call->app.name, now_ms);
    if (symptom->version == NO_VERSION)
        json_add_day(alert, "day", symptom->day);
    else
        json_add_text(alert, "version", versions[symptom->version].info.name.text);
    if (symptom->baseline != NO_VERSION)
        json_add_text(alert, "baseline", versions[symptom->baseline].info.name.text);
    json_add_count(alert, "players", symptom->players);
    if (symptom->kind == ALERT_NEW_STUTTER || symptom->kind == ALERT_REGRESSED_STUTTER)
        add_stutter(alert, reading, symptom);
    else
        add_rates(alert, symptom);
    add_url(alert, call->request->settings, call->filter.first_day);
    add_id(alert, symptom->kind);
    return alert;
}

cJSON *alert_make_test(const struct settings *settings, const char *app, int64_t now_ms)
{
    cJSON *alert = begin(ALERT_TEST, app, now_ms);
    add_url(alert, settings, 0);
    add_id(alert, ALERT_TEST);
    return alert;
}
