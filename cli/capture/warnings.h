/* What the user must know before trusting a capture's figures. */
#ifndef CLI_CAPTURE_WARNINGS_H
#define CLI_CAPTURE_WARNINGS_H

#include "cli/capture/summary.h"
#include "common/base/json.h"

/* Both add sentences to an array. This one says which rows were left out, and what is in doubt. */
void warn_of_rows(const struct capture *capture, cJSON *warnings);

/*
 * Says what the view leaves out, and if the presented and the displayed frames disagree. Returns 0
 * or -errno.
 */
int warn_of_view(const struct capture_view *view, const struct capture_summary *summary,
                 double threshold_ns, cJSON *warnings);

#endif
