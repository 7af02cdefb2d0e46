/* Starting the layer's session, as the environment describes it. */
#include <hiccup.h>
#include <stdlib.h>

#include "client/layer/name.h"
#include "client/layer/private.h"
#include "proto/private.h"
#include "proto/text.h"

#define MAX_ARGUMENT_BYTES 65536 /* Java's class path comes before the game */

static void copy_variable(char *out, size_t size, const char *name)
{
    const char *value = getenv(name);
    proto_text_copy(out, size, value ? value : "");
}

static void find_own_name(char out[PROTO_NAME_SIZE])
{
    char *arguments = calloc(1, MAX_ARGUMENT_BYTES + 1);
    int fd = arguments ? open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC) : -1;
    ssize_t size = fd < 0 ? 0 : read(fd, arguments, MAX_ARGUMENT_BYTES);
    if (size > 0)
        name_from_arguments(arguments, (size_t)size, out);
    else
        name_from_arguments(program_invocation_name, strlen(program_invocation_name) + 1, out);
    if (fd >= 0)
        close(fd);
    free(arguments);
}

/* Replaces strtod(), which follows the game's locale. Returns 0 unless `text` is a decimal. */
static double parse_number(const char *text)
{
    double digits = 0, divisor = 0;
    for (; text && *text; text++) {
        if (*text >= '0' && *text <= '9') {
            digits = digits * 10 + (*text - '0');
            divisor *= 10;
        } else if ((*text == '.' || *text == ',') && divisor == 0) {
            divisor = 1;
        } else {
            return 0;
        }
    }
    return divisor > 0 ? digits / divisor : digits;
}

struct proto_layer *session_start(void)
{
    char app[PROTO_NAME_SIZE], version[PROTO_NAME_SIZE];
    copy_variable(app, sizeof app, PROTO_LAYER_ENV_APP);
    copy_variable(version, sizeof version, PROTO_LAYER_ENV_APP_VERSION);
    if (!*app)
        find_own_name(app);
    if (hiccup_private_v1.init(app, version, PROTO_SOURCE_LAYER) != 0)
        return NULL;
    struct proto_layer *shm = hiccup_private_v1.share(PROTO_ADDON_LAYER, sizeof *shm);
    if (!shm) {
        hiccup_shutdown();
        return NULL;
    }
    hiccup_set_target_fps(parse_number(getenv(PROTO_LAYER_ENV_TARGET_FPS)));
    copy_variable(shm->launch_id, PROTO_UUID_SIZE, PROTO_LAYER_ENV_LAUNCH_ID);
    proto_publish(&shm->version, PROTO_LAYER_VERSION);
    return shm;
}

uint64_t session_skip_ns(void)
{
    const double year_s = 365 * 24 * 3600.0;
    double seconds = parse_number(getenv(PROTO_LAYER_ENV_SKIP));
    return (uint64_t)((seconds < year_s ? seconds : year_s) * 1e9);
}
