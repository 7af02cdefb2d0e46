/* A game's own name, from its command line. */
#ifndef CLIENT_LAYER_NAME_H
#define CLIENT_LAYER_NAME_H

#include "proto/session.h"

/* `arguments` is `size` bytes of strings, each with its NUL. The name is never empty. */
void name_from_arguments(const char *arguments, size_t size, char out[PROTO_NAME_SIZE]);

#endif
