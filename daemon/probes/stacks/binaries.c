#include "daemon/probes/stacks/binaries.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/hash.h"

#define MAX_LINKS 256

struct job {
    uv_work_t work;
    char *folder;
    struct sampler_binary binary;
};

static void remove_oldest_if_full(DIR *folder)
{
    char oldest[NAME_MAX + 1];
    time_t oldest_time = 0;
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat link;
        if (fstatat(dirfd(folder), entry->d_name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISLNK(link.st_mode) && (!count++ || link.st_mtime < oldest_time)) {
            oldest_time = link.st_mtime;
            snprintf(oldest, sizeof oldest, "%s", entry->d_name);
        }
    }
    if (count > MAX_LINKS)
        unlinkat(dirfd(folder), oldest, 0);
}

/* A failure only means that the tool needs --symbols. */
static void make_link(uv_work_t *work)
{
    const struct job *job = CONTAINER_OF(work, struct job, work);
    mkdir(job->folder, 0700);
    DIR *folder = opendir(job->folder);
    if (!folder)
        return;
    unlinkat(dirfd(folder), job->binary.id, 0);
    if (symlinkat(job->binary.path, dirfd(folder), job->binary.id) == 0)
        remove_oldest_if_full(folder);
    closedir(folder);
}

static void free_job(uv_work_t *work, int status)
{
    (void)status;
    struct job *job = CONTAINER_OF(work, struct job, work);
    free(job->folder);
    free(job);
}

void binaries_link(struct binaries *binaries, const struct unwinder *unwinder,
                   const struct sampler_binary *binary)
{
    uint64_t hash = hash_text(binary->id);
    for (size_t i = 0; i < binaries->count; i++)
        if (binaries->linked[i] == hash)
            return;
    if (!*binary->id || binaries->count == COUNT_OF(binaries->linked))
        return;
    binaries->linked[binaries->count++] = hash;

    struct job *job = xcalloc(1, sizeof *job);
    job->folder = xprintf("%s/modules", unwinder->state_dir);
    job->binary = *binary;
    uv_queue_work(unwinder->loop, &job->work, make_link, free_job);
}
