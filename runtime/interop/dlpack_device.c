#include "interop/dlpack_device.h"

#include "backend/host.h"
#include "backend/memory.h"
#include "ops/call.h"

static bool is_host_memory(axf_dl_device place) {
    return place.type == AXF_DL_CPU || place.type == AXF_DL_CUDA_HOST;
}

/* Managed memory counts as the GPU's: only its queue can be ordered after the producer's work. */
bool dlpack_reaches(const axf_device *device, axf_dl_device place) {
    if (device_is_host(device))
        return is_host_memory(place);
    int32_t type = place.type == AXF_DL_CUDA_MANAGED ? AXF_DL_CUDA : place.type;
    return device->context.plugin->import_pointer && type != 0 && type == device->traits.dlpack_type &&
           place.id == device->context.index;
}

axf_status dlpack_place_of(const axf_device *device, axf_dl_device *place) {
    if (device_is_host(device))
        *place = (axf_dl_device){.type = AXF_DL_CPU};
    else if (device->traits.dlpack_type && device->context.plugin->export_pointer)
        *place = (axf_dl_device){.type = device->traits.dlpack_type, .id = device->context.index};
    else
        return fail(AXF_ERROR_DEVICE, "%s has no native pointers to share", device->name);
    return AXF_OK;
}

typedef struct search {
    axf_dl_device place;
    axf_device *found;
} search;

static void try_device(search *looking, const char *name) {
    axf_device *device = looking->found ? NULL : axf_device_open(name);
    if (device && device->status == AXF_OK && dlpack_reaches(device, looking->place))
        looking->found = device;
    else
        axf_device_close(device);
}

/* One plugin after another, as listing all their devices would start drivers that nobody asked for. */
static void try_plugin(const axf_listing *listing, void *context) {
    search *looking = context;
    char name[NAME_MAX + 16];
    (void)snprintf(name, sizeof name, "%s:%d", listing->plugin,
                   is_host_memory(looking->place) ? 0 : looking->place.id);
    try_device(looking, name);
}

axf_status dlpack_open_device(axf_dl_device place, axf_device **opened) {
    search looking = {.place = place};
    axf_status status = axf_device_status(NULL);
    if (status != AXF_OK)
        return status;
    saved_error before;
    error_save(&before);
    try_device(&looking, NULL);
    axf_device *host = NULL;
    for (size_t choice = 0; !looking.found && is_host_memory(place) && device_for_fallback(choice, &host);
         choice++)
        if (host)
            try_device(&looking, host->name);
    if (!looking.found && (status = axf_list_plugins(try_plugin, &looking)) != AXF_OK)
        return status;
    if (!looking.found)
        return fail(AXF_ERROR_DEVICE, "no device can use the memory of DLPack's device (%d, %d)", place.type,
                    place.id);
    error_restore(&before);
    *opened = looking.found;
    return AXF_OK;
}

axf_device *axf_dlpack_open_device(axf_dl_device place) {
    axf_device *device = NULL;
    axf_status status = fail_in(__func__, dlpack_open_device(place, &device));
    return status == AXF_OK ? device : device_failed(status);
}

axf_status axf_dlpack_device_of(axf_device *device, axf_dl_device *place) {
    axf_status status = device_resolve(&device);
    if (status != AXF_OK)
        return status;
    return fail_in(__func__, place ? dlpack_place_of(device, place)
                                   : fail(AXF_ERROR_ARGUMENT, "the place for the result is NULL"));
}

axf_status axf_device_stream(axf_device *device, void **stream) {
    axf_status status = device_resolve(&device);
    if (status != AXF_OK)
        return status;
    if (!stream)
        return fail(AXF_ERROR_ARGUMENT, "%s: the place for the stream is NULL", __func__);
    const axf_context *context = &device->context;
    *stream = NULL;
    if (context->plugin->native_stream)
        status = host_check(device->name, context->plugin->native_stream(context, stream));
    return fail_in(__func__, status);
}

axf_status axf_device_wait_for_stream(axf_device *device, void *stream) {
    axf_status status = device_resolve(&device);
    if (status != AXF_OK)
        return status;
    const axf_context *context = &device->context;
    if (context->plugin->wait_for_stream)
        status = host_check(device->name, context->plugin->wait_for_stream(context, stream));
    else if (stream || context->plugin->synchronize)
        status = fail(AXF_ERROR_DEVICE, "%s cannot wait for a stream", device->name);
    return fail_in(__func__, status);
}

axf_status axf_device_signal_stream(axf_device *device, void *stream) {
    axf_status status = device_resolve(&device);
    if (status != AXF_OK)
        return status;
    const axf_context *context = &device->context;
    return fail_in(__func__, context->plugin->signal_stream
                                 ? host_check(device->name, context->plugin->signal_stream(context, stream))
                                 : device_synchronize(device));
}

axf_status axf_return_to_stream(const axf_tensor *x, void *stream) {
    call self;
    call_begin(&self, __func__, NULL, TAKES_COMPLEX);
    if (call_tensor(&self, x))
        memory_return_to_stream(x->storage, stream);
    return call_end_status(&self);
}
