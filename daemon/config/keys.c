#include "daemon/config/keys.h"

#define REPORT(name, type, member) \
    SECTION_REPORT, name, &type_##type, offsetof(struct app_config, report.member)
#define SEGMENT(name, type, member) \
    SECTION_SEGMENT, name, &type_##type, offsetof(struct app_config, segment.member)
#define DAEMON(name, type, member) \
    SECTION_DAEMON, name, &type_##type, offsetof(struct config, member)
#define APP(name, type, member) SECTION_APP, name, &type_##type, offsetof(struct app_config, member)

const struct config_key config_keys[] = {
    {APP("enabled", bool, enabled), "true", NULL, NULL},

    {REPORT("interval", duration, interval_ns), "15s", "100ms", "1h"},
    {REPORT("hiccup_floor", frame_time, floor_ns), "50ms", "0", "1h"},
    {REPORT("hiccup_multiplier", factor, multiplier), "2", "0", "1000"},
    {REPORT("samples", bool, samples), "true", NULL, NULL},
    {REPORT("session_events", bool, session_events), "true", NULL, NULL},
    {REPORT("partial", bool, partial), "false", NULL, NULL},
    {REPORT("cut_reports", bool, cut_reports), "true", NULL, NULL},
    {REPORT("causes", bool, causes), "true", NULL, NULL},
    {REPORT("hiccup_events", bool, hiccup_events), "true", NULL, NULL},
    {REPORT("stacks", bool, stacks), "true", NULL, NULL},
    {REPORT("file_names", bool, file_names), "false", NULL, NULL}, /* but see build_app() */
    {REPORT("hang_after", timeout, hang_after_ns), "5s", "100ms", "1h"},

    {SEGMENT("endpoint", endpoint, endpoint), "", NULL, NULL},
    {SEGMENT("write_key", secret, write_key), "", NULL, NULL},
    {SEGMENT("write_key_file", path, write_key_file), "", NULL, NULL},
    {SEGMENT("flush_interval", duration, flush_interval_ns), "10s", "0", "24h"},
    {SEGMENT("gzip", bool, gzip), "false", NULL, NULL},
    {SEGMENT("accept_html", bool, accept_html), "false", NULL, NULL},
    {SEGMENT("header", header, headers), "", NULL, NULL},
    {SEGMENT("ca_file", path, ca_file), "", NULL, NULL},
    {SEGMENT("proxy", proxy, proxy), "", NULL, NULL},
    {SEGMENT("require_consent", bool, require_consent), "false", NULL, NULL},
    {SEGMENT("sample_rate", share, sample_rate), "1", "0", "1"},
    {SEGMENT("max_events_per_day", count, max_events_per_day), "0", "0", "1000000000"},
    {SEGMENT("settings_url", secure_url, settings_url), "", NULL, NULL},

    {DAEMON("socket", socket, socket), "", NULL, NULL},
    {DAEMON("state_dir", path, state_dir), "", NULL, NULL},
    {DAEMON("max_store_size", size, max_store_bytes), "64M", "256K", "512G"},
};
const size_t config_key_count = COUNT_OF(config_keys);

const char *const config_section_names[] = {"report", "segment", "daemon", "app:NAME"};

const struct config_schema config_schema = {
    config_keys, COUNT_OF(config_keys), config_section_names, SECTION_APP, key_fits_section,
};
