/* PUT /api/v1/symbols, whose body is a debug file of the key's game. */
#ifndef SERVER_SYMBOLS_UPLOAD_H
#define SERVER_SYMBOLS_UPLOAD_H

#include "server/http/request.h"

extern const struct route upload_routes[];

#endif
