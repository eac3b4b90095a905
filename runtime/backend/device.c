#include "backend/device.h"

#include "backend/host.h"
#include "backend/search.h"
#include "core/settings.h"
#include "core/tensor.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static const char *const preferred_plugins[] = {"cpu_omp", "cpu_ref"};
enum { PREFERRED_COUNT = sizeof preferred_plugins / sizeof *preferred_plugins };

static axf_device no_memory = {.status = AXF_ERROR_MEMORY, .message = "axf_device_open: out of memory"};
static axf_device of_error_handle = {.status = AXF_ERROR_ARGUMENT,
                                     .message = "the device of a failed or NULL tensor was used"};
static _Atomic(axf_device *) default_device;
static pool host_pool;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void backend_lock(void) {
    pthread_mutex_lock(&lock);
}

void backend_unlock(void) {
    pthread_mutex_unlock(&lock);
}

static void before_fork(void) {
    backend_lock();
    pool_lock();
}

static void after_fork(void) {
    pool_unlock();
    backend_unlock();
}

__attribute__((constructor)) static void guard_forks(void) {
    pthread_atfork(before_fork, after_fork, after_fork);
}

pool *device_pool(axf_device *device) {
    return !device || device_is_host(device) ? &host_pool : &device->own_pool;
}

static axf_context context_of(const loaded_plugin *plugin, int32_t index) {
    return (axf_context){.size = sizeof(axf_context),
                         .index = index,
                         .host = &host_table,
                         .plugin = &plugin->table,
                         .owner = &host_pool};
}

axf_status device_count(const loaded_plugin *plugin, int32_t *count) {
    axf_context context = context_of(plugin, 0);
    *count = 1;
    host_forget_reason();
    if (plugin->table.count_devices && (plugin->table.count_devices(&context, count) != AXF_OK || *count < 1))
        return fail(AXF_ERROR_DEVICE, "%s", host_reason());
    return AXF_OK;
}

axf_status device_describe(const loaded_plugin *plugin, int32_t index, axf_device *device) {
    const axf_plugin *table = &plugin->table;
    if (table->count_devices)
        (void)snprintf(device->name, sizeof device->name, "%s:%d", plugin->name, index);
    else
        (void)snprintf(device->name, sizeof device->name, "%s", plugin->name);
    device->context = context_of(plugin, index);
    axf_device_traits *traits = &device->traits;
    *traits = (axf_device_traits){.size = sizeof *traits};
    if (table->describe && table->describe(&device->context, traits) != AXF_OK)
        return fail(AXF_ERROR_DEVICE, "%s", host_reason());
    traits->description[sizeof traits->description - 1] = '\0';
    if (!traits->description[0] && table->description)
        (void)snprintf(traits->description, sizeof traits->description, "%s", table->description);
    return AXF_OK;
}

static axf_status find_device(loaded_plugin *plugin, int32_t index, axf_device **found) {
    for (*found = plugin->devices; *found; *found = (*found)->next)
        if ((*found)->context.index == index)
            return AXF_OK;
    int32_t count = 0;
    if (device_count(plugin, &count) != AXF_OK)
        return fail(AXF_ERROR_DEVICE, "%s has no device: %s", plugin->name, axf_last_error());
    if (index >= count)
        return fail(AXF_ERROR_DEVICE, "there is no device %s:%d, as %s has %d", plugin->name, index,
                    plugin->name, count);
    axf_device *device = calloc(1, sizeof *device);
    if (!device)
        return fail(AXF_ERROR_MEMORY, "out of memory");
    axf_status status = fail_in(plugin->name, device_describe(plugin, index, device));
    if (status != AXF_OK) {
        free(device);
        return status;
    }
    device->context.owner = device_pool(device);
    device->own_pool.context = &device->context;
    device->own_pool.device_name = device->name;
    device->own_pool.memory_bytes = device->traits.memory_bytes;
    device->next = plugin->devices;
    *found = plugin->devices = device;
    return AXF_OK;
}

/* Takes a trailing ":N" off a device's name. */
static int32_t split_index(char *name) {
    enum { MOST_DIGITS = 9 };
    char *colon = strrchr(name, ':');
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    if (digits == 0 || digits > MOST_DIGITS || colon[1 + digits] != '\0')
        return 0;
    *colon = '\0';
    return (int32_t)strtol(colon + 1, NULL, 10);
}

static axf_status open_named(const char *name, axf_device **opened, bool *declined) {
    char plugin_name[PATH_MAX];
    *declined = false;
    if (strlen(name) >= sizeof plugin_name)
        return fail(AXF_ERROR_DEVICE, "the device name '%.60s...' is too long", name);
    memcpy(plugin_name, name, strlen(name) + 1);
    int32_t index = split_index(plugin_name);
    loaded_plugin *plugin = NULL;
    axf_device *device = NULL;
    axf_status status = search_plugin(plugin_name, &plugin, declined);
    if (status != AXF_OK)
        return status;
    *declined = true;
    status = find_device(plugin, index, &device);
    if (status == AXF_OK && !device->is_open && plugin->table.open)
        status = host_check(device->name, plugin->table.open(&device->context, &device->context.state));
    if (status != AXF_OK)
        return status;
    device->is_open = true;
    device_retain(device);
    *opened = device;
    return AXF_OK;
}

