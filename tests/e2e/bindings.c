/* The C# and Rust bindings, each built from its package outside the checkout. */
#include <pwd.h>

#include "tests/support/installer.h"
#include "tests/support/rig.h"

#define GAMES SOURCE_DIR "/tests/support/bindings"
#define OWN_DOTNET SOURCE_DIR "/build/dotnet/lib/dotnet"

#define PRINTED_WITH_LIBRARY                                                                      \
    "daemon Ok, names InvalidArgument NameTooLong, window NotConnected, init Ok AlreadyRunning, " \
    "paused 0, flush Ok, hud 79 100 4 2 10, allocated 0\n"
#define PRINTED_WITHOUT_LIBRARY                                                                 \
    "daemon NoLibrary, names NoLibrary NoLibrary, window NoLibrary, init NoLibrary NoLibrary, " \
    "paused 0, flush NoLibrary, hud 0 0 0 0 0, allocated 0\n"

static const char *shell(const char *command)
{
    return RUN_OK("sh", "-ec", command);
}

/* Runs Game.cs or game.rs under the default config, and returns its report. */
static json_t *assert_game_reports(const char *command)
{
    struct rig rig = rig_start("");
    ck_assert_str_eq(shell(command), PRINTED_WITH_LIBRARY);
    json_t *event = json_array_get(receiver_wait(rig.receiver, "performance_report", 1), 0);
    ck_assert_str_eq(get_text(event, "userId"), "Zoë");
    ck_assert_str_eq(get_text(event, "anonymousId"), "anonymous-1");
    ck_assert_str_eq(get_text(get_member(get_member(event, "context"), "app"), "version"), "1.0-β");

    json_t *report = get_member(event, "properties");
    ck_assert_int_eq(get_int(report, "samples_amount"), 71);
    assert_float(report, "gpu_mean_frame_time", 2);
    assert_float(report, "hiccups_threshold", 100);
    ck_assert_str_eq(get_text(report, "worst_hiccup_cause"), "shader");
    ck_assert_str_eq(get_text(report, "scene"), "港 🎮");
    ck_assert_uint_eq(strlen(get_text(report, "long_text")), 127 * strlen("é"));
    ck_assert_int_eq(get_int(report, "player_count"), 5000000000);
    assert_float(report, "zoom", 1.5);
    assert_float(report, "jsheap_used", 3);
    assert_float(report, "streamed", 2);

    json_t *end = rig_event(&rig, "session_end", 0);
    ck_assert_int_eq(get_int(end, "frames_total"), 250);
    ck_assert_int_eq(get_int(end, "session_loading_pauses"), 1);
    ck_assert_str_eq(get_text(end, "end_reason"), "exit");
    assert_account_balances(end);
    rig_stop(&rig);
    return report;
}

/* Game.cs allocates 64 MiB, and keeps 8. */
static void assert_heap_reported(const json_t *report)
{
    ck_assert_double_eq_tol(get_float(report, "total_gc_alloc"), 64, 1);
    ck_assert_double_ge(get_float(report, "gc_used_memory"), 8);
}

/* Removes the library and runs the game again, unless the machine has one installed. */
static void assert_harmless_without(const char *library, const char *command)
{
    shell(test_printf("rm %s", library));
    if (!strstr(shell("PATH=$PATH:/sbin ldconfig -p"), "libhiccup.so"))
        ck_assert_str_eq(shell(command), PRINTED_WITHOUT_LIBRARY);
}

