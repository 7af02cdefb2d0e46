/* The tests' receiver as a program: it prints its URL, and then each event as it arrives. */
#include "tests/support/receiver.h"

#include <getopt.h>
#include <signal.h>

#include "common/base/text.h"
#include "tests/support/test.h"

static void print_json(const json_t *event)
{
    json_dumpf(event, stdout, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    putchar('\n');
}

static void print_text(const json_t *object, const char *key, int width)
{
    const char *text = json_string_value(json_object_get(object, key));
    if (!text)
        return;
    char *printable = text_printable(text);
    printf("%-*s  ", width, printable);
    free(printable);
}

static void print_line(const json_t *event)
{
    static const struct {
        const char *key, *label, *unit;
        int decimals;
    } figures[] = {
        {"report_index", "#", "", 0},
        {"fps", "", " fps", 1},
        {"present_max_frame_time", "max ", " ms", 1},
        {"present_hiccups_in_thousand_frames", "hiccups: ", "", 0},
        {"hiccups_in_thousand_frames", "cpu: ", "", 0},
        {"gpu_hiccups_in_thousand_frames", "gpu: ", "", 0},
        {"system_used_memory", "", " MiB", 0},
        {"frames_total", "frames: ", "", 0},
        {"frames_lost", "lost: ", "", 0},
    };
    const json_t *properties = json_object_get(event, "properties");
    print_text(json_object_get(json_object_get(event, "context"), "app"), "name", 0);
    print_text(event, "event", 18);
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        const json_t *value = json_object_get(properties, figures[i].key);
        if (json_is_number(value))
            printf("%s%.*f%s  ", figures[i].label, figures[i].decimals, json_number_value(value),
                   figures[i].unit);
    }
    print_text(properties, "end_reason", 0);
    putchar('\n');
}

int main(int argc, char **argv)
{
    static const struct option flags[] = {
        {"json", no_argument, NULL, 'j'}, {"port", required_argument, NULL, 'p'}, {0}};
    struct receiver_options options = {.on_event = print_line};
    bool usable = true;
    for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
        char *end = NULL;
        unsigned long port = flag == 'p' ? strtoul(optarg, &end, 10) : 0;
        if (flag == 'j')
            options.on_event = print_json;
        else if (end && !*end && port <= UINT16_MAX)
            options.port = (unsigned)port;
        else
            usable = false;
    }
    if (!usable || optind != argc) {
        fputs("Usage: receiver [--json] [--port N]\n", stderr);
        return 2;
    }

    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);

    struct receiver *receiver = receiver_start_with(options);
    puts(receiver_url(receiver));
    int ending;
    sigwait(&endings, &ending);
    receiver_stop(receiver);
    return EXIT_SUCCESS;
}
