/* A chat's webhook on loopback. Safe from any thread. */
#ifndef TESTS_SUPPORT_WEBHOOK_MOCK_H
#define TESTS_SUPPORT_WEBHOOK_MOCK_H

#include <jansson.h>
#include <stddef.h>

/* The path of its URL, which no log or answer of the server may hold. */
#define WEBHOOK_SECRET "/services/T0/B0/s3cr3t"

/* It answers 204, and fails the test on a request that is not a POST of JSON to its URL. */
struct webhook_mock *webhook_mock_start(void);
void webhook_mock_stop(struct webhook_mock *mock);

const char *webhook_mock_url(const struct webhook_mock *mock);

/* From now on. `retry_after` may be NULL. An error's body quotes the path, as many servers' do. */
void webhook_mock_answer(struct webhook_mock *mock, unsigned status, const char *retry_after);

/* All requests, whatever was answered. */
size_t webhook_mock_count(struct webhook_mock *mock);

/* The body of a request, counted from 0, after waiting for it. It lasts as long as the mock. */
const json_t *webhook_mock_body(struct webhook_mock *mock, size_t index);

#endif
