#include "common/compare/count.h"

#include <errno.h>
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "common/events/coverage.h"
#include "common/events/parts.h"
#include "common/events/row.h"

/* A node of a search tree, whose key is a pair of strings. */
struct node {
    const char *first;
    const char *second;
    struct cell *cell;        /* in the trees of cells */
    size_t index;             /* in the trees of values: its place in the facet */
    struct coverage coverage; /* in the tree of sessions */
    bool started;             /* likewise */
    char text[];
};

static int by_key(const void *a, const void *b)
{
    const struct node *x = a, *y = b;
    int order = strcmp(x->first, y->first);
    return order ? order : strcmp(x->second, y->second);
}

static struct node *find(void **tree, const char *first, const char *second)
{
    struct node **found = tfind(&(struct node){.first = first, .second = second}, tree, by_key);
    return found ? *found : NULL;
}

static struct node *insert(void **tree, const char *first, const char *second)
{
    size_t first_size = strlen(first) + 1, second_size = strlen(second) + 1;
    struct node *node = xcalloc(1, sizeof *node + first_size + second_size);
    node->first = memcpy(node->text, first, first_size);
    node->second = memcpy(node->text + first_size, second, second_size);
    if (!tsearch(node, tree, by_key))
        abort();
    return node;
}

static struct node *find_or_insert(void **tree, const char *first, const char *second)
{
    struct node *node = find(tree, first, second);
    return node ? node : insert(tree, first, second);
}

static const cJSON *value_of(const cJSON *row, enum family family, const struct event_field *field)
{
    return field ? json_get(row, family_column(family, field).text) : NULL;
}

/* Unlike a row, a damaged part may hold an object, a list or a null, which have no text. */
static const char *text_of(const cJSON *value)
{
    return value->valuestring ? value->valuestring : "";
}

static bool rule_applies(const struct measure_rule *rule, const cJSON *row, enum family family)
{
    const cJSON *when = value_of(row, family, rule->when);
    if (!when)
        return !rule->when;
    for (size_t i = 0; i < COUNT_OF(rule->starts) && rule->starts[i]; i++)
        if (!strncmp(text_of(when), rule->starts[i], strlen(rule->starts[i])))
            return true;
    return !rule->starts[0];
}

/* 1 for no field, and 0 for one that the row lacks. Returns NaN with the cause in `why`. */
static double amount_of(const cJSON *row, enum family family, const struct event_field *field,
                        struct buffer *why)
{
    const cJSON *value = value_of(row, family, field);
    if (!value)
        return field ? 0 : 1;
    double amount = row_is_number(value) ? strtod(value->valuestring, NULL) : NAN;
    if (amount >= 0 && amount <= MEASURE_MAX)
        return amount;
    buffer_printf(why, "%s is %s'%.40s', which is no number from 0 to %d", value->string,
                  cJSON_IsString(value) ? "the text " : "", text_of(value), MEASURE_MAX);
    return NAN;
}

static int count_measures(enum family asked, const cJSON *row, bool in_parts, struct cell *cell,
                          struct buffer *why)
{
    for (enum measure i = 0; i < MEASURES; i++) {
        if (measure_is_in_parts(i) != in_parts)
            continue;
        const struct measure_rule *rule = &measure_rules[i];
        enum family family = measure_family(asked, i);
        double amount = amount_of(row, family, rule->sum, why);
        if (!isnan(amount))
            amount *= amount_of(row, family, rule->times, why);
        if (isnan(amount))
            return -EINVAL;
        if (rule_applies(rule, row, family))
            cell->sums[i] += (uint64_t)llround(fmin(amount, MEASURE_MAX) * MEASURE_ONE);
    }
    return 0;
}

static int count_histogram(enum family family, const cJSON *row, struct cell *cell,
                           struct buffer *why)
{
    const cJSON *histogram = value_of(row, family, histogram_field);
    if (!histogram || histogram_range_merge(&cell->frames, text_of(histogram)) == 0)
        return 0;
    buffer_printf(why, "%s is '%.40s', which is no histogram", histogram->string,
                  text_of(histogram));
    return -EINVAL;
}

int cell_count_row(struct cell *cell, enum family family, const cJSON *row, bool in_parts,
                   struct buffer *why)
{
    int error = count_measures(family, row, in_parts, cell, why);
    return error || !in_parts ? error : count_histogram(family, row, cell, why);
}

static void count_facet(struct row_counter *counter, enum facet facet, const char *session,
                        const cJSON *value)
{
    char scratch[ROW_LABEL_SIZE];
    const char *label = row_label(value, scratch);
    uint64_t pair = max_u64(hash_set_key(session) + 2 * hash_set_key(label), 1);
    if ((!*label && facet != FACET_APP) || !hash_set_add(&counter->seen[facet], pair))
        return;
    struct value_counts *counts = &counter->side->facets[facet];
    struct node *node = find(&counter->values[facet], label, "");
    if (!node) {
        node = insert(&counter->values[facet], label, "");
        node->index = counts->count;
        value_counts_add(counts, label, 0);
    }
    counts->entries[node->index].sessions++;
}

