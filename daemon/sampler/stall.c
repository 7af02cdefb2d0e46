#include "daemon/sampler/stall.h"

#include <stdlib.h>
#include <string.h>

static struct track *longer(struct track *a, struct track *b)
{
    return !a || (b && b->spent.total_ns > a->spent.total_ns) ? b : a;
}

void role_stop(struct role *role)
{
    if (!role->current)
        return;
    track_stop(role->current);
    struct track *kept = longer(role->longest, role->current);
    track_free(kept == role->current ? role->longest : role->current);
    *role = (struct role){.longest = kept};
}

static struct track *role_follow(struct role *role, struct game *game, pid_t tid)
{
    if (role->current && role->current->thread.tid != tid)
        role_stop(role);
    if (!role->current)
        role->current = track_start(game, tid);
    return role->current;
}

/* Counts from 1. 0 for a file outside the game's folder, which is never passed on. */
static unsigned number_file(struct stall *stall, const char *path)
{
    const char *relative = game_folder_relative(stall->folder, path);
    if (!relative || strlen(relative) > STACK_MAX_LENGTH)
        return 0;
    unsigned index = 0;
    while (index < stall->file_count && strcmp(stall->files[index], relative) != 0)
        index++;
    if (index == STALL_MAX_FILES)
        return 0;
    if (index == stall->file_count)
        stall->files[stall->file_count++] = xstrdup(relative);
    return index + 1;
}

static pid_t find_holder(struct stall *stall, pid_t waiter, const struct wait *wait)
{
    if (wait->kind == WAIT_OTHER)
        return stall->busy_thread =
                   wait_find_busy_thread(stall->game->pid, waiter, stall->busy_thread);
    if (wait->kind != WAIT_MUTEX)
        return 0;
    if (!stall->owner.pid)
        thread_init(&stall->owner, stall->game->pid);
    thread_follow(&stall->owner, wait->owner, monotonic_ns());
    return stall->owner.tid;
}

void stall_sample(struct stall *stall, pid_t tid, uint64_t frame_age_ns)
{
    struct wait wait;
    struct track *waiter = role_follow(&stall->waiter, stall->game, tid);
    struct sample *sample = track_sample(waiter, frame_age_ns, &wait);
    if (sample) {
        sample->file = number_file(stall, wait.path);
        sample->holder = find_holder(stall, tid, &wait);
        if (sample->holder)
            role_follow(&stall->holder, stall->game, sample->holder);
    }
    if (stall->holder.current)
        track_sample(stall->holder.current, frame_age_ns, &wait);
}

void stall_add_timer_sample(struct stall *stall, pid_t tid, const struct proto_stack_sample *sample)
{
    struct track *tracks[] = {stall->waiter.current, stall->holder.current};
    for (size_t i = 0; i < COUNT_OF(tracks); i++)
        if (tracks[i] && tracks[i]->thread.tid == tid && tracks[i]->perf_error)
            track_add_timer_sample(tracks[i], sample);
}

void stall_collect(struct stall *stall)
{
    if (stall->waiter.current)
        track_collect(stall->waiter.current);
    if (stall->holder.current)
        track_collect(stall->holder.current);
}

void stall_stop(struct stall *stall)
{
    role_stop(&stall->waiter);
    role_stop(&stall->holder);
}

static void blame_holder(struct stall *stall, pid_t tid, uint64_t end_ns, uint64_t frame_ns,
                         struct blame *out, char name[THREAD_NAME_SIZE])
{
    struct track *holder = longer(stall->holder.longest, stall->holder.current);
    *out = (struct blame){0};
    if (!holder || holder->thread.tid != tid)
        return;
    memcpy(name, holder->name, THREAD_NAME_SIZE);
    /* The wait may be only half of the frame. */
    track_blame(holder, end_ns, frame_ns / 2, out);
}

static void list_binaries(const struct address_space *space, struct sampler_reply *reply)
{
    size_t count = 0;
    for (size_t i = 0; i < space->module_count && count < COUNT_OF(reply->binaries); i++) {
        const struct module *module = &space->modules[i];
        struct sampler_binary *binary = &reply->binaries[count];
        if (module->identity.of_game && *module->identity.id &&
            strstr(reply->texts.modules, module->identity.id) &&
            strlen(module->path) < sizeof binary->path) {
            memcpy(binary->id, module->identity.id, sizeof binary->id);
            memcpy(binary->path, module->path, strlen(module->path));
            count++;
        }
    }
}

void stall_blame(struct stall *stall, uint64_t end_ns, uint64_t frame_ns,
                 struct sampler_reply *reply)
{
    struct address_space *space = &stall->game->space;
    struct track *waiter = longer(stall->waiter.longest, stall->waiter.current);
    struct blame blame, holder;
    reply->missing = STACK_MISSING_LATE;
    if (!waiter)
        return;
    stall_collect(stall);
    for (size_t i = 0; i < space->module_count; i++)
        space->modules[i].identity.of_game =
            game_folder_owns_module(stall->folder, space->modules[i].path);
    memcpy(reply->thread, waiter->name, sizeof reply->thread);
    reply->missing = track_blame(waiter, end_ns, frame_ns, &blame);
    if (!space->maps.regions.count && space->maps_error)
        reply->missing = STACK_MISSING_DENIED;
    if (reply->missing)
        return;

    address_space_refresh(space);
    if (space->replaced) {
        reply->missing = STACK_MISSING_UNLOADED;
        return;
    }
    blame_holder(stall, blame.holder, end_ns, frame_ns, &holder, reply->holder_thread);
    stack_encode(&blame.stack, &holder.stack, &reply->texts);
    if (!*reply->texts.stack)
        reply->missing = STACK_MISSING_UNKNOWN_CODE;
    list_binaries(space, reply);
    if (blame.file)
        memcpy(reply->file, stall->files[blame.file - 1], strlen(stall->files[blame.file - 1]));
}

void stall_clear(struct stall *stall)
{
    track_free(stall->waiter.current);
    track_free(stall->waiter.longest);
    track_free(stall->holder.current);
    track_free(stall->holder.longest);
    for (size_t i = 0; i < stall->file_count; i++)
        free(stall->files[i]);
    *stall = (struct stall){.game = stall->game, .folder = stall->folder};
}
