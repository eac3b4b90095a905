#include "host/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PLATFORMS = 16, STANDARD_SIGNALS = 32 };

struct driver_functions cl;

static properties devices[MOST_DEVICES];
static int32_t device_count;
static char why_none[512];
static bool is_lost;

/* ---- Devices ------------------------------------------------------------------------------------------- */

#define ASK(id, name, answer) (cl.GetDeviceInfo(id, name, sizeof(answer), &(answer), NULL) == CL_SUCCESS)

/* NULL, or why the device cannot run the kernels. */
static const char *read_properties(properties *device) {
    char version[256] = "", profile[64] = "";
    cl_device_type type = 0;
    cl_bool is_available = CL_FALSE, has_compiler = CL_FALSE, is_little_endian = CL_FALSE;
    size_t argument_bytes = 0, item_sizes[8] = {0};
    cl_device_id id = device->id;
    if (!(ASK(id, CL_DEVICE_NAME, device->name) && ASK(id, CL_DEVICE_TYPE, type) &&
          ASK(id, CL_DEVICE_VERSION, version) && ASK(id, CL_DEVICE_PROFILE, profile) &&
          ASK(id, CL_DEVICE_AVAILABLE, is_available) && ASK(id, CL_DEVICE_COMPILER_AVAILABLE, has_compiler) &&
          ASK(id, CL_DEVICE_ENDIAN_LITTLE, is_little_endian) &&
          ASK(id, CL_DEVICE_MAX_PARAMETER_SIZE, argument_bytes) &&
          ASK(id, CL_DEVICE_MAX_COMPUTE_UNITS, device->compute_units) &&
          ASK(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, device->group_size) &&
          ASK(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, item_sizes) &&
          ASK(id, CL_DEVICE_LOCAL_MEM_SIZE, device->local_bytes) &&
          ASK(id, CL_DEVICE_GLOBAL_MEM_SIZE, device->global_bytes) &&
          ASK(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, device->buffer_bytes) &&
          ASK(id, CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT, device->vector_floats) &&
          ASK(id, CL_DEVICE_SINGLE_FP_CONFIG, device->float32)))
        return "does not tell its properties";
    if (!ASK(id, CL_DEVICE_DOUBLE_FP_CONFIG, device->float64))
        device->float64 = 0;
    cl_bool is_unified = CL_FALSE;
    device->shares_host_memory = ASK(id, CL_DEVICE_HOST_UNIFIED_MEMORY, is_unified) && is_unified;
    device->is_cpu = (type & CL_DEVICE_TYPE_CPU) != 0;
    if (item_sizes[0] < device->group_size)
        device->group_size = item_sizes[0];

    if (strncmp(version, "OpenCL 1.0", 10) == 0 || strncmp(version, "OpenCL 1.1", 10) == 0)
        return "is older than OpenCL 1.2";
    if (!is_available)
        return "is not available";
    if (!has_compiler)
        return "has no compiler";
    if (!is_little_endian)
        return "is big-endian";
    /* The embedded profile may lack 64-bit integers. */
    if (strcmp(profile, "FULL_PROFILE") != 0 || argument_bytes < MOST_ARGUMENT_BYTES)
        return "lacks OpenCL's full profile";
    return NULL;
}

static void add_devices(cl_platform_id platform, cl_device_type types) {
    cl_device_id ids[MOST_DEVICES];
    cl_uint count = 0;
    if (cl.GetDeviceIDs(platform, types, MOST_DEVICES, ids, &count) != CL_SUCCESS)
        return;
    for (cl_uint at = 0; at < count && at < MOST_DEVICES && device_count < MOST_DEVICES; at++) {
        properties device = {.platform = platform, .id = ids[at]};
        const char *lack = read_properties(&device);
        if (lack)
            (void)snprintf(why_none, sizeof why_none, "the OpenCL device '%s' %s", device.name, lack);
        else
            devices[device_count++] = device;
    }
}

/* GPUs come first, so that the name `opencl` means one wherever there is one. */
static void find_devices(void) {
    static const cl_device_type kinds[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR,
                                           CL_DEVICE_TYPE_CPU};
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    if (cl.GetPlatformIDs(MOST_PLATFORMS, platforms, &count) != CL_SUCCESS)
        count = 0;
    (void)snprintf(why_none, sizeof why_none, "%s",
                   count ? "no OpenCL driver has a device" : "no OpenCL driver is installed");
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++)
        for (cl_uint at = 0; at < count && at < MOST_PLATFORMS; at++)
            add_devices(platforms[at], kinds[kind]);
}

