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

#define IMAGE_ALIGNMENT (64 * KIB)

struct parser {
    struct maps *maps;
    uint64_t previous_end;
    struct region header; /* of the image that the next region may belong to; no path for none */
};

static void add_region(struct regions *regions, struct region region)
{
    region.path = region.path ? xstrdup(region.path) : NULL;
    regions->items = array_grow(regions->items, regions->count, sizeof region);
    regions->items[regions->count++] = region;
}

static void follow_image(struct parser *parser, const struct region *region, const char *access)
{
    struct regions *images = &parser->maps->images;
    bool starts_file = region->inode && !region->offset && access[3] == 'p';
    if (starts_file || region->start != parser->previous_end)
        parser->header =
            starts_file && region->start % IMAGE_ALIGNMENT == 0 ? *region : (struct region){0};
    parser->previous_end = region->end;
    if (!parser->header.path || access[2] != 'x')
        return;
    if (!images->count || images->items[images->count - 1].start != parser->header.start)
        add_region(images, parser->header);
    images->items[images->count - 1].end = region->end;
}

/* "START-END rwxp OFFSET DEVICE INODE   PATH" */
static void parse_line(struct parser *parser, char *line)
{
    struct region region = {.start = strtoull(line, &line, 16)};
    region.end = strtoull(line + (*line == '-'), &line, 16);
    if (strnlen(line, 5) < 5)
        return;
    const char *access = line + 1;
    region.offset = strtoull(line + 5, &line, 16);
    line += strspn(line, " ");
    region.inode = strtoull(line + strcspn(line, " "), &line, 10);
    region.path = line + strspn(line, " ");
    follow_image(parser, &region, access);
    if (access[2] == 'x')
        add_region(&parser->maps->regions, region);
    else if (access[1] == 'w')
        add_region(&parser->maps->regions,
                   (struct region){.start = region.start, .end = region.end});
}

void maps_parse(struct maps *maps, char *text)
{
    *maps = (struct maps){0};
    struct parser parser = {.maps = maps};
    for (char *line; (line = strsep(&text, "\n"));)
        parse_line(&parser, line);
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
    return error ? error : maps->regions.count ? 0 : -ESRCH;
}

static void free_regions(struct regions *regions)
{
    for (size_t i = 0; i < regions->count; i++)
        free(regions->items[i].path);
    free(regions->items);
    *regions = (struct regions){0};
}

void maps_free(struct maps *maps)
{
    free_regions(&maps->regions);
    free_regions(&maps->images);
}

static int compare_address(const void *key, const void *item)
{
    const uint64_t *address = key;
    const struct region *region = item;
    return *address < region->start ? -1 : *address >= region->end;
}

static const struct region *find(const struct regions *regions, uint64_t address)
{
    if (!regions->count)
        return NULL;
    return bsearch(&address, regions->items, regions->count, sizeof *regions->items,
                   compare_address);
}

const struct region *maps_find(const struct maps *maps, uint64_t address)
{
    return find(&maps->regions, address);
}

const struct region *maps_find_image(const struct maps *maps, uint64_t address)
{
    return find(&maps->images, address);
}

void path_strip_deleted(char *path)
{
    static const char mark[] = " (deleted)";
    size_t length = strlen(path);
    if (length > strlen(mark) && !strcmp(path + length - strlen(mark), mark))
        path[length - strlen(mark)] = '\0';
}
