/*
 * What games and warehouses depend on, against the lists in tests/compat/interface/. A line may be
 * added to them, but none changed or removed.
 */
#include <hiccup.h>

#include "daemon/sampler/messages.h"
#include "tests/support/pinned.h"
#include "tests/support/rig.h"

#define VULKAN_LIBRARY BUILD_DIR "/lib/libhiccup-vulkan.so"
#define WINDOWS_DLL BUILD_DIR "/lib/hiccup/windows/hiccup.dll"

/* Starts a command in the source tree. */
#define COMPILE                                                                      \
    "gcc -std=c11 -D_GNU_SOURCE -DHICCUP_PROFILE -I. -Iclient/include $(pkg-config " \
    "--silence-errors --cflags vulkan) "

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
    {"opengl", "hiccup/x86_64/libhiccup-opengl.so", true},
    {"wine", "hiccup/windows/hiccup_wine.dll.so", true},
};

START_TEST(each_library_exports_the_same_symbols_in_the_same_versions)
{
    const char *path = test_printf(BUILD_DIR "/lib/%s", libraries[_i].path);
    if (libraries[_i].optional)
        test_needs_file(path);
    /* The absolute symbols are the versions themselves. */
    pin_output(test_printf("nm -D --defined-only --with-symbol-versions '%s' | "
                           "awk '$2 != \"A\" { print \"%s\", $3 }'",
                           path, libraries[_i].name));
    assert_pinned("symbols.txt", test_printf("%s ", libraries[_i].name));
}

/* Games import them by name, so their ordinals may change. */
START_TEST(the_windows_dll_exports_the_same_functions)
{
    test_needs_file(WINDOWS_DLL);
    pin_output("x86_64-w64-mingw32-objdump -p '" WINDOWS_DLL "' | "
               "sed -n '/Name Pointer. Table/,/^$/s/^\\s\\+\\[.* /dll /p'");
    assert_pinned("symbols.txt", "dll ");
}

/* A macro that takes arguments has no value here, and one that ends in an underscore is private. */
START_TEST(the_headers_keep_each_prototype_and_macro)
{
    test_needs_file(VULKAN_LIBRARY);
    pin_output("cd client/include; printf 'header %s\\n' *");
    test_write_file("all.c", "#include <hiccup.h>\n#include <hiccup_dt.h>\n"
                             "#include <hiccup_profile.h>\n#include <hiccup_profile_vulkan.h>\n");
    pin_output(test_printf("folder='%s'; " COMPILE
                           "-fsyntax-only -aux-info \"$folder/all.aux\" \"$folder/all.c\"; "
                           "sed -n 's/.* extern \\(.*hiccup_.*\\);$/\\1/p' \"$folder/all.aux\"; " //
                           COMPILE "-E -dM \"$folder/all.c\" | "
                           "sed -nE 's/^(#define \\w+\\([^)]*\\)).*/\\1/; /^#define HICCUP/p'",
                           sandbox_path(".")));
    unpin("^#define \\w+(_\\b| $)");
    assert_pinned("headers.txt", "");
}

/* Has the compiler check each line of the list. */
static void assert_layouts(const char *list)
{
    char *text = test_keep(xstrdup(test_read_file(test_printf(LISTS_DIR "%s", list))));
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
    struct outcome compiler = RUN("sh", "-c", "cd \"$0\"; " COMPILE "-fsyntax-only \"$1\"",
                                  SOURCE_DIR, sandbox_path("layouts.c"));
    ck_assert_msg(compiler.status == 0, "%s no longer holds:\n%.3000s", list, compiler.err);
}

START_TEST(shared_memory_keeps_its_layout)
{
    assert_layouts("shared-memory.txt");
}

START_TEST(public_structs_and_constants_keep_their_layout)
{
    if (sizeof(void *) != 8)
        test_skip("the lists are of 64-bit builds");
    if (_i)
        test_needs_file(VULKAN_LIBRARY);
    assert_layouts(_i ? "vulkan-structs.txt" : "structs.txt");
}

