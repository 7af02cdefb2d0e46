#include "cli/capture/gzip.h"

#include <limits.h>
#include <stdlib.h>
#include <zlib.h>

#include "common/base/base.h"

#define GZIP_FIRST_BYTE 0x1f
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

struct gzip {
    FILE *file;
    z_stream stream;
    bool between_members; /* gzip files may be joined with cat */
    Bytef input[16 * KIB];
};

static ssize_t unpack(void *cookie, char *out, size_t size)
{
    struct gzip *gzip = cookie;
    z_stream *stream = &gzip->stream;
    uInt room = (uInt)min_u64(size, INT_MAX);
    stream->next_out = (Bytef *)out;
    stream->avail_out = room;
    while (stream->avail_out == room) {
        if (!stream->avail_in) {
            stream->next_in = gzip->input;
            stream->avail_in = (uInt)fread(gzip->input, 1, sizeof gzip->input, gzip->file);
            if (ferror(gzip->file))
                return -1;
            if (!stream->avail_in && gzip->between_members)
                return 0;
        }
        int result = inflate(stream, Z_NO_FLUSH);
        gzip->between_members = result == Z_STREAM_END;
        if (gzip->between_members)
            result = inflateReset(stream);
        if (result != Z_OK) {
            errno = result == Z_MEM_ERROR ? ENOMEM : GZIP_DAMAGED;
            return -1;
        }
    }
    return room - stream->avail_out;
}

static int close_gzip(void *cookie)
{
    struct gzip *gzip = cookie;
    inflateEnd(&gzip->stream);
    free(gzip);
    return 0;
}

FILE *gzip_open(FILE *file)
{
    /* One byte is all that can be put back, and no text starts with this one. */
    if (ungetc(getc(file), file) != GZIP_FIRST_BYTE)
        return NULL;
    struct gzip *gzip = xcalloc(1, sizeof *gzip);
    gzip->file = file;
    FILE *unpacked = NULL;
    if (inflateInit2(&gzip->stream, GZIP_WINDOW_BITS) == Z_OK)
        unpacked =
            fopencookie(gzip, "r", (cookie_io_functions_t){.read = unpack, .close = close_gzip});
    if (!unpacked)
        close_gzip(gzip);
    return unpacked;
}
