#include "tests/support/playtest.h"

#include <math.h>

#include "daemon/report/event.h"
#include "daemon/store/private.h"
#include "tests/support/rig.h"

struct run {
    struct playtest playtest;
    unsigned session;
    char session_id[PROTO_UUID_SIZE];
    FILE *file;
    struct store *store;
};

static void make_id(struct run *run, char out[PROTO_UUID_SIZE])
{
    uint8_t bytes[16];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)test_random(&run->playtest.seed);
    proto_uuid_format(bytes, out);
}

static double uniform(struct run *run)
{
    return ldexp((double)(test_random(&run->playtest.seed) >> 11), -53);
}

static void add_numbered(cJSON *parent, const char *key, const char *kind, const struct run *run)
{
    char *name =
        xprintf("%s %u", kind, run->playtest.first_gpu + run->session % run->playtest.gpus);
    json_add_text(parent, key, name);
    free(name);
}

static struct event new_event(const struct run *run, enum event_type type)
{
    const struct playtest *playtest = &run->playtest;
    struct event event = {
        .type = type,
        .unix_ms = unix_ms() - (int64_t)playtest->days_ago * 86400000,
        .properties = cJSON_CreateObject(),
        .context = cJSON_CreateObject(),
    };
    json_add_text(json_child(event.context, "app"), "name", playtest->app);
    json_add_text(json_child(event.context, "app"), "version", playtest->version);
    add_numbered(json_child(event.context, "gpu"), "name", "GPU", run);
    add_numbered(json_child(event.context, "device"), "model", "Device", run);
    json_add_text(event.properties, "session_id", run->session_id);
    json_add_text(event.properties, "source", playtest->source);
    json_add_float(event.properties, "sample_rate", 1);
    return event;
}

static void emit(struct run *run, struct event *event)
{
    char id[PROTO_UUID_SIZE];
    make_id(run, id);
    char *json = event_render(event, &(struct event_ids){id, run->session_id, ""});
    /* As written, and so into the properties, which come last. */
    if (event->window && run->playtest.keys) {
        char *bare = json;
        json = xprintf("%.*s,%s}", (int)strlen(bare) - 2, bare, run->playtest.keys + 1);
        free(bare);
    }
    if (run->file)
        fprintf(run->file, "%s\n", json);
    else
        store_add(run->store, &(struct store_record){STORE_EVENT,
                                                     STORE_HISTORY,
                                                     {getuid(), run->playtest.app},
                                                     run->playtest.version,
                                                     run->session_id,
                                                     EVENT_NAME(event->type),
                                                     event->unix_ms,
                                                     json});
    free(json);
    event_free(event);
}

static void add_window(struct run *run, struct event *event, unsigned index)
{
    const struct playtest *playtest = &run->playtest;
    struct window *window = event->window = xcalloc(1, sizeof *window);
    window->end = index < playtest->reports ? WINDOW_INTERVAL : WINDOW_SESSION_END;
    window_raise_threshold(window, (double)MS(playtest->threshold_ms));
    double usual_ms = 16.7 * (1 + playtest->slow_percent / 100.0);
    if (playtest->scattered)
        usual_ms *= 0.5 + uniform(run);
    for (unsigned i = 0; i < playtest->frames + playtest->hiccups; i++) {
        double noise = playtest->scattered ? uniform(run) + uniform(run) + uniform(run) - 1.5 : 0;
        double ms = i < playtest->frames ? usual_ms * exp(noise / 4) : PLAYTEST_HICCUP_MS;
        window_add(window, FAMILY_PRESENT, MS(ms));
        window_add(window, FAMILY_CPU, MS(ms / 4));
        window_add(window, FAMILY_GPU, MS(ms / 2));
    }
    json_add_int(event->properties, "report_index", index);
    json_add_int(event->properties, "hiccups_cause_shader", playtest->hiccups);
    json_add_int(event->properties, "hiccups_cause_unknown", 0);
    json_add_text(event->properties, "scene", index % 2 ? "cave" : "town");
}

static void play_session(struct run *run)
{
    make_id(run, run->session_id);
    struct event event = new_event(run, EVENT_SESSION_START);
    add_numbered(event.properties, "system_cpu_model", "CPU", run);
    emit(run, &event);

    for (unsigned i = 0; i < run->playtest.reports; i++) {
        event = new_event(run, EVENT_PERFORMANCE_REPORT);
        add_window(run, &event, i);
        emit(run, &event);
    }
    bool crashes = run->session < run->playtest.crashes;
    if (crashes) {
        event = new_event(run, EVENT_HANG);
        json_add_float(event.properties, "duration", 5);
        json_add_text(event.properties, "scene", "cave");
        emit(run, &event);
    }
    event = new_event(run, EVENT_SESSION_END);
    add_window(run, &event, run->playtest.reports);
    json_add_text(event.properties, "end_reason", crashes ? "abnormal" : "exit");
    emit(run, &event);
}

static void play(struct run *run)
{
    struct playtest *playtest = &run->playtest;
    playtest->app = playtest->app ? playtest->app : "game";
    playtest->source = playtest->source ? playtest->source : "client";
    playtest->frames = playtest->frames ? playtest->frames : 60;
    playtest->gpus = playtest->gpus ? playtest->gpus : 1;
    playtest->threshold_ms = playtest->threshold_ms ? playtest->threshold_ms : 50;
    for (const char *at = playtest->version; *at; at++)
        playtest->seed = test_random(&playtest->seed) + (unsigned char)*at;
    for (; run->session < playtest->sessions; run->session++)
        play_session(run);
}

void playtest_write(const char *path, struct playtest playtest)
{
    struct run run = {.playtest = playtest, .file = fopen(path, "ae")};
    if (!run.file)
        test_fail("cannot write %s", path);
    play(&run);
    fclose(run.file);
}

void playtest_store(const char *state_dir, struct playtest playtest)
{
    struct run run = {.playtest = playtest};
    struct buffer why = {0};
    if (store_open(&run.store, state_dir, STORE_OWNER, &why) != 0)
        test_fail("%s", buffer_text(&why));
    store_set_limit(run.store, 1024 * MIB);
    store_begin(run.store, STORE_WRITES);
    play(&run);
    if (store_end(run.store, &why) != 0)
        test_fail("%s", buffer_text(&why));
    store_close(run.store);
    buffer_free(&why);
}

json_t *parse_output(const char *text)
{
    json_t *json = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    if (!json)
        test_fail("not JSON: %s", text);
    return test_keep(json);
}

json_t *parse_lines(const char *text)
{
    json_t *lines = test_keep(json_array());
    char *rest = test_keep(xstrdup(text));
    for (const char *line; (line = strsep(&rest, "\n")) && *line;)
        json_array_append(lines, parse_output(line));
    return lines;
}

double figure(const json_t *comparison, const char *metric, const char *side, const char *part)
{
    return get_float(get_member(get_member(get_member(comparison, "metrics"), metric), side), part);
}