static axf_status open_default(axf_device **opened) {
    bool declined = false;
    const char *name = secure_getenv("AXFOLD_DEVICE");
    if (name && *name)
        return fail_in("AXFOLD_DEVICE", open_named(name, opened, &declined));
    /* A plugin that is there but says no, as for a bad setting, is not passed over for a slower one. */
    saved_error before;
    error_save(&before);
    axf_status status = AXF_ERROR_DEVICE;
    for (size_t at = 0; at < PREFERRED_COUNT && status != AXF_OK && status != AXF_ERROR_MEMORY && !declined;
         at++)
        status = open_named(preferred_plugins[at], opened, &declined);
    if (status == AXF_OK)
        error_restore(&before);
    return status;
}

OUT_OF_LINE static axf_status find_default(axf_device **device) {
    axf_status status = AXF_OK;
    *device = atomic_load_explicit(&default_device, memory_order_acquire);
    if (*device)
        return AXF_OK;
    backend_lock();
    *device = default_device;
    if (!*device && (status = settings_check()) == AXF_OK && (status = open_default(device)) == AXF_OK)
        default_device = *device;
    backend_unlock();
    return status;
}

axf_status device_resolve(axf_device **device) {
    return *device ? axf_device_status(*device) : find_default(device);
}

bool device_for_fallback(size_t choice, axf_device **device) {
    static _Atomic(axf_device *) opened[PREFERRED_COUNT];
    if (choice >= PREFERRED_COUNT)
        return false;
    *device = opened[choice];
    if (*device)
        return true;
    saved_error before;
    bool declined = false;
    error_save(&before);
    backend_lock();
    if (open_named(preferred_plugins[choice], device, &declined) == AXF_OK && *device &&
        !device_is_host(*device))
        *device = NULL;
    opened[choice] = *device;
    backend_unlock();
    error_restore(&before);
    return true;
}

axf_device *device_failed(axf_status status) {
    size_t bytes = strlen(axf_last_error()) + 1;
    axf_device *device = calloc(1, sizeof *device + bytes);
    if (!device)
        return &no_memory;
    device->status = status;
    device->message = memcpy(device + 1, axf_last_error(), bytes);
    return device;
}

axf_device *axf_device_open(const char *name) {
    axf_device *device = NULL;
    axf_status status = name ? settings_check() : find_default(&device);
    if (status == AXF_OK && name) {
        bool declined = false;
        backend_lock();
        status = open_named(name, &device, &declined);
        backend_unlock();
    } else if (status == AXF_OK && device) {
        device_retain(device);
    }
    return status == AXF_OK ? device : device_failed(fail_in("axf_device_open", status));
}

OUT_OF_LINE void axf_device_close(axf_device *device) {
    if (!device || device == &no_memory || device == &of_error_handle)
        return;
    if (device->status != AXF_OK) {
        free(device);
        return;
    }
    if (atomic_fetch_sub(&device->references, 1) != 1 || device_is_host(device))
        return;
    backend_lock();
    /* Another thread may have opened it again in between. */
    if (device->references == 0 && device->is_open) {
        pool_trim(&device->own_pool);
        if (device->context.plugin->close)
            device->context.plugin->close(&device->context);
        device->context.state = NULL;
        device->is_open = false;
    }
    backend_unlock();
}

axf_status axf_device_status(const axf_device *device) {
    axf_device *usual = NULL;
    if (!device)
        return find_default(&usual);
    return device->status == AXF_OK ? AXF_OK : fail(device->status, "%s", device->message);
}

/* The device that a getter reads, or NULL if there is none. */
static const axf_device *readable(const axf_device *device) {
    axf_device *usual = NULL;
    if (!device)
        return find_default(&usual) == AXF_OK ? usual : NULL;
    return device->status == AXF_OK ? device : NULL;
}

const char *axf_device_name(const axf_device *device) {
    device = readable(device);
    return device ? device->name : NULL;
}

const axf_context *axf_device_context(const axf_device *device) {
    device = readable(device);
    return device ? &device->context : NULL;
}

int64_t axf_device_fallbacks(const axf_device *device) {
    device = readable(device);
    return device ? device->fallbacks : 0;
}

axf_device *axf_device_of(const axf_tensor *tensor) {
    return tensor && tensor->status == AXF_OK ? tensor->device : &of_error_handle;
}

axf_status device_synchronize(axf_device *device) {
    const axf_plugin *plugin = device->context.plugin;
    return plugin->synchronize ? host_check(device->name, plugin->synchronize(&device->context)) : AXF_OK;
}

axf_status axf_device_synchronize(axf_device *device) {
    axf_status status = device_resolve(&device);
    return status == AXF_OK ? fail_in("axf_device_synchronize", device_synchronize(device)) : status;
}

axf_status axf_device_trim(axf_device *device) {
    axf_status status = device_resolve(&device);
    if (status == AXF_OK)
        pool_trim(device_pool(device));
    return status;
}
