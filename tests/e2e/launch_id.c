/* The layer of 0.1.0 has its launch's id only in its add-on memory. The test plays such a layer. */
#include <hiccup.h>

#include "proto/layer.h"
#include "proto/private.h"
#include "tests/support/rig.h"

#define LAUNCH_ID "0f8fad5b-d9cb-469f-a165-70867728950e"

START_TEST(reports_and_hiccups_have_the_id_that_the_layer_gave)
{
    struct rig rig = rig_start("interval = 1s");
    ck_assert_int_eq(hiccup_private_v1.init("game", "1", PROTO_SOURCE_LAYER), 0);
    struct proto_layer *layer = hiccup_private_v1.share(PROTO_ADDON_LAYER, sizeof *layer);
    memcpy(layer->launch_id, LAUNCH_ID, sizeof LAUNCH_ID);
    proto_publish(&layer->version, PROTO_LAYER_VERSION);
    play_frames(11, MS(100));
    hiccup_shutdown();

    static const char *const names[] = {"hiccup", "performance_report", "session_end"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        ck_assert_str_eq(get_text(rig_event(&rig, names[i], 0), "session_launch_id"), LAUNCH_ID);
    rig_stop(&rig);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, reports_and_hiccups_have_the_id_that_the_layer_gave);
}
