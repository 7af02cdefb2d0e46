/* Any bytes as a remote settings file: they give limits that are safe to apply, or else a cause. */
#include <assert.h>
#include <stdlib.h>

#include "common/remote/settings.h"

static void check(struct remote_limits limits)
{
    assert(limits.sample_rate >= 0 && limits.sample_rate <= 1);
    assert(!limits.interval_ns ||
           (limits.interval_ns >= 100 * NS_PER_MS && limits.interval_ns <= 3600 * NS_PER_S));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct buffer why = {0};
    struct remote_settings *settings = remote_settings_parse((const char *)bytes, size, &why);
    assert(!settings == (why.size > 0));
    assert(why.size < 512);
    check(remote_settings_for(settings, "1.4"));
    for (size_t i = 0; settings && i < settings->version_count; i++) {
        const struct remote_version *version = &settings->versions[i];
        check(version->limits);
        assert(remote_settings_for(settings, version->name).interval_ns ==
               version->limits.interval_ns);
    }
    free(settings);
    buffer_free(&why);
    return 0;
}
