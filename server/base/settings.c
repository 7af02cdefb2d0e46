#include "server/base/settings.h"

#include <stdlib.h>

struct settings *settings_load(const char *path, struct buffer *errors)
{
    if (path) {
        buffer_printf(errors, "%s: this build reads no config file\n", path);
        return NULL;
    }
    struct settings *settings = xcalloc(1, sizeof *settings);
    *settings = (struct settings){xstrdup("127.0.0.1:8480"),
                                  xstrdup(""),
                                  xstrdup(""),
                                  xstrdup(""),
                                  xstrdup(""),
                                  30,
                                  0,
                                  1000,
                                  30 * NS_PER_S,
                                  2000,
                                  32 << 20,
                                  100,
                                  1000,
                                  10000,
                                  300 * NS_PER_S,
                                  0.01,
                                  UINT64_C(4) << 30,
                                  UINT64_C(64) << 30};
    return settings;
}

void settings_free(struct settings *settings)
{
    free(settings->listen);
    free(settings->data_dir);
    free(settings->public_url);
    free(settings->tls_certificate_file);
    free(settings->tls_key_file);
    free(settings);
}
