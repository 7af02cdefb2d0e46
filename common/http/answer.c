#include "common/http/answer.h"

static size_t keep(const char *bytes, size_t one, size_t size, void *context)
{
    struct http_answer *answer = context;
    if (answer->body.size + size > answer->max_bytes)
        return 0;
    buffer_add(&answer->body, bytes, one * size);
    return size;
}

void http_keep_answer(CURL *easy, struct http_answer *answer)
{
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, keep);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, answer);
}
