/*
 * How long each screen's data takes, over HTTP, against a scan of the raw events. The store grows
 * from short sessions to ten times the reports in those, and then by further short sessions to ten
 * times as many. BENCH_REPORTS sets the number of reports after the second step.
 */
#include <math.h>
#include <sqlite3.h>

#include "common/base/array.h"
#include "common/base/hash_set.h"
#include "common/base/sort.h"
#include "common/events/row.h"
#include "server/store/sqlite/sqlite.h"
#include "tests/support/generated_game.h"
#include "tests/support/server_rig.h"
#include "tests/support/table.h"

#define GROWTH 10
#define SESSION_REPORTS 80
#define RUNS 7
/* Rendering a million reports would take a quarter of an hour, so each session is copied. */
#define COPIES 50
#define EVENTS_PER_COMMIT 5000

enum step {
    SHORT_SESSIONS,
    FULL,
    MANY_SESSIONS,
    STEPS,
};

/* A generated session. */
struct original {
    struct event *events;
    size_t count;
    size_t early_count; /* the events up to a tenth of its reports */
    size_t reports;
};

static void take_event(void *context, const char *json)
{
    struct original *original = context;
    const char *why;
    cJSON *row = row_parse(json, strlen(json), &why);
    struct event event = {
        .type = event_type_of(json_get_text(row, "event", NULL)),
        .time_ms = 1000 * row_time_s(json_get_text(row, "timestamp", "")),
        .row = row,
        .text = xstrdup(json),
        .message_id = json_get_text(row, "id", ""),
        .session_id = json_get_text(row, FIELD(session_id), ""),
        .anonymous_id = json_get_text(row, "anonymous_id", ""),
        .user_id = "",
    };
    original->events = array_grow(original->events, original->count, sizeof event);
    original->events[original->count++] = event;
    if (event.type == EVENT_PERFORMANCE_REPORT && ++original->reports == SESSION_REPORTS / GROWTH)
        original->early_count = original->count;
}

/* Its last characters differ too, so that the copies spread over a comparison's pools. */
static char *copy_id(const char *id, unsigned copy)
{
    return xprintf("%.32s%04x", id, (unsigned)(hash_set_key(id) + 40503 * copy) % 0x10000);
}

struct filler {
    struct store *store;
    struct event events[EVENTS_PER_COMMIT];
    size_t count;
};

static void commit(struct filler *filler)
{
    struct batch batch = {.app = "game", .events = filler->events, .event_count = filler->count};
    if (filler->store->ops->add_batch(filler->store, &batch) != 0 || batch.added != filler->count)
        test_fail("the store took %zu of %zu events", batch.added, filler->count);
    for (size_t i = 0; i < filler->count; i++) {
        free((char *)filler->events[i].message_id);
        free((char *)filler->events[i].session_id);
        free((char *)filler->events[i].anonymous_id);
    }
    filler->count = 0;
}

static void add_copies(struct filler *filler, const struct original *original, enum step step)
{
    unsigned first_copy = step == MANY_SESSIONS ? COPIES : 0;
    unsigned end_copy = step == MANY_SESSIONS ? GROWTH * COPIES : COPIES;
    size_t first = step == FULL ? original->early_count : 0;
    size_t end = step == FULL ? original->count : original->early_count;
    for (unsigned copy = first_copy; copy < end_copy; copy++) {
        for (size_t i = first; i < end; i++) {
            struct event event = original->events[i];
            event.message_id = copy_id(event.message_id, copy);
            event.session_id = copy_id(event.session_id, copy);
            event.anonymous_id = copy_id(event.anonymous_id, copy);
            /* No screen reads it, and the raw scan has been timed by then. */
            if (step == MANY_SESSIONS)
                event.text = "";
            filler->events[filler->count++] = event;
            if (filler->count == EVENTS_PER_COMMIT)
                commit(filler);
        }
    }
    commit(filler);
}

static void fill(const struct generated_game *game, enum step step)
{
    struct buffer errors = {0};
    struct settings *settings = settings_load(NULL, &errors);
    free(settings->data_dir);
    settings->data_dir = xstrdup(sandbox_path(SERVER_DATA));
    struct filler *filler = xcalloc(1, sizeof *filler);
    filler->store = sqlite_store_open(settings);
    if (!filler->store)
        test_fail("cannot open the store");

    /* A shorter session starts with the same events. */
    struct generated_game part = *game;
    part.reports = step == FULL ? SESSION_REPORTS : SESSION_REPORTS / GROWTH;
    for (unsigned i = 0; i < game->sessions; i++) {
        struct original original = {0};
        generated_session(&part, i, take_event, &original);
        add_copies(filler, &original, step);
        for (size_t k = 0; k < original.count; k++) {
            cJSON_Delete(original.events[k].row);
            free(original.events[k].text);
        }
        free(original.events);
    }
    while (filler->store->ops->roll_up(filler->store, unix_ms()) > 0)
        continue;
    filler->store->ops->close(filler->store);
    free(filler);
    settings_free(settings);
}

