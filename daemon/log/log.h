/* The daemon's log, on stderr. */
#ifndef DAEMON_LOG_LOG_H
#define DAEMON_LOG_LOG_H

#include "common/log/log.h"

/* Prints and frees the line, which may be NULL. */
void log_sink(char *line);

#endif