/* ---- The library --------------------------------------------------------------------------------------- */

static bool find_function(void *library, const char *path, const char *name, void *function) {
    void *symbol = dlsym(library, name);
    memcpy(function, (const void *)&symbol, sizeof symbol);
    if (!symbol)
        (void)snprintf(why_none, sizeof why_none, "%.300s lacks %s, so it is no OpenCL 1.2", path, name);
    return symbol != NULL;
}

static bool open_library(void) {
    const char *path = secure_getenv("AXFOLD_OPENCL_LIBRARY");
    path = path && *path ? path : "libOpenCL.so.1";
    if (strcmp(path, "off") == 0) {
        (void)snprintf(why_none, sizeof why_none, "AXFOLD_OPENCL_LIBRARY is off");
        return false;
    }
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        (void)snprintf(why_none, sizeof why_none, "the OpenCL library could not be loaded: %s", dlerror());
        return false;
    }
#define FIND(name) &&find_function(library, path, "cl" #name, (void *)&cl.name)
    return true DRIVER_FUNCTIONS(FIND);
#undef FIND
}

/* PoCL has LLVM take over SIGINT, SIGUSR1, SIGSEGV and a dozen more, and itself steps over integer divisions by
 * zero. Signals are the program's, and no kernel here divides by zero. Other drivers may need their handlers. */
static void give_back_signal(int number, const struct sigaction *before) {
    struct sigaction now;
    void *handler = NULL;
    Dl_info owner;
    if (sigaction(number, NULL, &now) != 0 || now.sa_handler == before->sa_handler)
        return;
    memcpy((void *)&handler, (const void *)&now.sa_handler, sizeof handler);
    if (dladdr(handler, &owner) && (strstr(owner.dli_fname, "libLLVM") || strstr(owner.dli_fname, "libpocl")))
        (void)sigaction(number, before, NULL);
}

static void note_fork(void) {
    is_lost = true;
}

static void start_once(void) {
    struct sigaction before[STANDARD_SIGNALS] = {0};
    for (int number = 1; number < STANDARD_SIGNALS; number++)
        (void)sigaction(number, NULL, &before[number]);
    if (open_library())
        find_devices();
    for (int number = 1; number < STANDARD_SIGNALS; number++)
        give_back_signal(number, &before[number]);
    if (device_count > 0)
        pthread_atfork(NULL, NULL, note_fork);
}

axf_status driver_start(const axf_host *host, int32_t *count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
    *count = device_count;
    return device_count > 0 ? driver_check_process(host) : host->fail(AXF_ERROR_DEVICE, "%s", why_none);
}

const properties *driver_device(int32_t index) {
    return &devices[index];
}

bool driver_is_lost(void) {
    return is_lost;
}

axf_status driver_check_process(const axf_host *host) {
    if (!is_lost)
        return AXF_OK;
    return host->fail(AXF_ERROR_DEVICE, "OpenCL cannot be used after a fork, as the parent had started its "
                                        "driver: spawn this process, or fork before devices are listed");
}

/* ---- Errors -------------------------------------------------------------------------------------------- */

static const char *error_name(cl_int error) {
#define NAMED(name)                                                                                          \
    case name: return #name
    switch (error) {
        NAMED(CL_DEVICE_NOT_AVAILABLE);
        NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE);
        NAMED(CL_OUT_OF_RESOURCES);
        NAMED(CL_OUT_OF_HOST_MEMORY);
        NAMED(CL_BUILD_PROGRAM_FAILURE);
        NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        NAMED(CL_INVALID_VALUE);
        NAMED(CL_INVALID_CONTEXT);
        NAMED(CL_INVALID_COMMAND_QUEUE);
        NAMED(CL_INVALID_MEM_OBJECT);
        NAMED(CL_INVALID_WORK_GROUP_SIZE);
        NAMED(CL_INVALID_BUFFER_SIZE);
    default: return "the driver refused";
    }
#undef NAMED
}

axf_status driver_check(const axf_host *host, cl_int error, const char *action) {
    if (error == CL_SUCCESS)
        return AXF_OK;
    const bool is_out = error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_OUT_OF_HOST_MEMORY;
    return host->fail(is_out ? AXF_ERROR_MEMORY : AXF_ERROR_DEVICE, "could not %s: %s (OpenCL error %d)",
                      action, error_name(error), error);
}
