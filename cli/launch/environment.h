/* Changes to our environment, for the game to inherit. */
#ifndef CLI_LAUNCH_ENVIRONMENT_H
#define CLI_LAUNCH_ENVIRONMENT_H

#include "proto/address.h"

/* Enables the layer installed beside this program. Prints a note and returns false without one. */
bool environment_enable_layer(void);
void environment_disable_layer(void);

/* Preloads the OpenGL interposer, which works only with the layer enabled. Fails likewise. */
bool environment_preload_interposer(void);

/* Whether the layer and the interposer were built for 32-bit games too. */
bool environment_serves_32_bit(void);

/* Has Steam's container share the daemon's socket, if the game could not reach it otherwise. */
void environment_share_socket(const struct proto_address *address);

/* Makes OpenGL run on Vulkan, through Mesa's Zink. */
void environment_use_zink(void);

#endif