START_TEST(every_struct_member_and_enumerator_is_listed)
{
    test_needs_file(VULKAN_LIBRARY);
    const char *script =
        "cd \"$0\"; cat \"$1\"{shared-memory,structs,vulkan-structs}.txt >\"$2/lists\"; "
        "{ grep '^#' \"$2/lists\"; printf '#include \"%s\"\\n' proto/*.h; } | " COMPILE
        "-g -fno-eliminate-unused-debug-types -xc -c -o \"$2/types.o\" -; "
        "readelf --debug-dump=info \"$2/types.o\" | awk -f tests/compat/unlisted.awk \"$2/lists\" "
        "-";
    const char *unlisted =
        RUN_OK("bash", "-eo", "pipefail", "-c", script, SOURCE_DIR, LISTS_DIR, sandbox_path("."));
    ck_assert_msg(!*unlisted, "the lists of layouts lack:\n%.3000s", unlisted);
}

/* The sources are read as text, so that this needs neither language's compiler. */
START_TEST(the_bindings_keep_their_public_declarations)
{
    pin_output("awk -f " COMPAT_DIR "public.awk bindings/csharp/{Runtime,Unity}/*.cs "
               "$(ls bindings/rust/src/*.rs | grep -vE '/(library|text).rs')");
    assert_pinned("bindings.txt", "");
}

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
static void pin_schema(const json_t *root, const json_t *schema, const char *path)
{
    static const char *const facts[] = {"type", "const", "enum", "required", "propertyNames"};
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        const json_t *fact = keyword(root, schema, facts[i]);
        if (fact)
            pin("%s %s %s", path, facts[i],
                (char *)test_keep(json_dumps(fact, JSON_COMPACT | JSON_ENCODE_ANY)));
    }
    static const char *const groups[] = {"properties", "patternProperties"};
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        const char *name;
        json_t *member, *group = keyword(root, schema, groups[i]);
        json_object_foreach (group, name, member)
            pin_schema(root, member, test_printf("%s.%s", path, name));
    }
    static const char *const elements[] = {"items", "additionalProperties"};
    for (size_t i = 0; i < COUNT_OF(elements); i++)
        if (json_is_object(keyword(root, schema, elements[i])))
            pin_schema(root, keyword(root, schema, elements[i]), test_printf("%s.*", path));
}

START_TEST(the_schema_keeps_each_fields_name_and_type)
{
    json_t *root = test_keep(json_load_file(SOURCE_DIR "/proto/events.schema.json", 0, NULL));
    ck_assert_ptr_nonnull(root);
    pin_schema(root, root, "event");
    assert_pinned("schema.txt", "");
}

/* A game may use any other key, so reserving one more would break it. */
START_TEST(the_reserved_keys_and_the_reasons_for_a_missing_stack_stay)
{
    pin_output("grep -oE '\"[a-z_]+\"' proto/keys.h | tr -d '\"' | sed 's/^/reserved /'");
#define PIN_REASON(name, word) pin("hiccup_stack_missing %s", word);
    STACK_MISSING_REASONS(PIN_REASON)
    unpin(" $");
    assert_pinned("words.txt", "");
}

/* Fields that come or not by the machine and by chance. The schema pins them. */
#define UNCERTAIN                                                                         \
    "\\.device\\.|_pressure |_on_battery |_available_memory |_cpu_model |_distribution |" \
    "hiccups_cause_|present_hiccups_time_|\\.hiccup_(stack|modules|thread|holder)|"       \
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

    size_t index;
    json_t *event, *events = receiver_events(rig.receiver, NULL);
    json_array_foreach (events, index, event)
        pin_json(get_text(event, "event"), event);
    unpin(" object$|" UNCERTAIN);
    assert_pinned("events.txt", "");
    rig_stop(&rig);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, each_library_exports_the_same_symbols_in_the_same_versions, 0,
                        COUNT_OF(libraries));
    tcase_add_test(quick, the_windows_dll_exports_the_same_functions);
    tcase_add_test(quick, the_headers_keep_each_prototype_and_macro);
    tcase_add_test(quick, shared_memory_keeps_its_layout);
    tcase_add_loop_test(quick, public_structs_and_constants_keep_their_layout, 0, 2);
    tcase_add_test(quick, every_struct_member_and_enumerator_is_listed);
    tcase_add_test(quick, the_bindings_keep_their_public_declarations);
    tcase_add_test(quick, the_schema_keeps_each_fields_name_and_type);
    tcase_add_test(quick, the_reserved_keys_and_the_reasons_for_a_missing_stack_stay);
    tcase_add_test(quick, real_events_carry_the_same_fields_with_the_same_types);
}
