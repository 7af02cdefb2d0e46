#include "server/access/keys.h"

#include <errno.h>
#include <gnutls/crypto.h>
#include <stdlib.h>
#include <string.h>

const char *const role_names[ROLES] = {"write", "symbols", "read", "admin"};

static void format_hex(char *out, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        snprintf(out + 2 * i, 3, "%02x", bytes[i]);
}

/* Keys are random, so a slow or salted hash would add nothing. */
void key_hash(const char *text, char hash[KEY_HASH_SIZE])
{
    uint8_t digest[KEY_HASH_SIZE / 2];
    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, text, strlen(text), digest) != 0)
        abort();
    format_hex(hash, digest, sizeof digest);
}

void key_generate(enum role role, char text[KEY_TEXT_SIZE], char hash[KEY_HASH_SIZE])
{
    uint8_t secret[20];
    if (gnutls_rnd(GNUTLS_RND_KEY, secret, sizeof secret) != 0)
        abort();
    int length = snprintf(text, KEY_TEXT_SIZE, "hiccup_%s_", role_names[role]);
    format_hex(text + length, secret, sizeof secret);
    key_hash(text, hash);
}

int key_find(struct store *store, const char *text, struct key *key)
{
    if (!text)
        return -ENOENT;
    char hash[KEY_HASH_SIZE];
    key_hash(text, hash);
    return store->ops->find_key(store, hash, key);
}

bool key_allows(const struct key *key, enum role role, const char *app)
{
    bool has_role = key->role == role || (key->role == ROLE_ADMIN && role == ROLE_READ);
    return has_role && (!app || !*key->app || !strcmp(key->app, app));
}
