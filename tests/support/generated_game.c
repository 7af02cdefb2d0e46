#include "tests/support/generated_game.h"

#include <math.h>

#include "common/base/hash_set.h"
#include "daemon/report/account.h"
#include "daemon/report/hiccup_events.h"

#define DAY_MS INT64_C(86400000)
#define THRESHOLD_MS 50
#define PLUGIN_FUNCTIONS 24

enum version {
    V1_0,
    V1_1,
    V1_2,
    V1_3,
    VERSIONS,
};

static const struct machine {
    const char *device; /* NULL where the daemon does not know it */
    const char *gpu;
    const char *cpu;
    double frame_ms;
    double hiccups; /* against a typical machine */
} machines[] = {
    {"Steam Deck", "AMD Custom GPU 0405", "AMD Custom APU 0405", 22, 1.6},
    {"Steam Deck OLED", "AMD Custom GPU 0932", "AMD Custom APU 0932", 18, 1.1},
    {"MS-7C91", "NVIDIA GeForce RTX 3060", "AMD Ryzen 5 5600X", 11, 0.6},
    {"ThinkPad T14", "Intel Iris Xe Graphics", "Intel Core i5-1135G7", 27, 2.2},
    {NULL, "AMD Radeon RX 7800 XT", "AMD Ryzen 7 7800X3D", 8.3, 0.4},
    {"<img src=x onerror=alert(1)>", "\"quoted\" & 'GPU'", "CPU", 16.7, 1},
};

static const struct {
    const char *name;
    double load;
} scenes[] = {
    {"menu", 0.7},  {"harbor", 1},  {"forest", 1.15},
    {"caves", 0.9}, {"boss", 1.35}, {"<script>alert(1)</script> שלום", 1},
};

static const struct culprit {
    const char *sample; /* in sampled/game.c; "" is a plugin's function, and NULL no stack */
    enum proto_cause cause;
    const char *zone;
    double lost_ms; /* the median */
    double shares[VERSIONS];
} culprits[] = {
    {"path", PROTO_CAUSE_CPU, NULL, 30, {0.3, 0.3, 0.3, 0.3}},
    {"lock", PROTO_CAUSE_BLOCKED, NULL, 70, {0.3, 0.3, 0, 0.35}},
    {"decode", PROTO_CAUSE_IO, NULL, 150, {0, 0, 0, 0.9}},
    {"", PROTO_CAUSE_CPU, NULL, 15, {0.2, 0.2, 0.15, 0.15}},
    {NULL, PROTO_CAUSE_SHADER, "pipelines", 60, {0.15, 0.1, 0.05, 0.05}},
    {NULL, PROTO_CAUSE_GPU, "shadows", 12, {0.06, 0.06, 0.06, 0.06}},
    {NULL, PROTO_CAUSE_SCHEDULER, NULL, 8, {0.05, 0.05, 0.05, 0.05}},
};

struct session {
    struct generated_game game;
    void (*take)(void *context, const char *json);
    void *context;

    uint64_t seed;
    char id[PROTO_UUID_SIZE];
    char player[PROTO_UUID_SIZE];
    enum version version;
    const struct machine *machine;
    double hiccups_per_ms; /* of a culprit whose share is 1 */
    size_t scene;
    int64_t started_ms;
    struct account account;
    struct hiccup_allowance allowance;
};

/* Above 0 and below 1. */
static double uniform(uint64_t *seed)
{
    return ((double)test_random_below(seed, 1U << 30) + 0.5) / (1U << 30);
}

static double log_normal(uint64_t *seed, double spread)
{
    double radius = sqrt(-2 * log(uniform(seed)));
    return exp(spread * radius * cos(2 * M_PI * uniform(seed)));
}

static void make_id(uint64_t *seed, char id[PROTO_UUID_SIZE])
{
    snprintf(id, PROTO_UUID_SIZE, "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx");
    for (char *digit = id; (digit = strchr(digit, 'x'));)
        *digit = "0123456789abcdef"[test_random_below(seed, 16)];
}

