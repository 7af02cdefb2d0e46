/* Any bytes as a config: they give settings that are safe to use and print, or else errors. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/config/config.h"

static struct config *parse(const void *bytes, size_t size)
{
    struct buffer errors = {0};
    FILE *file = fmemopen((void *)bytes, size, "r");
    struct config *config = config_parse(file, "/fuzz.conf", &errors);
    assert(!config == (errors.size > 0));
    fclose(file);
    buffer_free(&errors);
    return config;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct config *config = parse(bytes, size);
    if (!config)
        return 0;
    for (size_t i = 0; i <= config->app_count; i++) {
        const struct app_config *app = i ? &config->apps[i - 1] : &config->defaults;
        assert(config_for_app(config, app->name) == app);
        assert(app->report.interval_ns >= 100 * NS_PER_MS);
        assert(app->segment.sample_rate >= 0 && app->segment.sample_rate <= 1);
        for (size_t h = 0; h < app->segment.header_count; h++)
            assert(!strpbrk(app->segment.headers[h], "\r\n"));
    }

    char *text;
    FILE *out = open_memstream(&text, &size);
    config_print(config, out);
    fclose(out);
    assert(!strchr(text, '\033'));
    free(text);
    config_free(config);
    return 0;
}
