/* The few lines on stderr with which a launch ends. */
#ifndef CLI_LAUNCH_SUMMARY_H
#define CLI_LAUNCH_SUMMARY_H

#include <stdint.h>

enum summary_result {
    SUMMARY_PRINTED,
    SUMMARY_EMPTY_SESSION,
    SUMMARY_EMPTY_LINKED_SESSION,
    SUMMARY_NO_SESSION,
};

/* Sums up that launch's stored reports from `since_ms` on, if they have frames. */
enum summary_result summary_print(const char *launch_id, int64_t since_ms);

#endif
