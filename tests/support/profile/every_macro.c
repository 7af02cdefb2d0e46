/*
 * Every profiling macro, in code that is both C99 and C++11. Each macro has a line to itself, so
 * that a test can delete them all. Much here is used by the macros alone.
 */
#include <hiccup_profile_vulkan.h>

static int evaluations;

static int count_evaluation(void)
{
    return ++evaluations;
}

static void tag_callers_zone(const char *value)
{
    HICCUP_PROFILE_TAG("asset", value);
}

static int leave_early(int early)
{
    HICCUP_PROFILE_SCOPE("first");
    HICCUP_PROFILE_SCOPE("second");
    if (early)
        return 1;
    HICCUP_PROFILE_SCOPE("never");
    return 0;
}

static int every_cpu_macro(const char *pass, void *block, size_t size)
{
    const char *const fiber = "loader";
    HICCUP_PROFILE_THREAD("main");
    HICCUP_PROFILE_FUNCTION();
    {
        HICCUP_PROFILE_SCOPE_DYNAMIC(pass);
        leave_early(1);
        tag_callers_zone("harbour.mesh");
    }
    HICCUP_PROFILE_FIBER_ENTER(fiber);
    {
        HICCUP_PROFILE_SCOPE("job");
        HICCUP_PROFILE_FIBER_LEAVE();
        tag_callers_zone("between");
        HICCUP_PROFILE_FIBER_ENTER(fiber);
        tag_callers_zone("resumed");
    }
    HICCUP_PROFILE_FIBER_LEAVE();
    HICCUP_PROFILE_ALLOC(block, size);
    HICCUP_PROFILE_FREE(block);
    HICCUP_PROFILE_PLOT_CONFIG("memory", HICCUP_PLOT_BYTES);
    HICCUP_PROFILE_PLOT_CONFIG("load", HICCUP_PLOT_PERCENT);
    HICCUP_PROFILE_PLOT_CONFIG("jobs", HICCUP_PLOT_NUMBER);
    HICCUP_PROFILE_PLOT("memory", size);
    HICCUP_PROFILE_PLOT("jobs", count_evaluation());
    HICCUP_PROFILE_MESSAGE("reloaded");
    HICCUP_PROFILE_MESSAGE_COLOR("device lost", 0xff4000);
    HICCUP_PROFILE_FRAME("present");
    HICCUP_PROFILE_FRAME(NULL);
    return evaluations;
}

static void every_gpu_macro(hiccup_vk_pool *pool, VkCommandBuffer cmd)
{
    hiccup_profile_gpu compute;
    HICCUP_PROFILE_GPU_CONTEXT(&compute, pool, 1, "compute");
    {
        HICCUP_PROFILE_GPU_ZONE(&compute, cmd, "particles");
        HICCUP_PROFILE_GPU_ZONE(&compute, cmd, "sort");
    }
    HICCUP_PROFILE_GPU_COLLECT(&compute);
}

/* The exit status says how often an argument was evaluated. No pointer here is followed. */
int main(int argc, char **argv)
{
    static char block[24];
    every_gpu_macro((hiccup_vk_pool *)argv, (VkCommandBuffer)argv);
    return every_cpu_macro(argc > 1 ? argv[1] : "shadows", block, sizeof block);
}
