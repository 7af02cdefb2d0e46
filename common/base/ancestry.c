#include "common/base/ancestry.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/files.h"

pid_t process_parent(pid_t pid)
{
    /* "PID (NAME) STATE PARENT …", where NAME may hold any character. */
    char stat[128];
    file_peek(stat, sizeof stat, "/proc/%d/stat", pid);
    const char *name_end = strrchr(stat, ')');
    return name_end ? (pid_t)strtol(name_end + strnlen(name_end, strlen(") S")), NULL, 10) : 0;
}

bool process_descends_from(pid_t pid, pid_t ancestor)
{
    for (int i = 0; i < MAX_ANCESTORS && (pid = process_parent(pid)) > 0; i++)
        if (pid == ancestor)
            return true;
    return false;
}
