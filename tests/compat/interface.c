/*
 * What a release has promised, against the lists in tests/compat/interface/. A line may be added
 * to them, but none changed or removed: games and warehouses that are out there depend on each.
 */
#include <hiccup.h>

#include "tests/support/rig.h"

#define LISTS SOURCE_DIR "/tests/compat/interface/"
#define VULKAN_LIBRARY BUILD_DIR "/lib/libhiccup-vulkan.so"

/* Compares the lines of a file, in any order, with those of a list that start with `prefix`. */
static void assert_listed(const char *found_path, const char *list, const char *prefix)
{
    const char *script = "export LC_ALL=C; grep \"^$1\" \"$2\" | sort >listed; "
                         "sort -u \"$3\" | diff -U0 listed - | head -c 3000";
    const char *changes =
        RUN_OK("sh", "-c", script, "sh", prefix, test_printf(LISTS "%s", list), found_path);
    ck_assert_msg(!*changes, "%s no longer holds:\n%s", list, changes);
}

static const struct {
    const char *name;
    const char *path;
    bool optional;
} libraries[] = {
    {"hiccup", "libhiccup.so.0", false},
    {"hiccup-dt", "libhiccup-dt.so.0", false},
    {"hiccup-profile", "libhiccup-profile.so.0", false},
    {"hiccup-vulkan", "libhiccup-vulkan.so.0", true},
    {"layer", "hiccup/libVkLayer_hiccup_64.so", true},
};

START_TEST(each_library_exports_the_same_symbols_in_the_same_versions)
{
    const char *path = test_printf(BUILD_DIR "/lib/%s", libraries[_i].path);
    if (libraries[_i].optional)
        test_needs_file(path);
    test_write_file("symbols",
                    RUN_OK("nm", "-D", "--defined-only", "--with-symbol-versions", path));
    /* The absolute symbols are the versions themselves. */
    const char *program = test_printf("$2 != \"A\" { print \"%s\", $3 }", libraries[_i].name);
    test_write_file("found", RUN_OK("awk", program, "symbols"));
    assert_listed("found", "symbols.txt", test_printf("%s ", libraries[_i].name));
}
END_TEST

/* Has the compiler check each line of the list. */
static void assert_layouts(const char *list)
{
    char *text = test_keep(xstrdup(test_read_file(test_printf(LISTS "%s", list))));
    FILE *source = fopen("layouts.c", "w");
    ck_assert_ptr_nonnull(source);
    char type[64] = "", name[64], first[32], second[32];
    for (const char *line; (line = strsep(&text, "\n"));) {
        if (!*line || *line == '#' || *line == '/')
            fprintf(source, "%s\n", line);
        else if (sscanf(line, "struct %63s %31s", type, first) == 2)
            fprintf(source, "_Static_assert(sizeof(struct %s) == %s, \"%s\");\n", type, first,
                    line);
        else if (sscanf(line, "%63s = %31s", name, first) == 2)
            fprintf(source, "_Static_assert(%s == %s, \"%s\");\n", name, first, line);
        else if (sscanf(line, "%63s %31s %31s", name, first, second) == 3)
            fprintf(source,
                    "_Static_assert(offsetof(struct %s, %s) == %s && "
                    "sizeof((struct %s *)0)->%s == %s, \"%s:%s\");\n",
                    type, name, first, type, name, second, type, line);
        else
            test_fail("%s has the line \"%s\"", list, line);
    }
    ck_assert_int_eq(fclose(source), 0);
    ck_assert_msg(*type, "%s names no struct", list);
    const char *script = "cc -std=c11 -fsyntax-only -D_GNU_SOURCE -DHICCUP_PROFILE -I\"$1\" "
                         "-I\"$1/client/include\" $(pkg-config --silence-errors --cflags vulkan) "
                         "layouts.c";
    struct outcome compiler = RUN("sh", "-c", script, "sh", SOURCE_DIR);
    ck_assert_msg(compiler.status == 0, "%s no longer holds:\n%.3000s", list, compiler.err);
}

START_TEST(shared_memory_keeps_its_layout)
{
    assert_layouts("shared-memory.txt");
}
END_TEST

START_TEST(public_structs_and_constants_keep_their_layout)
{
    if (sizeof(void *) != 8)
        test_skip("the lists are of 64-bit builds");
    if (_i)
        test_needs_file(VULKAN_LIBRARY);
    assert_layouts(_i ? "vulkan-structs.txt" : "structs.txt");
}
END_TEST

