#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "server/api/api.h"
#include "server/base/log.h"
#include "server/commands/command.h"
#include "server/http/auth.h"
#include "server/http/files.h"
#include "server/http/http.h"
#include "server/http/listen.h"

static const struct route *const routes[] = {login_routes, api_routes, file_routes, NULL};

/* Must come before any thread starts, since threads inherit the mask. */
static int watch_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

int command_serve(const struct settings *settings, const struct arguments *arguments)
{
    (void)arguments;
    int signal_fd = watch_signals();
    struct store *store = command_open_store(settings, true);
    if (!store)
        return EXIT_FAILURE;
    int listen_fd = listen_on(settings->listen);
    struct http *http = listen_fd < 0 ? NULL : http_start(store, routes, listen_fd);
    if (http) {
        char *address = listen_address(listen_fd);
        log_info("listening on http%s://%s", *settings->tls_certificate_file ? "s" : "", address);
        free(address);
        http_serve_until(http, signal_fd);
        http_stop(http);
    }
    store->ops->close(store);
    close(signal_fd);
    return http ? EXIT_SUCCESS : EXIT_FAILURE;
}
