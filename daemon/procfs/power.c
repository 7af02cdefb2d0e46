#include "daemon/procfs/power.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "common/base/files.h"

#define READ_PERIOD_NS (15 * NS_PER_S)

struct supplies {
    bool battery;
    bool discharging;
    bool plugged_in;
};

static bool file_equals(const char *folder, const char *supply, const char *file, const char *value)
{
    char text[32];
    file_peek(text, sizeof text, "%s/%s/%s", folder, supply, file);
    text[strcspn(text, "\n")] = '\0';
    return !strcmp(text, value);
}

/* A controller's or a mouse's battery has the scope "Device". */
static struct supplies scan_supplies(const char *folder, bool ask_firmware)
{
    struct supplies supplies = {0};
    DIR *entries = opendir(folder);
    if (!entries)
        return supplies;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        const char *name = entry->d_name;
        if (*name == '.' || (ask_firmware && file_equals(folder, name, "scope", "Device")))
            continue;
        if (file_equals(folder, name, "type", "Battery")) {
            supplies.battery = true;
            supplies.discharging |=
                ask_firmware && file_equals(folder, name, "status", "Discharging");
        } else {
            supplies.plugged_in |= ask_firmware && file_equals(folder, name, "online", "1");
        }
    }
    closedir(entries);
    return supplies;
}

void power_init(struct power *power, const char *folder)
{
    *power = (struct power){.folder = folder, .has_battery = scan_supplies(folder, false).battery};
    if (!power->has_battery && access(folder, R_OK) == 0)
        power->source = POWER_MAINS;
}

/* A battery also discharges beside a weak charger, but the machine then keeps its mains profile. */
static void read_source(uv_work_t *work)
{
    struct power *power = CONTAINER_OF(work, struct power, work);
    struct supplies supplies = scan_supplies(power->folder, true);
    power->answer = supplies.discharging && !supplies.plugged_in ? POWER_BATTERY : POWER_MAINS;
}

static void take_answer(uv_work_t *work, int status)
{
    (void)status;
    struct power *power = CONTAINER_OF(work, struct power, work);
    power->source = power->answer;
    power->reading = false;
}

void power_refresh(struct power *power, uv_loop_t *loop, uint64_t now_ns)
{
    if (!power->has_battery || power->reading || now_ns < power->next_read_ns)
        return;
    power->next_read_ns = now_ns + READ_PERIOD_NS;
    power->reading = uv_queue_work(loop, &power->work, read_source, take_answer) == 0;
}

void power_describe(const struct power *power, cJSON *properties)
{
    if (power->source != POWER_UNKNOWN)
        json_add_bool(properties, FIELD(system_on_battery), power->source == POWER_BATTERY);
}
