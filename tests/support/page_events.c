#include "tests/support/page_events.h"

#include <stdarg.h>

#include "daemon/store/private.h"
#include "tests/support/process.h"
#include "tests/support/stock.h"

#define FIRST_UNIX_MS INT64_C(1769860800000)

/* Each test is a process of its own, and so starts with these empty. */
static struct {
    struct store *store; /* in a transaction until the page is made */
    const char *app, *version, *session_id;
    unsigned sessions, events;
} made;

void page_begin_session(const char *app, const char *version)
{
    made.app = app;
    made.version = version;
    made.session_id = test_printf("%08x", ++made.sessions);
}

void page_add_event(const char *name, const char *format, ...)
{
    char *properties, time[TIMESTAMP_SIZE];
    va_list arguments;
    va_start(arguments, format);
    ck_assert_int_ge(vasprintf(&properties, format, arguments), 0);
    va_end(arguments);
    int64_t at_ms = FIRST_UNIX_MS + INT64_C(60000) * made.events++;
    timestamp_format(at_ms, time);
    char *json =
        xprintf("{'messageId':'%u','event':'%s','timestamp':'%s','context':{'app':{'name':'%s',"
                "'version':'%s'}},'properties':{'session_id':'%s',%s}}",
                made.events, name, time, made.app, made.version, made.session_id, properties);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';

    if (!made.store) {
        made.store = stock_open(STORE_OWNER);
        store_begin(made.store, STORE_WRITES);
    }
    struct store_record record = {
        .fate = STORE_HISTORY,
        .player = {geteuid(), made.app},
        .app_version = made.version,
        .session_id = made.session_id,
        .name = name,
        .unix_ms = at_ms,
        .json = json,
    };
    ck_assert_int_eq(store_add(made.store, &record), 0);
    free(json);
    free(properties);
}

const char *page_make(const char *option, const char *value)
{
    if (made.store) {
        struct buffer why = {0};
        ck_assert_int_eq(store_end(made.store, &why), 0);
        store_close(made.store);
        made.store = NULL;
    }
    RUN_OK(HICCUP, "report", "-o", PAGE, option, value);
    return test_read_file(PAGE);
}
