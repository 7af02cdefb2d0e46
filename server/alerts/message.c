#include "server/alerts/message.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "server/alerts/alert.h"

/* Of one text from a game. This keeps a message within Discord's 2,000 characters. */
#define MAX_QUOTE_BYTES 100
#define DISCORD_SUPPRESS_EMBEDS 4

/* {NAME} quotes that member of the alert. */
static const struct heading {
    enum alert_kind kind;
    bool is_of_day;
    const char *text;
} headings[] = {
    {ALERT_WORSE_VERSION, false, "{app}: version {version} is worse than {baseline}."},
    {ALERT_MORE_HANGS, false, "{app}: version {version} hangs more than {baseline}."},
    {ALERT_MORE_HANGS, true, "{app}: more hangs on {day} than in the week before."},
    {ALERT_MORE_ABNORMAL_ENDS, false,
     "{app}: version {version} ends abnormally more often than {baseline}."},
    {ALERT_MORE_ABNORMAL_ENDS, true, "{app}: more abnormal ends on {day} than in the week before."},
    {ALERT_NEW_STUTTER, false, "{app}: version {version} has a new stutter, {title}."},
    {ALERT_REGRESSED_STUTTER, false,
     "{app}: version {version} has the stutter {title}, which was resolved in {resolved_in}."},
    {ALERT_TEST, false, "{app}: this is a test. The game's alerts will come here."},
};

/*
 * Appends the text as inline code, in which neither chat formats anything. Every mention has an @,
 * or starts with <! or <#, so those characters become their full-width forms.
 */
static void add_quoted(struct buffer *out, const char *raw)
{
    char *text = text_printable(raw);
    size_t length = min_u64(strlen(text), MAX_QUOTE_BYTES);
    while ((text[length] & 0xc0) == 0x80)
        length--;
    buffer_add_text(out, "`");
    for (size_t i = 0; i < length; i++) {
        bool opens_tag = i > 0 && text[i - 1] == '<';
        buffer_add_text(out, text[i] == '@'                ? "\uff20"
                             : text[i] == '!' && opens_tag ? "\uff01"
                             : text[i] == '#' && opens_tag ? "\uff03"
                             : text[i] == '`'              ? "'"
                             : text[i] == '\\'             ? "\uff3c" /* could escape the last ` */
                                                           : (char[]){text[i], '\0'});
    }
    buffer_add_text(out, text[length] || length == 0 ? "\u2026`" : "`");
    free(text);
}

static void add_heading(struct buffer *out, const cJSON *alert)
{
    const char *text = "{app}: {kind}.";
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        if (json_has_text(alert, "kind", alert_kind_names[headings[i].kind]) &&
            headings[i].is_of_day == !!json_get(alert, "day"))
            text = headings[i].text;
    for (const char *open; (open = strchr(text, '{')); text = strchr(open, '}') + 1) {
        char *member = xprintf("%.*s", (int)strcspn(open + 1, "}"), open + 1);
        buffer_add(out, text, (size_t)(open - text));
        add_quoted(out, json_get_text(alert, member, ""));
        free(member);
    }
    buffer_printf(out, "%s\n", text);
}

/* Three digits, without an exponent. */
static int decimals_of(double value)
{
    return value <= 0 ? 0 : (int)fmax(0, fmin(6, 2 - floor(log10(value))));
}

static void add_details(struct buffer *out, const cJSON *alert)
{
    for (enum rate rate = 0; rate < RATES; rate++) {
        const cJSON *item = json_get(json_get(alert, "rates"), rate_rules[rate].name);
        if (!item)
            continue;
        double before = json_get_number(item, "before", 0),
               after = json_get_number(item, "after", 0);
        buffer_printf(out, "%s: from %.*f to %.*f", rate_rules[rate].label, decimals_of(before),
                      before, decimals_of(after), after);
        if (before > 0)
            buffer_printf(out, " (+%.0f%%)", 100 * (after / before - 1));
        buffer_add_text(out, "\n");
    }
    uintmax_t players = json_get_count(alert, "players");
    if (json_get(alert, "stutter"))
        buffer_printf(out, "It causes %.0f%% of the version's lost time, and %ju players had it. ",
                      json_get_number(alert, "lost_time_percent", 0), players);
    else if (players)
        buffer_printf(out, "Measured on %ju players. ", players);
    const char *raised = json_get_text(alert, "raised", "");
    buffer_printf(out, "Alert %s of %.10s.\n", json_get_text(alert, "id", ""), raised);
}

static void add_slack_escaped(struct buffer *out, const char *text)
{
    for (; *text; text++)
        buffer_add_text(out, *text == '&'   ? "&amp;"
                             : *text == '<' ? "&lt;"
                             : *text == '>' ? "&gt;"
                                            : (char[]){*text, '\0'});
}

static void add_for_slack(cJSON *body, const char *text, const char *url)
{
    struct buffer slack = {0};
    add_slack_escaped(&slack, text);
    buffer_add_text(&slack, "<");
    add_slack_escaped(&slack, url);
    buffer_add_text(&slack, "|Open the dashboard>");
    json_add_text(body, "text", buffer_text(&slack));
    /* Otherwise Slack makes a link of any text that looks like an address. */
    json_add_text(body, "parse", "none");
    json_add_bool(body, "unfurl_links", false);
    buffer_free(&slack);
}

static void add_for_discord(cJSON *body, const char *text, const char *url)
{
    char *content = xprintf("%s[Open the dashboard](%s)", text, url);
    json_add_text(body, "content", content);
    json_add(json_child(body, "allowed_mentions"), "parse", cJSON_CreateArray());
    json_add_int(body, "flags", DISCORD_SUPPRESS_EMBEDS);
    free(content);
}

char *message_body(const cJSON *alert)
{
    struct buffer text = {0};
    add_heading(&text, alert);
    add_details(&text, alert);
    cJSON *body = cJSON_CreateObject();
    add_for_slack(body, buffer_text(&text), json_get_text(alert, "url", ""));
    add_for_discord(body, buffer_text(&text), json_get_text(alert, "url", ""));
    json_add(body, "alert", cJSON_Duplicate(alert, true));
    char *printed = json_print(body);
    cJSON_Delete(body);
    buffer_free(&text);
    return printed;
}
