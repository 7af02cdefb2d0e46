#include <sys/stat.h>

#include "common/base/buffer.h"
#include "daemon/config/config.h"
#include "tests/support/test.h"

#define SECRET "s3cr3tS3CR3Ts3cr3tS3CR3T"

static struct config *load_path(const char *path)
{
    struct buffer errors = {0};
    struct config *config = config_load(path, &errors);
    ck_assert_msg(config, "%s", buffer_text(&errors));
    return test_keep(config);
}

static struct config *load(const char *text)
{
    test_write_file("a.conf", text);
    return load_path("a.conf");
}

static const char *path_errors(const char *path)
{
    struct buffer errors = {0};
    ck_assert_ptr_null(config_load(path, &errors));
    return test_keep(errors.data);
}

static const char *errors_of(const char *text)
{
    test_write_file("a.conf", text);
    return path_errors("a.conf");
}

/* Without the first line, which names the file. */
static const char *printed(const struct config *config)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    config_print(config, out);
    fclose(out);
    return strchr(test_keep(text), '\n');
}

static const char *repeated(const char *text, unsigned count)
{
    struct buffer all = {0};
    for (unsigned i = 0; i < count; i++)
        buffer_add_text(&all, text);
    return test_keep(all.data);
}

START_TEST(an_empty_file_gives_the_defaults)
{
    const struct config *config = load("");
    const struct app_config *app = config_for_app(config, "any");
    const struct report_config *report = &app->report;
    const struct segment_config *segment = &app->segment;
    ck_assert_uint_eq(report->interval_ns, MS(15000));
    ck_assert_uint_eq(report->floor_ns, MS(50));
    ck_assert_uint_eq(report->hang_after_ns, MS(5000));
    ck_assert_double_eq(report->multiplier, 2);
    ck_assert(app->enabled && report->samples && report->session_events && report->causes);
    ck_assert(!report->partial && !segment->gzip && !segment->require_consent);
    ck_assert_uint_eq(segment->flush_interval_ns, MS(10000));
    ck_assert_double_eq(segment->sample_rate, 1);
    ck_assert_uint_eq(segment->max_events_per_day + segment->header_count, 0);
    ck_assert_uint_eq(config->max_store_bytes, 64 << 20);
    ck_assert_str_eq(test_printf("%s%s%s%s%s%s%s%s", segment->endpoint, segment->write_key,
                                 segment->write_key_file, segment->ca_file, segment->proxy,
                                 config->socket, config->state_dir, app->name),
                     "");
}

START_TEST(the_shipped_file_sets_every_key_to_its_default)
{
    const char *path = SOURCE_DIR "/config/hiccupd.conf", *defaults = printed(load(""));
    ck_assert_str_eq(printed(load_path(path)), defaults);
    char *copy = test_keep(xstrdup(defaults));
    for (char *line; (line = strsep(&copy, "\n"));) {
        /* Its default depends on the endpoint, and setting it would hide that. */
        const char *comment = strcmp(line, "file_names = true") == 0 ? "#" : "";
        assert_contains(test_read_file(path), test_printf("\n%s%s\n", comment, line));
    }
}

START_TEST(file_names_are_on_by_default_only_for_a_game_without_an_endpoint)
{
    const struct config *config =
        load("[app:sent]\nendpoint = https://a.test/\n"
             "[app:allowed]\nendpoint = https://a.test/\nfile_names = true\n"
             "[app:refused]\nfile_names = false\n");
    ck_assert(config_for_app(config, "local")->report.file_names);
    ck_assert(!config_for_app(config, "sent")->report.file_names);
    ck_assert(config_for_app(config, "allowed")->report.file_names);
    ck_assert(!config_for_app(config, "refused")->report.file_names);

    config = load("[report]\nfile_names = false\n[app:a]\ninterval = 1s\n");
    ck_assert(!config_for_app(config, "a")->report.file_names);
}

/*
 * An unknown key stops the daemon, so each that was released must stay. Add a line for a new key,
 * with a value that is not its default, and never change one.
 */
static const char report_keys[] = "interval = 1min\n"
                                  "hiccup_floor = 20ms\n"
                                  "hiccup_multiplier = 1.5\n"
                                  "samples = false\n"
                                  "session_events = false\n"
                                  "partial = true\n"
                                  "cut_reports = false\n"
                                  "causes = false\n"
                                  "hiccup_events = false\n"
                                  "stacks = false\n"
                                  "file_names = false\n"
                                  "hang_after = 2s\n";
