#include "cli/capture/json_stream.h"

#include <string.h>

#include "common/base/json.h"

#define BLANKS " \t\n"

static bool damaged(struct json_stream *json)
{
    return parser_fail(json->parser, 0, "its JSON is cut short or damaged");
}

/* Returns the next character without taking it, or 0 at the end and after a failure. */
static char peek(struct json_stream *json)
{
    const struct lines *lines = &json->parser->lines;
    while (!parser_failed(json->parser)) {
        if (json->offset < lines->line.size)
            return lines->line.data[json->offset];
        if (json->offset == lines->line.size && lines->ended)
            return '\n';
        json->offset = 0;
        if (!parser_next_line(json->parser))
            break;
    }
    return 0;
}

static char peek_past_blanks(struct json_stream *json)
{
    char next;
    while ((next = peek(json)) && strchr(BLANKS, next))
        json->offset++;
    return next;
}

static bool accept_mark(struct json_stream *json, char mark)
{
    bool found = peek_past_blanks(json) == mark;
    json->offset += found;
    return found;
}

/* Moves the next character to `text`. */
static char take(struct json_stream *json)
{
    size_t max_bytes = json->parser->lines.max_bytes;
    char next = peek(json);
    buffer_add(&json->text, &next, 1);
    json->offset++;
    if (!next)
        damaged(json);
    if (json->text.size > max_bytes)
        parser_fail(json->parser, 0, "a value in its JSON is longer than %zu MiB", max_bytes / MIB);
    return next;
}

static bool read_string(struct json_stream *json)
{
    take(json);
    for (char next; (next = take(json)) && next != '"';)
        if (next == '\\')
            take(json);
    cJSON *string = json_parse(json->text.data, json->text.size);
    buffer_truncate(&json->text, 0);
    bool valid = cJSON_IsString(string);
    buffer_add_text(&json->text, valid ? string->valuestring : "");
    cJSON_Delete(string);
    return valid || damaged(json);
}

static bool read_scalar(struct json_stream *json)
{
    buffer_truncate(&json->text, 0);
    if (peek_past_blanks(json) == '"')
        return read_string(json);
    for (char next; (next = peek(json)) && !strchr(BLANKS ",:[]{}\"", next);)
        take(json);
    return json->text.size || damaged(json);
}

static bool open_bracket(struct json_stream *json, char bracket)
{
    json->at_first = accept_mark(json, bracket);
    return json->at_first;
}

static bool next_item(struct json_stream *json, char closing)
{
    bool is_first = json->at_first;
    json->at_first = false;
    if (accept_mark(json, closing))
        return false;
    return (is_first && !parser_failed(json->parser)) || accept_mark(json, ',') || damaged(json);
}

bool json_stream_element(struct json_stream *json)
{
    return next_item(json, ']');
}

bool json_stream_member(struct json_stream *json)
{
    if (!next_item(json, '}'))
        return false;
    return (peek_past_blanks(json) == '"' && read_scalar(json) && accept_mark(json, ':')) ||
           damaged(json);
}

void json_stream_skip(struct json_stream *json)
{
    bool is_object[JSON_STREAM_MAX_DEPTH];
    size_t depth = 0;
    do {
        char next = peek_past_blanks(json);
        if (next != '[' && next != '{')
            read_scalar(json);
        else if (depth == JSON_STREAM_MAX_DEPTH)
            parser_fail(json->parser, 0, "its JSON is nested over %d deep", JSON_STREAM_MAX_DEPTH);
        else if (open_bracket(json, next))
            is_object[depth++] = next == '{';
        while (depth && !(is_object[depth - 1] ? json_stream_member : json_stream_element)(json))
            depth--;
    } while (depth);
}

bool json_stream_enter(struct json_stream *json, char bracket)
{
    if (open_bracket(json, bracket))
        return true;
    json_stream_skip(json);
    return false;
}

bool json_stream_scalar(struct json_stream *json)
{
    char next = peek_past_blanks(json);
    if (next != '[' && next != '{')
        return read_scalar(json);
    json_stream_skip(json);
    return false;
}

void json_stream_end(struct json_stream *json)
{
    if (peek_past_blanks(json))
        damaged(json);
    buffer_free(&json->text);
}
