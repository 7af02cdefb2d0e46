#include "common/stutters/hiccup_set.h"

#include <errno.h>
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"
#include "common/events/fields.h"
#include "common/events/row.h"
#include "common/events/stack.h"

/* The largest count, or time in ms, that one event may have. */
#define MAX_AMOUNT 1000000000

static char *or_empty(const char *text)
{
    return (char *)(text ? text : "");
}

int variant_compare(const struct variant *a, const struct variant *b)
{
    const char *pairs[][2] = {
        {a->stack, b->stack},
        {a->modules, b->modules},
        {a->cause, b->cause},
        {a->zone, b->zone},
        {a->holder_stack, b->holder_stack},
        {a->holder_thread, b->holder_thread},
        {a->app, b->app},
    };
    int order = 0;
    for (size_t i = 0; i < COUNT_OF(pairs) && !order; i++)
        order = strcmp(pairs[i][0], pairs[i][1]);
    return order;
}

static int by_variant(const void *a, const void *b)
{
    return variant_compare(a, b);
}

static int by_account(const void *a, const void *b)
{
    const struct account *x = a, *y = b;
    int order = strcmp(x->app, y->app);
    return order ? order : strcmp(x->version, y->version);
}

static struct account *account_of(struct hiccup_set *set, const char *app, const char *version)
{
    struct account key = {.app = or_empty(app), .version = or_empty(version)};
    struct account **found = tfind(&key, &set->account_tree, by_account);
    if (found)
        return *found;
    struct account *account = xcalloc(1, sizeof *account);
    account->app = xstrdup(key.app);
    account->version = xstrdup(key.version);
    if (!tsearch(account, &set->account_tree, by_account))
        abort();
    set->accounts = array_grow(set->accounts, set->account_count, sizeof(void *));
    return set->accounts[set->account_count++] = account;
}

static struct variant *variant_of(struct hiccup_set *set, const struct variant *key)
{
    struct variant **found = tfind(key, &set->variant_tree, by_variant);
    if (found)
        return *found;
    struct variant *variant = xcalloc(1, sizeof *variant);
    *variant = (struct variant){
        .app = xstrdup(key->app),
        .cause = xstrdup(key->cause),
        .zone = xstrdup(key->zone),
        .modules = xstrdup(key->modules),
        .stack = xstrdup(key->stack),
        .holder_thread = xstrdup(key->holder_thread),
        .holder_stack = xstrdup(key->holder_stack),
        .index = set->variant_count,
    };
    if (!tsearch(variant, &set->variant_tree, by_variant))
        abort();
    set->variants = array_grow(set->variants, set->variant_count, sizeof(void *));
    return set->variants[set->variant_count++] = variant;
}

/* Returns the stack's text, or "" unless it has a frame in one of the modules. */
static char *valid_stack(const char *text, const struct stack_modules *modules)
{
    struct stack stack;
    stack_decode(text, modules, &stack);
    for (size_t i = 0; i < stack.count; i++)
        if (stack.frames[i].module)
            return or_empty(text);
    return "";
}

/* Drops the scene, file and so on: in a sum of mixed hiccups, they describe only the longest. */
static struct hiccup_sum amounts_of(const struct hiccup_sum *sum)
{
    return (struct hiccup_sum){
        .count = sum->count,
        .lost_ns = sum->lost_ns,
        .worst_ns = sum->worst_ns,
        .sessions = sum->sessions,
        .version = sum->version,
        .session_id = sum->session_id,
    };
}

void hiccup_set_add_to(struct hiccup_set *set, const struct variant *variant,
                       const struct hiccup_sum *sum)
{
    struct account *account = account_of(set, variant->app, sum->version);
    account->explained_count = add_saturating(account->explained_count, sum->count);
    account->explained_lost_ns = add_saturating(account->explained_lost_ns, sum->lost_ns);
    stutter_totals_add(&set->variants[variant->index]->totals, sum);
}

const struct variant *hiccup_set_add_variant(struct hiccup_set *set, const struct hiccup_sum *sum)
{
    if (!strcmp(or_empty(sum->stack_missing), "overflow"))
        return NULL;
    struct stack_modules modules;
    stack_modules_decode(sum->modules, &modules);
    struct variant key = {
        .app = or_empty(sum->app),
        .cause = or_empty(*or_empty(sum->cause) ? sum->cause : cause_name(PROTO_CAUSE_UNKNOWN)),
        .stack = valid_stack(sum->stack, &modules),
        .holder_thread = or_empty(sum->holder_thread),
        .holder_stack = valid_stack(sum->holder_stack, &modules),
    };
    key.zone = *key.stack ? "" : or_empty(sum->zone);
    key.modules = *key.stack || *key.holder_stack ? or_empty(sum->modules) : "";
    return variant_of(set, &key);
}

const struct variant *hiccup_set_add(struct hiccup_set *set, const struct hiccup_sum *sum)
{
    if (sum->count == 0)
        return NULL;
    const struct variant *variant = hiccup_set_add_variant(set, sum);
    if (!variant) {
        struct hiccup_sum amounts = amounts_of(sum);
        stutter_totals_add(&account_of(set, sum->app, sum->version)->overflow, &amounts);
        return NULL;
    }
    struct hiccup_sum checked = *sum;
    if (*or_empty(sum->stack))
        checked.stack_missing = *variant->stack ? NULL : "invalid";
    hiccup_set_add_to(set, variant, &checked);
    return variant;
}

