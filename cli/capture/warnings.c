#include "cli/capture/warnings.h"

#include <math.h>

#include "cli/base/format.h"
#include "common/events/fields.h"

/* The two kinds of interval disagree if their hiccups differ, or a figure by more than this. */
#define RATE_SHARE 0.05
#define PERCENTILE_SHARE 0.25
#define PERCENTILE_NS 4e6

static void warn(cJSON *warnings, struct buffer *sentence)
{
    json_add_text(warnings, NULL, buffer_text(sentence));
    buffer_free(sentence);
}

static void warn_of_omitted(struct omitted omitted, const char *reason, cJSON *warnings)
{
    if (!omitted.rows)
        return;
    struct buffer sentence = {0};
    buffer_printf(&sentence, "left out %ju row%s %s", (uintmax_t)omitted.rows, PLURAL(omitted.rows),
                  reason);
    if (omitted.first_line)
        buffer_printf(&sentence, ", %s line %ju", omitted.rows > 1 ? "the first at" : "at",
                      (uintmax_t)omitted.first_line);
    warn(warnings, &sentence);
}

void warn_of_rows(const struct capture *capture, cJSON *warnings)
{
    static const char *const reasons[OMISSIONS] = {
        [OMISSION_NO_TIME] = "with no frame time from 0 to one hour",
        [OMISSION_CONTRADICTED] = "with a frame time that the log's own clock contradicts",
        [OMISSION_REMARK] = "with a comment or a total",
    };
    if (capture->cut_short)
        json_add_text(warnings, NULL, "left out the last row, which is cut short");
    for (enum omission omission = 0; omission < OMISSIONS; omission++)
        warn_of_omitted(capture->omitted[omission], reasons[omission], warnings);
    if (capture->doubt)
        json_add_text(warnings, NULL, capture->doubt);
}

static bool differ(double a, double b, double share, double least)
{
    return fabs(a - b) > fmax(least, share * fmin(a, b));
}

static bool disagree(const struct capture_summary *a, const struct capture_summary *b)
{
    return a->hiccups != b->hiccups || differ(a->fps, b->fps, RATE_SHARE, 0) ||
           differ((double)a->percentile_99_ns, (double)b->percentile_99_ns, PERCENTILE_SHARE,
                  PERCENTILE_NS);
}

static void warn_of_counts(const struct capture_view *view, const struct view_counts *counts,
                           cJSON *warnings)
{
    struct buffer sentence = {0};
    if (counts->dropped) {
        buffer_printf(&sentence, "%ju of %ju presented frames never reached the screen",
                      (uintmax_t)counts->dropped, (uintmax_t)counts->rendered);
        warn(warnings, &sentence);
    }
    if (view->displayed && counts->untimed) {
        buffer_printf(&sentence, "left out %ju frame%s with no displayed time",
                      (uintmax_t)counts->untimed, PLURAL(counts->untimed));
        warn(warnings, &sentence);
    }
    if (counts->lack_cpu) {
        buffer_printf(&sentence, "the interval stands for the missing CPU time of %ju frame%s",
                      (uintmax_t)counts->lack_cpu, PLURAL(counts->lack_cpu));
        warn(warnings, &sentence);
    }
    if (view->duration_ns && view->skip_ns + view->duration_ns > counts->stream_ns) {
        buffer_printf(&sentence, "the stream ends at %.2f s, before --duration does",
                      (double)counts->stream_ns / 1e9);
        warn(warnings, &sentence);
    }
}

int warn_of_view(const struct capture_view *view, const struct capture_summary *summary,
                 double threshold_ns, cJSON *warnings)
{
    warn_of_omitted(capture_related_rows(view->capture, view->stream),
                    "of the same program in another stream (see --list)", warnings);
    warn_of_counts(view, &summary->counts, warnings);
    if (!view->stream->has_displayed)
        return 0;
    struct capture_view other_view = *view;
    other_view.displayed = !view->displayed;
    struct capture_summary other;
    int error = capture_summarize(&other_view, threshold_ns, &other);
    if (error || !disagree(summary, &other))
        return error;

    struct buffer sentence = {0};
    buffer_printf(&sentence,
                  "presented and displayed times disagree: --times %s gives %ju frame%s, "
                  "%.1f fps, 99th percentile %.2f ms, %ju hiccup%s",
                  times_name(other_view.displayed), (uintmax_t)other.counts.frames,
                  PLURAL(other.counts.frames), other.fps, (double)other.percentile_99_ns / 1e6,
                  (uintmax_t)other.hiccups, PLURAL(other.hiccups));
    warn(warnings, &sentence);
    return 0;
}
