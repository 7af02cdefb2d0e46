#include "tests/support/browser.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "common/base/buffer.h"
#include "common/base/json.h"
#include "tests/support/process.h"

/* With --remote-debugging-pipe, Chromium reads the first and writes the second. */
#define COMMAND_FD 3
#define ANSWER_FD 4

#define LOG_FILE "chromium.log"
#define AXE_FILE SOURCE_DIR "/build/npm/node_modules/axe-core/axe.min.js"

struct browser {
    pid_t pid;
    FILE *pipe;
    int last_id;
    const char *session_id; /* of the page, once attached */
    bool loaded;
    const char *expected_error;
};

static bool in_own_network;

static const char *unshare_flags(void)
{
    return geteuid() ? "-cn" : "-n";
}

void test_needs_browser(void)
{
    if (SANITIZED)
        test_skip("the browser runs in the plain build only");
    test_needs_program("chromium");
    test_needs_program("unshare");
    if (RUN("unshare", unshare_flags(), "true").status != 0)
        test_skip("needs a network namespace");
}

void test_enter_own_network(void)
{
    unsigned uid = geteuid(), gid = getegid();
    if (unshare(CLONE_NEWNET | (uid ? CLONE_NEWUSER : 0)) != 0)
        test_skip("needs a network namespace");
    if (uid) {
        test_write_file("/proc/self/setgroups", "deny");
        test_write_file("/proc/self/uid_map", test_printf("%u %u 1", uid, uid));
        test_write_file("/proc/self/gid_map", test_printf("%u %u 1", gid, gid));
    }
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (ioctl(fd, SIOCSIFFLAGS, &loopback) != 0)
        test_fail("cannot bring loopback up: %s", strerror(errno));
    close(fd);
    in_own_network = true;
}

static void run_chromium(void *context)
{
    int pipe = fcntl(*(int *)context, F_DUPFD_CLOEXEC, ANSWER_FD + 1);
    if (!freopen(LOG_FILE, "w", stderr) || dup2(pipe, COMMAND_FD) < 0 || dup2(pipe, ANSWER_FD) < 0)
        _exit(126);
    /* Chromium does not start as root with its sandbox. */
    const char *const *argv =
        ARGV("unshare", unshare_flags(), "chromium", "--headless", "--disable-gpu",
             "--disable-quic", "--no-first-run", "--disable-background-networking",
             "--disable-component-update", "--disable-sync", "--remote-debugging-pipe",
             test_printf("--user-data-dir=%s", sandbox_path("chromium")),
             geteuid() ? NULL : "--no-sandbox");
    if (in_own_network)
        argv += 2;
    execvp(argv[0], (char *const *)argv);
    _exit(127);
}

static bool is_complaint(const cJSON *message)
{
    return json_has_text(message, "method", "Log.entryAdded") ||
           json_has_text(message, "method", "Runtime.consoleAPICalled") ||
           json_has_text(message, "method", "Runtime.exceptionThrown");
}

/* Each message is JSON and a NUL. */
static cJSON *receive(struct browser *browser)
{
    char *text = NULL;
    size_t capacity = 0;
    if (getdelim(&text, &capacity, '\0', browser->pipe) <= 0)
        test_fail("chromium ended: %.2000s", test_read_file(LOG_FILE));
    cJSON *message = json_parse(text, strlen(text));
    if (is_complaint(message) && browser->expected_error && strstr(text, browser->expected_error))
        browser->expected_error = NULL;
    else if (is_complaint(message) || json_get(message, "error"))
        test_fail("chromium: %.2000s", text);
    browser->loaded |= json_has_text(message, "method", "Page.loadEventFired");
    free(text);
    return message;
}

/* `format` gives the members of the parameters. The caller deletes the result. */
PRINTF_LIKE(3, 4)
static cJSON *ask(struct browser *browser, const char *method, const char *format, ...)
{
    int fd = fileno(browser->pipe);
    dprintf(fd, "{\"id\":%d,\"method\":\"%s\",", ++browser->last_id, method);
    if (browser->session_id)
        dprintf(fd, "\"sessionId\":\"%s\",", browser->session_id);
    dprintf(fd, "\"params\":{");
    va_list arguments;
    va_start(arguments, format);
    vdprintf(fd, format, arguments);
    va_end(arguments);
    dprintf(fd, "}}%c", '\0');

    cJSON *result = NULL;
    while (!result) {
        cJSON *message = receive(browser);
        if (json_get_number(message, "id", 0) == browser->last_id)
            result = cJSON_DetachItemFromObject(message, "result");
        cJSON_Delete(message);
    }
    return result;
}

#define TELL(...) cJSON_Delete(ask(__VA_ARGS__))

/* Keeps one member of a result, and deletes the rest. */
static const char *take_text(cJSON *result, const char *key)
{
    const char *text = test_printf("%s", json_get_text(result, key, ""));
    cJSON_Delete(result);
    return text;
}