static struct event begin_event(const struct session *session, enum event_type type)
{
    struct event event = {
        .type = type,
        .samples = type != EVENT_CUT_REPORT,
        .properties = cJSON_CreateObject(),
        .context = cJSON_CreateObject(),
    };
    char version[8];
    snprintf(version, sizeof version, "1.%d", (int)session->version);
    json_add_text(json_child(event.context, "app"), "name", session->game.app);
    json_add_text(json_child(event.context, "app"), "version", version);
    json_add_text(json_child(event.context, "os"), "name", "Linux");
    json_add_text(event.context, "ip", "0.0.0.0");
    if (session->machine->device)
        json_add_text(json_child(event.context, "device"), "model", session->machine->device);
    /* The layer names the GPU only after the first frame. */
    if (type != EVENT_SESSION_START) {
        json_add_text(json_child(event.context, "gpu"), "name", session->machine->gpu);
        event.keys = cJSON_CreateObject();
        json_add_text(event.keys, "scene", scenes[session->scene].name);
    }
    json_add_text(event.properties, FIELD(session_id), session->id);
    json_add_text(event.properties, FIELD(source), "client");
    json_add_float(event.properties, FIELD(sample_rate), session->version == V1_0 ? 1 : 0.25);
    return event;
}

static void remove_later_fields(struct event *event)
{
    cJSON_DeleteItemFromObject(event->properties, FIELD(session_played_seconds));
    cJSON_DeleteItemFromObject(event->properties, FIELD(hiccups_with_stack));
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++)
        cJSON_DeleteItemFromObject(event->properties, cause_time_field(cause).text);
    if (event->window)
        window_strings_free(&event->window->strings);
}

static void send_event(struct session *session, struct event *event)
{
    char message_id[PROTO_UUID_SIZE];
    struct event_ids ids = {message_id, session->player, ""};
    event->unix_ms = session->started_ms + (int64_t)(session->account.played_ns / NS_PER_MS);
    if (session->version == V1_0)
        remove_later_fields(event);
    for (unsigned i = 0; i <= event->hiccup_count; i++) {
        bool is_hiccup_event = i < event->hiccup_count;
        if (is_hiccup_event && test_random_below(&session->seed, 50) == 0)
            continue;
        make_id(&session->seed, message_id);
        char *json =
            is_hiccup_event ? event_render_hiccup(event, i, &ids) : event_render(event, &ids);
        session->take(session->context, json);
        free(json);
    }
    event_free(event);
}

/* Frees `text`. */
static void add_own_text(cJSON *json, const char *key, char *text)
{
    json_add_text(json, key, text);
    free(text);
}

static char *stack_of(const struct sampled_build *build, const char *sample, unsigned index)
{
    if (build->samples)
        return xstrdup(sampled_stack(build, sample, index));
    return xprintf("0:%x00+%x 0:1100+2c", (unsigned)*sample, 16 + index);
}

static void add_stack(struct session *session, const char *sample, cJSON *properties)
{
    const struct sampled_build *build = &session->game.builds[session->version == V1_3];
    /* Each machine has a libc of its own. */
    add_own_text(
        properties, FIELD(hiccup_modules),
        xprintf("game:elf:%s:game;system:elf:0123%02tx:libc.so.6;game:elf:77aa01:plugin.so",
                build->id                  ? build->id
                : session->version == V1_3 ? "b2b2"
                                           : "a1a1",
                session->machine - machines));
    unsigned variant = (unsigned)test_random_below(&session->seed, 2);
    char *stack = *sample
                      ? stack_of(build, sample, strcmp(sample, "path") ? 0 : variant)
                      : xprintf("2:%x00+1c 2:9000+40",
                                1 + (unsigned)(PLUGIN_FUNCTIONS * pow(uniform(&session->seed), 3)));
    add_own_text(properties, FIELD(hiccup_stack_id),
                 xprintf("%016jx", (uintmax_t)hash_set_key(stack)));
    bool in_libc = !strcmp(sample, "lock") || !strcmp(sample, "decode");
    add_own_text(properties, FIELD(hiccup_stack),
                 xprintf("%s%s", in_libc ? "1:cf500+45 " : "", stack));
    free(stack);
    if (!strcmp(sample, "decode"))
        json_add_text(properties, FIELD(hiccup_file),
                      variant ? "data/terrain.pak" : "data/ships.pak");
    if (!strcmp(sample, "lock")) {
        json_add_text(properties, FIELD(hiccup_holder_thread), "saver");
        add_own_text(properties, FIELD(hiccup_holder_stack), stack_of(build, "holder", 0));
    }
}