/* The median, after one run that warms the caches. */
static double time_ms(const struct server *server, const char *route)
{
    const char *path = test_printf("/api/v1/apps/game/%s", route);
    double ms[RUNS + 1];
    for (size_t i = 0; i <= RUNS; i++) {
        uint64_t start_ns = monotonic_ns();
        struct server_reply reply = SERVER_CALL(server, .path = path, .key = server->read_key);
        ms[i] = (double)(monotonic_ns() - start_ns) / NS_PER_MS;
        if (reply.status != 200)
            test_fail("%s gave %ld: %s", path, reply.status, reply.body);
    }
    sort_doubles(ms + 1, RUNS);
    return ms[1 + RUNS / 2];
}

/* The least that a screen would need: two sums, without a group, a histogram or a stack. */
static double scan_ms(void)
{
    uint64_t start_ns = monotonic_ns();
    server_sql_number("SELECT total(json_extract(json, '$.properties.present_hiccups_excess_time'))"
                      " / total(json_extract(json, '$.properties.total_time')) FROM events");
    return (double)(monotonic_ns() - start_ns) / NS_PER_MS;
}

static const char *first_id(const struct server *server, const char *list)
{
    json_t *json = test_keep(server_get(server, test_printf("/api/v1/apps/game/%s", list)));
    return test_printf("%s/%s", list, get_text(json_array_get(get_member(json, list), 0), "id"));
}

int main(void)
{
    sandbox_enter();
    const char *wanted = getenv("BENCH_REPORTS");
    unsigned long reports = wanted ? strtoul(wanted, NULL, 10) : 1000000;
    struct generated_game game = {
        .sessions = (unsigned)max_u64(reports / SESSION_REPORTS / COPIES, 8),
        .reports = SESSION_REPORTS,
        .even_sessions = true,
    };
    unsigned sessions = game.sessions * COPIES;
    generated_game_build(&game);
    struct server server = server_start("game", NULL);
    setenv("HICCUP_TOKEN", server.symbols_key, 1);
    RUN_OK(HICCUP, "symbols", "upload", "--server", server.url, GENERATED_SYMBOLS_OLD,
           GENERATED_SYMBOLS_NEW);

    fill(&game, SHORT_SESSIONS);
    struct {
        const char *name;
        const char *route;
        double ms[STEPS];
    } screens[] = {
        {"The filters' values", "filters", {0}},
        {"Overview", "overview", {0}},
        {"Stutters", "stutters", {0}},
        {"One stutter", first_id(&server, "stutters"), {0}},
        {"Releases", "compare?a=1.2&b=1.3", {0}},
        {"Scenes by device", "breakdown?by=scene,device", {0}},
        {"Sessions", "sessions?sort=lost_ms", {0}},
        {"One session", first_id(&server, "sessions"), {0}},
    };
    double raw_ms = 0;
    for (enum step step = 0; step < STEPS; step++) {
        if (step != SHORT_SESSIONS)
            fill(&game, step);
        for (size_t i = 0; i < COUNT_OF(screens); i++)
            screens[i].ms[step] = time_ms(&server, screens[i].route);
        if (step == FULL)
            raw_ms = scan_ms();
    }

    table_section(test_printf("The server's screens: %s reports in %s sessions",
                              table_number(sessions * SESSION_REPORTS, 0),
                              table_number(sessions, 0)));
    for (size_t i = 0; i < COUNT_OF(screens); i++) {
        const double *ms = screens[i].ms;
        double by_reports = ms[FULL] / ms[SHORT_SESSIONS];
        table_add(screens[i].name, test_printf("%s ms", table_number(ms[FULL], 1)),
                  "1/50 of a raw scan", 50 * ms[FULL] <= raw_ms,
                  test_printf("raw scan %s ms", table_number(raw_ms, 0)));
        table_add(
            "  with ten times the reports", test_printf("%.2f times", by_reports),
            "at most 2 times", by_reports <= 2,
            test_printf("with ten times the sessions %s ms", table_number(ms[MANY_SESSIONS], 1)));
    }
    server_stop(&server);
    return 0;
}
