/* Compression, for the store's records and for the bodies of requests. */
#ifndef COMMON_BASE_COMPRESS_H
#define COMMON_BASE_COMPRESS_H

#include "common/base/buffer.h"

enum compress_format {
    COMPRESS_ZLIB, /* with a window that suits one event, which keeps zlib from growing the heap */
    COMPRESS_GZIP,
};

/* The caller frees the buffer. */
struct buffer compress_bytes(enum compress_format format, const void *bytes, size_t size);

#endif
