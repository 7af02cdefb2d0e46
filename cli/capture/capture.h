/*
 * A frame-time capture from another tool. It is read once, so a pipe will do, and checked whole
 * before any frame is used. The frames wait in a temporary file; memory does not grow with them.
 */
#ifndef CLI_CAPTURE_CAPTURE_H
#define CLI_CAPTURE_CAPTURE_H

#include <stdio.h>

#include "common/base/buffer.h"

#define CAPTURE_MAX_STREAMS 1024
#define CAPTURE_MAX_ROW_BYTES MIB

/* The frames of one swap chain of one process. What the capture does not say is "". */
struct capture_stream {
    char *process;
    char *pid;
    char *swap_chain;
    uint64_t first_line; /* 0 in JSON */
    uint64_t frames;     /* that the game rendered and presented */
    uint64_t generated;
    /* A column of nothing but zeros is one that the tool could not fill. */
    bool has_cpu;
    bool has_gpu;
    bool has_displayed;
};

/* Why a row below the header is not a frame. */
enum omission {
    OMISSION_NO_TIME,      /* no interval, or one below zero or over an hour */
    OMISSION_CONTRADICTED, /* another column shows that its interval is wrong */
    OMISSION_REMARK,       /* a comment or a total */
    OMISSIONS,
};

struct omitted {
    uint64_t rows;
    uint64_t first_line; /* 0 in JSON */
};

struct capture {
    const char *format;
    struct capture_stream streams[CAPTURE_MAX_STREAMS];
    size_t stream_count;
    struct omitted omitted[OMISSIONS];
    bool cut_short;    /* the last row is not whole, and was left out */
    const char *doubt; /* what could not be checked, as a sentence, or NULL */

    FILE *spool; /* of struct capture_row */
};

#define CAPTURE_UNKNOWN UINT64_MAX

/* A rendered or generated frame. Any of its times may be CAPTURE_UNKNOWN. */
struct capture_row {
    uint64_t presented_ns; /* since the previous rendered frame; unknown only if generated */
    uint64_t displayed_ns;
    uint64_t cpu_ns;
    uint64_t gpu_ns;
    uint32_t stream;
    enum row_fate {
        FATE_UNSTATED, /* then a row without a displayed time was dropped, if others have one */
        FATE_SHOWN,
        FATE_DROPPED,
    } fate;
};

/*
 * Reads text or gzip. Returns NULL, with the cause in `why`, if the file has no frame. `name` is
 * for messages.
 */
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

/*
 * The rows of the other streams that have the stream's program, pid or swap chain. They are of a
 * second window, of a swap chain that was made again, or have a damaged cell.
 */
struct omitted capture_related_rows(const struct capture *capture,
                                    const struct capture_stream *stream);

#endif
