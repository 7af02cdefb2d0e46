/* Changes to our environment, for the game to inherit. */
#ifndef CLI_LAUNCH_ENVIRONMENT_H
#define CLI_LAUNCH_ENVIRONMENT_H

#include <stdbool.h>

/* Has the Vulkan loader load the layer of our own prefix. False, with a note, if there is none. */
bool environment_enable_layer(void);
void environment_disable_layer(void);

/* Has OpenGL run on Vulkan, through Mesa's Zink. */
void environment_use_zink(void);

#endif
