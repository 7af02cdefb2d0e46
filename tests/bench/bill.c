/* What a played hour sends: a linked game at about 60 fps, with GPU times and three keys. */
#include <hiccup.h>

#include "common/base/compress.h"
#include "tests/support/rig.h"
#include "tests/support/table.h"

#define HOUR_NS (3600 * NS_PER_S)
#define FRAMES_PER_WAIT 768

struct game {
    const char *name;
    unsigned frames_per_hiccup;
    unsigned frames_per_pause; /* 0 for never, as below */
    unsigned frames_per_scene;
};

static const struct game usual = {"", 1000, 0, 0};
static const struct game hard_cases[] = {
    {", a pause every 3 frames", 1000, 3, 0},
    {", a new scene every 300 frames", 1000, 0, 300},
    {", every frame a hiccup, a new scene every 20", 1, 0, 20},
};

static uint64_t between_ms(uint64_t *seed, double low, double high)
{
    return MS(low) + test_random_below(seed, MS(high - low));
}

/* hiccup_flush() would also send the cut windows that are waiting to be merged. */
static void wait_until_read(uint64_t frame)
{
    WAIT_UNTIL(strstr(RUN_OK(HICCUP, "status", "--json"),
                      test_printf("\"frames\":%ju,", (uintmax_t)frame)));
}

static void play_an_hour(const struct game *game)
{
    hiccup_init("night-drive", "1.4.0");
    hiccup_set_string(HICCUP_KEY_SCENE, "harbour");
    hiccup_set_string(HICCUP_KEY_QUALITY_LEVEL, "high");
    hiccup_set_int(HICCUP_KEY_PLAYER_COUNT, 1);
    for (uint64_t frame = 1, seed = 1, played_ns = 0; played_ns < HOUR_NS; frame++) {
        if (game->frames_per_pause && frame % game->frames_per_pause == 0)
            hiccup_end_window();
        if (game->frames_per_scene && frame % game->frames_per_scene == 0)
            hiccup_set_string(HICCUP_KEY_SCENE,
                              test_printf("level-%u", (unsigned)test_random_below(&seed, 100)));
        uint64_t stall_ns = frame % game->frames_per_hiccup ? 0 : between_ms(&seed, 40, 200);
        uint64_t interval_ns = between_ms(&seed, 13, 20) + stall_ns;
        uint64_t number = hiccup_frame_submit(between_ms(&seed, 5, 13) + stall_ns, interval_ns);
        hiccup_frame_gpu(number, between_ms(&seed, 7, 13));
        played_ns += interval_ns;
        if (frame % FRAMES_PER_WAIT == 0)
            wait_until_read(frame);
    }
    hiccup_shutdown();
}

/* The size with `gzip = true`, if the lines are spread evenly over that many requests. */
static size_t zipped_size(const char *lines, size_t line_count, unsigned requests)
{
    size_t total = 0, count = (line_count + requests / 2) / requests;
    for (const char *start = lines, *end = lines; *start; start = end) {
        for (size_t i = 0; i < count && *end; i++)
            end = strchr(end, '\n') + 1;
        struct buffer zipped = compress_bytes(COMPRESS_GZIP, start, (size_t)(end - start));
        total += zipped.size;
        buffer_free(&zipped);
    }
    return total;
}

static void measure(unsigned interval_s, const char *samples, const struct game *game)
{
    struct rig rig = rig_start(test_printf("interval = %u\nsamples = %s", interval_s, samples));
    play_an_hour(game);
    const char *session = get_text(rig_event(&rig, "session_end", 0), "session_id");
    const char *events = RUN_OK(HICCUP, "events", "--json", "--session", session);
    size_t count = json_array_size(receiver_events(rig.receiver, NULL));
    unsigned requests = 3600 / (interval_s < 60 ? 60 : interval_s);
    table_add(test_printf("`interval = %u`, `samples = %s`%s", interval_s, samples, game->name),
              test_printf("%zu, %zu, %zu", count, strlen(events) / KIB,
                          zipped_size(events, count, requests) / KIB));
    rig_stop(&rig);
}

int main(void)
{
    sandbox_enter();
    table_section("A played hour: events, KiB, and KiB with gzip");
    measure(15, "true", &usual);
    measure(15, "false", &usual);
    measure(60, "false", &usual);
    measure(300, "false", &usual);
    for (size_t i = 0; i < COUNT_OF(hard_cases); i++)
        measure(15, "false", &hard_cases[i]);
    return 0;
}
