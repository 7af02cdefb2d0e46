#include "common/config/schema.h"

#include <ctype.h>
#include <string.h>

bool is_one_of(const char *word, size_t length, const char *names)
{
    while (*names) {
        size_t name_length = strcspn(names, " ");
        if (name_length == length && strncasecmp(word, names, length) == 0)
            return true;
        names += name_length + (names[name_length] == ' ');
    }
    return false;
}

#define MAX_NAME_BYTES 32

/* Levenshtein's distance. */
static size_t edit_distance(const char *typed, const char *known)
{
    size_t length = strlen(known), row[MAX_NAME_BYTES + 1] = {0};
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *typed; typed++) {
        int letter = *typed == '-' || *typed == ' ' ? '_' : tolower((unsigned char)*typed);
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (letter != known[i - 1]);
            diagonal = row[i];
            row[i] = (size_t)min_u64(replaced, min_u64(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

const struct config_key *nearest_key(const struct config_schema *schema, const char *name,
                                     size_t *edits)
{
    const struct config_key *nearest = schema->keys;
    size_t best = SIZE_MAX;
    for (const struct config_key *key = schema->keys; key < schema->keys + schema->key_count;
         key++) {
        size_t distance = edit_distance(name, key->name);
        /* Rank a substring match, such as "floor" or "interval_ms", like a small typo. */
        bool overlaps = strcasestr(name, key->name) || strcasestr(key->name, name);
        size_t rank = overlaps && strlen(name) > 2 ? (size_t)min_u64(distance, 2) : distance;
        if (rank < best) {
            best = rank;
            *edits = distance;
            nearest = key;
        }
    }
    return nearest;
}

unsigned nearest_section(const struct config_schema *schema, const char *name, size_t *edits)
{
    unsigned nearest = 0;
    *edits = SIZE_MAX;
    for (unsigned section = 0; section < schema->section_count; section++) {
        size_t distance = edit_distance(name, schema->section_names[section]);
        if (distance < *edits) {
            *edits = distance;
            nearest = section;
        }
    }
    return *edits > 3 && schema->fits_section ? schema->section_count : nearest;
}
