/*
 * A frame-time capture from another tool. It is read once, so a pipe will do, and checked whole
 * before any frame is used. The frames wait in a temporary file; memory does not grow with them.
 */
#ifndef CLI_CAPTURE_CAPTURE_H
#define CLI_CAPTURE_CAPTURE_H

#include <stdio.h>

#include "common/base/buffer.h"

#define CAPTURE_MAX_STREAMS 1024
#define CAPTURE_MAX_ROW_BYTES (64 * KIB)
#define CAPTURE_MAX_JSON_BYTES (128 * MIB)

/* The frames of one swap chain of one process. What the capture does not say is "". */
struct capture_stream {
    char *process;
    char *pid;
    char *swap_chain;
    uint64_t frames;
    /* A column of nothing but zeros is one that the tool could not fill. */
    bool has_cpu;
    bool has_gpu;
};

struct capture {
    const char *format;
    struct capture_stream streams[CAPTURE_MAX_STREAMS];
    size_t stream_count;
    uint64_t rows_skipped; /* they have no interval, or one below zero or over an hour */
    bool cut_short;        /* the last row is not whole, and was left out */

    FILE *spool;
    double ns_per_unit;
};

/* Returns NULL, with the cause in `why`, if the file has no frame. `name` is for messages. */
struct capture *capture_read(FILE *file, const char *name, struct buffer *why);
void capture_free(struct capture *capture);

/* NULL matches any. */
struct capture_choice {
    const char *process; /* in any letter case, with or without .exe */
    const char *pid;
    const char *swap_chain;
};

/* Returns the match with the most frames, or NULL. The compositor is chosen only if alone. */
const struct capture_stream *capture_choose(const struct capture *capture,
                                            const struct capture_choice *choice);

#define CAPTURE_UNKNOWN UINT64_MAX

struct capture_frame {
    uint64_t interval_ns;
    uint64_t cpu_ns; /* these two may be CAPTURE_UNKNOWN */
    uint64_t gpu_ns;
};

/* Visits the stream's frames in order. Returns 0, -errno, or the first non-zero from `visit`. */
int capture_each(const struct capture *capture, const struct capture_stream *stream,
                 int (*visit)(void *context, const struct capture_frame *frame), void *context);

#endif