static const char segment_keys[] = "endpoint = https://a.test/v1/batch\n"
                                   "write_key = ***\n"
                                   "write_key_file =\n"
                                   "flush_interval = 1h\n"
                                   "gzip = true\n"
                                   "accept_html = true\n"
                                   "header = X-A: ***\n"
                                   "ca_file = /dev/null\n"
                                   "proxy = socks5h://b.test:1080\n"
                                   "require_consent = true\n"
                                   "sample_rate = 0.5\n"
                                   "max_events_per_day = 100\n"
                                   "settings_url = https://a.test/settings.json\n";
static const char daemon_keys[] = "socket = @a\n"
                                  "state_dir = /a\n"
                                  "max_store_size = 1G\n";

START_TEST(the_keys_are_those_that_were_released)
{
    const char *text =
        test_printf("\n\n[report]\n%s\n[segment]\n%s\n[daemon]\n%s\n[app:a]\nenabled = false\n%s%s",
                    report_keys, segment_keys, daemon_keys, report_keys, segment_keys);
    ck_assert_str_eq(printed(load(text)), text);
}

static const struct {
    const char *typed, *meant;
} spellings[] = {
    {"interval=15 s", "interval = 15s"},
    {"interval = 1min", "interval = 1min"},
    {"interval = 1 Minute 30 sec", "interval = 90s"},
    {"interval = 0,5s", "interval = 500ms"},
    {"interval = .25", "interval = 250ms"},
    {"interval = 0.1", "interval = 100ms"},
    {"interval: 3600", "interval = 1h"},
    {"\t INTERVAL\t=\t\"2s\"  # short", "interval = 2s"},
    {"interval = 2s;short", "interval = 2s"},
    {"interval\u00a0=\u00a02\u00a0s\u00a0", "interval = 2s"},
    {"interval = “2s”", "interval = 2s"},
    {"interval = 1s\ninterval = 2s", "interval = 2s"},
    {"samples = on\n    partial = Yes", "partial = true"},
    {"samples = OFF // for players", "samples = false"},
    {"Hiccup-Floor = 33.333 ms", "hiccup_floor = 33333us"},
    {"hiccup_multiplier = 2,5", "hiccup_multiplier = 2.5"},
    {"hang_after = 0", "hang_after = 0"},
    {"hang_after = off", "hang_after = 0"},
    {"[ Segment ] ; ours\nsample_rate = 10 %", "sample_rate = 0.1"},
    {"[segment]\nsample_rate = 0,125", "sample_rate = 0.125"},
    {"[segment]\nmax_events_per_day = 1000", "max_events_per_day = 1000"},
    {"[segment]\nendpoint = # none", "endpoint ="},
    {"[segment]\nendpoint = http://a.test/b;c ; note", "endpoint = \"http://a.test/b;c\""},
    {"[daemon]\nmax_store_size = 1,5 GB", "max_store_size = 1536M"},
    {"[daemon]\nstate_dir = '/my #1 folder' # quoted", "state_dir = \"/my #1 folder\""},
    {"[daemon]\nsocket = @hiccup", "socket = @hiccup"},
};

START_TEST(values_are_read_as_people_type_them)
{
    const char *text = printed(load(test_printf("[report]\n%s", spellings[_i].typed)));
    assert_contains(text, test_printf("\n%s\n", spellings[_i].meant));
    ck_assert_str_eq(printed(load(text)), text);
}

START_TEST(files_are_read_as_editors_save_them)
{
    const char *want = printed(load("[app:é]\ngzip=1\n"));
    ck_assert_str_eq(printed(load("\xef\xbb\xbf[app:é]\r\n\r\ngzip=1\r\n")), want);
    ck_assert_str_eq(printed(load("[app:é]\rgzip=1")), want);
    static const uint16_t wide[] = u"\ufeff[app:é]\r\ngzip=1\r\n";
    FILE *file = fopen("wide.conf", "w");
    fwrite(wide, sizeof wide - sizeof *wide, 1, file);
    fclose(file);
    ck_assert_str_eq(printed(load_path("wide.conf")), want);
}

