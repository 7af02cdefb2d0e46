/* The daemons that serve one game each: a bundle's, and those of `hiccup run --private`. */
#ifndef CLI_QUERY_PRIVATE_DAEMONS_H
#define CLI_QUERY_PRIVATE_DAEMONS_H

#include "proto/address.h"

/* Where the private daemon of that state directory listens. The path's spelling matters. */
struct proto_address private_daemon_address(const char *state_dir);

/* Sets `*addresses`, to be freed, to those at which this user may have one. Returns their count. */
size_t private_daemons_find(struct proto_address **addresses);

#endif
