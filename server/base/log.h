/* The server's log, on stderr. No line may hold a key or a client's address. */
#ifndef SERVER_BASE_LOG_H
#define SERVER_BASE_LOG_H

#include "common/log/log.h"

/* Prints and frees the line, which may be NULL. */
void log_sink(char *line);

#endif