static void add_hiccup(struct session *session, struct window *window,
                       const struct culprit *culprit)
{
    struct window_hiccup hiccup = {
        .frame = window_frames(window) + 1,
        .position = window_frames(window),
        .cause = culprit->cause,
        .has_stack = culprit->sample,
        .properties = cJSON_CreateObject(),
        .strings = cJSON_CreateObject(),
    };
    json_add_text(hiccup.strings, "scene", scenes[session->scene].name);
    json_add_text(hiccup.properties, FIELD(hiccup_zone), culprit->zone);
    if (culprit->sample)
        add_stack(session, culprit->sample, hiccup.properties);
    window_hiccups_add(&window->hiccups, hiccup);
}

static void add_frame(struct session *session, struct window *window)
{
    double load = scenes[session->scene].load;
    double ms = session->machine->frame_ms * load * (0.9 + 0.3 * pow(uniform(&session->seed), 4));
    double chance = uniform(&session->seed);
    for (size_t i = 0; i < COUNT_OF(culprits) && chance > 0; i++) {
        chance -= session->hiccups_per_ms * ms * load * load * culprits[i].shares[session->version];
        if (chance <= 0) {
            ms = THRESHOLD_MS + 0.1 + culprits[i].lost_ms * log_normal(&session->seed, 0.6);
            add_hiccup(session, window, &culprits[i]);
        }
    }
    window_add_gpu(window, window_frames(window), MS(fmin(ms, 30) * 0.7));
    window_add(window, FAMILY_CPU, MS(ms * 0.8));
    window_add(window, FAMILY_PRESENT, MS(ms));
}

/* Plays that share of an interval, and sends its report. */
static void play_window(struct session *session, struct event event, enum window_end end,
                        double share)
{
    struct window *window = event.window = xcalloc(1, sizeof *window);
    window->end = end;
    window->cpu_measured = true;
    window->lost = test_random_below(&session->seed, 100) == 0 ? 7 : 0;
    window_raise_threshold(window, THRESHOLD_MS * 1e6);
    window_strings_set(&window->strings, "scene", 0, scenes[session->scene].name);
    while ((double)window_played_ns(window) < share * session->game.interval_s * 1e9) {
        /* A scene lasts about eight windows. */
        if (window_frames(window) > 0 &&
            uniform(&session->seed) < session->machine->frame_ms / 8e3 / session->game.interval_s) {
            session->scene =
                test_random_below(&session->seed, COUNT_OF(scenes) - !session->game.odd_names);
            window_strings_set(&window->strings, "scene", window_frames(window),
                               scenes[session->scene].name);
        }
        add_frame(session, window);
    }
    json_add_text(event.keys, "scene", scenes[session->scene].name);
    json_add_float(event.properties, FIELD(system_used_memory),
                   900 * scenes[session->scene].load + (double)session->account.played_ns / 1e10);

    struct report_config config = {.causes = true, .hiccup_events = session->version != V1_0};
    hiccup_events_add(&event, &config, session->account.played_ns, &session->allowance);
    account_report(&session->account, window, event.properties);
    if (end == WINDOW_SESSION_END)
        account_describe(&session->account, account_frames(&session->account), event.properties);
    send_event(session, &event);
}

static void send_hang(struct session *session)
{
    struct event event = begin_event(session, EVENT_HANG);
    json_add_float(event.properties, FIELD(duration), 5);
    json_add_text(event.properties, FIELD(cause), "blocked");
    json_add_float(event.properties, FIELD(session_played_seconds),
                   (double)session->account.played_ns / 1e9);
    send_event(session, &event);
}

