/*
 * A game that makes the calls that its standard input names, and answers each with a newline.
 * It is built against release 0.1.0. tests/support/old_release.h lists the calls.
 */
#include <hiccup.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define FLUSH_TIMEOUT_MS 60000

static uint64_t number(const char *word)
{
    return strtoull(word, NULL, 10);
}

static bool call(const char *name, const char *first, const char *second)
{
    if (!strcmp(name, "init"))
        return hiccup_init(first, second) == 0;
    if (!strcmp(name, "flush"))
        return hiccup_flush(FLUSH_TIMEOUT_MS) == 0;

    if (!strcmp(name, "frames"))
        for (uint64_t i = 0; i < number(first); i++)
            hiccup_frame_submit(number(second) * 1000000, number(second) * 1000000);
    else if (!strcmp(name, "string"))
        hiccup_set_string(first, second);
    else if (!strcmp(name, "int"))
        hiccup_set_int(first, (int64_t)number(second));
    else if (!strcmp(name, "user"))
        hiccup_set_user_id(first);
    else if (!strcmp(name, "grant"))
        hiccup_set_consent(HICCUP_CONSENT_GRANTED);
    else if (!strcmp(name, "deny"))
        hiccup_set_consent(HICCUP_CONSENT_DENIED);
    else if (!strcmp(name, "shutdown"))
        hiccup_shutdown();
    else
        return false;
    return true;
}

int main(void)
{
    for (char line[512]; fgets(line, sizeof line, stdin);) {
        char name[16] = "", first[128] = "", second[256] = "";
        sscanf(line, "%15s %127s %255s", name, first, second);
        if (!call(name, first, second))
            return EXIT_FAILURE;
        putchar('\n');
        fflush(stdout);
    }
    return EXIT_SUCCESS;
}
