/*
 * A PDB is a set of streams, each stored in scattered blocks. A directory, which is stored in the
 * same way, gives the number of streams, the size of each, and then the blocks of each.
 */
#include "common/symbols/pdb_file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define MIN_BLOCK_BYTES 512
#define NO_STREAM UINT32_MAX
#define INFO_STREAM 1
#define DEBUG_STREAM 3
#define FLAG_STRIPPED 2

struct superblock {
    char magic[32];
    uint32_t block_bytes;
    uint32_t free_map;
    uint32_t block_count;
    uint32_t directory_bytes;
    uint32_t unused;
    uint32_t directory_map; /* the block that lists the directory's blocks */
};

struct info_header {
    uint32_t version;
    uint32_t time;
    uint32_t age;
    uint8_t guid[PE_GUID_BYTES];
};

struct debug_header {
    uint32_t versions[2];
    uint32_t age;
    uint8_t unused[44];
    uint16_t flags;
};

struct pdb {
    int fd;
    struct superblock super;
};

static bool read_block(const struct pdb *pdb, uint32_t block, uint64_t offset, void *out,
                       size_t size)
{
    uint64_t start = (uint64_t)block * pdb->super.block_bytes;
    return block < pdb->super.block_count && offset + size <= pdb->super.block_bytes &&
           pread(pdb->fd, out, size, (off_t)(start + offset)) == (ssize_t)size;
}

static bool read_directory(const struct pdb *pdb, uint64_t index, uint32_t *word)
{
    uint64_t offset = index * sizeof *word;
    uint32_t block;
    return offset < pdb->super.directory_bytes &&
           read_block(pdb, pdb->super.directory_map, offset / pdb->super.block_bytes * sizeof block,
                      &block, sizeof block) &&
           read_block(pdb, block, offset % pdb->super.block_bytes, word, sizeof *word);
}

/* `size` is less than a block. */
static bool read_stream_start(const struct pdb *pdb, uint32_t stream, void *out, size_t size)
{
    uint32_t count, stream_bytes = 0, block;
    if (!read_directory(pdb, 0, &count) || stream >= count)
        return false;
    uint64_t first_block = 1 + (uint64_t)count;
    for (uint32_t i = 0; i <= stream; i++) {
        first_block +=
            ((uint64_t)stream_bytes + pdb->super.block_bytes - 1) / pdb->super.block_bytes;
        if (!read_directory(pdb, 1 + i, &stream_bytes))
            return false;
        stream_bytes = stream_bytes == NO_STREAM ? 0 : stream_bytes;
    }
    return stream_bytes >= size && read_directory(pdb, first_block, &block) &&
           read_block(pdb, block, 0, out, size);
}

int pdb_read_identity(int fd, uint64_t size, struct pdb_identity *out)
{
    struct pdb pdb = {.fd = fd};
    struct info_header info;
    struct debug_header debug;
    if (pread(fd, &pdb.super, sizeof pdb.super, 0) != sizeof pdb.super ||
        pdb.super.block_bytes < MIN_BLOCK_BYTES ||
        (uint64_t)pdb.super.block_count * pdb.super.block_bytes > size ||
        !read_stream_start(&pdb, INFO_STREAM, &info, sizeof info) ||
        !read_stream_start(&pdb, DEBUG_STREAM, &debug, sizeof debug))
        return -EBADMSG;
    memcpy(out->guid, info.guid, sizeof out->guid);
    /* The executable has this age. The other one grows when a tool such as pdbstr edits the PDB. */
    out->age = debug.age;
    out->is_stripped = debug.flags & FLAG_STRIPPED;
    return 0;
}
