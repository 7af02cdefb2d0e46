/* The body of an HTTP answer, kept in memory. */
#ifndef COMMON_HTTP_ANSWER_H
#define COMMON_HTTP_ANSWER_H

#include <curl/curl.h>

#include "common/base/buffer.h"

struct http_answer {
    struct buffer body; /* the caller frees it */
    size_t max_bytes;
};

/* Makes the handle's next transfer fill `answer`. A longer body ends it with CURLE_WRITE_ERROR. */
void http_keep_answer(CURL *easy, struct http_answer *answer);

#endif