START_TEST(long_values_and_names_stay_whole)
{
    const char *key = repeated("k", 8000), *name = repeated("n", 60);
    const struct config *config = load(
        test_printf("# %s\n[app:%s]\nendpoint = https://a.test/%s\nwrite_key = %s ; long\ngzip = 1",
                    key, name, key, key));
    const struct segment_config *segment = &config_for_app(config, name)->segment;
    ck_assert(strcmp(segment->write_key, key) == 0 && segment->gzip);
    ck_assert_uint_eq(strlen(segment->endpoint), strlen("https://a.test/") + 8000);
}

static const struct {
    const char *text, *error;
} faults[] = {
    {"intervall = 1s", "unknown key \"intervall\"; did you mean interval?"},
    {"floor = 1s", "unknown key \"floor\"; did you mean hiccup_floor?"},
    {"[reprot]\ninterval = 1s", "unknown section [reprot]; did you mean [report]?"},
    {"[my game]", "unknown section [my game]; did you mean [app:NAME]?"},
    {"[report", "a section's line must end with ]"},
    {"socket = /a", "socket belongs under [daemon]"},
    {"interval 1s", "expected key = value, a [section] or a # comment"},
    {"= 1s", "expected key = value, a [section] or a # comment"},
    {"interval = 99ms", "interval \"99ms\" must be from 100ms to 1h"},
    {"interval = -1", "interval \"-1\" must be from 100ms to 1h"},
    {"interval = 1e999", "interval \"1e999\" must be from 100ms to 1h"},
    {"interval = nan", "interval \"nan\" must be a time such as 500ms, 15s or 1min"},
    {"interval = 1 5s", "interval \"1 5s\" must be a time such as 500ms, 15s or 1min"},
    {"interval = 1min 5", "interval \"1min 5\" must be a time such as 500ms, 15s or 1min"},
    {"interval =", "interval \"\" must be a time such as 500ms, 15s or 1min"},
    {"interval = 1,500ms",
     "interval \"1,500ms\" may or may not mean thousands; write it without a separator"},
    {"interval = \"1s", "interval starts with a quote but does not end with one"},
    {"hiccup_floor = 50", "hiccup_floor \"50\" needs a unit, as in 50ms"},
    {"hang_after = 1ms", "hang_after \"1ms\" must be from 100ms to 1h, or 0 for off"},
    {"samples = \033[2J", "samples \"\ufffd[2J\" must be true or false"},
    {"sample_rate = 10", "sample_rate \"10\" must be from 0 to 1"},
    {"max_events_per_day = 1.5", "max_events_per_day \"1.5\" must be a whole number such as 1000"},
    {"endpoint = a.test/v1", "endpoint must be a full URL that starts with https:// or http://"},
    {"proxy = ftp://a.test",
     "proxy must start with http://, https://, socks4://, socks4a://, socks5:// or socks5h://"},
    {"header = X-A", "header must have the form Name: value"},
    {"header = X A: b", "header has a name that HTTP does not allow; use A to Z, digits and -"},
    {"header = X-A: b\vX-B: c", "header holds a control character, or is not UTF-8"},
    {"header = content-length: 1", "header cannot set content-length, which depends on the body"},
    {"write_key_file = none", "cannot use write_key_file: No such file or directory"},
    {"write_key_file = /dev/null", "cannot use write_key_file: it is not a regular file"},
    {"write_key_file = k\nwrite_key = k", "write_key_file and write_key (line 3) are both set"},
    {"ca_file = /no/ca.pem", "cannot read ca_file /no/ca.pem: No such file or directory"},
};

START_TEST(a_fault_names_file_line_and_cause)
{
    ck_assert_str_eq(errors_of(test_printf("[app:a]\r\n%s\r\n", faults[_i].text)),
                     test_printf("a.conf:2: %s\n", faults[_i].error));
}

START_TEST(every_fault_is_named_once_and_in_order)
{
    ck_assert_str_eq(errors_of("gzip = 1\n[app:a]\n[app:b]\n[report]\nsamples = 2\n\nwhat\n"),
                     "a.conf:1: gzip belongs under [segment]\n"
                     "a.conf:5: samples \"2\" must be true or false\n"
                     "a.conf:7: expected key = value, a [section] or a # comment\n");
}

START_TEST(what_is_no_config_is_refused)
{
    assert_contains(path_errors("none.conf"), "none.conf: cannot read it: No such file");
    assert_contains(path_errors("."), ".: cannot read it: Is a directory");
    assert_contains(path_errors("/dev/zero"), "/dev/zero:1: this is not a text file");
}

