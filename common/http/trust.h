/* Where the trusted certificates are. A bundled libcurl was built for another system's places. */
#ifndef COMMON_HTTP_TRUST_H
#define COMMON_HTTP_TRUST_H

/* At most one is set. With neither, libcurl's own defaults are all there is. */
struct trust {
    const char *file;
    const char *folder;
};

/* `ca_file` is the config's, or "". The other two are libcurl's own, or NULL. */
struct trust trust_find(const char *ca_file, const char *built_in_file,
                        const char *built_in_folder);

#endif
