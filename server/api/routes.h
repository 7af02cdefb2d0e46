/* The handlers of api.c's routes for one game. docs/server-api.md describes each answer. */
#ifndef SERVER_API_ROUTES_H
#define SERVER_API_ROUTES_H

#include "server/http/request.h"

void get_filters(struct request *request);
void get_overview(struct request *request);
void get_stutters(struct request *request);
void get_stutter(struct request *request);
void put_resolved(struct request *request);
void delete_resolved(struct request *request);
void get_compare(struct request *request);
void get_breakdown(struct request *request);
void get_sessions(struct request *request);
void get_session(struct request *request);

#endif