/* The cell of the session's unit for that value of `by`. */
static struct cell *cell_of(struct row_counter *counter, const char *session, const cJSON *value)
{
    count_facet(counter, FACET_GROUP, session, value);
    char scratch[ROW_LABEL_SIZE];
    const char *label = row_label(value, scratch);
    bool whole_session = is_session_column(counter->question->by);
    /* A session's own value may come with a later event, so its cell cannot join a pool yet. */
    const char *unit = whole_session ? session : side_unit_of(counter->side, session);
    struct node *node = find_or_insert(&counter->cells, unit, whole_session ? "" : label);
    if (!node->cell) {
        node->cell = cell_list_add(&counter->side->cells, unit, label);
    } else if (whole_session && *label) {
        free(node->cell->value);
        node->cell->value = xstrdup(label);
    }
    return node->cell;
}

static int count_cells(struct row_counter *counter, const cJSON *row, const char *session,
                       struct buffer *why)
{
    struct parts parts;
    parts_split(&parts, row, counter->question->by);
    const cJSON *own_value =
        parts.items[0].fields == row ? parts.items[0].value : json_get(row, counter->question->by);
    enum family family = counter->question->family;
    int error = cell_count_row(cell_of(counter, session, own_value), family, row, false, why);
    for (size_t i = 0; i < parts.count && !error; i++)
        error = cell_count_row(cell_of(counter, session, parts.items[i].value), family,
                               parts.items[i].fields, true, why);
    parts_free(&parts);
    return error;
}

static uint64_t uncovered_frames(const struct row_counter *counter, const struct node *session)
{
    bool is_whole = session->started || counter->question->since_s <= 0;
    return is_whole ? coverage_missing(&session->coverage) : 0;
}

static void count_coverage(struct row_counter *counter, const cJSON *row, const char *session_id)
{
    struct node *session = find_or_insert(&counter->sessions, session_id, "");
    counter->side->uncovered_frames -= uncovered_frames(counter, session);
    session->started |= json_has_text(row, "event", EVENT_NAME(EVENT_SESSION_START));
    coverage_add(&session->coverage, row);
    counter->side->uncovered_frames += uncovered_frames(counter, session);
}

static int count_hiccup_event(struct row_counter *counter, const cJSON *row, const char *session,
                              struct buffer *why)
{
    struct hiccup_sum sum;
    if (hiccup_sum_from_row(&sum, row, why) != 0)
        return -EINVAL;
    struct variant_name name = side_add_hiccups(counter->side, &sum);
    if (!*name.text)
        return 0;
    const char *unit = side_unit_of(counter->side, session);
    struct node *node = find_or_insert(&counter->variant_cells, unit, name.text);
    if (!node->cell)
        node->cell = cell_list_add(&counter->side->variant_cells, unit, name.text);
    cell_add_hiccups(node->cell, &sum);
    return 0;
}

static bool is_asked_for(const struct question *question, const cJSON *row)
{
    if (question->app && strcmp(question->app, json_get_text(row, "context_app_name", "")) != 0)
        return false;
    if (row_time_s(json_get_text(row, "timestamp", "")) < question->since_s)
        return false;
    enum event_type type = event_type_of(json_get_text(row, "event", NULL));
    return type == EVENT_HICCUP ? question->stutters : is_counted_event(type);
}

int row_counter_add(struct row_counter *counter, const cJSON *row, struct buffer *why)
{
    if (!is_asked_for(counter->question, row) ||
        (counter->side->is_file &&
         !hash_set_add(&counter->event_ids, hash_set_key(json_get_text(row, "id", "")))))
        return 0;
    const char *session = json_get_text(row, FIELD(session_id), NULL);
    if (!session) {
        buffer_printf(why, "an event has no %s", FIELD(session_id));
        return -EINVAL;
    }
    if (json_has_text(row, "event", EVENT_NAME(EVENT_HICCUP)))
        return count_hiccup_event(counter, row, session, why);
    for (enum facet facet = 0; facet < FACET_GROUP; facet++)
        count_facet(counter, facet, session, json_get(row, facet_column(counter->question, facet)));
    count_coverage(counter, row, session);
    return count_cells(counter, row, session, why);
}

void row_counter_finish(struct row_counter *counter)
{
    for (size_t i = 0; i < FACETS; i++) {
        value_counts_finish(&counter->side->facets[i]);
        tdestroy(counter->values[i], free);
        hash_set_free(&counter->seen[i]);
    }
    tdestroy(counter->sessions, free);
    tdestroy(counter->variant_cells, free);
    tdestroy(counter->cells, free);
    hash_set_free(&counter->event_ids);
}