static void play_session(struct session *session)
{
    const struct generated_game *game = &session->game;
    struct event start = begin_event(session, EVENT_SESSION_START);
    json_add_text(start.properties, FIELD(system_cpu_model), session->machine->cpu);
    send_event(session, &start);

    uint64_t reports = game->even_sessions
                           ? game->reports
                           : 1 + test_random_below(&session->seed, 2 * game->reports - 1);
    for (uint64_t i = 0; i < reports; i++) {
        play_window(session, begin_event(session, EVENT_PERFORMANCE_REPORT), WINDOW_INTERVAL, 1);
        if (test_random_below(&session->seed, 200) == 0)
            send_hang(session);
        if (test_random_below(&session->seed, 25) == 0 && session->version != V1_0)
            play_window(session, begin_event(session, EVENT_CUT_REPORT), WINDOW_CUT_REPORT, 0.6);
    }
    uint64_t ending = test_random_below(&session->seed, 100);
    if (ending >= 97)
        return;
    struct event end = begin_event(session, EVENT_SESSION_END);
    json_add_text(end.properties, FIELD(end_reason),
                  ending < 4   ? "abnormal"
                  : ending < 6 ? "unknown"
                               : "exit");
    play_window(session, end, WINDOW_SESSION_END, uniform(&session->seed));
}

static struct generated_game with_defaults(struct generated_game game)
{
    game.app = game.app ? game.app : "game";
    game.sessions = game.sessions ? game.sessions : 400;
    game.reports = game.reports ? game.reports : 8;
    game.interval_s = game.interval_s ? game.interval_s : 15;
    game.days = game.days ? game.days : 28;
    game.hiccups_per_min = game.hiccups_per_min > 0 ? game.hiccups_per_min : 1.5;
    return game;
}

void generated_session(const struct generated_game *game, unsigned index,
                       void (*take)(void *context, const char *json), void *context)
{
    struct session session = {.game = with_defaults(*game), .take = take, .context = context};
    game = &session.game;
    session.seed = hash_set_key(game->app) + (game->seed << 32) + index;
    session.seed = test_random(&session.seed);
    make_id(&session.seed, session.id);

    /* A player has about three sessions, all on one machine. */
    uint64_t player_seed = 1 + test_random_below(&session.seed, game->sessions / 3 + 1);
    make_id(&player_seed, session.player);
    session.machine =
        &machines[test_random_below(&player_seed, COUNT_OF(machines) - !game->odd_names)];
    session.hiccups_per_ms =
        game->hiccups_per_min / 60e3 * session.machine->hiccups * log_normal(&session.seed, 0.5);

    /* Players take a while to update. */
    double progress = (index + uniform(&session.seed)) / game->sessions;
    session.version =
        (enum version)fmax(0, VERSIONS * progress - 0.5 * pow(uniform(&session.seed), 3));
    int64_t day = unix_ms() / DAY_MS - game->days + (int64_t)(progress * game->days);
    double day_part = fmod(progress * game->days, 1);
    bool is_last_day = progress * game->days >= game->days - 1;
    if (index % 20 == 0 && !is_last_day)
        session.started_ms = (day + 1) * DAY_MS - INT64_C(1500) * game->interval_s;
    else
        session.started_ms = day * DAY_MS + (int64_t)(day_part * 0.9 * (double)DAY_MS);
    play_session(&session);
}

void generated_game_build(struct generated_game *game)
{
    game->builds[0] = sampled_build("v1", "gcc", "game.c");
    game->builds[1] = sampled_build("v2", "gcc -DCHANGED", "game.c");
}

static void write_line(void *file, const char *json)
{
    fprintf(file, "%s\n", json);
}

void generated_write(const struct generated_game *game, const char *path)
{
    FILE *file = fopen(path, "we");
    if (!file)
        test_fail("cannot write %s", path);
    for (unsigned i = 0; i < with_defaults(*game).sessions; i++)
        generated_session(game, i, write_line, file);
    if (fclose(file) != 0)
        test_fail("cannot write %s", path);
}
