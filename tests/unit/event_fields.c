/* The table in common/events/fields.h, the JSON Schema and the docs name the same properties. */
#include <regex.h>

#include "common/events/fields.h"
#include "tests/support/rig.h"

#define MAX_NAMES 1024

struct names {
    size_t count;
    const char *name[MAX_NAMES];
    const char *type[MAX_NAMES]; /* as JSON Schema spells it */
};

static void add_name(struct names *names, const char *name, const char *type)
{
    ck_assert_uint_lt(names->count, MAX_NAMES);
    names->name[names->count] = test_printf("%s", name);
    names->type[names->count++] = type;
}

static struct names table_names(void)
{
    static const char *const types[] = {
        [FIELD_INT] = "integer", [FIELD_FLOAT] = "number", [FIELD_BOOL] = "boolean",
        [FIELD_TEXT] = "string", [FIELD_ARRAY] = "array",
    };
    struct names names = {0};
    for (const struct event_field *field = event_fields; field < event_fields + EVENT_FIELDS;
         field++) {
        if (!field->per_family)
            add_name(&names, field->name, types[field->type]);
        for (enum family family = 0; field->per_family && family < FAMILIES; family++)
            add_name(&names, family_field(family, field->name).text, types[field->type]);
    }
    return names;
}

static json_t *load_schema(void)
{
    return test_keep(json_load_file(SOURCE_DIR "/proto/events.schema.json", 0, NULL));
}

static const char *schema_type(const json_t *definitions, const json_t *rule)
{
    if (json_object_get(rule, "$ref"))
        rule = get_member(definitions, strrchr(get_text(rule, "$ref"), '/') + 1);
    return json_object_get(rule, "enum") ? "string" : get_text(rule, "type");
}

/* Adds each name that a pattern of groups such as `(a|b)` and `(a)?` matches, innermost first. */
// NOLINTNEXTLINE(misc-no-recursion): one level for each group
static void add_matches(struct names *names, const char *pattern, const char *type)
{
    const char *open = strrchr(pattern, '(');
    if (!open) {
        add_name(names, pattern, type);
        return;
    }
    const char *close = strchr(open, ')');
    bool optional = close[1] == '?';
    const char *head = test_printf("%.*s", (int)(open - pattern), pattern);
    const char *tail = close + 1 + optional;
    if (optional)
        add_matches(names, test_printf("%s%s", head, tail), type);
    for (const char *choice = open + 1; choice <= close; choice += strcspn(choice, "|)") + 1)
        add_matches(names, test_printf("%s%.*s%s", head, (int)strcspn(choice, "|)"), choice, tail),
                    type);
}

static struct names schema_names(void)
{
    struct names names = {0};
    json_t *definitions = get_member(load_schema(), "$defs"), *rule;
    json_t *properties = get_member(definitions, "properties");
    const char *key;
    json_object_foreach (get_member(properties, "properties"), key, rule)
        add_name(&names, key, schema_type(definitions, rule));
    json_object_foreach (get_member(properties, "patternProperties"), key, rule) {
        bool is_for_the_games_keys = strstr(key, "(?!");
        if (!is_for_the_games_keys)
            add_matches(&names, test_printf("%.*s", (int)strlen(key) - 2, key + 1),
                        schema_type(definitions, rule));
    }
    return names;
}

static void assert_all_are_in(const struct names *these, const struct names *those,
                              const char *where)
{
    ck_assert_uint_ge(these->count, EVENT_FIELDS);
    for (size_t i = 0; i < these->count; i++) {
        size_t found = 0;
        while (found < those->count && strcmp(those->name[found], these->name[i]) != 0)
            found++;
        ck_assert_msg(found < those->count, "%s lacks %s", where, these->name[i]);
        ck_assert_msg(!strcmp(those->type[found], these->type[i]), "%s has %s as %s, not %s", where,
                      these->name[i], those->type[found], these->type[i]);
    }
}

START_TEST(the_table_and_the_schema_have_the_same_properties_and_types)
{
    struct names table = table_names(), schema = schema_names();
    assert_all_are_in(&table, &schema, "proto/events.schema.json");
    assert_all_are_in(&schema, &table, "common/events/fields.h");
}
END_TEST

START_TEST(the_table_and_the_schema_have_the_same_events)
{
    json_t *names =
        get_member(get_member(get_member(load_schema(), "properties"), "event"), "enum");
    ck_assert_uint_eq(json_array_size(names), EVENT_TYPES);
    for (enum event_type type = 0; type < EVENT_TYPES; type++)
        assert_contains(test_keep(json_dumps(names, 0)), test_printf("\"%s\"", EVENT_NAME(type)));
}
END_TEST

/* docs/events.md and the pages that it links. */
static const char *read_event_docs(void)
{
    const char *page = test_read_file(SOURCE_DIR "/docs/events.md"), *all = page;
    regex_t link;
    ck_assert_int_eq(regcomp(&link, "\\]\\(([a-z-]+\\.md)", REG_EXTENDED), 0);
    for (regmatch_t found[2]; regexec(&link, page, 2, found, 0) == 0; page += found[0].rm_eo) {
        const char *path = test_printf(SOURCE_DIR "/docs/%.*s", found[1].rm_eo - found[1].rm_so,
                                       page + found[1].rm_so);
        all = test_printf("%s%s", all, test_read_file(path));
    }
    regfree(&link);
    return all;
}

/* The docs give a series of properties one name. */
static const char *name_in_docs(const char *name)
{
    static const char *const series[][2] = {
        {"frame_time_percentile_", "frame_time_percentile_P"},
        {"hiccups_cause_", "hiccups_cause_NAME"},
        {"present_hiccups_time_", "present_hiccups_time_NAME"},
        {"gpu_samples", "samples"},
    };
    for (size_t i = 0; i < COUNT_OF(series); i++)
        if (!strncmp(name, series[i][0], strlen(series[i][0])))
            return series[i][1];
    return name;
}

START_TEST(the_docs_mention_each_event_and_property)
{
    const char *docs = read_event_docs(), *missing = "";
    for (enum event_type type = 0; type < EVENT_TYPES; type++)
        if (!strstr(docs, test_printf("`%s`", EVENT_NAME(type))))
            missing = test_printf("%s %s", missing, EVENT_NAME(type));
    for (size_t i = 0; i < EVENT_FIELDS; i++) {
        const char *name = name_in_docs(event_fields[i].name);
        if (!strstr(docs, test_printf("`%s`", name)) &&
            !strstr(docs, test_printf("`properties.%s`", name)))
            missing = test_printf("%s %s", missing, name);
    }
    ck_assert_msg(!*missing, "docs/events.md and the pages that it links lack:%s", missing);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, the_table_and_the_schema_have_the_same_properties_and_types);
    tcase_add_test(quick, the_table_and_the_schema_have_the_same_events);
    tcase_add_test(quick, the_docs_mention_each_event_and_property);
}
