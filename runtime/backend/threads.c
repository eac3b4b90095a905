/* The program's limit on the threads of host plugins. */
#include "backend/device.h"
#include "backend/host.h"

#include <axfold/threads.h>

static axf_status set_limit(const char *function, void (*limit)(int32_t), int count) {
    if (count < 0 || count > AXF_MAX_THREADS)
        return fail(AXF_ERROR_ARGUMENT, "%s: the count must be from 1 to %d, or 0 for the default, not %d",
                    function, AXF_MAX_THREADS, count);
    limit(count);
    return AXF_OK;
}

axf_status axf_set_num_threads(int count) {
    return set_limit(__func__, host_limit_threads, count);
}

axf_status axf_set_local_num_threads(int count) {
    return set_limit(__func__, host_limit_local_threads, count);
}

/* The default device if it is on the host, else the one that fallback would use. */
static axf_device *host_device(void) {
    axf_device *device = NULL;
    if (device_resolve(&device) == AXF_OK && device_is_host(device))
        return device;
    for (size_t choice = 0; device_for_fallback(choice, &device); choice++)
        if (device)
            return device;
    return NULL;
}

int axf_get_num_threads(void) {
    const axf_device *device = host_device();
    const axf_plugin *plugin = device ? device->context.plugin : NULL;
    return plugin && plugin->count_threads ? plugin->count_threads(&device->context) : 1;
}
