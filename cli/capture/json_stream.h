/*
 * Walks through JSON of any size in constant memory, where cJSON would build a tree many times the
 * size of the text. Any fault is recorded in the parser, and then every loop over members or
 * elements ends.
 */
#ifndef CLI_CAPTURE_JSON_STREAM_H
#define CLI_CAPTURE_JSON_STREAM_H

#include "cli/capture/parser.h"

#define JSON_STREAM_MAX_DEPTH 64

/* Set `parser`, and zero the rest. It starts at the parser's current line. */
struct json_stream {
    struct parser *parser;
    size_t offset;      /* in that line */
    bool at_first;      /* nothing has been read since an opening bracket */
    struct buffer text; /* the last name or scalar */
};

/* Enters the next value if it opens with `bracket`. Otherwise skips it, and returns false. */
bool json_stream_enter(struct json_stream *json, char bracket);

/* Each returns false after its closing bracket. Otherwise the caller must read or skip a value. */
bool json_stream_element(struct json_stream *json);
bool json_stream_member(struct json_stream *json); /* leaves its name in `text` */

/*
 * Reads the next value into `text`: a string decoded, and a number or word as it stands. Skips an
 * array or an object, and returns false.
 */
bool json_stream_scalar(struct json_stream *json);
void json_stream_skip(struct json_stream *json);

/* Checks that nothing follows, and frees `text`. */
void json_stream_end(struct json_stream *json);

#endif