START_TEST(limits_are_named)
{
    assert_contains(errors_of(repeated("x", CONFIG_MAX_LINE_BYTES + 1)), "longer than 16384 bytes");
    assert_contains(errors_of(repeated("\n", CONFIG_MAX_LINES + 1)), "more than 10000 lines");
    assert_contains(errors_of(test_printf("[segment]\n%s", repeated("header = A: b\n", 17))),
                    ":18: header can be given at most 16 times");
    assert_contains(errors_of(test_printf("[daemon]\nsocket = /%s", repeated("s", 107))),
                    "longer than the 107 bytes");
    assert_contains(errors_of(test_printf("[app:%s]", repeated("n", 300))), "with a name of 1 to");
    struct buffer text = {0};
    for (int i = 0; i <= CONFIG_MAX_APPS; i++)
        buffer_printf(&text, "[app:%d]\n", i);
    assert_contains(errors_of(test_keep(text.data)), ":257: at most 256 games");
    const char *errors = errors_of(repeated("what\n", 50));
    assert_contains(errors, ":20: ");
    assert_lacks(errors, ":21: ");
}

START_TEST(a_game_takes_the_defaults_wherever_they_stand)
{
    const struct config *config = load("[app:My Game]\ninterval = 1s\n[report]\ninterval = 2s\n"
                                       "partial = yes\n[APP: \"My Game\"]\ngzip = on\n"
                                       "[app:off]\nenabled = false\n");
    const struct app_config *game = config_for_app(config, "My Game");
    ck_assert_uint_eq(config->app_count, 2);
    ck_assert_uint_eq(game->report.interval_ns, MS(1000));
    ck_assert(game->enabled && game->report.partial && game->segment.gzip);
    ck_assert(!config_for_app(config, "off")->enabled && !config->defaults.segment.gzip);
    ck_assert_uint_eq(config_for_app(config, "other")->report.interval_ns, MS(2000));
}

START_TEST(credentials_go_only_to_the_endpoint_they_were_given_for)
{
    const struct config *config =
        load("[app:elsewhere]\nendpoint = https://b.test/\n[app:same]\nendpoint = https://a.test/\n"
             "[app:own]\nwrite_key = own\nheader = B:2\n[app:keyless]\nwrite_key =\nheader =\n"
             "[segment]\nendpoint = https://a.test/\nwrite_key = usual\nheader = A: 1\n");
    static const char *const want[][2] = {{"", ""}, {"usual", "A: 1"}, {"own", "B: 2"}, {"", ""}};
    for (size_t i = 0; i < COUNT_OF(want); i++) {
        const struct segment_config *segment = &config->apps[i].segment;
        ck_assert_str_eq(segment->write_key, want[i][0]);
        ck_assert_uint_eq(segment->header_count, *want[i][1] != '\0');
        ck_assert_str_eq(segment->header_count ? segment->headers[0] : "", want[i][1]);
    }
}

START_TEST(paths_start_at_the_configs_folder)
{
    mkdir("etc", 0700);
    test_write_file(sandbox_path("etc/key"), "\xef\xbb\xbf from-file \r\n\n");
    test_write_file(sandbox_path("etc/a.conf"), "[segment]\nwrite_key_file = key\n[app:a]\n"
                                                "[daemon]\nstate_dir = ~/state\nsocket = s\n");
    const struct config *config = load_path("etc/a.conf");
    ck_assert_str_eq(config->apps[0].segment.write_key, "from-file");
    ck_assert_str_eq(config->socket, sandbox_path("etc/s"));
    ck_assert_str_eq(config->state_dir, test_printf("%s/state", getenv("HOME")));

    test_write_file(sandbox_path("etc/key"), "one\nX-Injected: two\n");
    assert_contains(path_errors("etc/a.conf"), ":2: cannot use write_key_file: it must hold the");
    test_write_file(sandbox_path("etc/key"), "\n");
    assert_contains(path_errors("etc/a.conf"), ":2: cannot use write_key_file: it is empty");
}

