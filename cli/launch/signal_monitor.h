/*
 * Tells a signal to the launcher alone from one to its whole process group, which the game has had
 * too. The kernel does not say which it was, so an idle child in the same group is asked.
 */
#ifndef CLI_LAUNCH_SIGNAL_MONITOR_H
#define CLI_LAUNCH_SIGNAL_MONITOR_H

#include <stdbool.h>
#include <sys/types.h>

/* All zero while no monitor runs. */
struct signal_monitor {
    pid_t pid;
    int socket;
};

/* The signals in question must be blocked. `command` is the end of the program's own argv. */
void signal_monitor_start(struct signal_monitor *monitor, char **command);

/* Whether the monitor got that signal from that process too. Returning false takes 50 ms. */
bool signal_monitor_received(struct signal_monitor *monitor, int number, pid_t sender);

void signal_monitor_stop(struct signal_monitor *monitor);

/* Call it for each child that was reaped elsewhere. */
void signal_monitor_child_reaped(struct signal_monitor *monitor, pid_t pid);

#endif
