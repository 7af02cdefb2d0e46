/* From a sampler's reply to an event's fields. */
#ifndef DAEMON_PROBES_STACKS_REPLY_H
#define DAEMON_PROBES_STACKS_REPLY_H

#include "common/base/json.h"
#include "daemon/sampler/messages.h"

/* Whether each text has the form that its field promises, and is safe to use. */
bool reply_is_valid(const struct sampler_reply *reply);

/* Each returns new properties. */
cJSON *reply_to_properties(const struct sampler_reply *reply, bool file_names);
cJSON *missing_to_properties(enum stack_missing missing);

#endif
