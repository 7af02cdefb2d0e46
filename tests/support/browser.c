#include "tests/support/browser.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/socket.h>

#include "common/base/buffer.h"
#include "common/base/json.h"
#include "tests/support/process.h"

/* With --remote-debugging-pipe, Chromium reads the first and writes the second. */
#define COMMAND_FD 3
#define ANSWER_FD 4

#define LOG_FILE "chromium.log"

struct browser {
    pid_t pid;
    FILE *pipe;
    int last_id;
    const char *session_id; /* of the page, once attached */
    bool loaded;
};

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

static void run_chromium(void *context)
{
    int pipe = fcntl(*(int *)context, F_DUPFD_CLOEXEC, ANSWER_FD + 1);
    if (!freopen(LOG_FILE, "w", stderr) || dup2(pipe, COMMAND_FD) < 0 || dup2(pipe, ANSWER_FD) < 0)
        _exit(126);
    /* Chromium does not start as root with its sandbox. */
    execlp("unshare", "unshare", unshare_flags(), "chromium", "--headless", "--disable-gpu",
           "--disable-quic", "--no-first-run", "--disable-background-networking",
           "--disable-component-update", "--disable-sync", "--remote-debugging-pipe",
           test_printf("--user-data-dir=%s", sandbox_path("chromium")),
           geteuid() ? NULL : "--no-sandbox", NULL);
    _exit(127);
}

/* Each message is JSON and a NUL. */
static cJSON *receive(struct browser *browser)
{
    char *text = NULL;
    size_t capacity = 0;
    if (getdelim(&text, &capacity, '\0', browser->pipe) <= 0)
        test_fail("chromium ended: %.2000s", test_read_file(LOG_FILE));
    cJSON *message = json_parse(text, strlen(text));
    if (json_get(message, "error") || json_has_text(message, "method", "Log.entryAdded"))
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

struct browser *browser_open(const char *name)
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
    browser_set_width(browser, 1280);
    browser_set_media(browser, "screen", "light");
    TELL(browser, "Page.navigate", "\"url\":\"file://%s\"", sandbox_path(name));
    /* Any earlier load was that of the blank page. */
    for (browser->loaded = false; !browser->loaded;)
        cJSON_Delete(receive(browser));
    return browser;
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

const char *browser_evaluate(struct browser *browser, const char *expression)
{
    cJSON *script = cJSON_CreateString(test_printf(
        "{const all = s => [...document.querySelectorAll(s)].filter(e => e.checkVisibility());"
        "const text = e => (e.innerText ?? e.textContent).replace(/\\s+/g, ' ').trim();"
        "String(%s)}",
        expression));
    cJSON *result = ask(browser, "Runtime.evaluate", "\"expression\":%s",
                        (const char *)test_keep(json_print(script)));
    if (json_get(result, "exceptionDetails"))
        test_fail("%s: %.1000s", expression, json_print(result));
    const char *value = take_text(cJSON_DetachItemFromObject(result, "result"), "value");
    cJSON_Delete(result);
    cJSON_Delete(script);
    return value;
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
