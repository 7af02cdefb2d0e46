/*
 * Events hold no folders, so the daemon leaves a link STATE_DIR/modules/BUILD_ID to each binary of
 * a game that a stack has named. The tools find symbols through them on this machine.
 */
#ifndef COMMON_BASE_BINARY_LINKS_H
#define COMMON_BASE_BINARY_LINKS_H

#define BINARY_LINKS_FOLDER "modules"

/* Removes the oldest link if there are too many. After a failure, the tools need --symbols. */
void binary_links_add(const char *state_dir, const char *build_id, const char *binary);

void binary_links_delete_all(const char *state_dir);

#endif
