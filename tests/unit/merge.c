/* What the probes' properties become when cut windows are merged. */
#include "daemon/report/merge.h"

#include "tests/support/test.h"

static struct event report_of(unsigned frames, uint64_t longest_ns, const char *properties)
{
    struct window *window = xcalloc(1, sizeof *window);
    window->threshold_ns = 50e6;
    for (unsigned i = 0; i < frames; i++) {
        window_add(window, FAMILY_CPU, MS(1));
        window_add(window, FAMILY_PRESENT, i ? MS(10) : longest_ns);
    }
    return (struct event){.window = window,
                          .properties = json_parse_verbatim(properties, strlen(properties))};
}

static const struct {
    const char *earlier; /* of three frames, the longest of 200 ms */
    const char *later;   /* of one frame of 100 ms */
    const char *merged;
} cases[] = {
    {"{\"frame_frees\":2}", "{\"frame_frees\":3}", "{\"frame_frees\":5}"},
    {"{}", "{\"frame_frees\":3}", "{}"},
    {"{\"hiccup_profile_losses\":2}", "{}", "{\"hiccup_profile_losses\":2}"},
    {"{\"gpu_pipeline_creation_time\":1.5}", "{\"gpu_pipeline_creation_time\":0.5}",
     "{\"gpu_pipeline_creation_time\":2.0}"},
    {"{\"gpu_barriers_per_frame\":10.0}", "{\"gpu_barriers_per_frame\":2.0}",
     "{\"gpu_barriers_per_frame\":8.0}"},
    {"{\"bottleneck\":\"cpu\"}", "{\"bottleneck\":\"cpu\"}", "{\"bottleneck\":\"cpu\"}"},
    {"{\"bottleneck\":\"cpu\"}", "{\"bottleneck\":\"gpu\"}", "{}"},
    {"{\"worst_hiccup_zone\":\"a\"}", "{\"worst_hiccup_zone\":\"b\"}",
     "{\"worst_hiccup_zone\":\"a\"}"},
    {"{}", "{\"worst_hiccup_zone\":\"b\"}", "{}"},
    {"{\"gpu_used_memory\":1.0}", "{\"gpu_used_memory\":2.0}", "{\"gpu_used_memory\":2.0}"},
};

START_TEST(each_property_merges_by_its_kind)
{
    struct event event = report_of(3, MS(200), cases[_i].earlier);
    struct event later = report_of(1, MS(100), cases[_i].later);
    merge_reports(&event, &later);
    ck_assert_uint_eq(window_frames(event.window), 4);
    ck_assert_str_eq(test_keep(json_print(event.properties)), cases[_i].merged);
    event_free(&event);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, each_property_merges_by_its_kind, 0, COUNT_OF(cases));
}
