#include "cli/launch/culprits.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/base/cli.h"
#include "cli/base/format.h"
#include "cli/stutters/lookup.h"

#define MAX_CULPRITS 3
/* Whoever started the game is waiting for the launcher to exit. */
#define SYMBOLS_WAIT_NS (300 * NS_PER_MS)

static void add_line(cJSON *lines, const struct stutter *stutter)
{
    const struct stutter_totals *totals = &stutter->totals;
    char *culprit = stutter_describe(stutter);
    char *line = xprintf("%s ms lost in %" PRIu64 " hiccup%s, %s: %s",
                         format_count((double)totals->lost_ns / 1e6).text, totals->count,
                         PLURAL(totals->count), stutter->cause, culprit);
    json_add_text(lines, NULL, line);
    free(line);
    free(culprit);
}

/* A lookup_task, from a hiccup_set to an array of lines. */
static cJSON *describe_worst(const void *hiccups, struct symbol_cache *cache)
{
    struct stutters stutters = stutters_group(hiccups, cache);
    cJSON *lines = cJSON_CreateArray();
    for (size_t i = 0; i < min_u64(stutters.count, MAX_CULPRITS); i++)
        add_line(lines, &stutters.items[i]);
    stutters_free(&stutters);
    return lines;
}

static bool has_stack(const struct hiccup_set *hiccups)
{
    for (size_t i = 0; i < hiccups->variant_count; i++)
        if (*hiccups->variants[i]->stack)
            return true;
    return false;
}

void summary_print_culprits(const struct hiccup_set *hiccups)
{
    if (!has_stack(hiccups))
        return;
    struct local_symbols symbols = {0};
    struct lookup lookup = {0};
    lookup_start(&lookup, &symbols, describe_worst, hiccups);
    cJSON *lines = lookup_wait(&lookup, SYMBOLS_WAIT_NS);
    lookup_abandon(&lookup);
    if (!lines)
        lines = lookup_without_symbols(describe_worst, hiccups);

    cli_note("the worst stutters ('hiccup stutters' tells more):");
    const cJSON *line;
    cJSON_ArrayForEach (line, lines)
        cli_line(stderr, "  %s", line->valuestring);
    cJSON_Delete(lines);
}
