#include "daemon/probes/stacks/binaries.h"

#include <stdlib.h>

#include "common/base/binary_links.h"
#include "common/base/hash.h"

struct job {
    uv_work_t work;
    char *state_dir;
    struct sampler_binary binary;
};

static void make_link(uv_work_t *work)
{
    const struct job *job = CONTAINER_OF(work, struct job, work);
    binary_links_add(job->state_dir, job->binary.id, job->binary.path);
}

static void free_job(uv_work_t *work, int status)
{
    (void)status;
    struct job *job = CONTAINER_OF(work, struct job, work);
    free(job->state_dir);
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
    job->state_dir = xstrdup(unwinder->state_dir);
    job->binary = *binary;
    uv_queue_work(unwinder->loop, &job->work, make_link, free_job);
}