/* The member of a schema, or of the definition that it refers to. */
static json_t *keyword(const json_t *root, const json_t *schema, const char *name)
{
    const char *reference = json_string_value(json_object_get(schema, "$ref"));
    json_t *own = json_object_get(schema, name);
    if (own || !reference)
        return own;
    return json_object_get(get_member(get_member(root, "$defs"), strrchr(reference, '/') + 1),
                           name);
}

/* One line for each field, each of its types or allowed values, and each name that it requires. */
static void print_schema(FILE *out, const json_t *root, const json_t *schema, const char *path)
{
    static const char *const facts[] = {"type", "const", "enum", "required", "propertyNames"};
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        const json_t *fact = keyword(root, schema, facts[i]);
        if (fact)
            fprintf(out, "%s %s %s\n", path, facts[i],
                    (char *)test_keep(json_dumps(fact, JSON_COMPACT | JSON_ENCODE_ANY)));
    }
    static const char *const groups[] = {"properties", "patternProperties"};
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        const char *name;
        json_t *member, *group = keyword(root, schema, groups[i]);
        json_object_foreach (group, name, member)
            print_schema(out, root, member, test_printf("%s.%s", path, name));
    }
    static const char *const elements[] = {"items", "additionalProperties"};
    for (size_t i = 0; i < COUNT_OF(elements); i++)
        if (json_is_object(keyword(root, schema, elements[i])))
            print_schema(out, root, keyword(root, schema, elements[i]), test_printf("%s.*", path));
}

START_TEST(the_schema_keeps_each_fields_name_and_type)
{
    json_t *root = test_keep(json_load_file(SOURCE_DIR "/proto/events.schema.json", 0, NULL));
    FILE *out = fopen("found", "w");
    ck_assert(root && out);
    print_schema(out, root, root, "event");
    ck_assert_int_eq(fclose(out), 0);
    assert_listed("found", "schema.txt", "");
}
END_TEST

static void print_fields(FILE *out, json_t *value, const char *path)
{
    if (!json_is_object(value))
        fprintf(out, "%s %s\n", path, type_name(value));
    const char *name;
    json_t *member;
    json_object_foreach (value, name, member)
        print_fields(out, member, test_printf("%s.%s", path, name));
}

/* Fields that come or not by the machine and by chance. The schema pins them. */
#define UNCERTAIN                                                                         \
    "\\.device\\.|_pressure |_on_battery |_available_memory |_cpu_model |_distribution |" \
    "hiccups_cause_|present_hiccups_time_|\\.hiccup_(stack|modules|thread)|"              \
    "\\.bottleneck |\\.hung_for |^session_start\\.userId "

/* A schema cannot tell 1 from 1.0, but a warehouse does. */
START_TEST(real_events_carry_the_same_fields_with_the_same_types)
{
    struct rig rig = rig_start("interval = 1s\nhang_after = 100ms");
    ck_assert_int_eq(hiccup_init("pinned", "1"), 0);
    hiccup_set_user_id("player");
    hiccup_set_string("own_string", "text");
    hiccup_set_int("own_int", 1);
    hiccup_set_number("own_number", 1);
    hiccup_set_bytes("own_bytes", 1 << 20);
    hiccup_add_bytes("own_counter", 1 << 20);
    for (int i = 0; i < 15; i++)
        hiccup_frame_gpu(hiccup_frame_submit(MS(100), MS(100)), MS(100));
    ck_assert_int_eq(hiccup_flush(PATIENCE_S * 1000), 0);
    rig_event(&rig, "hang", 0);
    hiccup_shutdown();
    rig_event(&rig, "session_end", 0);

    FILE *out = fopen("fields", "w");
    ck_assert_ptr_nonnull(out);
    size_t index;
    json_t *event, *events = receiver_events(rig.receiver, NULL);
    json_array_foreach (events, index, event)
        print_fields(out, event, get_text(event, "event"));
    ck_assert_int_eq(fclose(out), 0);
    test_write_file("found", RUN_OK("grep", "-vE", UNCERTAIN, "fields"));
    assert_listed("found", "events.txt", "");
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, each_library_exports_the_same_symbols_in_the_same_versions, 0,
                        COUNT_OF(libraries));
    tcase_add_test(quick, shared_memory_keeps_its_layout);
    tcase_add_loop_test(quick, public_structs_and_constants_keep_their_layout, 0, 2);
    tcase_add_test(quick, the_schema_keeps_each_fields_name_and_type);
    tcase_add_test(quick, real_events_carry_the_same_fields_with_the_same_types);
}
