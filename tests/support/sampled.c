#include "tests/support/sampled.h"

#include "common/events/row.h"
#include "daemon/store/private.h"
#include "tests/support/process.h"

#define THRESHOLD_MS 50

struct sampled_build sampled_build(const char *name, const char *command, const char *source)
{
    static const char script[] =
        "mkdir -p $0/symbols && cd $0 && "
        "$1 -O2 -g -pie -fPIE -Wl,--build-id -D_GNU_SOURCE -I\"$2\" "
        "\"$2/tests/support/sampled/$3\" -o game && "
        "objcopy --only-keep-debug game symbols/game.debug && strip game && "
        "readelf -n game | awk '/Build ID/ { printf $3 }'";
    const char *id = RUN_OK("sh", "-c", script, name, command, SOURCE_DIR, source);
    return (struct sampled_build){
        .id = id,
        .modules = test_printf("game:elf:%s:game;system:elf:0123456789:libc.so.6", id),
        .samples = test_printf("\n%s", RUN_OK(test_printf("%s/game", name))),
    };
}

/* Returns the text after the name. */
static const char *find_sample(const struct sampled_build *build, const char *name, unsigned index)
{
    const char *start = test_printf("\n%s ", name), *at = build->samples;
    for (unsigned i = 0; i <= index; i++) {
        at = strstr(at, start);
        if (!at)
            test_fail("no sample '%s' in:%s", name, build->samples);
        at += strlen(start);
    }
    return at;
}

const char *sampled_stack(const struct sampled_build *build, const char *name, unsigned index)
{
    const char *line = find_sample(build, name, index), *stack = line + strcspn(line, " ") + 1;
    return test_printf("%.*s", (int)strcspn(stack, "\n"), stack);
}

long sampled_line(const struct sampled_build *build, const char *name)
{
    return strtol(find_sample(build, name, 0), NULL, 10);
}

static void begin_event(FILE *file, const char *name, const struct made_hiccup *hiccup)
{
    char id[PROTO_UUID_SIZE], now[TIMESTAMP_SIZE];
    uuid_random(id);
    timestamp_format(unix_ms(), now);
    fprintf(file,
            "{\"event\":\"%s\",\"messageId\":\"%s\",\"timestamp\":\"%s\","
            "\"context\":{\"app\":{\"name\":\"%s\",\"version\":\"%s\"}},"
            "\"properties\":{\"session_id\":\"%s\"",
            name, id, now, hiccup->app ? hiccup->app : "game",
            hiccup->version ? hiccup->version : "1", hiccup->session ? hiccup->session : "session");
}

void made_hiccup_write(const char *path, struct made_hiccup hiccup)
{
    FILE *file = fopen(path, "ae");
    if (!file)
        test_fail("cannot write %s", path);
    unsigned count = hiccup.count ? hiccup.count : 1;
    if (!hiccup.no_event) {
        begin_event(file, "hiccup", &hiccup);
        fprintf(file,
                ",\"hiccup_count\":%u,\"hiccup_lost_time\":%f,\"hiccup_max_time\":%f,\"hiccup_"
                "cause\":\"%s\"",
                count, count * hiccup.lost_ms, THRESHOLD_MS + hiccup.lost_ms,
                hiccup.cause ? hiccup.cause : "cpu");
        if (hiccup.stack)
            fprintf(file, ",\"hiccup_stack\":\"%s\",\"hiccup_modules\":\"%s\"", hiccup.stack,
                    hiccup.build->modules);
        fprintf(file, "%s}}\n", hiccup.more ? hiccup.more : "");
    }
    if (!hiccup.no_window) {
        begin_event(file, "performance_report", &hiccup);
        fprintf(file,
                ",\"total_time\":10.0,\"present_samples_amount\":600,"
                "\"present_frame_time_histogram\":\"5:0:129wB\","
                "\"present_hiccups_in_thousand_frames\":%u,\"present_hiccups_excess_time\":%f,"
                "\"present_hiccups_max\":%f}}\n",
                count, count * hiccup.lost_ms, THRESHOLD_MS + hiccup.lost_ms);
    }
    fclose(file);
}

void made_regression_write(unsigned sessions)
{
    struct sampled_build builds[] = {sampled_build("v1", "gcc", "game.c"),
                                     sampled_build("v2", "gcc -DCHANGED", "game.c")};
    static const struct {
        const char *sample, *cause;
        double lost_ms[2];
    } stutters[] = {
        {"path", "cpu", {90, 90}}, {"lock", "blocked", {10, 50}}, {"decode", "cpu", {0, 70}}};
    for (unsigned side = 0; side < 2; side++) {
        for (unsigned session = 0; session < sessions; session++) {
            for (size_t i = 0; i < COUNT_OF(stutters); i++) {
                struct made_hiccup hiccup = {
                    .version = side ? "2" : "1",
                    .session = test_printf("%u-%u", side, session),
                    .cause = stutters[i].cause,
                    .build = &builds[side],
                    .stack = sampled_stack(&builds[side], stutters[i].sample, 0),
                    .count = stutters[i].lost_ms[side] > 0 ? 4 + session % 3 : 0,
                    .lost_ms = stutters[i].lost_ms[side],
                };
                /* A version without the stutter plays as long, and has one short hiccup there. */
                if (hiccup.count == 0)
                    hiccup = (struct made_hiccup){.version = hiccup.version,
                                                  .session = hiccup.session,
                                                  .cause = "scheduler",
                                                  .lost_ms = 1};
                made_hiccup_write(side ? "b" : "a", hiccup);
            }
        }
    }
}

void made_events_store(const char *state_dir, const char *path)
{
    struct store *store;
    struct buffer why = {0};
    if (store_open(&store, state_dir, STORE_OWNER, &why) != 0)
        test_fail("%s", buffer_text(&why));
    store_set_limit(store, 1024 * MIB);
    store_begin(store, STORE_WRITES);
    char *lines = test_keep(xstrdup(test_read_file(path)));
    for (char *line; *(line = strsep(&lines, "\n"));) {
        const char *error;
        cJSON *row = row_parse(line, strlen(line), &error);
        store_add(store,
                  &(struct store_record){STORE_EVENT,
                                         STORE_HISTORY,
                                         {getuid(), json_get_text(row, "context_app_name", "")},
                                         json_get_text(row, "context_app_version", ""),
                                         json_get_text(row, "session_id", ""),
                                         json_get_text(row, "event", ""),
                                         unix_ms(),
                                         line});
        cJSON_Delete(row);
    }
    if (store_end(store, &why) != 0)
        test_fail("%s", buffer_text(&why));
    store_close(store);
    buffer_free(&why);
}
