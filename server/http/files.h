/* The dashboard's files, which build.mk builds into the program. */
#ifndef SERVER_HTTP_FILES_H
#define SERVER_HTTP_FILES_H

#include "server/http/request.h"

/* Serves each file at /NAME, and index.html at /. It matches any path, so it must come last. */
extern const struct route file_routes[];

#endif
