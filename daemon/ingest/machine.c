#include "daemon/ingest/machine.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "daemon/base/files.h"

/* From the line `NAME : value` or `NAME="value"`. False if there is none. */
static bool copy_value(char *out, size_t size, const char *text, const char *name)
{
    size_t name_length = strlen(name);
    for (const char *line = text; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        if (strncmp(line, name, name_length) != 0 || !strchr(" \t:=", line[name_length]))
            continue;
        const char *value = line + name_length + strspn(line + name_length, " \t:=\"'");
        size_t length = strcspn(value, "\n");
        while (length && strchr(" \"'", value[length - 1]))
            length--;
        snprintf(out, size, "%.*s", (int)length, value);
        return true;
    }
    return false;
}

void machine_read(struct machine *machine)
{
    *machine = (struct machine){0};
    char text[4 * KIB];
    file_peek(text, sizeof text, "/proc/cpuinfo");
    if (!copy_value(machine->cpu_model, sizeof machine->cpu_model, text, "model name"))
        copy_value(machine->cpu_model, sizeof machine->cpu_model, text, "CPU part");

    /* Steam's and Flatpak's containers have a release file of their own, and the host's beside it.
     */
    static const char *const releases[] = {
        "/run/host/os-release", "/run/host/etc/os-release", "/run/host/usr/lib/os-release",
        "/etc/os-release",      "/usr/lib/os-release",
    };
    for (size_t i = 0; i < COUNT_OF(releases) && !machine->distribution[0]; i++)
        if (file_peek(text, sizeof text, "%s", releases[i]))
            copy_value(machine->distribution, sizeof machine->distribution, text, "PRETTY_NAME");

    uname(&machine->kernel);
    machine->cores = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    machine->memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    file_peek(machine->boot_id, sizeof machine->boot_id, "/proc/sys/kernel/random/boot_id");
}

static const char *if_known(const char *text)
{
    return *text ? text : NULL;
}

void machine_describe(const struct machine *machine, cJSON *properties)
{
    json_add_text(properties, "system_cpu_model", if_known(machine->cpu_model));
    json_add_count(properties, "system_cpu_cores", machine->cores);
    json_add_mib(properties, "system_total_memory", machine->memory_bytes);
    json_add_text(properties, "system_kernel", machine->kernel.release);
    json_add_text(properties, "system_architecture", machine->kernel.machine);
    json_add_text(properties, "system_distribution", if_known(machine->distribution));
}
