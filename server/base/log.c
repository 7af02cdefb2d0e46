#include "server/base/log.h"

#include <stdio.h>
#include <stdlib.h>

void log_sink(char *line)
{
    if (line)
        fputs(line, stderr);
    free(line);
}
