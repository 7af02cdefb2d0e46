#include "daemon/service.h"

#include <inttypes.h>
#include <stdio.h>

#ifdef HAVE_SYSTEMD
#include <systemd/sd-daemon.h>
#endif

void service_open(struct service *service, uv_loop_t *loop)
{
    *service = (struct service){0};
    uv_timer_init(loop, &service->watchdog);
#ifdef HAVE_SYSTEMD
    int count = sd_listen_fds(true);
    service->first_socket = SD_LISTEN_FDS_START;
    service->socket_count = count > 0 ? count : 0;
    if (sd_watchdog_enabled(true, &service->watchdog_us) <= 0)
        service->watchdog_us = 0;
#endif
}

void service_close(struct service *service)
{
    service->watchdog_us = 0;
    uv_close((uv_handle_t *)&service->watchdog, NULL);
}

void service_notify(const char *state)
{
#ifdef HAVE_SYSTEMD
    sd_notify(false, state);
#else
    (void)state;
#endif
}

static void on_watchdog(uv_timer_t *timer)
{
    (void)timer;
    service_notify("WATCHDOG=1");
}

void service_set_active(struct service *service, bool active)
{
    if (!service->watchdog_us)
        return;
    char state[48];
    snprintf(state, sizeof state, "WATCHDOG_USEC=%" PRIu64, active ? service->watchdog_us : 0);
    service_notify(state);
    uint64_t period_ms = service->watchdog_us / 2000 + 1;
    if (active)
        uv_timer_start(&service->watchdog, on_watchdog, period_ms, period_ms);
    else
        uv_timer_stop(&service->watchdog);
}
