#include "tests/support/test.h"

#include <fcntl.h>
#include <ftw.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "common/base/buffer.h"
#include "common/base/files.h"

static char folder[] = "/tmp/hiccup-test-XXXXXX";
static pid_t folder_owner;

void test_fail(const char *format, ...)
{
    static char message[32 * KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (getenv("HICCUP_TEST_UNDER_CHECK"))
        ck_abort_msg("%s (files kept in %s)", message, folder);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, message);
    exit(EXIT_FAILURE);
}

void test_skip(const char *reason)
{
    printf("SKIP %s: %s\n", getenv("HICCUP_TEST_UNDER_CHECK") ? tcase_name() : "benchmark", reason);
    exit(EXIT_SUCCESS);
}

void test_needs_plain_build(void)
{
    if (SANITIZED)
        test_skip("covered by the plain build");
}

void test_needs_file(const char *path)
{
    if (access(path, F_OK) != 0)
        test_skip(test_printf("needs %s", path));
}

void test_needs_program(const char *name)
{
    const char *path = getenv("PATH");
    char *rest = test_keep(xstrdup(path ? path : ""));
    for (const char *place; (place = strsep(&rest, ":"));)
        if (access(test_printf("%s/%s", place, name), X_OK) == 0)
            return;
    test_skip(test_printf("needs %s", name));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

/* A failed assertion leaves through _exit, so the files stay to be looked at. */
static void sandbox_leave(void)
{
    if (getpid() == folder_owner)
        nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void sandbox_enter(void)
{
    if (!mkdtemp(folder) || chdir(folder) != 0 || mkdir("run", 0700) != 0)
        test_fail("cannot make %s: %s", folder, strerror(errno));
    folder_owner = getpid();
    atexit(sandbox_leave);

    static const char *const unwanted[] = {
        "HICCUP",        "HICCUP_DISABLE", "HICCUP_DEBUG",          "DO_NOT_TRACK",
        "NOTIFY_SOCKET", "http_proxy",     "https_proxy",           "all_proxy",
        "no_proxy",      "HTTP_PROXY",     "HTTPS_PROXY",           "ALL_PROXY",
        "NO_PROXY",      "MAKEFLAGS",      "CREDENTIALS_DIRECTORY", "DEBUGINFOD_URLS",
    };
    for (size_t i = 0; i < COUNT_OF(unwanted); i++)
        unsetenv(unwanted[i]);
    setenv("HOME", folder, 1);
    setenv("XDG_CONFIG_HOME", sandbox_path("config"), 1);
    setenv("XDG_STATE_HOME", sandbox_path("state"), 1);
    setenv("XDG_RUNTIME_DIR", sandbox_path("run"), 1);
    setenv("HICCUP_SOCKET", sandbox_path("run/hiccup.sock"), 1);

    /* An empty config, so that no daemon under test falls back on the machine's own. */
    mkdir("config", 0700);
    mkdir("config/hiccup", 0700);
    test_write_file("config/hiccup/hiccupd.conf", "");
}

const char *sandbox_path(const char *name)
{
    return test_printf("%s/%s", folder, name);
}

void *test_keep(void *memory)
{
    /* What is still reachable at exit is no leak. */
    static struct buffer kept;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    buffer_add(&kept, &memory, sizeof memory);
    pthread_mutex_unlock(&lock);
    return memory;
}

void test_write_file(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (fd < 0 || file_write(fd, text, strlen(text)) != 0)
        test_fail("cannot write %s: %s", path, strerror(errno));
    close(fd);
}

const char *test_read_file(const char *path)
{
    struct buffer contents = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        buffer_read(&contents, fd, 1024 * MIB);
        close(fd);
    }
    return contents.data ? test_keep(contents.data) : "";
}

/* SplitMix64. */
uint64_t test_random(uint64_t *seed)
{
    uint64_t bits = *seed += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

uint64_t test_random_below(uint64_t *seed, uint64_t limit)
{
    return test_random(seed) % limit;
}

void assert_contains_at(const char *file, int line, const char *text, const char *part, bool want)
{
    if (!text || (strstr(text, part) != NULL) != want)
        test_fail("%s:%d: expected %s\"%s\" in:\n%s", file, line, want ? "" : "no ", part,
                  text ? text : "(null)");
}
