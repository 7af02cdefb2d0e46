/* A real systemd in a throw-away root, which has this machine's /usr and the test's loopback. */
#ifndef TESTS_SUPPORT_CONTAINER_H
#define TESTS_SUPPORT_CONTAINER_H

#include "tests/support/rig.h"

/* Put before a command, these run it as one of two ordinary users. */
#define AS_PLAYER                                                                 \
    "setpriv --reuid=player --regid=player --clear-groups env HOME=/home/player " \
    "XDG_RUNTIME_DIR=/run/user/1000 "
#define AS_OTHER "setpriv --reuid=other --regid=other --clear-groups "

#define CONTAINER_GAME "/shared/steady_game /shared/stop"

/* Skips the test unless a container can run here. container_boot does that too. */
void test_needs_container(void);

/*
 * Moves the test into a network of its own, so call it before starting a receiver. The folder
 * `shared` is /shared inside, and holds steady_game. The container ends with the test.
 */
void container_boot(void);

/* A shell command, as root inside. */
pid_t container_start(const char *command, const char *log_path);
struct outcome container_try(const char *command);

/* Fails the test, showing the journal, unless the status is 0. Returns the standard output. */
const char *container_run(const char *command);

void container_write(const char *path, const char *text);

/* Writes FOLDER/hiccup/hiccupd.conf, with a short flush_interval. */
void container_configure(const char *folder, const char *endpoint, const char *interval);

/* What `systemctl show` says about the system's hiccupd.service. */
const char *container_service(const char *property);

#endif
