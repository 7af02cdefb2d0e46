/* Reading /proc and /sys, from folders that stand for other machines. */
#include <sys/prctl.h>

#include "daemon/procfs/machine.h"
#include "daemon/procfs/thread.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

static void put(const char *folder, const char *name, const char *text)
{
    RUN_OK("mkdir", "-p", folder);
    test_write_file(test_printf("%s/%s", folder, name), text);
}

static void assert_json(cJSON *object, const char *text)
{
    ck_assert_str_eq(test_keep(json_print(object)), text);
    cJSON_Delete(object);
}

static void assert_device(const char *text)
{
    struct device device;
    cJSON *context = cJSON_CreateObject();
    machine_read_device(&device, ".");
    machine_describe_device(&device, context);
    assert_json(context, text);
}

START_TEST(the_model_comes_from_the_firmware_unless_it_is_a_placeholder)
{
    assert_device("{}");
    put("class/dmi/id", "sys_vendor", "To Be Filled By O.E.M.\n");
    put("class/dmi/id", "product_name", "System Product Name \n");
    assert_device("{}");
    put("firmware/devicetree/base", "model", "Raspberry Pi 5");
    assert_device("{\"device\":{\"model\":\"Raspberry Pi 5\"}}");
    put("class/dmi/id", "sys_vendor", "Valve\n");
    put("class/dmi/id", "product_name", " Jupiter  \n");
    assert_device("{\"device\":{\"manufacturer\":\"Valve\",\"model\":\"Jupiter\"}}");
}
END_TEST

START_TEST(load_that_the_kernel_does_not_give_is_left_out)
{
    cJSON *properties = cJSON_CreateObject();
    put(".", "meminfo", "MemTotal: 8192 kB\nMemFree: 1024 kB\nMemAvailable:    2560 kB\n");
    put("pressure", "io", "some avg10=12.50 avg60=1.00 avg300=0.00 total=7\nfull avg10=3.00\n");
    machine_describe_load(".", properties);
    assert_json(properties, "{\"system_available_memory\":2.5,\"system_io_pressure\":12.5}");
}
END_TEST

static void assert_power(const char *text)
{
    struct power power;
    uv_loop_t loop;
    uv_loop_init(&loop);
    power_init(&power, "power");
    power_refresh(&power, &loop, 1);
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(uv_loop_close(&loop), 0);
    cJSON *properties = cJSON_CreateObject();
    power_describe(&power, properties);
    assert_json(properties, text);
}

START_TEST(only_the_machines_own_battery_counts)
{
    assert_power("{}");
    put("power/pad", "type", "Battery\n");
    put("power/pad", "scope", "Device\n");
    put("power/pad", "status", "Discharging\n");
    assert_power("{\"system_on_battery\":false}");
    put("power/BAT1", "type", "Battery\n");
    put("power/BAT1", "status", "Discharging\n");
    put("power/ACAD", "type", "Mains\n");
    put("power/ACAD", "online", "0\n");
    assert_power("{\"system_on_battery\":true}");
    put("power/ACAD", "online", "1\n");
    assert_power("{\"system_on_battery\":false}");
}
END_TEST

START_TEST(a_threads_name_cannot_forge_its_state)
{
    struct thread thread;
    struct thread_times times;
    prctl(PR_SET_NAME, ") T\nNSpid:\t1");
    thread_init(&thread, getpid());
    ck_assert(thread_follow(&thread, (uint32_t)getpid(), 1));
    ck_assert_int_eq(thread_read_state(&thread), THREAD_RUNNABLE);

    /* Nor can a game point the daemon at another process. */
    ck_assert(thread_follow(&thread, (uint32_t)getppid(), 1));
    ck_assert_int_eq(thread_read_state(&thread), THREAD_UNSEEN);
    ck_assert(!thread_read_times(&thread, &times));
    thread_close(&thread);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, the_model_comes_from_the_firmware_unless_it_is_a_placeholder);
    tcase_add_test(quick, load_that_the_kernel_does_not_give_is_left_out);
    tcase_add_test(quick, only_the_machines_own_battery_counts);
    tcase_add_test(quick, a_threads_name_cannot_forge_its_state);
}
