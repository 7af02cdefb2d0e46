/* Finds the CA certificates. A bundled libcurl has another distribution's paths built in. */
#ifndef COMMON_HTTP_TRUST_H
#define COMMON_HTTP_TRUST_H

/* At most one is set. With neither, libcurl's defaults apply. */
struct trust {
    const char *file;
    const char *folder;
};

/* `ca_file` is the config's, or "". The other two are libcurl's own, or NULL. */
struct trust trust_find(const char *ca_file, const char *built_in_file,
                        const char *built_in_folder);

#endif
