#include "cli/launch/observer.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/files.h"
#include "proto/layer.h"

/* The period is a quarter of the time since the start, within these bounds. */
#define MIN_PERIOD_NS (20 * NS_PER_MS)
#define MAX_PERIOD_NS (2 * NS_PER_S)

#define HELPER_LIFETIME_NS NS_PER_S
#define MAX_PROCESSES 256

/* A vendor's library shows that OpenGL is in use. Many programs link libGL and never call it. */
static const struct {
    const char *part;
    unsigned flag;
} files[] = {
    {"/libvulkan.so", MAPS_VULKAN},
    {"/libGLX_", MAPS_OPENGL},
    {"/libEGL_", MAPS_OPENGL},
    {"/libVkLayer_hiccup_", MAPS_LAYER},
    {"/" PROTO_LAYER_OPENGL_LIBRARY, MAPS_INTERPOSER},
    {"/memfd:hiccup ", MAPS_SESSION},
};

/* Returns false for a process that has ended, or whose memory we may not see. */
static bool read_maps(pid_t pid, unsigned *maps)
{
    char *path = xprintf("/proc/%d/maps", pid), *line = NULL;
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return false;
    bool alive = false;
    for (size_t size = 0; getline(&line, &size, file) > 0; alive = true) {
        if (strtoull(line, NULL, 16) > UINT32_MAX)
            *maps |= MAPS_64_BIT;
        for (size_t i = 0; i < COUNT_OF(files); i++)
            if (strstr(line, files[i].part))
                *maps |= files[i].flag;
    }
    free(line);
    fclose(file);
    return alive;
}

/* A game comes after its launcher. A brief process after it, such as glxinfo, is only a helper. */
static bool replaces_game(struct observer *observer, const struct observed_process *found)
{
    const struct observed_process *game = &observer->game;
    if ((game->maps | found->maps) & MAPS_SESSION)
        return !(game->maps & MAPS_SESSION);
    if (!(found->maps & (MAPS_VULKAN | MAPS_OPENGL)) || found->pid < game->pid)
        return false;
    if (!game->pid || kill(game->pid, 0) != 0)
        return true;
    if (found->pid > observer->newest_pid) {
        observer->newest_pid = found->pid;
        observer->newest_since_ns = monotonic_ns();
    }
    return found->pid == observer->newest_pid &&
           monotonic_ns() - observer->newest_since_ns >= HELPER_LIFETIME_NS;
}

static void observe(struct observer *observer, pid_t pid)
{
    struct observed_process *game = &observer->game, found = {.pid = pid};
    file_peek(found.name, sizeof found.name, "/proc/%d/comm", pid);
    found.name[strcspn(found.name, "\n")] = '\0';
    file_peek(found.arguments, sizeof found.arguments - 1, "/proc/%d/cmdline", pid);
    if (!read_maps(pid, &found.maps))
        return;
    if (pid == game->pid)
        game->maps |= found.maps;
    else if (replaces_game(observer, &found))
        *game = found;
    if (pid == game->pid || !game->pid)
        observer->running_pid = pid;
}

/* The kernel lists each thread's children apart. */
static size_t add_children(pid_t parent, pid_t pids[MAX_PROCESSES], size_t count)
{
    char *pattern = xprintf("/proc/%d/task/*/children", parent);
    glob_t lists = {0};
    glob(pattern, GLOB_NOSORT, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        char text[4096], *rest = text;
        file_peek(text, sizeof text, "%s", lists.gl_pathv[i]);
        for (long pid; count < MAX_PROCESSES && (pid = strtol(rest, &rest, 10)) > 0;)
            pids[count++] = (pid_t)pid;
    }
    globfree(&lists);
    free(pattern);
    return count;
}

void observer_look(struct observer *observer, pid_t daemon)
{
    pid_t pids[MAX_PROCESSES];
    observer->running_pid = 0;
    for (size_t i = 0, count = add_children(getpid(), pids, 0); i < count; i++) {
        if (pids[i] == daemon)
            continue;
        observe(observer, pids[i]);
        count = add_children(pids[i], pids, count);
    }
}

int observer_poll(struct observer *observer, pid_t daemon)
{
    if (observer->game.maps & MAPS_SESSION)
        return -1;
    uint64_t now_ns = monotonic_ns();
    if (now_ns >= observer->next_look_ns) {
        if (observer->first_look_ns)
            observer_look(observer, daemon);
        else
            observer->first_look_ns = now_ns;
        uint64_t period_ns = (now_ns - observer->first_look_ns) / 4;
        observer->next_look_ns = now_ns + min_u64(max_u64(period_ns, MIN_PERIOD_NS), MAX_PERIOD_NS);
    }
    return (int)((observer->next_look_ns - now_ns) / NS_PER_MS) + 1;
}
