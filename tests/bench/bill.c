/* What a played hour sends: a linked game at about 60 fps, with GPU times and three keys. */
#include <hiccup.h>

#include "common/base/compress.h"
#include "tests/support/rig.h"
#include "tests/support/table.h"

#define HOUR_NS (3600 * NS_PER_S)
#define FRAMES_PER_HICCUP 1000
#define FRAMES_PER_FLUSH 512

static uint64_t between_ms(uint64_t *seed, double low, double high)
{
    return MS(low) + test_random_below(seed, MS(high - low));
}

static void play_an_hour(void)
{
    hiccup_init("night-drive", "1.4.0");
    hiccup_set_string(HICCUP_KEY_SCENE, "harbour");
    hiccup_set_string(HICCUP_KEY_QUALITY_LEVEL, "high");
    hiccup_set_int(HICCUP_KEY_PLAYER_COUNT, 1);
    for (uint64_t frame = 1, seed = 1, played_ns = 0; played_ns < HOUR_NS; frame++) {
        uint64_t stall_ns = frame % FRAMES_PER_HICCUP ? 0 : between_ms(&seed, 40, 200);
        uint64_t interval_ns = between_ms(&seed, 13, 20) + stall_ns;
        uint64_t number = hiccup_frame_submit(between_ms(&seed, 5, 13) + stall_ns, interval_ns);
        hiccup_frame_gpu(number, between_ms(&seed, 7, 13));
        played_ns += interval_ns;
        if (frame % FRAMES_PER_FLUSH == 0)
            hiccup_flush(PATIENCE_S * 1000);
    }
    hiccup_shutdown();
}

/* The size with `gzip = true` of each `count` lines as one request. */
static size_t zipped_size(const char *lines, unsigned count)
{
    size_t total = 0;
    for (const char *start = lines, *end = lines; *start; start = end) {
        for (unsigned i = 0; i < count && *end; i++)
            end = strchr(end, '\n') + 1;
        struct buffer zipped = compress_bytes(COMPRESS_GZIP, start, (size_t)(end - start));
        total += zipped.size;
        buffer_free(&zipped);
    }
    return total;
}

static void measure(unsigned interval_s, const char *samples)
{
    struct rig rig = rig_start(test_printf("interval = %u\nsamples = %s", interval_s, samples));
    play_an_hour();
    const char *session = get_text(rig_event(&rig, "session_end", 0), "session_id");
    const char *events = RUN_OK(HICCUP, "events", "--json", "--session", session);
    unsigned per_minute = interval_s < 60 ? 60 / interval_s : 1;
    table_add(test_printf("`interval = %u`, `samples = %s`", interval_s, samples),
              test_printf("%zu, %zu, %zu", json_array_size(receiver_events(rig.receiver, NULL)),
                          strlen(events) / KIB, zipped_size(events, per_minute) / KIB));
    rig_stop(&rig);
}

int main(void)
{
    sandbox_enter();
    table_section("A played hour: events, KiB, and KiB with gzip");
    measure(15, "true");
    measure(15, "false");
    measure(60, "false");
    measure(300, "false");
    return 0;
}
