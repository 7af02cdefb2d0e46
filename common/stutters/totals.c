#include "common/stutters/totals.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"

const char *labels_top(const struct labels *labels)
{
    return labels->count ? labels->items[0].text : NULL;
}

static bool comes_before(const struct label *a, const struct label *b)
{
    return a->lost_ns == b->lost_ns ? strcmp(a->text, b->text) < 0 : a->lost_ns > b->lost_ns;
}

void labels_add(struct labels *labels, const char *text, uint64_t lost_ns)
{
    if (!text || !*text)
        return;
    size_t at = 0;
    while (at < labels->count && strcmp(labels->items[at].text, text) != 0)
        at++;
    if (at == MAX_LABELS) {
        if (lost_ns <= labels->items[--at].lost_ns)
            return;
        free(labels->items[--labels->count].text);
    }
    if (at == labels->count) {
        labels->items = array_grow(labels->items, labels->count, sizeof *labels->items);
        labels->items[labels->count++] = (struct label){xstrdup(text), 0};
    }

    struct label label = labels->items[at];
    label.lost_ns = add_saturating(label.lost_ns, lost_ns);
    for (; at > 0 && comes_before(&label, &labels->items[at - 1]); at--)
        labels->items[at] = labels->items[at - 1];
    labels->items[at] = label;
}

static void labels_merge(struct labels *labels, const struct labels *other)
{
    for (size_t i = 0; i < other->count; i++)
        labels_add(labels, other->items[i].text, other->items[i].lost_ns);
}

static void labels_free(struct labels *labels)
{
    for (size_t i = 0; i < labels->count; i++)
        free(labels->items[i].text);
    free(labels->items);
}

static void add_amounts(struct stutter_totals *totals, uint64_t count, uint64_t lost_ns,
                        uint64_t worst_ns)
{
    totals->count = add_saturating(totals->count, count);
    totals->lost_ns = add_saturating(totals->lost_ns, lost_ns);
    totals->worst_ns = max_u64(totals->worst_ns, worst_ns);
}

void stutter_totals_add(struct stutter_totals *totals, const struct hiccup_sum *sum)
{
    add_amounts(totals, sum->count, sum->lost_ns, sum->worst_ns);
    if (sum->session_id && *sum->session_id)
        distinct_add(&totals->sessions, sum->session_id);
    totals->counted_sessions += sum->sessions;
    labels_add(&totals->versions, sum->version, sum->lost_ns);
    labels_add(&totals->scenes, sum->scene, sum->lost_ns);
    labels_add(&totals->files, sum->file, sum->lost_ns);
    labels_add(&totals->stack_missing, sum->stack_missing, sum->lost_ns);
}

void stutter_totals_merge(struct stutter_totals *totals, const struct stutter_totals *other)
{
    add_amounts(totals, other->count, other->lost_ns, other->worst_ns);
    distinct_merge(&totals->sessions, &other->sessions);
    totals->counted_sessions += other->counted_sessions;
    labels_merge(&totals->versions, &other->versions);
    labels_merge(&totals->scenes, &other->scenes);
    labels_merge(&totals->files, &other->files);
    labels_merge(&totals->stack_missing, &other->stack_missing);
}

void stutter_totals_free(struct stutter_totals *totals)
{
    distinct_free(&totals->sessions);
    labels_free(&totals->versions);
    labels_free(&totals->scenes);
    labels_free(&totals->files);
    labels_free(&totals->stack_missing);
    *totals = (struct stutter_totals){0};
}
