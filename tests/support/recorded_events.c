#include "tests/support/recorded_events.h"

#include <hiccup.h>

#include "tests/support/rig.h"

char *recorded_events(const char *app)
{
    struct rig rig = rig_start("session_events = false");
    uint64_t seed = 1;
    hiccup_init(app, "1.0");
    hiccup_set_string("scene", "town");
    for (int window = 0; window < RECORDED_WINDOWS; window++) {
        for (uint64_t played_ns = 0, ns; played_ns < 15 * NS_PER_S; played_ns += ns) {
            bool is_hiccup = played_ns == 0 && window % 4 == 0;
            ns = is_hiccup ? MS(90) : MS(15) + test_random_below(&seed, MS(3.3));
            hiccup_frame_gpu(hiccup_frame_submit(ns / 2, ns), ns / 3);
        }
        hiccup_flush(-1);
    }
    hiccup_shutdown();
    receiver_wait(rig.receiver, "performance_report", RECORDED_WINDOWS);
    char *lines = (char *)RUN_OK(HICCUP, "events", "--json");
    rig_stop(&rig);
    return lines;
}
