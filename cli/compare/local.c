#include "cli/compare/local.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/cli.h"
#include "cli/compare/event_file.h"
#include "cli/fleet/row.h"

/* A node of a search tree, under a pair of strings. */
struct node {
    const char *first;
    const char *second;
    struct cell *cell;
    char text[];
};

struct counter {
    const struct question *question;
    struct side *side;
    void *event_ids;
    void *cells;        /* by session and value */
    void *seen[FACETS]; /* the same */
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

static const cJSON *value_of(const struct counter *counter, const cJSON *row, const char *column)
{
    char name[COLUMN_NAME_SIZE];
    return column ? json_get(row, tally_column(counter->question, column, name)) : NULL;
}

static bool rule_applies(const struct counter *counter, const struct measure_rule *rule,
                         const cJSON *row)
{
    const cJSON *when = value_of(counter, row, rule->when);
    if (!when)
        return !rule->when;
    for (size_t i = 0; i < COUNT_OF(rule->starts) && rule->starts[i]; i++)
        if (!strncmp(when->valuestring, rule->starts[i], strlen(rule->starts[i])))
            return true;
    return !rule->starts[0];
}

static int count_measures(const struct counter *counter, const cJSON *row, struct cell *cell)
{
    for (size_t i = 0; i < MEASURES; i++) {
        const struct measure_rule *rule = &measure_rules[i];
        const cJSON *value = value_of(counter, row, rule->sum);
        double amount = rule->sum ? 0 : 1;
        if (value)
            amount = row_is_number(value) ? strtod(value->valuestring, NULL) : NAN;
        if (value && !(amount >= 0 && amount <= MEASURE_MAX))
            return cli_fail("%s is %s'%.40s', which is no number from 0 to %d", value->string,
                            cJSON_IsString(value) ? "the text " : "", value->valuestring,
                            MEASURE_MAX);
        if (rule_applies(counter, rule, row))
            cell->sums[i] += (uint64_t)llround(amount * MEASURE_ONE);
    }

    const cJSON *histogram = value_of(counter, row, HISTOGRAM_COLUMN);
    if (!histogram)
        return EXIT_DONE;
    struct histogram_decoded decoded;
    if (histogram_decode(histogram->valuestring, &decoded) != 0)
        return cli_fail("%s is '%.40s', which is no histogram", histogram->string,
                        histogram->valuestring);
    for (size_t i = 0; i < decoded.size; i++)
        cell_add_frames(cell, decoded.entries[i].slot, decoded.entries[i].count);
    return EXIT_DONE;
}

static void count_facets(struct counter *counter, const cJSON *row, const char *session)
{
    for (enum facet facet = 0; facet < FACETS; facet++) {
        const char *column = facet_column(counter->question, facet);
        char scratch[ROW_LABEL_SIZE];
        const char *value = row_label(value_of(counter, row, column), scratch);
        if ((*value || facet == FACET_APP) && is_new(&counter->seen[facet], session, value))
            census_add(&counter->side->census[facet], value, 1);
    }
}

static struct cell *cell_of(struct counter *counter, const cJSON *row, const char *session)
{
    char scratch[ROW_LABEL_SIZE];
    const char *value = row_label(value_of(counter, row, counter->question->by), scratch);
    bool whole_session = tally_is_session_column(counter->question->by);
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
    for (const char *const *event = tally_events; *event; event++)
        if (!strcmp(*event, json_get_text(row, "event", "")))
            return true;
    return false;
}

static int count_row(void *context, const cJSON *row)
{
    struct counter *counter = context;
    if (!is_asked_for(counter->question, row) ||
        !is_new(&counter->event_ids, json_get_text(row, "id", ""), ""))
        return EXIT_DONE;
    const char *session = json_get_text(row, "session_id", NULL);
    if (!session)
        return cli_fail("an event has no session_id");
    count_facets(counter, row, session);
    return count_measures(counter, row, cell_of(counter, row, session));
}

int local_count(const struct question *question, const char *state_dir, struct side *side)
{
    struct counter counter = {.question = question, .side = side};
    struct records_filter filter = {
        .state_dir = state_dir,
        .app = question->app,
        .app_version = side->name,
    };
    int status = side->is_file ? event_file_each(side->name, count_row, &counter)
                               : row_each_stored(&filter, count_row, &counter);
    for (size_t i = 0; i < FACETS; i++) {
        census_finish(&side->census[i]);
        tdestroy(counter.seen[i], free);
    }
    tdestroy(counter.cells, free);
    tdestroy(counter.event_ids, free);
    return status;
}
