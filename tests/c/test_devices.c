/* Naming devices and plugins. */
#include "support/rows.h"

#include <axfold/dlpack.h>
#include <axfold/threads.h>

#include <string.h>

static void copy_path_of_reference(const axf_listing *listing, void *path) {
    if (strcmp(listing->plugin, "cpu_ref") == 0)
        snprintf(path, FILENAME_MAX, "%s", listing->path);
}

static void refuse_devices(const axf_listing *listing, void *path) {
    CHECK(listing->status == AXF_OK && !listing->device && !listing->description);
    copy_path_of_reference(listing, path);
}

TEST_ONCE(plugins_are_listed_by_name_and_path_alone) {
    char path[FILENAME_MAX] = "";
    OK(axf_list_plugins(refuse_devices, path));
    CHECK(strstr(path, "cpu_ref.so"));
    FAILS(axf_list_plugins(NULL, NULL), AXF_ERROR_ARGUMENT, "axf_list_plugins: the visitor is NULL");
}

TEST_ONCE(a_plugin_is_loaded_by_its_path) {
    char path[FILENAME_MAX] = "";
    OK(axf_list_devices(copy_path_of_reference, path));
    OK(axf_plugin_load(path));
    axf_device *by_path = axf_device_open(path);
    axf_device *by_name = axf_device_open("cpu_ref");
    CHECK(by_path == by_name);
    axf_device_close(by_path);
    axf_device_close(by_name);
    FAILS(axf_plugin_load("./absent.so"), AXF_ERROR_PLUGIN, "absent.so");
    FAILS(axf_plugin_load(NULL), AXF_ERROR_ARGUMENT, "NULL");
}

TEST_ONCE(a_host_device_is_dlpacks_cpu) {
    axf_dl_device memory = {0};
    OK(axf_dlpack_device_of(device, &memory));
    CHECK(memcmp(&memory, &(axf_dl_device){AXF_DL_CPU, 0}, sizeof memory) == 0);
}

TEST(the_number_of_threads_is_set_and_put_back) {
    const int usual = axf_get_num_threads();
    CHECK(usual >= 1);
    OK(axf_set_num_threads(1));
    CHECK(axf_set_num_threads(-1) == AXF_ERROR_ARGUMENT && axf_get_num_threads() == 1);
    OK(axf_set_num_threads(0));
    CHECK(axf_get_num_threads() == usual);
    OK(axf_set_local_num_threads(1));
    OK(axf_set_num_threads(2));
    CHECK(axf_set_local_num_threads(-1) == AXF_ERROR_ARGUMENT && axf_get_num_threads() == 1);
    OK(axf_set_num_threads(0));
    OK(axf_set_local_num_threads(0));
    CHECK(axf_get_num_threads() == usual);
}
