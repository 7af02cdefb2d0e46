/*
 * A probe adds one kind of knowledge to a session's events. Any file under probes/ that defines
 * `const struct probe probe_NAME` is one. All hooks run on the loop and must not block; all but
 * `start` and `stop` are optional. The game can change shared memory at any time, so a probe copies
 * what it needs and then checks the copy.
 */
#ifndef DAEMON_PROBES_PROBE_H
#define DAEMON_PROBES_PROBE_H

#include <sys/types.h>
#include <uv.h>

#include "daemon/procfs/machine.h"
#include "daemon/report/frame.h"
#include "daemon/report/settings.h"
#include "daemon/report/window.h"
#include "proto/message.h"

/* A freeze that has had its `hang` event, on the monotonic clock. All zero is none. */
struct reported_hang {
    uint64_t frame; /* the last frame before it */
    uint64_t since_ns;
    uint64_t seen_ns; /* when a daemon last saw that it went on */
};

struct handoff;
struct overdue_sample;
struct unwinder;

/* What a probe may know of its session. It outlives the probe, and `config` follows reloads. */
struct probe_host {
    const char *app;
    const char *app_version;
    const char *session_id;
    enum proto_source source;
    uid_t uid;
    pid_t pid; /* in the daemon's PID namespace; 0 if the game is outside it */
    struct report_config config;
    bool muted; /* the game is turned off or consent is denied, so nothing is reported */
    const struct proto_session *shm;
    uint64_t last_frame;        /* the id of the last frame read */
    struct reported_hang *hang; /* in the checkpoint, so that it outlasts the daemon */
    char *launch_id;            /* likewise; "" until it is known */
    uv_loop_t *loop;
    struct machine *machine;
    struct unwinder *unwinder;
    struct handoff *handoff; /* set by the layer's probe while it runs; otherwise NULL */
    const struct probe_services *services;
    void *context; /* for the services */
};

/* Where a probe puts its part of an event. When an event is too big, `detail` is left out. */
struct probe_output {
    cJSON *properties;
    cJSON *detail;
};

/* What the probes know of a game that has stopped making frames. */
struct probe_freeze {
    bool in_vulkan_call;
    bool waits_for_display;
    enum proto_cause cause;
    cJSON *properties; /* for the `hang` event */
};

/* What the probes know of one hiccup. */
struct probe_hiccup {
    const cJSON *strings; /* the game's, as at that frame; NULL if the window has no room */
    enum proto_cause cause;
    cJSON *properties; /* for the `hiccup` event, such as `hiccup_zone` and `hiccup_stack` */
    bool incomplete;   /* a probe will add more with complete_hiccup() */
};

/* The longest that an incomplete hiccup holds back its window's events, and its session's end. */
#define PROBE_HICCUP_WAIT_NS (500 * NS_PER_MS)

struct probe {
    /* With an add-on, the probe starts when the game shares at least `memory_size` bytes for it. */
    enum proto_addon addon;
    size_t memory_size;

    /* Returns the probe's state, or NULL to stay out of this session. */
    void *(*start)(struct probe_host *host, void *memory);
    void (*stop)(void *state);

    /* Before each reading of the ring, which follows a wake-up or a timer. */
    void (*before_read)(void *state, uint64_t now_ns);
    /*
     * Asked of each frame whose interval is a hiccup, before it enters a window. True means that
     * the time was not the game's: the frame counts as invalid, and no other hook sees it.
     */
    bool (*excludes_frame)(void *state, const struct frame *frame);
    /* A frame has just been read. Its GPU time may be still to come. */
    void (*frame_read)(void *state, const struct frame *frame);
    /* The frame under way is overdue; see overdue.h. Never with `causes = false`. */
    void (*frame_overdue)(void *state, const struct overdue_sample *sample);
    /* After each reading. Returns the longest delay until the next one, or 0 for any. */
    uint64_t (*after_read)(void *state, uint64_t now_ns);
    /*
     * For a probe that needs to wake often, but seldom needs the frames. It is called in place of
     * the reading that after_read asked for. Returns the next such delay, or 0 to get the reading.
     */
    uint64_t (*instead_of_read)(void *state, uint64_t now_ns);

    /*
     * The frame has its GPU time or will get none. Frames settle in order, and a window is
     * finished right after its last one, so one accumulator is enough.
     */
    void (*frame_settled)(void *state, const struct frame *frame);
    /*
     * Follows frame_settled for each frame whose interval is a hiccup. Each probe sees what the
     * earlier ones have filled in. Those without an add-on come first, in the order of their names.
     */
    void (*describe_hiccup)(void *state, const struct frame *frame, struct probe_hiccup *hiccup);
    /* Every window with a frame ends here. `out` is NULL if it is not reported. */
    void (*window_finished)(void *state, const struct window *window, struct probe_output *out);

    /* Adds to the properties of `session_end`, after the last window. */
    void (*session_ended)(void *state, cJSON *properties);
    /* Adds to the `context` of each event. */
    void (*add_context)(void *state, cJSON *context);
    /* Adds to this game's object in the answer to a "live" request. */
    void (*add_live)(void *state, const struct window *open, cJSON *game);
    void (*describe_freeze)(void *state, struct probe_freeze *freeze);

    /*
     * Answers {"command":COMMAND, "session_id":…} from a user who may see the session. Returns 0,
     * or -errno with a sentence in reply.error. `tool` stands for the asker's connection.
     */
    const char *command;
    int (*answer)(void *state, const void *tool, uid_t uid, const cJSON *request, cJSON *reply);
    /* Some tool's connection has closed. */
    void (*tool_left)(void *state, const void *tool);
};

struct pending_trace;

/* What a probe may ask of its session. */
struct probe_services {
    /* Stores and sends an event at once, with the game's strings added. Takes over `properties`. */
    void (*emit_event)(void *context, enum event_type type, cJSON *properties);
    /*
     * Adds to the hiccup of that frame, which describe_hiccup left incomplete, and stops waiting
     * for it. Takes over `properties`. A call that comes too late is ignored. It calls no probe's
     * hook.
     */
    void (*complete_hiccup)(void *context, uint64_t frame, cJSON *properties);
    /* Takes over a sealed trace, which is written and stored off the loop. */
    void (*emit_trace)(void *context, struct pending_trace *trace);
    /* Stores the checkpoint, as an event also does. */
    void (*save_state)(void *context);
    /* Each calls that hook of every probe of the session. */
    void (*frame_overdue)(void *context, const struct overdue_sample *sample);
    void (*describe_freeze)(void *context, struct probe_freeze *freeze);
};

#endif
