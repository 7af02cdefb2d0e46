#include "tests/support/rig.h"

#include <hiccup.h>
#include <sys/wait.h>

#include "cli/query/rpc.h"

struct rig rig_start(const char *settings)
{
    struct rig rig = {.receiver = receiver_start()};
    rig_configure(&rig, settings);
    rig_start_daemon(&rig);
    return rig;
}

void rig_stop(struct rig *rig)
{
    if (rig->daemon)
        rig_stop_daemon(rig);
    receiver_stop(rig->receiver);
}

void rig_configure(const struct rig *rig, const char *settings)
{
    bool own_flush = strstr(settings, "flush_interval");
    test_write_file(sandbox_path("config/hiccup/hiccupd.conf"),
                    test_printf("[segment]\nendpoint = %s\nwrite_key = %s\n%s\n[report]\n%s\n",
                                receiver_url(rig->receiver), RIG_WRITE_KEY,
                                own_flush ? "" : "flush_interval = 20ms", settings));
}

static bool daemon_answers(pid_t pid)
{
    if (waitpid(pid, NULL, WNOHANG) != 0)
        test_fail("the daemon did not start:\n%s", rig_log());
    int fd = rpc_connect(NULL);
    if (fd < 0)
        return false;
    struct buffer why = {0};
    cJSON *answer = rpc_ask_json(fd, rpc_request("status"), RPC_TIMEOUT_MS, &why);
    bool answered = answer;
    cJSON_Delete(answer);
    buffer_free(&why);
    close(fd);
    return answered;
}

void rig_start_daemon(struct rig *rig)
{
    rig_start_daemon_at(rig, HICCUPD);
}

void rig_start_daemon_at(struct rig *rig, const char *program)
{
    const char *log = sandbox_path("hiccupd.log");
    rig->daemon = process_start(ARGV(program), log, log);
    WAIT_UNTIL(daemon_answers(rig->daemon));
}

static void signal_daemon(struct rig *rig, int signal_number, int expected_status)
{
    if (rig->daemon <= 0)
        test_fail("the daemon is not running");
    kill(rig->daemon, signal_number);
    int status = process_wait(rig->daemon);
    rig->daemon = 0;
    if (status != expected_status)
        test_fail("the daemon ended with %d:\n%s", status, rig_log());
}

void rig_stop_daemon(struct rig *rig)
{
    signal_daemon(rig, SIGTERM, 0);
}

void rig_kill_daemon(struct rig *rig)
{
    signal_daemon(rig, SIGKILL, 128 + SIGKILL);
}

const char *rig_log(void)
{
    return test_read_file(sandbox_path("hiccupd.log"));
}

const char *rig_ask(const char *command)
{
    struct buffer answer = {0};
    cJSON *request = rpc_request(command);
    int fd = rpc_connect(NULL);
    if (fd < 0 || rpc_ask(fd, request, PATIENCE_S * 1000, &answer) != 0)
        test_fail("no answer to %s: %s\n%s", command, buffer_text(&answer), rig_log());
    close(fd);
    cJSON_Delete(request);
    return answer.data ? test_keep(answer.data) : "";
}

void rig_preload_faults(bool on)
{
    if (!on) {
        unsetenv("LD_PRELOAD");
        return;
    }
    setenv("LD_PRELOAD", BUILD_DIR "/tests/mocks/preload/machine_faults.so", 1);
    setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 1);
}

json_t *rig_event(const struct rig *rig, const char *name, size_t index)
{
    json_t *events = receiver_wait(rig->receiver, name, index + 1);
    return get_member(json_array_get(events, index), "properties");
}

void play_frames(unsigned count, uint64_t ns)
{
    for (unsigned i = 1; i <= count; i++) {
        hiccup_frame_submit(ns, ns);
        int error = i % 512 && i != count ? 0 : hiccup_flush(PATIENCE_S * 1000);
        if (error)
            test_fail("hiccup_flush: %s\n%s", strerror(-error), rig_log());
    }
}

static json_t *get_typed(const json_t *object, const char *key, json_type type, const char *kind)
{
    json_t *member = get_member(object, key);
    if (json_typeof(member) != type)
        test_fail("%s is not %s but %s", key, kind, json_dumps(member, JSON_ENCODE_ANY));
    return member;
}

json_t *get_member(const json_t *object, const char *key)
{
    json_t *member = json_object_get(object, key);
    if (!member)
        test_fail("no %s in %s", key, object ? json_dumps(object, JSON_ENCODE_ANY) : "nothing");
    return member;
}

json_int_t get_int(const json_t *object, const char *key)
{
    return json_integer_value(get_typed(object, key, JSON_INTEGER, "an integer"));
}

double get_float(const json_t *object, const char *key)
{
    return json_real_value(get_typed(object, key, JSON_REAL, "a float"));
}

const char *get_text(const json_t *object, const char *key)
{
    return json_string_value(get_typed(object, key, JSON_STRING, "a string"));
}

const char *type_name(const json_t *value)
{
    static const char *const names[] = {
        [JSON_STRING] = "string", [JSON_INTEGER] = "int",   [JSON_REAL] = "float",
        [JSON_TRUE] = "bool",     [JSON_FALSE] = "bool",    [JSON_NULL] = "null",
        [JSON_ARRAY] = "array",   [JSON_OBJECT] = "object",
    };
    return names[json_typeof(value)];
}

void assert_account_balances(const json_t *session_end)
{
    static const char *const terms[] = {"frames_reported", "frames_tail", "frames_discarded",
                                        "frames_lost", "frames_invalid"};
    json_int_t sum = 0;
    for (size_t i = 0; i < COUNT_OF(terms); i++)
        sum += get_int(session_end, terms[i]);
    if (sum != get_int(session_end, "frames_total"))
        test_fail("the account does not balance: %s", json_dumps(session_end, 0));
}

void assert_events_match_schema(const json_t *events)
{
    const char *path = sandbox_path("events.json");
    if (!json_array_size(events) || json_dump_file(events, path, JSON_COMPACT) != 0)
        test_fail("no events to validate");
    const char *schema = sandbox_path("array.schema.json");
    test_write_file(schema, "{\"type\": \"array\", \"items\": {\"$ref\": \"file://" SOURCE_DIR
                            "/proto/events.schema.json\"}}");
    RUN_OK("/usr/bin/python3", "-m", "jsonschema", "--error-format", "{error.message:.300}\n",
           "--instance", path, schema);
}
