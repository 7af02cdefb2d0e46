/* signal_counter: prints "ready", and then a line for each signal. It exits after SIGALRM. */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>

int main(void)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    setlinebuf(stdout);
    puts("ready");
    bool ending = false;
    for (;;) {
        int number = sigtimedwait(&signals, NULL, ending ? &(struct timespec){0} : NULL);
        if (number < 0 && ending)
            return 0;
        if (number == SIGALRM)
            ending = true;
        else if (number > 0)
            printf("signal %d\n", number);
    }
}
