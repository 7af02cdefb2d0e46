/* Listing a game's alerts, and posting a test. docs/server-alerts.md describes the answers. */
#ifndef SERVER_ALERTS_ROUTES_H
#define SERVER_ALERTS_ROUTES_H

#include "server/http/request.h"

extern const struct route alert_routes[];

#endif
