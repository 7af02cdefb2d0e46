#include "tests/support/stock.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include "daemon/store/private.h"

struct store *stock_open(enum store_mode mode)
{
    struct store *store;
    struct buffer why = {0};
    if (store_open(&store, STOCK_DIR, mode, &why) != 0)
        test_fail("%s", buffer_text(&why));
    return store;
}

char *stock_report(const char *app, unsigned number, size_t size)
{
    struct buffer json = {0};
    buffer_printf(&json,
                  "{\"type\":\"track\",\"event\":\"performance_report\",\"messageId\":\"stock-%u\","
                  "\"anonymousId\":\"stock\",\"timestamp\":\"2026-01-31T12:00:00.000Z\","
                  "\"context\":{\"app\":{\"name\":\"%s\"}},\"properties\":{",
                  number, app);
    /* A fifth is statistics, which hardly pack, and the rest sorted samples, which do. */
    uint64_t seed = number;
    for (unsigned field = 0; json.size < size / 5; field++)
        buffer_printf(&json, "\"statistic_%u\":%.6f,", field,
                      (double)test_random_below(&seed, 100000000) / 1e6);
    buffer_add_text(&json, "\"samples\":\"[");
    for (unsigned ms = 5; json.size + 16 < size; ms++) {
        const char sample[] = {(char)('0' + ms / 10 % 10), (char)('0' + ms % 10), ','};
        for (uint64_t left = test_random_below(&seed, 80); left-- && json.size + 16 < size;)
            buffer_add(&json, sample, sizeof sample);
    }
    buffer_add_text(&json, "99]\"}}");
    return json.data;
}

void stock_add(struct store *store, struct store_player player, enum store_fate fate,
               unsigned first, unsigned count, size_t size)
{
    for (unsigned number = first; number < first + count;) {
        store_begin(store, STORE_WRITES);
        for (unsigned end = number + 32; number < end && number < first + count; number++) {
            char *json = stock_report(player.app, number, size);
            store_add(store, &(struct store_record){STORE_EVENT, fate, player, "1.0", "session",
                                                    "performance_report", number, json});
            free(json);
        }
        struct buffer why = {0};
        if (store_end(store, &why) != 0)
            test_fail("%s", buffer_text(&why));
    }
}

const char *stock_ask(struct store *store, uid_t uid, const char *request)
{
    char *text = test_keep(xstrdup(request));
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    cJSON *parsed = json_parse(text, strlen(text));
    struct buffer answer = {0};
    if (store_answer(store, uid, parsed, &answer) != 0)
        test_fail("%s: %s", text, buffer_text(&answer));
    cJSON_Delete(parsed);
    return answer.data ? test_keep(answer.data) : "";
}

int64_t stock_count(struct store *store, uid_t uid, const char *key)
{
    const char *text = stock_ask(store, uid, "{'command':'summary'}");
    cJSON *summary = json_parse(text, strlen(text));
    uint64_t count = json_get_count(summary, key);
    for (const cJSON *app = json_get(summary, "apps")->child; app; app = app->next)
        count += json_get_count(app, key);
    cJSON_Delete(summary);
    return (int64_t)count;
}

struct ranges {
    struct buffer text;
    long first, last;
};

static void end_range(struct ranges *ranges)
{
    if (ranges->first)
        buffer_printf(&ranges->text, "%s%ld", ranges->text.size ? " " : "", ranges->first);
    if (ranges->last != ranges->first)
        buffer_printf(&ranges->text, "-%ld", ranges->last);
}

static bool add_to_ranges(void *context, int64_t id, const char *json, size_t size)
{
    (void)id;
    struct ranges *ranges = context;
    const char *label = memmem(json, size, "stock-", strlen("stock-"));
    if (!label)
        test_fail("not from stock_report: %s", json);
    long number = strtol(label + strlen("stock-"), NULL, 10);
    if (!ranges->first || number != ranges->last + 1) {
        end_range(ranges);
        ranges->first = number;
    }
    ranges->last = number;
    return true;
}

const char *stock_waiting(struct store *store, struct store_route route)
{
    struct ranges ranges = {0};
    int error = store_each_waiting(store, &route, 0, add_to_ranges, &ranges);
    if (error)
        test_fail("store_each_waiting: %s", strerror(-error));
    end_range(&ranges);
    return ranges.text.data ? test_keep(ranges.text.data) : "";
}

uint64_t stock_bytes(void)
{
    struct folder folder;
    folder_init(&folder, STOCK_DIR);
    folder_refresh(&folder);
    uint64_t bytes = folder_bytes(&folder);
    folder_free(&folder);
    return bytes;
}

void stock_limit_files(uint64_t max_bytes)
{
    signal(SIGXFSZ, SIG_IGN);
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = min_u64(max_bytes, limit.rlim_max);
    if (setrlimit(RLIMIT_FSIZE, &limit) != 0)
        test_fail("cannot limit the size of files: %s", strerror(errno));
}

void stock_mount_disk(const char *options)
{
    mkdir("state", 0700);
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("tmpfs", "state", "tmpfs", 0, options) != 0)
        test_skip("needs to mount a tmpfs");
}

void stock_assert_intact(const char *path)
{
    struct db db = {0};
    db_open_alone(&db, path);
    sqlite3_stmt *verdict = db_query(&db, "PRAGMA integrity_check");
    if (!db_next(&db, verdict) || strcmp(db_text(verdict, 0), "ok") != 0)
        test_fail("%s: %s", path, db.error ? db.cause : db_text(verdict, 0));
    if (db_number(&db, "SELECT total(waiting + delivered + rejected + local) FROM players") !=
        db_number(&db, "SELECT count(*) FROM records WHERE NOT is_trace"))
        test_fail("%s: the totals are wrong", path);
    db_close(&db, false);
}

void stock_capture_log(void)
{
    int fd = open("store.log", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0 || dup2(fd, STDERR_FILENO) < 0)
        test_fail("cannot capture the log: %s", strerror(errno));
    close(fd);
}

const char *stock_log(void)
{
    return test_read_file("store.log");
}

size_t count_occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text += strlen(part))
        count++;
    return count;
}