static void make_nuget_package(void)
{
    test_needs_plain_build();
    setenv("PATH", test_printf(OWN_DOTNET ":%s", getenv("PATH")), 1);
    test_needs_program("dotnet");
    setenv("DOTNET_CLI_TELEMETRY_OPTOUT", "1", 1);
    setenv("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "1", 1);
    setenv("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1", 1);
    make_in_copy("nuget PACKAGE_DIR=\"$PWD/feed\"");
}

static const char dotnet_project[] =
    "<Project Sdk='Microsoft.NET.Sdk'><PropertyGroup><OutputType>Exe</OutputType>"
    "<TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>"
    "<UseAppHost>false</UseAppHost><NuGetAudit>false</NuGetAudit></PropertyGroup><ItemGroup>"
    "<PackageReference Include='Hiccup.Telemetry' Version='" HICCUP_BUILD_VERSION "'/>"
    "</ItemGroup></Project>";

START_TEST(a_dotnet_game_reports_through_the_nuget_package)
{
    make_nuget_package();
    shell("mkdir game && cp '" GAMES "/Game.cs' game");
    test_write_file("game/game.csproj", dotnet_project);
    shell("dotnet build game --disable-build-servers --source \"$PWD/feed\" -o out >&2");
    assert_heap_reported(assert_game_reports("dotnet out/game.dll"));
    assert_harmless_without("out/runtimes/linux-*/native/libhiccup.so", "dotnet out/game.dll");
}
END_TEST

START_TEST(a_mono_game_reports_through_the_nuget_package)
{
    test_needs_program("mcs");
    test_needs_program("unzip");
    make_nuget_package();
    shell("unzip -qj feed/*.nupkg 'lib/*.dll' 'runtimes/linux-*' && "
          "mcs -r:Hiccup.Telemetry.dll -r:Facades/netstandard.dll -out:game.exe '" GAMES
          "/Game.cs'");
    assert_heap_reported(assert_game_reports("mono game.exe"));
    assert_harmless_without("libhiccup.so", "mono game.exe");
}
END_TEST

START_TEST(the_unity_component_reports_against_stand_ins)
{
    test_needs_plain_build();
    test_needs_program("mcs");
    make_in_copy("unity-package PACKAGE_DIR=\"$PWD\"");
    shell(
        "tar -xf org.hiccup.telemetry-" HICCUP_BUILD_VERSION ".tgz && "
        "for asset in $(find package -mindepth 1 ! -name '*.meta'); do test -s $asset.meta; done; "
        "cp package/Plugins/libhiccup.so . && "
        "mcs -unsafe -define:UNITY_5_3_OR_NEWER -out:game.exe package/Runtime/*.cs '" SOURCE_DIR
        "/tests/mocks/unity/StandIns.cs' '" GAMES "/UnityGame.cs'");
    /* Studios' scenes refer to the component by this. */
    assert_contains(test_read_file("package/Runtime/HiccupReporter.cs.meta"),
                    "guid: b4e609bf7b80ecf3b8e80cf4b843cede");

    struct rig rig = rig_start("partial = true");
    ck_assert_str_eq(shell("mono game.exe"), "allocated 0, systems 1\n");
    json_t *menu = rig_event(&rig, "performance_report", 0);
    ck_assert_str_eq(get_text(menu, "scene"), "Menu");
    ck_assert_str_eq(get_text(menu, "quality_level"), "Low");
    ck_assert_int_eq(get_int(menu, "samples_amount"), 20);
    ck_assert_int_eq(get_int(menu, "gpu_samples_amount"), 19);
    assert_float(menu, "gpu_mean_frame_time", 200.0 / 19);
    assert_float(menu, "hiccups_threshold", 50);
    assert_float(menu, "total_used_memory", 512);
    ck_assert_double_gt(get_float(menu, "gc_used_memory"), 0);

    json_t *end = rig_event(&rig, "session_end", 0);
    ck_assert_int_eq(get_int(end, "frames_total"), 34);
    ck_assert_str_eq(get_text(end, "scene"), "Harbour");
    ck_assert_str_eq(get_text(end, "quality_level"), "High");
    assert_float(end, "hiccups_threshold", 100);
    assert_float(end, "gpu_min_frame_time", 31);
    assert_float(end, "gpu_max_frame_time", 40);
    rig_stop(&rig);
}
END_TEST

/* The sandbox has another HOME, but rustup keeps its compilers in the real one. */
static void needs_cargo(void)
{
    test_needs_plain_build();
    setenv("RUSTUP_HOME", test_printf("%s/.rustup", getpwuid(getuid())->pw_dir), 0);
    if (RUN("cargo", "--version").status != 0)
        test_skip("needs cargo");
}

START_TEST(a_rust_game_reports_through_the_crate)
{
    needs_cargo();
    make_in_copy("crate PACKAGE_DIR=\"$PWD\"");
    shell("tar -xf hiccup-" HICCUP_BUILD_VERSION ".crate && cargo new -q --vcs none game && "
          "cp '" GAMES "/game.rs' game/src/main.rs && cd game && "
          "cargo add -q --offline --path ../hiccup-" HICCUP_BUILD_VERSION " && "
          "cargo build -q --offline && mkdir -p target/debug/hiccup/client && "
          "cp '" BUILD_DIR "/lib/libhiccup.so.0' target/debug/hiccup/client");
    assert_game_reports("game/target/debug/game");
    assert_harmless_without("game/target/debug/hiccup/client/*", "game/target/debug/game");
}
END_TEST

START_TEST(each_binding_has_every_call_and_key_of_the_header)
{
    static const char *const folders[] = {"csharp/Runtime", "rust/src"};
    const char *source = shell(test_printf("cat '" SOURCE_DIR "'/bindings/%s/*", folders[_i]));
    char *names = test_keep(xstrdup(
        shell("sed -nE 's/^[a-z0-9_]+ (hiccup_[a-z_]+\\().*/\\1/p; s/^#define HICCUP_KEY_.* "
              "(\".*\")/\\1/p' '" SOURCE_DIR "/client/include/hiccup.h'")));
    assert_contains(names, "hiccup_init(");
    assert_contains(names, "\"scene\"");
    for (const char *name; (name = strsep(&names, "\n"));)
        assert_contains(source, name);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_test(soak, a_dotnet_game_reports_through_the_nuget_package);
    tcase_add_test(soak, a_mono_game_reports_through_the_nuget_package);
    tcase_add_test(soak, the_unity_component_reports_against_stand_ins);
    tcase_add_test(quick, a_rust_game_reports_through_the_crate);
    tcase_add_loop_test(quick, each_binding_has_every_call_and_key_of_the_header, 0, 2);
}
