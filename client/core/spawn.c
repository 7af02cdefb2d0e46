/*
 * Starts a program so that the game cannot notice. fork() would copy the game's page tables and run
 * its atfork handlers. posix_spawn() would give it a child: a SIGCHLD, and a status for its wait().
 *
 * So a first process, which has no exit signal, starts the program in a second one and exits. Both
 * run in the game's memory while the calling thread is suspended, as after vfork(). One process
 * would not do, because execve() restores the exit signal.
 */
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "client/core/client.h"

#define STACK_BYTES ((size_t)64 * 1024)

/* ThreadSanitizer's clone() assumes a fork, and would reset its state in the game's memory. */
#ifdef __SANITIZE_THREAD__
int __clone(int (*body)(void *), void *stack, int flags, void *context, ...);
#define clone __clone
#endif

/* A sanitizer's state belongs to the calling thread, and knows nothing of these stacks. */
#define IN_CHILD __attribute__((no_sanitize("address", "thread")))

struct spawn {
    _Alignas(16) char stacks[2][STACK_BYTES];
    char *const *argv;
    int socket;
    bool keep_stderr;
    int error; /* set by either child */
    char *environment[];
};

IN_CHILD static int run_program(void *context)
{
    struct spawn *spawn = context;
    /* A new session is out of reach of the terminal's signals, and of the game's kill(0, …). */
    setsid();
    if (dup3(spawn->socket, STDIN_FILENO, 0) >= 0 && dup3(spawn->socket, STDOUT_FILENO, 0) >= 0) {
        if (!spawn->keep_stderr)
            close(STDERR_FILENO);
        execve(spawn->argv[0], spawn->argv, spawn->environment);
    }
    spawn->error = -errno;
    return 127;
}

IN_CHILD static int start_and_exit(void *context)
{
    struct spawn *spawn = context;
    pid_t pid = clone(run_program, spawn->stacks[1] + STACK_BYTES, CLONE_VM | CLONE_VFORK, spawn);
    if (pid < 0)
        spawn->error = -errno;
    else if (spawn->error)
        waitpid(pid, NULL, __WALL);
    return 0;
}

/* Steam's libraries and its overlay are meant for the game. */
static bool is_for_the_loader(const char *variable)
{
    static const char *const names[] = {"LD_LIBRARY_PATH=", "LD_PRELOAD=", "LD_AUDIT="};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strncmp(variable, names[i], strlen(names[i])))
            return true;
    return false;
}

static int start_children(struct spawn *spawn)
{
    /* None of the game's signal handlers may run in the children. */
    sigset_t all, mask;
    sigfillset(&all);
    int error = -pthread_sigmask(SIG_SETMASK, &all, &mask);
    if (error)
        return error;
    pid_t pid =
        clone(start_and_exit, spawn->stacks[0] + STACK_BYTES, CLONE_VM | CLONE_VFORK, spawn);
    error = pid < 0 ? -errno : spawn->error;
    if (pid > 0)
        waitpid(pid, NULL, __WALL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return error;
}

__attribute__((cold)) int spawn_detached(char *const argv[], int socket, bool keep_stderr)
{
    char **variables = environ;
    size_t count = 0;
    while (variables && variables[count])
        count++;
    size_t size = sizeof(struct spawn) + (count + 1) * sizeof(char *);
    struct spawn *spawn = map_over(NULL, size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1);
    if (spawn == MAP_FAILED)
        return -errno;

    spawn->argv = argv;
    spawn->socket = socket;
    spawn->keep_stderr = keep_stderr;
    for (size_t from = 0, to = 0; from < count; from++)
        if (!is_for_the_loader(variables[from]))
            spawn->environment[to++] = variables[from];
    int error = start_children(spawn);
    munmap(spawn, size);
    return error;
}
