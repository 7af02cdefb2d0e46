/* The JSON API that the dashboard reads. */
#ifndef SERVER_API_API_H
#define SERVER_API_API_H

#include "server/http/request.h"

extern const struct route api_routes[];

#endif
