/* Keys, and what each role may do. */
#ifndef SERVER_ACCESS_KEYS_H
#define SERVER_ACCESS_KEYS_H

#include "server/store/store.h"

#define KEY_TEXT_SIZE 64
/* A key's id is the start of its hash. */
#define KEY_ID_LENGTH 12

extern const char *const role_names[ROLES];

/* Makes a random key, and its hash. The text starts with the role, as in "hiccup_write_". */
void key_generate(enum role role, char text[KEY_TEXT_SIZE], char hash[KEY_HASH_SIZE]);

void key_hash(const char *text, char hash[KEY_HASH_SIZE]);

/* Returns 0, -ENOENT for NULL and for an unknown key, or the store's error. */
int key_find(struct store *store, const char *text, struct key *key);

/* Whether the key may act in that role for that game, or with NULL for any one game. */
bool key_allows(const struct key *key, enum role role, const char *app);

#endif
