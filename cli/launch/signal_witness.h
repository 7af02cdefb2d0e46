/*
 * Tells a signal to the launcher alone from one to its whole process group, which the game has had
 * too. The kernel does not say which it was, so an idle child in the same group is asked.
 */
#ifndef CLI_LAUNCH_SIGNAL_WITNESS_H
#define CLI_LAUNCH_SIGNAL_WITNESS_H

#include <stdbool.h>
#include <sys/types.h>

/* All zero is no witness. */
struct signal_witness {
    pid_t pid;
    int socket;
};

/* The signals in question must be blocked. `command` is the end of the program's own argv. */
void signal_witness_start(struct signal_witness *witness, char **command);

/* Whether the witness got that signal from that process too. A no takes 50 ms. */
bool signal_witness_saw(struct signal_witness *witness, int number, pid_t sender);

void signal_witness_stop(struct signal_witness *witness);

/* Call it for each child that was reaped elsewhere. */
void signal_witness_child_reaped(struct signal_witness *witness, pid_t pid);

#endif
