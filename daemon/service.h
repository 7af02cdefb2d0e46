/* Talking to systemd. Without it, or built without libsystemd, these do nothing. */
#ifndef DAEMON_SERVICE_H
#define DAEMON_SERVICE_H

#include <stdbool.h>
#include <uv.h>

struct service {
    uv_timer_t watchdog;
    uint64_t watchdog_us; /* 0 if there is none */
    int first_socket;
    int socket_count;
};

void service_open(struct service *service, uv_loop_t *loop);
void service_close(struct service *service);

/* Such as "READY=1". */
void service_notify(const char *state);

/* The watchdog runs only while there is work, since an idle daemon must never wake. */
void service_set_active(struct service *service, bool active);

#endif
