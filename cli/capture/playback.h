/* Playing a stream of a capture to the daemon through the client, as a game would. */
#ifndef CLI_CAPTURE_PLAYBACK_H
#define CLI_CAPTURE_PLAYBACK_H

#include "cli/capture/view.h"

struct playback {
    const char *app;
    const char *app_version;
    double target_fps;
    int daemon_fd; /* from playback_connect; the caller closes it */

    /* The results, from the daemon. */
    char session_id[PROTO_UUID_SIZE];
    double threshold_ns;
    uint64_t reports;
    uint64_t frames_tail; /* those after the last report, which are in session_end */
    uint64_t events;
    uint64_t events_local; /* never to be sent */
    bool times_marked;     /* the events have present_time_source, as from any daemon after 0.1.0 */
};

/* Both return the exit status, having printed the cause of a failure. */
int playback_connect(struct playback *playback);

/* With EXIT_DONE every frame was read, the session is over, and its events are stored. */
int playback_run(struct playback *playback, const struct capture_view *view, uint64_t frames);

#endif
