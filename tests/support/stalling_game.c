#include "tests/support/stalling_game.h"

#include <errno.h>
#include <inttypes.h>
#include <seccomp.h>
#include <sys/stat.h>

#include "common/base/buffer.h"
#include "common/base/stack_access.h"
#include "common/events/stack.h"
#include "daemon/sampler/messages.h"

static const char *symbols;

void test_needs_stacks(void)
{
    if (!stack_access_has_perf())
        test_skip("this user may not use perf");
    if (geteuid() != 0 && strtol(test_read_file("/proc/sys/kernel/yama/ptrace_scope"), NULL, 10))
        test_skip("Yama keeps this user's daemon from reading the game");
}

void stalling_game_install(const char *built)
{
    symbols = test_printf("\n%s", RUN_OK("nm", "--defined-only", built));
    RUN_OK("mkdir", "-p", sandbox_path("Game/assets"));
    RUN_OK("strip", "-o", sandbox_path("Game/game"), built);
    if (chdir(sandbox_path("Game")) != 0)
        test_fail("cannot enter the game's folder");
}

json_t *stalling_game_hiccups(const struct rig *rig, size_t session)
{
    rig_event(rig, "session_end", session);
    json_t *hiccups = test_keep(json_array()), *events = receiver_events(rig->receiver, NULL),
           *event;
    size_t index, ended = 0;
    json_array_foreach (events, index, event) {
        const char *name = get_text(event, "event");
        if (ended == session && !strcmp(name, "hiccup"))
            json_array_append(hiccups, get_member(event, "properties"));
        ended += !strcmp(name, "session_end");
    }
    return hiccups;
}

/* nm prints "ADDRESS TYPE NAME", and pads the address with zeros. */
static const char *function_at(uint64_t address)
{
    for (const char *line = symbols; (line = strchr(line, '\n')) && *++line;) {
        char *rest;
        if (strtoull(line, &rest, 16) == address && strchr("tT", rest[1]))
            return test_printf("%.*s", (int)strcspn(rest + 3, ".\n"), rest + 3);
    }
    return test_printf("%" PRIx64, address);
}

static const char *name_frames(const json_t *event, const char *field, bool culprit_only)
{
    struct stack_modules modules;
    struct stack stack;
    if (!json_object_get(event, field))
        return "";
    if (stack_modules_decode(get_text(event, "hiccup_modules"), &modules) != 0 ||
        stack_decode(get_text(event, field), &modules, &stack) != 0)
        test_fail("%s is malformed: %s", field, get_text(event, field));
    struct buffer names = {0};
    for (size_t i = 0; i < stack.count; i++) {
        const struct stack_module *module = stack.frames[i].module;
        bool ours = module && module->of_game && !strcmp(module->name, "game");
        const char *name = ours     ? function_at(stack.frames[i].function)
                           : module ? module->name
                                    : "?";
        if (ours && culprit_only)
            return name;
        if (!culprit_only)
            buffer_printf(&names, "%s%s", i ? " " : "", name);
    }
    return names.data ? test_keep(names.data) : "";
}

const char *stalling_game_functions(const json_t *event, const char *field)
{
    return name_frames(event, field, false);
}

const char *stalling_game_culprit(const json_t *event, const char *field)
{
    return name_frames(event, field, true);
}

static bool is_stall(const json_t *event, const char *kind)
{
    const char *scene = json_string_value(json_object_get(event, "scene"));
    return scene && !strcmp(scene, kind);
}

json_t *assert_blamed(const json_t *hiccups, const char *kind, const char *culprit)
{
    json_t *event, *best = NULL;
    size_t index;
    json_array_foreach (hiccups, index, event) {
        if (!is_stall(event, kind) || json_object_get(event, "hiccup_stack_missing"))
            continue;
        if (strcmp(stalling_game_culprit(event, "hiccup_stack"), culprit) != 0)
            test_fail("%s is blamed on %s", kind, stalling_game_functions(event, "hiccup_stack"));
        if (json_object_size(event) > json_object_size(best))
            best = event;
    }
    if (!best)
        test_fail("no %s has a stack: %s", kind, json_dumps(hiccups, 0));
    return best;
}

void assert_missing(const json_t *hiccups, const char *kind, const char *reason)
{
    json_t *event;
    size_t index, found = 0;
    json_array_foreach (hiccups, index, event)
        if (is_stall(event, kind))
            found += !strcmp(get_text(event, "hiccup_stack_missing"), reason);
    if (!found)
        test_fail("no %s lacks its stack for \"%s\": %s", kind, reason, json_dumps(hiccups, 0));
}

pid_t sampler_of(pid_t daemon)
{
    const char *children = test_read_file(test_printf("/proc/%d/task/%d/children", daemon, daemon));
    pid_t child = (pid_t)strtol(children, NULL, 10);
    /* The daemon waits for its child's exec(), so a test must not stop the child before that. */
    const char *name = test_read_file(test_printf("/proc/%d/comm", child));
    return !strcmp(name, SAMPLER_NAME "\n") ? child : 0;
}

void refuse_perf(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    if (seccomp_rule_add(filter, SCMP_ACT_ERRNO(EACCES), SCMP_SYS(perf_event_open), 0) != 0 ||
        seccomp_load(filter) != 0)
        test_fail("cannot install a seccomp filter");
    seccomp_release(filter);
}
