/* Compression, for the store's records and for the bodies of requests. */
#ifndef COMMON_BASE_COMPRESS_H
#define COMMON_BASE_COMPRESS_H

#include "common/base/buffer.h"

enum pack_format {
    PACK_ZLIB, /* with a window that suits one event, which keeps zlib from growing the heap */
    PACK_GZIP,
};

/* The caller frees the buffer. */
struct buffer pack_bytes(enum pack_format format, const void *bytes, size_t size);

#endif
