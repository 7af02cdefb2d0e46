#include "daemon/procfs/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/lines.h"
#include "daemon/procfs/process.h"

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

/* Drops the placeholders of unbranded firmware, which would group unrelated machines together. */
static void read_label(char *out, size_t size, const char *sys, const char *path)
{
    static const char *const placeholders[] = {
        "To be filled by O.E.M.",
        "System manufacturer",
        "System Product Name",
        "Default string",
        "Not Applicable",
        "Not Specified",
        "O.E.M.",
        "OEM",
    };
    char text[128];
    file_peek(text, sizeof text, "%s/%s", sys, path);
    text[strcspn(text, "\r\n")] = '\0';
    const char *label = trim_blanks(text);
    for (size_t i = 0; i < COUNT_OF(placeholders); i++)
        if (!strcasecmp(label, placeholders[i]))
            label = "";
    snprintf(out, size, "%s", label);
}

void machine_read_device(struct device *device, const char *sys)
{
    read_label(device->manufacturer, sizeof device->manufacturer, sys, "class/dmi/id/sys_vendor");
    read_label(device->model, sizeof device->model, sys, "class/dmi/id/product_name");
    if (!device->model[0])
        read_label(device->model, sizeof device->model, sys, "firmware/devicetree/base/model");
}

void machine_read(struct machine *machine)
{
    *machine = (struct machine){0};
    char text[4 * KIB];
    file_peek(text, sizeof text, "/proc/cpuinfo");
    if (!copy_value(machine->cpu_model, sizeof machine->cpu_model, text, "model name"))
        copy_value(machine->cpu_model, sizeof machine->cpu_model, text, "CPU part");

    /* Steam's and Flatpak's containers have their own release file, and the host's beside it. */
    static const char *const releases[] = {
        "/run/host/os-release", "/run/host/etc/os-release", "/run/host/usr/lib/os-release",
        "/etc/os-release",      "/usr/lib/os-release",
    };
    for (size_t i = 0; i < COUNT_OF(releases) && !machine->distribution[0]; i++)
        if (file_peek(text, sizeof text, "%s", releases[i]))
            copy_value(machine->distribution, sizeof machine->distribution, text, "PRETTY_NAME");

    machine_read_device(&machine->device, "/sys");
    power_init(&machine->power, "/sys/class/power_supply");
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
    json_add_text(properties, FIELD(system_cpu_model), if_known(machine->cpu_model));
    json_add_count(properties, FIELD(system_cpu_cores), machine->cores);
    json_add_mib(properties, FIELD(system_total_memory), machine->memory_bytes);
    json_add_text(properties, FIELD(system_kernel), machine->kernel.release);
    json_add_text(properties, FIELD(system_architecture), machine->kernel.machine);
    json_add_text(properties, FIELD(system_distribution), if_known(machine->distribution));
}

void machine_describe_device(const struct device *device, cJSON *context)
{
    if (!device->manufacturer[0] && !device->model[0])
        return;
    cJSON *member = json_child(context, "device");
    json_add_text(member, "manufacturer", if_known(device->manufacturer));
    json_add_text(member, "model", if_known(device->model));
}

void machine_describe_load(const char *proc, cJSON *properties)
{
    static const struct {
        const char *file;
        const char *key;
    } pressures[] = {
        {"cpu", FIELD(system_cpu_pressure)},
        {"memory", FIELD(system_memory_pressure)},
        {"io", FIELD(system_io_pressure)},
    };
    static const char available[] = "\nMemAvailable:", some[] = "some avg10=";
    char text[256];
    if (file_peek(text, sizeof text, "%s/meminfo", proc) && strstr(text, available))
        json_add_mib(properties, FIELD(system_available_memory),
                     number_after(text, available) * KIB);
    for (size_t i = 0; i < COUNT_OF(pressures); i++) {
        file_peek(text, sizeof text, "%s/pressure/%s", proc, pressures[i].file);
        if (!strncmp(text, some, strlen(some)))
            json_add_float(properties, pressures[i].key, strtod(text + strlen(some), NULL));
    }
}

uint64_t machine_io_stall_us(void)
{
    char text[256];
    file_peek(text, sizeof text, "/proc/pressure/io");
    return number_after(text, "total=");
}
