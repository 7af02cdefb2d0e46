#include "daemon/procfs/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/base/buffer.h"

/* Enough for the kernel's default limit of 65,530 regions. */
#define MAX_TEXT_BYTES (8 * MIB)

/* "START-END rwxp OFFSET DEVICE INODE   PATH" */
static void parse_line(struct maps *maps, char *line)
{
    struct region region = {.start = strtoull(line, &line, 16)};
    region.end = strtoull(line + (*line == '-'), &line, 16);
    if (strnlen(line, 5) < 5 || (line[2] != 'w' && line[3] != 'x'))
        return;
    if (line[3] == 'x') {
        region.offset = strtoull(line + 5, &line, 16);
        line += strspn(line, " ");
        region.inode = strtoull(line + strcspn(line, " "), &line, 10);
        region.path = xstrdup(line + strspn(line, " "));
    }
    maps->regions = array_grow(maps->regions, maps->count, sizeof region);
    maps->regions[maps->count++] = region;
}

void maps_parse(struct maps *maps, char *text)
{
    *maps = (struct maps){0};
    for (char *line; (line = strsep(&text, "\n"));)
        parse_line(maps, line);
}

int maps_read(struct maps *maps, pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    *maps = (struct maps){0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    struct buffer text = {0};
    int error = buffer_read(&text, fd, MAX_TEXT_BYTES);
    close(fd);
    if (!error)
        maps_parse(maps, text.data);
    buffer_free(&text);
    /* The file of a process that has ended is empty. */
    return error ? error : maps->count ? 0 : -ESRCH;
}

void maps_free(struct maps *maps)
{
    for (size_t i = 0; i < maps->count; i++)
        free(maps->regions[i].path);
    free(maps->regions);
    *maps = (struct maps){0};
}

static int compare_address(const void *key, const void *item)
{
    const uint64_t *address = key;
    const struct region *region = item;
    return *address < region->start ? -1 : *address >= region->end;
}

const struct region *maps_find(const struct maps *maps, uint64_t address)
{
    if (!maps->count)
        return NULL;
    return bsearch(&address, maps->regions, maps->count, sizeof *maps->regions, compare_address);
}
