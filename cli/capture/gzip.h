/* Reading gzip as a stream. zlib's own gzread() needs a descriptor that nothing has read from. */
#ifndef CLI_CAPTURE_GZIP_H
#define CLI_CAPTURE_GZIP_H

#include <errno.h>
#include <stdio.h>

/* The errno of a read that meets data that is cut short or fails its checksum. */
#define GZIP_DAMAGED EBADMSG

/*
 * Returns a stream of the unpacked bytes, which the caller closes before `file`. If `file` does not
 * start as gzip does, returns NULL and leaves it unread.
 */
FILE *gzip_open(FILE *file);

#endif
