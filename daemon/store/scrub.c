/*
 * secure_delete zeroes a row where it is when it is deleted. But when SQLite rearranges a page, it
 * leaves copies of rows in the page's unused middle. VACUUM would remove them, at the price of
 * twice the store's size on the disk; we zero those gaps in place instead, which is safe even if a
 * write is torn. The layout is that of https://sqlite.org/fileformat2.html#b_tree_pages.
 */
#include <string.h>

#include "daemon/store/private.h"

/* No other kind of page starts with this byte in a file below 800 GiB, as the config ensures. */
#define TABLE_LEAF 0x0d
#define LEAF_HEADER_BYTES 8

static size_t read_u16(const uint8_t *bytes)
{
    return (size_t)bytes[0] << 8 | bytes[1];
}

static int scrub_page(sqlite3_file *file, int64_t offset)
{
    static const uint8_t zeros[SCHEMA_PAGE_BYTES];
    uint8_t page[SCHEMA_PAGE_BYTES];
    int result = file->pMethods->xRead(file, page, sizeof page, offset);
    if (result != SQLITE_OK || page[0] != TABLE_LEAF)
        return result;
    size_t start = LEAF_HEADER_BYTES + 2 * read_u16(page + 3), end = read_u16(page + 5);
    if (start >= end || end > sizeof page || memcmp(page + start, zeros, end - start) == 0)
        return SQLITE_OK;
    memset(page + start, 0, end - start);
    return file->pMethods->xWrite(file, page, sizeof page, offset);
}

bool scrub_file(struct db *db)
{
    sqlite3_file *file = db_file(db);
    sqlite3_int64 size = 0;
    int result = file->pMethods->xFileSize(file, &size);
    for (int64_t offset = 0; offset < size && result == SQLITE_OK; offset += SCHEMA_PAGE_BYTES)
        result = scrub_page(file, offset);
    /* Drop the page cache, or SQLite would write the old contents of a gap back. */
    sqlite3_db_release_memory(db->connection);
    return result == SQLITE_OK && file->pMethods->xSync(file, SQLITE_SYNC_NORMAL) == SQLITE_OK;
}
