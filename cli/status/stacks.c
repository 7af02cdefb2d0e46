#include "cli/status/stacks.h"

#include <unistd.h>

#include "cli/base/cli.h"
#include "common/base/stack_access.h"

static const struct {
    const char *threads;
    const char *state;
    const char *advice;
} refusals[] = {
    {"running", "other_user",
     "This daemon may not look into your games: use 'hiccup run --private' or the user service. "
     "On a lab machine, install the drop-in lab-stacks.conf."},
    {"running", "perf_refused",
     "perf is refused, so running threads need 'hiccup run --stack-timer' or "
     "hiccup_allow_stacks(HICCUP_STACKS_TIMER), or else kernel.perf_event_paranoid at 2."},
    {"sleeping", "launched_only",
     "Yama limits debuggers, so sleeping threads need 'hiccup run', a container such as Steam's, "
     "or hiccup_allow_stacks(HICCUP_STACKS_PTRACER)."},
    {"sleeping", "ptrace_refused",
     "Yama forbids debuggers, so sleeping threads need kernel.yama.ptrace_scope at 1 or 0."},
};

void stacks_advise(cJSON *status)
{
    if (!json_get_bool(status, "running"))
        stack_access_describe(geteuid(), status);
    cJSON *stacks = json_get(status, "stacks");
    if (!stacks)
        return;
    cJSON *advice = json_add(stacks, "advice", cJSON_CreateArray());
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        if (json_has_text(stacks, refusals[i].threads, refusals[i].state))
            json_add_text(advice, NULL, refusals[i].advice);
}

void stacks_print(const cJSON *status)
{
    const cJSON *advice = json_get(json_get(status, "stacks"), "advice"), *sentence;
    if (!advice)
        cli_line(stdout, "Stacks    none: this daemon is too old, so restart it");
    else if (!advice->child)
        cli_line(stdout, "Stacks    allowed, for running and for sleeping threads");
    cJSON_ArrayForEach (sentence, advice)
        cli_line(stdout, "%-10s%s", sentence == advice->child ? "Stacks" : "",
                 sentence->valuestring);
}
