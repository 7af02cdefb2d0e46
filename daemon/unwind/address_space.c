#include "daemon/unwind/address_space.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/unwind/wine.h"

/* A library that is loaded during a stall is found this much later at most. */
#define FRESH_MAPS_NS (10 * NS_PER_MS)

#define VDSO "[vdso]"

static const struct module_format *const formats[] = {&elf_format, &pe_format};

const struct architecture *architecture_of_process(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    /* e_machine has the same place in both classes. */
    Elf32_Ehdr header;
    bool whole = read(fd, &header, sizeof header) == sizeof header;
    close(fd);
    return whole ? architecture_find(header.e_machine) : NULL;
}

static bool holds_other_code(const struct regions *regions, const struct region *old)
{
    for (size_t i = 0; i < regions->count; i++) {
        const struct region *now = &regions->items[i];
        if (now->path && now->start < old->end && old->start < now->end &&
            (now->inode != old->inode || now->start - now->offset != old->start - old->offset))
            return true;
    }
    return false;
}

/* Whether an open module of that format has lost any of its addresses to other code. */
static bool is_replaced(const struct address_space *space, const struct module_format *format,
                        const struct regions *before, const struct regions *now)
{
    for (size_t i = 0; i < before->count; i++) {
        const struct region *old = &before->items[i];
        for (size_t m = 0; old->inode && m < space->module_count; m++)
            if (space->modules[m].inode == old->inode && space->modules[m].format == format &&
                holds_other_code(now, old))
                return true;
    }
    return false;
}

void address_space_refresh(struct address_space *space)
{
    struct maps maps;
    space->maps_error = maps_read(&maps, space->pid);
    space->maps_read_ns = monotonic_ns();
    if (space->maps_error)
        return;
    space->replaced |= is_replaced(space, &elf_format, &space->maps.regions, &maps.regions) ||
                       is_replaced(space, &pe_format, &space->maps.images, &maps.images);
    space->under_wine = wine_is_loaded(&maps);
    maps_free(&space->maps);
    space->maps = maps;
}

void address_space_close(struct address_space *space)
{
    for (size_t i = 0; i < space->module_count; i++) {
        struct module *module = &space->modules[i];
        if (module->format)
            module->format->close(module->tables);
        if (module->image)
            munmap(module->image, module->image_bytes);
        free(module->path);
    }
    maps_free(&space->maps);
    space->module_count = 0;
    space->maps_read_ns = 0;
    space->maps_error = 0;
    space->replaced = false;
}

const struct region *address_space_find(struct address_space *space, uint64_t address)
{
    if (!maps_find(&space->maps, address) && monotonic_ns() - space->maps_read_ns >= FRESH_MAPS_NS)
        address_space_refresh(space);
    return maps_find(&space->maps, address);
}

/* Opens only the regular file that the process has mapped: opening a device can have effects. */
static bool map_file(struct module *module, const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_ino != module->inode)
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return false;
    void *image = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (image == MAP_FAILED)
        return false;
    /* Few of its pages are needed, and reading ahead would take the disk from the game. */
    madvise(image, (size_t)file.st_size, MADV_RANDOM);
    /* elf.c edits its private copy of the header. */
    if (mprotect(image, 1, PROT_READ | PROT_WRITE) != 0) {
        munmap(image, (size_t)file.st_size);
        return false;
    }
    module->image = image;
    module->image_bytes = (size_t)file.st_size;
    return true;
}

static void map_module(struct module *module, pid_t pid)
{
    /* In another mount namespace; in ours, but with another root; deleted by an update. */
    char *paths[] = {xprintf("/proc/%d/root%s", pid, module->path), xstrdup(module->path),
                     xprintf("/proc/%d/exe", pid)};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (!module->image)
            map_file(module, paths[i]);
        free(paths[i]);
    }
}

static void copy_vdso(struct module *module, const struct address_space *space,
                      const struct region *region)
{
    size_t size = region->end - region->start;
    void *image = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (image == MAP_FAILED)
        return;
    module->image = image;
    module->image_bytes = size;
    if (pread(space->memory_fd, image, size, (off_t)region->start) > 0)
        return;

    /* Without the right to read the game's, ours will do: processes of one kind share a vdso. */
    const void *own = (const void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
    if (own && ((const Elf32_Ehdr *)own)->e_machine == space->architecture->elf_machine)
        memcpy(image, own, size);
}

static void open_module(struct module *module, const struct address_space *space,
                        const struct region *region)
{
    *module = (struct module){.path = xstrdup(region->path), .inode = region->inode};
    path_strip_deleted(module->path);
    stack_module_set_name(&module->identity, module->path);
    if (region->inode)
        map_module(module, space->pid);
    else
        copy_vdso(module, space, region);
    for (size_t i = 0; module->image && !module->format && i < COUNT_OF(formats); i++) {
        module->tables = formats[i]->open(module->image, module->image_bytes, &module->identity);
        module->format = module->tables ? formats[i] : NULL;
    }
}

static struct module *find_module(struct address_space *space, const struct region *region)
{
    if (!region->inode && strcmp(region->path, VDSO) != 0)
        return NULL;
    struct module *module = space->modules, *end = module + space->module_count;
    while (module < end && (module->inode != region->inode ||
                            strncmp(module->path, region->path, strlen(module->path)) != 0))
        module++;
    if (module == end) {
        if (space->module_count == ADDRESS_SPACE_MAX_MODULES)
            return NULL;
        open_module(&space->modules[space->module_count++], space, region);
    }
    return module->format ? module : NULL;
}

const struct module *address_space_find_module(struct address_space *space, uint64_t address,
                                               uint64_t *offset)
{
    const struct region *region = maps_find(&space->maps, address);
    if (!region || !region->path)
        return NULL;
    const struct module *module = find_module(space, region);
    *offset = address - region->start + region->offset;
    if (module && module->format != &pe_format)
        return module;

    /* Wine copies each section that is not aligned in its file, but always maps the headers. */
    const struct region *image = space->under_wine ? maps_find_image(&space->maps, address) : NULL;
    if (!image || (region->inode && region->inode != image->inode))
        return NULL;
    module = find_module(space, image);
    *offset = address - image->start;
    return module && module->format == &pe_format ? module : NULL;
}
