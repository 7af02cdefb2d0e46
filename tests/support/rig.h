/* The real daemon and a receiver, in the test's folder, and ways to look at events. */
#ifndef TESTS_SUPPORT_RIG_H
#define TESTS_SUPPORT_RIG_H

#include "tests/support/process.h"
#include "tests/support/receiver.h"
#include "tests/support/test.h"

#define RIG_WRITE_KEY "test-write-key"

struct rig {
    struct receiver *receiver;
    pid_t daemon; /* 0 while it is not running */
};

/* Starts both. `settings` follows a [report] line, and may open further sections. */
struct rig rig_start(const char *settings);

/* Stops both, and fails the test unless the daemon ends cleanly. */
void rig_stop(struct rig *rig);

/* Writes the config: `settings`, and the receiver as the endpoint with a short flush_interval. */
void rig_configure(const struct rig *rig, const char *settings);

/* Returns once the daemon answers. Its log is appended to hiccupd.log. */
void rig_start_daemon(struct rig *rig);
void rig_start_daemon_at(struct rig *rig, const char *program);
void rig_stop_daemon(struct rig *rig);
void rig_kill_daemon(struct rig *rig);
const char *rig_log(void);
/* The daemon's answer to a request such as "status" or "live". Fails the test if there is none. */
const char *rig_ask(const char *command);

/* While on, a daemon that starts has the faults of tests/mocks/preload/machine_faults.c. */
void rig_preload_faults(bool on);

/* Waits for the event of that name and position, and returns its properties. */
json_t *rig_event(const struct rig *rig, const char *name, size_t index);

/* Submits `count` frames whose CPU time and interval are `ns`, flushing so that none is lost. */
void play_frames(unsigned count, uint64_t ns);

/* These fail the test unless the member is there and has that JSON type. */
json_t *get_member(const json_t *object, const char *key);
json_int_t get_int(const json_t *object, const char *key);
double get_float(const json_t *object, const char *key);
const char *get_text(const json_t *object, const char *key);

/* As a warehouse tells them apart: "int", "float", "bool", "string" and so on. */
const char *type_name(const json_t *value);

#define assert_float(object, key, value) \
    ck_assert_double_eq_tol(get_float(object, key), value, 1e-5)

/* Fails unless the terms of a session_end add up to frames_total. */
void assert_account_balances(const json_t *session_end);

/* Fails unless an array of whole events matches proto/events.schema.json. */
void assert_events_match_schema(const json_t *events);

#endif
