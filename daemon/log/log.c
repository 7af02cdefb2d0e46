#include "daemon/log/log.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void log_sink(char *line)
{
    /* Drop the line if stderr would block: a stalled reader must not stall the event loop. */
    struct pollfd stream = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (line && poll(&stream, 1, 0) != 0)
        fputs(line, stderr);
    free(line);
}
