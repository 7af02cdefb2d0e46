#include "cli/query/cursor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/cli.h"

/* Cuts "ID STATE JSON\n" off the page. */
static bool take_record(char **page, struct record *record)
{
    char *line = strsep(page, "\n");
    const char *id = strsep(&line, " ");
    record->state = strsep(&line, " ");
    if (!*page || !line)
        return false;
    record->id = strtoll(id, NULL, 10);
    record->json = line;
    record->size = (size_t)(*page - 1 - line);
    return true;
}

static int read_page(struct cursor *cursor)
{
    json_add_int(cursor->request, "after", cursor->record.id);
    int error = store_client_ask(cursor->store, STORE_READ_ONLY, cursor->request, &cursor->page);
    json_add_count(cursor->request, "last", 0);
    cursor->unread = error || !cursor->page.size ? NULL : cursor->page.data;
    return error && error != -ENOENT ? cli_fail("%s", buffer_text(&cursor->page)) : EXIT_DONE;
}

int cursor_next(struct cursor *cursor)
{
    cursor->record.json = NULL;
    if (!cursor->remaining)
        return EXIT_DONE;
    int status = cursor->unread && *cursor->unread ? EXIT_DONE : read_page(cursor);
    if (!cursor->unread)
        return status;
    cursor->remaining--;
    int64_t previous_id = cursor->record.id;
    if (!take_record(&cursor->unread, &cursor->record) || cursor->record.id <= previous_id)
        return cli_fail("the daemon's answer is not a list of records");
    return EXIT_DONE;
}

int cursor_count(struct cursor *cursor)
{
    int status = cursor_next(cursor);
    int64_t first_id = cursor->record.id;
    uint64_t count = 0;
    for (; status == EXIT_DONE && cursor->record.json; count++)
        status = cursor_next(cursor);
    cursor->remaining = count;
    cursor->record = (struct record){.id = first_id - 1};
    cursor->unread = NULL;
    return status;
}

void cursor_free(struct cursor *cursor)
{
    cJSON_Delete(cursor->request);
    buffer_free(&cursor->page);
}