static struct browser *start(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        test_fail("socketpair: %s", strerror(errno));
    struct browser *browser = xcalloc(1, sizeof *browser);
    browser->pid = process_fork(run_chromium, &ends[1]);
    close(ends[1]);
    browser->pipe = fdopen(ends[0], "r");

    const char *target =
        take_text(ask(browser, "Target.createTarget", "\"url\":\"about:blank\""), "targetId");
    browser->session_id = take_text(
        ask(browser, "Target.attachToTarget", "\"targetId\":\"%s\",\"flatten\":true", target),
        "sessionId");
    TELL(browser, "Log.enable", " ");
    TELL(browser, "Page.enable", " ");
    TELL(browser, "Runtime.enable", " ");
    browser_set_width(browser, 1280);
    browser_set_media(browser, "screen", "light");
    return browser;
}

void browser_go_to(struct browser *browser, const char *url)
{
    TELL(browser, "Page.navigate", "\"url\":\"%s\"", url);
    /* Any earlier load was that of the page before. */
    for (browser->loaded = false; !browser->loaded;)
        cJSON_Delete(receive(browser));
}

struct browser *browser_open(const char *name)
{
    struct browser *browser = start();
    browser_go_to(browser, test_printf("file://%s", sandbox_path(name)));
    return browser;
}

struct browser *browser_open_url(const char *url)
{
    if (!in_own_network)
        test_fail("call test_enter_own_network() before starting the server");
    struct browser *browser = start();
    browser_go_to(browser, url);
    return browser;
}

void browser_expect_error(struct browser *browser, const char *part)
{
    browser->expected_error = part;
}

void browser_close(struct browser *browser)
{
    /* Chromium ends when its pipe closes. */
    fclose(browser->pipe);
    process_wait(browser->pid);
    free(browser);
}

void browser_set_width(struct browser *browser, unsigned width_px)
{
    TELL(browser, "Emulation.setDeviceMetricsOverride",
         "\"width\":%u,\"height\":844,\"deviceScaleFactor\":1,\"mobile\":false", width_px);
}

void browser_set_media(struct browser *browser, const char *media, const char *scheme)
{
    TELL(browser, "Emulation.setEmulatedMedia",
         "\"media\":\"%s\",\"features\":[{\"name\":\"prefers-color-scheme\",\"value\":\"%s\"}]",
         media, scheme);
}

void browser_press(struct browser *browser, const char *key)
{
    bool enter = strcmp(key, "Enter") == 0;
    const char *which =
        test_printf("\"key\":\"%s\",\"windowsVirtualKeyCode\":%d", key, enter ? '\r' : '\t');
    TELL(browser, "Input.dispatchKeyEvent", "\"type\":\"keyDown\",\"text\":\"%s\",%s",
         enter ? "\\r" : "", which);
    TELL(browser, "Input.dispatchKeyEvent", "\"type\":\"keyUp\",%s", which);
}

static const char *quote(const char *text)
{
    cJSON *string = cJSON_CreateString(text);
    const char *quoted = test_keep(json_print(string));
    cJSON_Delete(string);
    return quoted;
}

void browser_type(struct browser *browser, const char *text)
{
    TELL(browser, "Input.insertText", "\"text\":%s", quote(text));
}

static const char *run_script(struct browser *browser, const char *script)
{
    cJSON *result =
        ask(browser, "Runtime.evaluate", "\"expression\":%s,\"awaitPromise\":true", quote(script));
    if (json_get(result, "exceptionDetails"))
        test_fail("%.600s: %.1000s", script, json_print(result));
    const char *value = take_text(cJSON_DetachItemFromObject(result, "result"), "value");
    cJSON_Delete(result);
    return value;
}

const char *browser_evaluate(struct browser *browser, const char *expression)
{
    const char *script = test_printf(
        "{const all = s => [...document.querySelectorAll(s)].filter(e => e.checkVisibility());"
        "const text = e => (e.innerText ?? e.textContent).replace(/\\s+/g, ' ').trim();"
        "Promise.resolve((%s)).then(String)}",
        expression);
    return run_script(browser, script);
}

const char *browser_texts(struct browser *browser, const char *selector)
{
    return browser_evaluate(browser, test_printf("all(`%s`).map(text).join('|')", selector));
}

const char *browser_accessible_names(struct browser *browser)
{
    cJSON *tree = ask(browser, "Accessibility.getFullAXTree", " ");
    struct buffer names = {0};
    const cJSON *node;
    cJSON_ArrayForEach (node, json_get(tree, "nodes"))
        buffer_printf(&names, "%s\n", json_get_text(json_get(node, "name"), "value", ""));
    cJSON_Delete(tree);
    return test_keep(names.data);
}

void test_needs_axe(void)
{
    if (access(AXE_FILE, R_OK) != 0)
        test_skip("needs axe-core, which `make deps-ci` installs");
}

const char *browser_axe_findings(struct browser *browser)
{
    if (strcmp(browser_evaluate(browser, "typeof axe"), "undefined") == 0)
        run_script(browser, test_printf("%s;''", test_read_file(AXE_FILE)));
    return browser_evaluate(
        browser, "axe.run({resultTypes: ['violations'], preload: false}).then(result => "
                 "result.violations.flatMap(rule => rule.nodes.slice(0, 2).map(node => "
                 "`${rule.id} at ${node.target}: ${node.failureSummary}`)).join('\\n'))");
}