void hiccup_set_add_windows(struct hiccup_set *set, const struct hiccup_sum *sum)
{
    struct hiccup_sum amounts = amounts_of(sum);
    if (sum->count > 0)
        stutter_totals_add(&account_of(set, sum->app, sum->version)->windows, &amounts);
}

static int read_amount(const cJSON *row, const char *column, double scale, uint64_t *amount,
                       struct buffer *why)
{
    const cJSON *value = json_get(row, column);
    if (!value)
        return 0;
    double number = row_is_number(value) ? strtod(value->valuestring, NULL) : NAN;
    if (number >= 0 && number <= MAX_AMOUNT) {
        *amount = (uint64_t)llround(number * scale);
        return 0;
    }
    buffer_printf(why, "%s is %s'%.40s', which is no number from 0 to %d", column,
                  cJSON_IsString(value) ? "the text " : "", value->valuestring, MAX_AMOUNT);
    return -EINVAL;
}

static int read_sum(struct hiccup_sum *sum, const cJSON *row, const char *count, const char *lost,
                    const char *worst, struct buffer *why)
{
    *sum = (struct hiccup_sum){
        .app = json_get_text(row, "context_app_name", ""),
        .version = json_get_text(row, "context_app_version", ""),
        .session_id = json_get_text(row, FIELD(session_id), ""),
        .scene = json_get_text(row, "scene", ""),
        .cause = json_get_text(row, FIELD(hiccup_cause), ""),
        .zone = json_get_text(row, FIELD(hiccup_zone), ""),
        .modules = json_get_text(row, FIELD(hiccup_modules), ""),
        .stack = json_get_text(row, FIELD(hiccup_stack), ""),
        .stack_missing = json_get_text(row, FIELD(hiccup_stack_missing), ""),
        .file = json_get_text(row, FIELD(hiccup_file), ""),
        .holder_thread = json_get_text(row, FIELD(hiccup_holder_thread), ""),
        .holder_stack = json_get_text(row, FIELD(hiccup_holder_stack), ""),
    };
    if (read_amount(row, count, 1, &sum->count, why) != 0 ||
        read_amount(row, lost, NS_PER_MS, &sum->lost_ns, why) != 0)
        return -EINVAL;
    return read_amount(row, worst, NS_PER_MS, &sum->worst_ns, why);
}

int hiccup_sum_from_row(struct hiccup_sum *sum, const cJSON *row, struct buffer *why)
{
    return read_sum(sum, row, FIELD(hiccup_count), FIELD(hiccup_lost_time), FIELD(hiccup_max_time),
                    why);
}

#define PRESENT(property) (family_field(FAMILY_PRESENT, FIELD(property)).text)

bool hiccup_row_matters(const cJSON *row)
{
    enum event_type type = event_type_of(json_get_text(row, "event", NULL));
    if (type != EVENT_PERFORMANCE_REPORT && type != EVENT_CUT_REPORT && type != EVENT_SESSION_END)
        return type == EVENT_HICCUP;
    const cJSON *count = json_get(row, PRESENT(hiccups_in_thousand_frames));
    return count && strcmp(count->valuestring, "0") != 0;
}

int hiccup_set_add_row(struct hiccup_set *set, const cJSON *row, struct buffer *why)
{
    if (!hiccup_row_matters(row))
        return 0;
    struct hiccup_sum sum;
    bool is_window = !json_has_text(row, "event", EVENT_NAME(EVENT_HICCUP));
    int error = is_window ? read_sum(&sum, row, PRESENT(hiccups_in_thousand_frames),
                                     PRESENT(hiccups_excess_time), PRESENT(hiccups_max), why)
                          : hiccup_sum_from_row(&sum, row, why);
    if (error)
        return error;
    if (is_window)
        hiccup_set_add_windows(set, &sum);
    else
        hiccup_set_add(set, &sum);
    return 0;
}

void hiccup_set_add_event(struct hiccup_set *set, const char *json, size_t size)
{
    const char *not_an_event;
    struct buffer invalid = {0};
    cJSON *row = row_parse(json, size, &not_an_event);
    if (row)
        hiccup_set_add_row(set, row, &invalid);
    buffer_free(&invalid);
    cJSON_Delete(row);
}

static void free_variant(void *item)
{
    struct variant *variant = item;
    free(variant->app);
    free(variant->cause);
    free(variant->zone);
    free(variant->modules);
    free(variant->stack);
    free(variant->holder_thread);
    free(variant->holder_stack);
    stutter_totals_free(&variant->totals);
    free(variant);
}

static void free_account(void *item)
{
    struct account *account = item;
    free(account->app);
    free(account->version);
    stutter_totals_free(&account->windows);
    stutter_totals_free(&account->overflow);
    free(account);
}

void hiccup_set_free(struct hiccup_set *set)
{
    tdestroy(set->variant_tree, free_variant);
    tdestroy(set->account_tree, free_account);
    free(set->variants);
    free(set->accounts);
    *set = (struct hiccup_set){0};
}
