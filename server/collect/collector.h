/* Segment's HTTP API. */
#ifndef SERVER_COLLECT_COLLECTOR_H
#define SERVER_COLLECT_COLLECTOR_H

#include "server/http/request.h"

extern const struct route collector_routes[];

#endif
