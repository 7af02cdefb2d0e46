/* /metrics for Prometheus, and /healthz for a load balancer. See docs/server-monitoring.md. */
#ifndef SERVER_METRICS_ROUTES_H
#define SERVER_METRICS_ROUTES_H

#include "server/http/request.h"

extern const struct route metrics_routes[];

#endif
