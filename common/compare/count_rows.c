#include "common/compare/count.h"

#include <errno.h>
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "common/events/row.h"

/* A node of a search tree, whose key is a pair of strings. */
struct node {
    const char *first;
    const char *second;
    struct cell *cell;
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
    struct node **found = tfind(&(struct node){first, second, NULL}, tree, by_key);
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

static bool is_new(void **tree, const char *first, const char *second)
{
    return !find(tree, first, second) && insert(tree, first, second);
}

static const cJSON *value_of(const cJSON *row, enum family family, const struct event_field *field)
{
    return field ? json_get(row, family_column(family, field).text) : NULL;
}

static bool rule_applies(const struct measure_rule *rule, const cJSON *row, enum family family)
{
    const cJSON *when = value_of(row, family, rule->when);
    if (!when)
        return !rule->when;
    for (size_t i = 0; i < COUNT_OF(rule->starts) && rule->starts[i]; i++)
        if (!strncmp(when->valuestring, rule->starts[i], strlen(rule->starts[i])))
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
                  cJSON_IsString(value) ? "the text " : "", value->valuestring, MEASURE_MAX);
    return NAN;
}

static int count_measures(const struct row_counter *counter, const cJSON *row, struct cell *cell,
                          struct buffer *why)
{
    for (enum measure i = 0; i < MEASURES; i++) {
        const struct measure_rule *rule = &measure_rules[i];
        enum family family = measure_family(counter->question, i);
        double amount = amount_of(row, family, rule->sum, why);
        if (!isnan(amount))
            amount *= amount_of(row, family, rule->times, why);
        if (isnan(amount))
            return -EINVAL;
        if (rule_applies(rule, row, family))
            cell->sums[i] += (uint64_t)llround(fmin(amount, MEASURE_MAX) * MEASURE_ONE);
    }

    const cJSON *histogram = value_of(row, counter->question->family, histogram_field);
    if (!histogram)
        return 0;
    struct histogram_decoded decoded;
    if (histogram_decode(histogram->valuestring, &decoded) != 0) {
        buffer_printf(why, "%s is '%.40s', which is no histogram", histogram->string,
                      histogram->valuestring);
        return -EINVAL;
    }
    for (size_t i = 0; i < decoded.size; i++)
        cell_add_frames(cell, decoded.entries[i].slot, decoded.entries[i].count);
    return 0;
}

static void count_facets(struct row_counter *counter, const cJSON *row, const char *session)
{
    for (enum facet facet = 0; facet < FACETS; facet++) {
        const char *column = facet_column(counter->question, facet);
        char scratch[ROW_LABEL_SIZE];
        const char *value = row_label(json_get(row, column), scratch);
        if ((*value || facet == FACET_APP) && is_new(&counter->seen[facet], session, value))
            value_counts_add(&counter->side->facets[facet], value, 1);
    }
}

static struct cell *cell_of(struct row_counter *counter, const cJSON *row, const char *session)
{
    char scratch[ROW_LABEL_SIZE];
    const char *value = row_label(json_get(row, counter->question->by), scratch);
    bool whole_session = is_session_column(counter->question->by);
    const char *key = whole_session ? "" : value;
    struct node *node = find(&counter->cells, session, key);
    if (!node) {
        node = insert(&counter->cells, session, key);
        node->cell = cell_list_add(&counter->side->cells, session, value);
    } else if (whole_session && *value) {
        free(node->cell->value);
        node->cell->value = xstrdup(value);
    }
    return node->cell;
}

static bool is_asked_for(const struct question *question, const cJSON *row)
{
    if (question->app && strcmp(question->app, json_get_text(row, "context_app_name", "")) != 0)
        return false;
    if (row_time_s(json_get_text(row, "timestamp", "")) < question->since_s)
        return false;
    return event_type_of(json_get_text(row, "event", NULL)) != EVENT_TYPES;
}

int row_counter_add(struct row_counter *counter, const cJSON *row, struct buffer *why)
{
    if (!is_asked_for(counter->question, row) ||
        !is_new(&counter->event_ids, json_get_text(row, "id", ""), ""))
        return 0;
    const char *session = json_get_text(row, FIELD(session_id), NULL);
    if (!session) {
        buffer_printf(why, "an event has no %s", FIELD(session_id));
        return -EINVAL;
    }
    count_facets(counter, row, session);
    return count_measures(counter, row, cell_of(counter, row, session), why);
}

void row_counter_finish(struct row_counter *counter)
{
    for (size_t i = 0; i < FACETS; i++) {
        value_counts_finish(&counter->side->facets[i]);
        tdestroy(counter->seen[i], free);
    }
    tdestroy(counter->cells, free);
    tdestroy(counter->event_ids, free);
}
