/* Reads a game for the daemon where Yama lets only an ancestor do so; see proto/reader.h. */
#ifndef CLI_LAUNCH_STACK_READER_H
#define CLI_LAUNCH_STACK_READER_H

#include "common/base/json.h"

/*
 * Call it when a daemon has answered "launch" on `connection`. Returns a socket to poll, or -1 if
 * that daemon needs no reader.
 */
int stack_reader_offer(int connection, const cJSON *status);

/* Answers what has come in. Once the daemon has gone, it closes the socket and sets it to -1. */
void stack_reader_serve(int *reader);

#endif