START_TEST(a_systemd_credential_fills_in_an_unset_key)
{
    mkdir("credentials", 0700);
    setenv("CREDENTIALS_DIRECTORY", sandbox_path("credentials"), 1);
    test_write_file(sandbox_path("credentials/write_key"), "usual\n");
    test_write_file(sandbox_path("credentials/write_key.a"), "for-a");
    test_write_file(sandbox_path("credentials/write_key.b"), "");
    const struct config *config =
        load("[segment]\nwrite_key =\n[app:a]\n[app:b]\n[app:c]\nendpoint = https://c.test/\n");
    ck_assert_str_eq(config->defaults.segment.write_key, "usual");
    ck_assert_str_eq(config->apps[0].segment.write_key, "for-a");
    ck_assert_str_eq(config->apps[1].segment.write_key, "usual");
    ck_assert_str_eq(config->apps[2].segment.write_key, "");
    ck_assert_str_eq(load("[segment]\nwrite_key = typed")->defaults.segment.write_key, "typed");
    test_write_file(sandbox_path("credentials/write_key"), "one\ntwo\n");
    assert_contains(errors_of(""), "credentials/write_key: it must hold the key alone");
}

START_TEST(the_users_file_is_found_first)
{
    const char *path = sandbox_path("config/hiccup/hiccupd.conf");
    test_write_file(path, "[report]\ninterval = 3s\n");
    ck_assert_str_eq(load_path(NULL)->path, path);
    ck_assert_uint_eq(load_path(NULL)->defaults.report.interval_ns, MS(3000));
}

START_TEST(printing_hides_secrets)
{
    const char *text = printed(load(
        "[segment]\nwrite_key = " SECRET "\nheader = Authorization: Bearer " SECRET "\n"
        "endpoint = https://" SECRET ":" SECRET "@a.test/v1?key=" SECRET "\n"
        "proxy = me:" SECRET "@proxy.test:3128\n[app:a]\nendpoint = http://a.test/?a@b=" SECRET));
    assert_lacks(text, "s3cr3t");
    assert_contains(text, "endpoint = https://***@a.test/v1?***\nwrite_key = ***\n");
    assert_contains(text, "header = Authorization: ***\n");
    assert_contains(text, "proxy = ***@proxy.test:3128\n");
}

static const char *const leaks[] = {
    SECRET,
    SECRET "==",
    "write_key " SECRET,
    "write_key " SECRET "=x",
    "writekey = " SECRET,
    "write_key = \"" SECRET,
    "write_key = " SECRET "\a",
    "write_key_file = " SECRET,
    "Authorization: Bearer " SECRET,
    "header = Bearer " SECRET,
    "gzip = " SECRET,
    "gzip = 1 key=s3cr3t",
    "endpoint = ftp://me:" SECRET "@a.test/",
    "endpoint = https://a.test:port/?" SECRET,
    "proxy = http://me:" SECRET "@",
    "[segment] write_key = " SECRET,
};

START_TEST(no_error_repeats_a_secret)
{
    const char *errors = errors_of(test_printf("[segment]\n%s\n", leaks[_i]));
    assert_contains(errors, "a.conf:2: ");
    assert_lacks(errors, "s3cr3t");
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, an_empty_file_gives_the_defaults);
    tcase_add_test(quick, the_shipped_file_sets_every_key_to_its_default);
    tcase_add_test(quick, file_names_are_on_by_default_only_for_a_game_without_an_endpoint);
    tcase_add_test(quick, the_keys_are_those_that_were_released);
    tcase_add_loop_test(quick, values_are_read_as_people_type_them, 0, COUNT_OF(spellings));
    tcase_add_test(quick, files_are_read_as_editors_save_them);
    tcase_add_test(quick, long_values_and_names_stay_whole);
    tcase_add_loop_test(quick, a_fault_names_file_line_and_cause, 0, COUNT_OF(faults));
    tcase_add_test(quick, every_fault_is_named_once_and_in_order);
    tcase_add_test(quick, what_is_no_config_is_refused);
    tcase_add_test(quick, limits_are_named);
    tcase_add_test(quick, a_game_takes_the_defaults_wherever_they_stand);
    tcase_add_test(quick, credentials_go_only_to_the_endpoint_they_were_given_for);
    tcase_add_test(quick, paths_start_at_the_configs_folder);
    tcase_add_test(quick, a_systemd_credential_fills_in_an_unset_key);
    tcase_add_test(quick, the_users_file_is_found_first);
    tcase_add_test(quick, printing_hides_secrets);
    tcase_add_loop_test(quick, no_error_repeats_a_secret, 0, COUNT_OF(leaks));
}
