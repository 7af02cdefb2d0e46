#include "cli/page/stutter_list.h"

#include <stdlib.h>
#include <string.h>

#include "cli/base/format.h"
#include "cli/page/html.h"

#define MAX_STUTTERS 10
/* The most frames shown on each side of a stack's culprit. */
#define MAX_FRAMES 12
#define MAX_NAME_BYTES 160
#define MAX_LABELS_SHOWN 5

static bool is_of(const struct stutter *stutter, const char *app)
{
    return !strcmp(stutter->app, app);
}

size_t stutter_list_count(const struct stutters *stutters, const char *app)
{
    size_t count = 0;
    bool any_explained = false;
    for (size_t i = 0; i < stutters->count; i++) {
        if (is_of(&stutters->items[i], app)) {
            count++;
            any_explained |= stutters->items[i].kind != STUTTER_UNEXPLAINED;
        }
    }
    return any_explained ? (size_t)min_u64(count, MAX_STUTTERS) : 0;
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* A template's name can take kilobytes. Its end is kept, since that has the function and line. */
static void write_code(struct buffer *out, const char *text)
{
    size_t size = strlen(text), head = MAX_NAME_BYTES / 2;
    if (size <= MAX_NAME_BYTES) {
        html(out, "<code><bdi>%s</bdi></code>", text);
        return;
    }
    const char *tail = text + size - head;
    while (head && continues_character(text[head]))
        head--;
    while (continues_character(*tail))
        tail++;
    char *start = xprintf("%.*s", (int)head, text);
    html(out, "<code><bdi>%s…%s</bdi></code>", start, tail);
    free(start);
}

static void write_frame(struct buffer *out, const struct call_path *path, size_t index)
{
    const struct call_frame *frame = &path->frames[index];
    html(out, "<li class='%s'>",
         frame == path->culprit ? "culprit"
         : frame->of_game       ? ""
                                : "faint");
    char *text = call_frame_describe(frame);
    write_code(out, text);
    free(text);
    if (frame->inlined)
        html(out, " <small>inlined</small>");
    else if (frame->location && !frame->of_game)
        html(out, " <small><bdi>%s</bdi></small>", frame->module->module.name);
}

static void write_gap(struct buffer *out, size_t frames)
{
    if (frames)
        html(out, "<li class='faint'>%zu more frame%s", frames, PLURAL(frames));
}

static void write_stack(struct buffer *out, const struct call_path *path)
{
    if (!path->culprit)
        return;
    size_t culprit = (size_t)(path->culprit - path->frames);
    size_t first = culprit - (size_t)min_u64(culprit, MAX_FRAMES);
    size_t end = (size_t)min_u64(path->count, culprit + MAX_FRAMES);
    html(out, "<ol class='stack'>");
    write_gap(out, first);
    for (size_t i = first; i < end; i++)
        write_frame(out, path, i);
    write_gap(out, path->count - end);
    html(out, "</ol>");
}

static void write_labels(struct buffer *out, const char *title, const struct labels *labels)
{
    if (!labels->count)
        return;
    html(out, "<div><dt>%s<dd>", title);
    for (size_t i = 0; i < min_u64(labels->count, MAX_LABELS_SHOWN); i++)
        html(out, "%s<bdi>%s</bdi>", i ? ", " : "", labels->items[i].text);
    html(out, "%s</div>", labels->count > MAX_LABELS_SHOWN ? " and more" : "");
}

static void write_missing_symbols(struct buffer *out, const struct stutter *stutter)
{
    struct module_list missing;
    stutter_missing_symbols(stutter, &missing);
    if (!missing.count)
        return;
    html(out, "<p class='note'>No debug file for ");
    for (size_t i = 0; i < missing.count; i++)
        html(out, "%s<bdi>%s</bdi>", i ? ", " : "", missing.items[i]->module.name);
    html(out, ". <code>hiccup report --symbols DIR</code> adds the functions and lines.</p>");
}

static void write_details(struct buffer *out, const struct stutter *stutter)
{
    write_stack(out, &stutter->path);
    if (stutter->holder_thread) {
        html(out, "<h4>It waits for %s<bdi>%s</bdi></h4>",
             *stutter->holder_thread ? "thread " : "another thread", stutter->holder_thread);
        write_stack(out, &stutter->holder);
    }
    html(out, "<dl class='facts'><div><dt>Id<dd><code>%s</code></div>", stutter->id);
    write_labels(out, "File", &stutter->totals.files);
    write_labels(out, "Scenes", &stutter->totals.scenes);
    write_labels(out, "Versions", &stutter->totals.versions);
    html(out, "</dl>");
    write_missing_symbols(out, stutter);
}

static void write_stutter(struct buffer *out, const struct stutter *stutter, bool open)
{
    const struct stutter_totals *totals = &stutter->totals;
    html(out, "<details class='stutter' %s><summary>", open ? "open" : "");
    char *culprit = stutter_describe(stutter);
    write_code(out, culprit);
    free(culprit);
    html(out, " <span class='amounts'><span><i class='dot %s'></i>%s</span> ",
         stutter->kind == STUTTER_UNEXPLAINED ? "unknown" : stutter->cause, stutter->cause);
    html(out, "<span><b>%s ms</b> lost</span> <span>%s hiccup%s</span> <span>",
         format_count((double)totals->lost_ns / 1e6).text, format_count((double)totals->count).text,
         PLURAL(totals->count));
    if (!stutter->lacks_details)
        html(out, "worst %s ms", format_count((double)totals->worst_ns / 1e6).text);
    html(out, "</span></span></summary><div>");
    write_details(out, stutter);
    html(out, "</div></details>");
}

void stutter_list_write(struct buffer *out, const struct stutters *stutters, const char *app,
                        size_t rows)
{
    size_t count = 0;
    for (size_t i = 0; i < stutters->count; i++)
        if (is_of(&stutters->items[i], app) && count++ < rows)
            write_stutter(out, &stutters->items[i], count == 1);
    if (count > rows)
        html(out, "<p class='note'>%s more not shown. <code>hiccup stutters</code> lists them.</p>",
             format_count((double)(count - rows)).text);
}
