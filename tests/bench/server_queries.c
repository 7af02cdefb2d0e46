/*
 * How long each screen's data takes, over HTTP, against a scan of the raw events. There are three
 * stores: of short sessions, of ten times the reports in those, and of ten times as many short
 * ones. BENCH_REPORTS sets the number of reports in the second. BENCH_DATA is the full path of a
 * folder that keeps the stores for the next run, or for a profiler.
 */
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
#define ROUNDS 3
#define RUNS 7 /* in each round */
/* Rendering a million reports would take a quarter of an hour, so each session is copied. */
#define COPIES 50
#define EVENTS_PER_COMMIT 5000

enum size {
    SHORT_SESSIONS,
    FULL,
    MANY_SESSIONS,
    SIZES,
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

static void add_copies(struct filler *filler, const struct original *original, enum size size)
{
    unsigned first_copy = size == MANY_SESSIONS ? COPIES : 0;
    unsigned end_copy = size == MANY_SESSIONS ? GROWTH * COPIES : COPIES;
    size_t first = size == FULL ? original->early_count : 0;
    size_t end = size == FULL ? original->count : original->early_count;
    for (unsigned copy = first_copy; copy < end_copy; copy++) {
        for (size_t i = first; i < end; i++) {
            struct event event = original->events[i];
            event.message_id = copy_id(event.message_id, copy);
            event.session_id = copy_id(event.session_id, copy);
            event.anonymous_id = copy_id(event.anonymous_id, copy);
            /* No screen reads it, and the raw scan is of another store. */
            if (size == MANY_SESSIONS)
                event.text = "";
            filler->events[filler->count++] = event;
            if (filler->count == EVENTS_PER_COMMIT)
                commit(filler);
        }
    }
    commit(filler);
}

/* Adds what the store of that size has beyond the short sessions, or else those. */
static void fill(const struct generated_game *game, enum size size)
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
    part.reports = size == FULL ? SESSION_REPORTS : SESSION_REPORTS / GROWTH;
    for (unsigned i = 0; i < game->sessions; i++) {
        struct original original = {0};
        generated_session(&part, i, take_event, &original);
        add_copies(filler, &original, size);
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

static const char *store_path(enum size size)
{
    static const char *const names[SIZES] = {"short", "full", "many"};
    const char *folder = getenv("BENCH_DATA");
    return folder ? test_printf("%s/%s", folder, names[size]) : sandbox_path(names[size]);
}

static void make_store(const struct generated_game *game, enum size size)
{
    if (size == SHORT_SESSIONS) {
        struct server server = server_start("game", NULL);
        server_upload_symbols(&server, GENERATED_SYMBOLS_OLD);
        server_upload_symbols(&server, GENERATED_SYMBOLS_NEW);
        server_stop(&server);
    } else {
        RUN_OK("cp", "-r", store_path(SHORT_SESSIONS), SERVER_DATA);
    }
    fill(game, size);
    RUN_OK("mv", SERVER_DATA, store_path(size));
}

static struct server serve(enum size size)
{
    RUN_OK("ln", "-sfn", store_path(size), SERVER_DATA);
    return server_start("game", NULL);
}

static double time_ms(const struct server *server, const char *route)
{
    const char *path = test_printf("/api/v1/apps/game/%s", route);
    uint64_t start_ns = monotonic_ns();
    struct server_reply reply = SERVER_CALL(server, .path = path, .key = server->read_key);
    double ms = (double)(monotonic_ns() - start_ns) / NS_PER_MS;
    if (reply.status != 200)
        test_fail("%s gave %ld: %s", path, reply.status, reply.body);
    return ms;
}

struct screen {
    const char *name;
    const char *route;
    double ms[SIZES][ROUNDS * RUNS];
};

/* The stores take turns, so that the machine's other work weighs on all of them alike. */
static void time_screens(struct screen *screens, size_t count)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        for (enum size size = 0; size < SIZES; size++) {
            struct server server = serve(size);
            for (struct screen *screen = screens; screen < screens + count; screen++) {
                time_ms(&server, screen->route); /* This one warms the caches. */
                for (size_t i = 0; i < RUNS; i++)
                    screen->ms[size][round * RUNS + i] = time_ms(&server, screen->route);
            }
            server_stop(&server);
        }
    }
}

static double median_ms(struct screen *screen, enum size size)
{
    sort_doubles(screen->ms[size], COUNT_OF(screen->ms[size]));
    return screen->ms[size][COUNT_OF(screen->ms[size]) / 2];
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
    for (enum size size = 0; size < SIZES; size++)
        if (access(store_path(size), F_OK) != 0)
            make_store(&game, size);

    struct server server = serve(FULL);
    if (server_sql_number("SELECT count(*) FROM sessions") != sessions)
        test_fail("BENCH_DATA has stores of another BENCH_REPORTS");
    struct screen screens[] = {

        {.name = "The filters' values", .route = "filters"},
        {.name = "Overview", .route = "overview"},
        {.name = "Stutters", .route = "stutters"},
        {.name = "One stutter", .route = first_id(&server, "stutters")},
        {.name = "Releases", .route = "compare?a=1.2&b=1.3"},
        {.name = "Scenes by device", .route = "breakdown?by=scene,device"},
        {.name = "Sessions", .route = "sessions?sort=lost_ms"},
        {.name = "One session", .route = first_id(&server, "sessions")},
    };
    server_stop(&server);
    scan_ms(); /* The screens' files are in the page cache too. */
    double raw_ms = scan_ms();
    time_screens(screens, COUNT_OF(screens));

    table_section(test_printf("The server's screens: %s reports in %s sessions",
                              table_number(sessions * SESSION_REPORTS, 0),
                              table_number(sessions, 0)));
    for (size_t i = 0; i < COUNT_OF(screens); i++) {
        double ms[SIZES];
        for (enum size size = 0; size < SIZES; size++)
            ms[size] = median_ms(&screens[i], size);
        double by_reports = ms[FULL] / ms[SHORT_SESSIONS];
        table_add(screens[i].name, test_printf("%s ms", table_number(ms[FULL], 1)),
                  "1/50 of a raw scan", 50 * ms[FULL] <= raw_ms,
                  test_printf("raw scan %s ms", table_number(raw_ms, 0)));
        table_add(
            "  with ten times the reports", test_printf("%.2f times", by_reports),
            "at most 2 times", by_reports <= 2,
            test_printf("with ten times the sessions %s ms", table_number(ms[MANY_SESSIONS], 1)));
    }
    return 0;
}
