#ifndef TESTS_SUPPORT_SPLIT_WINDOW_H
#define TESTS_SUPPORT_SPLIT_WINDOW_H

/*
 * The `keys` of a playtest with two hiccups in a window. Its scene has an awkward value with both
 * hiccups, then "town", and is unknown for ten frames. Its quality level is unknown throughout.
 */
#define SPLIT_WINDOW_KEYS                                                                     \
    "{\"id\":\"y\",\"quality_level\":\"high\",\"frame_parts\":\"["                            \
    "{\\\"key\\\":\\\"scene\\\",\\\"value\\\":\\\"bo\\\\\\\"ss{\\\\\\\"key\\\\\\\":\\\","     \
    "\\\"total_time\\\":0.367,\\\"present_samples_amount\\\":12,"                             \
    "\\\"present_hiccups_in_thousand_frames\\\":2,\\\"present_hiccups_excess_time\\\":100.0," \
    "\\\"present_frame_time_histogram\\\":\\\"5:0:129J82B\\\","                               \
    "\\\"hiccups_cause_shader\\\":2},"                                                        \
    "{\\\"key\\\":\\\"scene\\\",\\\"value\\\":\\\"town\\\",\\\"total_time\\\":0.668,"         \
    "\\\"present_samples_amount\\\":40,"                                                      \
    "\\\"present_frame_time_histogram\\\":\\\"5:0:129aN\\\",\\\"gpu_samples_amount\\\":40},"  \
    "{\\\"key\\\":\\\"scene\\\",\\\"total_time\\\":0.167,\\\"present_samples_amount\\\":10,"  \
    "\\\"present_frame_time_histogram\\\":\\\"5:0:129J\\\"},"                                 \
    "{\\\"key\\\":\\\"id\\\",\\\"value\\\":\\\"x\\\",\\\"total_time\\\":1.0,"                 \
    "\\\"present_samples_amount\\\":50},"                                                     \
    "{\\\"key\\\":\\\"id\\\",\\\"value\\\":\\\"y\\\",\\\"total_time\\\":0.202,"               \
    "\\\"present_samples_amount\\\":12},"                                                     \
    "{\\\"key\\\":\\\"quality_level\\\"}]\"}"

#endif
