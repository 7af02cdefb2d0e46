#include "common/base/compress.h"

#include <stdlib.h>
#include <zlib.h>

#define GZIP_WRAPPER 16

static const struct {
    int window_bits;
    int memory_level;
} formats[] = {
    [COMPRESS_ZLIB] = {13, 5},
    [COMPRESS_GZIP] = {MAX_WBITS + GZIP_WRAPPER, 6},
};

static void *allocate(void *context, uInt count, uInt size)
{
    (void)context;
    return xreallocarray(NULL, count, size);
}

struct buffer compress_bytes(enum compress_format format, const void *bytes, size_t size)
{
    z_stream stream = {.next_in = (Bytef *)bytes, .avail_in = (uInt)size, .zalloc = allocate};
    struct buffer compressed = {0};
    int result =
        deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, formats[format].window_bits,
                     formats[format].memory_level, Z_DEFAULT_STRATEGY);
    while (result == Z_OK) {
        Bytef chunk[4 * KIB];
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        result = deflate(&stream, Z_FINISH);
        buffer_add(&compressed, chunk, sizeof chunk - stream.avail_out);
    }
    /* allocate() never fails, so only a zlib that does not match its header can get here. */
    if (result != Z_STREAM_END)
        abort();
    deflateEnd(&stream);
    return compressed;
}
