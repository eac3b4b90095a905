#pragma GCC visibility push(default)
#include "shim.h"
#pragma GCC visibility pop

#include <axfold/kit/text.h>

#include <dlfcn.h>

enum { ARGUMENT_BYTES = 1024, LOCAL_BYTES_EACH = 128, COMPUTE_UNITS = 2 };

/* Declares `real`, the library's own function. */
#define REAL(name)                                                                                           \
    __typeof__(&name) real = NULL; /* NOLINT(bugprone-macro-parentheses) */                                  \
    const void *symbol = dlsym(RTLD_NEXT, #name);                                                            \
    memcpy((void *)&real, (const void *)&symbol, sizeof real)

shim_faults *shim_faults_now(void) {
    static shim_faults faults;
    return &faults;
}

static size_t setting(const char *name) {
    const char *text = getenv(name);
    return text ? strtoul(text, NULL, 10) : 0;
}

static bool names(const char *variable, const char *ability) {
    const char *text = getenv(variable);
    return text && strcmp(text, ability) == 0;
}

static bool lacks(const char *ability) {
    return names("SHIM_LACKS", ability);
}

static bool denies(const char *ability) {
    return names("SHIM_DENIES", ability);
}

/* ---- What the device reports --------------------------------------------------------------------------- */

static cl_device_fp_config denied_traits(void) {
    return denies("subnormals") ? CL_FP_DENORM
           : denies("fma")      ? CL_FP_FMA
           : denies("divide")   ? CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
                                : 0;
}

static void report_gpu(cl_device_info name, void *value, size_t items) {
    switch (name) {
    case CL_DEVICE_TYPE: *(cl_device_type *)value = CL_DEVICE_TYPE_GPU; break;
    case CL_DEVICE_MAX_COMPUTE_UNITS: *(cl_uint *)value = COMPUTE_UNITS; break;
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: *(size_t *)value = items; break;
    case CL_DEVICE_LOCAL_MEM_SIZE: *(cl_ulong *)value = LOCAL_BYTES_EACH * items; break;
    case CL_DEVICE_MAX_PARAMETER_SIZE: *(size_t *)value = ARGUMENT_BYTES; break;
    }
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *written) {
    REAL(clGetDeviceInfo);
    const cl_int error = real(device, name, size, value, written);
    if (error != CL_SUCCESS || !value)
        return error;
    const char *version = getenv("SHIM_VERSION");
    if (setting("SHIM_GPU"))
        report_gpu(name, value, setting("SHIM_GPU"));
    if (name == CL_DEVICE_SINGLE_FP_CONFIG)
        *(cl_device_fp_config *)value &= ~denied_traits();
    if (name == CL_DEVICE_DOUBLE_FP_CONFIG && denies("float64"))
        *(cl_device_fp_config *)value = 0;
    if ((name == CL_DEVICE_GLOBAL_MEM_SIZE || name == CL_DEVICE_MAX_MEM_ALLOC_SIZE) && setting("SHIM_MEMORY"))
        *(cl_ulong *)value = setting("SHIM_MEMORY") >> (name == CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    if (name == CL_DEVICE_VERSION && version)
        (void)snprintf(value, size, "%s", version);
    return CL_SUCCESS;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name,
                                size_t size, void *value, size_t *written) {
    REAL(clGetKernelWorkGroupInfo);
    const cl_int error = real(kernel, device, name, size, value, written);
    const size_t items = setting("SHIM_KERNEL_ITEMS") ? setting("SHIM_KERNEL_ITEMS") : setting("SHIM_GPU");
    if (error == CL_SUCCESS && value && name == CL_KERNEL_WORK_GROUP_SIZE && items)
        *(size_t *)value = items;
    return error;
}

/* ---- What it computes ---------------------------------------------------------------------------------- */

/* A program is built on the thread that made it, and at once. */
static _Thread_local bool flushes;

static void replace(axf_text *text, const char *old, const char *new) {
    axf_text changed = {0};
    const char *rest = text->chars;
    for (const char *found; (found = strstr(rest, old)); rest = found + strlen(old))
        axf_text_print(&changed, "%.*s%s", (int)(found - rest), rest, new);
    axf_text_print(&changed, "%s", rest);
    axf_text_free(text);
    *text = changed;
}

static void take_away(axf_text *source, const char *original) {
    if (lacks("fma"))
        axf_text_print(source, "#undef fma\n#define fma(a, b, c) ((a) * (b) + (c))\n");
    if (lacks("sqrt"))
        axf_text_print(
            source,
            "#undef sqrt\n#define sqrt(a) (sizeof(a) == 4 ? (a) * (1 / _cl_sqrt(a)) : _cl_sqrt(a))\n");
    if (denies("float64"))
        axf_text_print(source, "#undef cl_khr_fp64\n#define double this device has no double\n");
    /* PoCL takes clang's extensions, such as variadic macros, which NVIDIA's driver refuses. */
    axf_text_print(source, "#pragma clang diagnostic ignored \"-Weverything\"\n"
                           "#pragma clang diagnostic error \"-Wpedantic\"\n"
                           "#pragma clang diagnostic ignored \"-Wc11-extensions\"\n"
                           "#pragma clang diagnostic ignored \"-Wnewline-eof\"\n");
    axf_text_print(source, "%s", original);
    if (lacks("float64"))
        replace(source, "a + c", "(float)a + (float)c");
    if (lacks("separate"))
        replace(source, "FP_CONTRACT OFF", "FP_CONTRACT ON");
    if (lacks("divide")) {
        replace(source, "= a / b;", "= sizeof a == 4 ? a * (1 / b) : a / b;");
        replace(source, "v / a,", "sizeof v == 4 ? v * (1 / a) : v / a,");
    }
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *error) {
    REAL(clCreateProgramWithSource);
    const bool is_spared = setting("SHIM_PROBE_ONLY") && !strstr(*strings, "device/probe.cl");
    flushes = !is_spared && lacks("subnormals");
    if (is_spared || count != 1)
        return real(context, count, strings, lengths, error);
    axf_text source = {0};
    take_away(&source, *strings);
    cl_program program = real(context, 1, (const char **)&source.chars, NULL, error);
    axf_text_free(&source);
    return program;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      void(CL_CALLBACK *notify)(cl_program, void *), void *data) {
    REAL(clBuildProgram);
    char all[256];
    if (shim_faults_now()->building)
        return shim_faults_now()->building;
    if (denies("divide") && strstr(options, "correctly-rounded"))
        return CL_INVALID_BUILD_OPTIONS;
    (void)snprintf(all, sizeof all, "%s%s%s", options,
                   denies("divide") ? " -cl-fp32-correctly-rounded-divide-sqrt" : "",
                   flushes ? " -cl-denorms-are-zero" : "");
    char *silencer = strstr(all, " -w");
    if (silencer)
        memset(silencer, ' ', strlen(" -w"));
    return real(program, count, devices, all, notify, data);
}

/* ---- What it refuses ----------------------------------------------------------------------------------- */

/* The plugin sets every argument, from the first, before each launch. */
static _Thread_local size_t argument_bytes;

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    REAL(clSetKernelArg);
    argument_bytes = (index ? argument_bytes : 0) + size;
    return real(kernel, index, size, value);
}

static bool is_within_limits(cl_kernel kernel, const size_t *local) {
    size_t items = 0;
    cl_ulong local_bytes = 0;
    (void)clGetKernelWorkGroupInfo(kernel, NULL, CL_KERNEL_WORK_GROUP_SIZE, sizeof items, &items, NULL);
    (void)clGetKernelWorkGroupInfo(kernel, NULL, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes, &local_bytes,
                                   NULL);
    return (!local || local[0] <= items) && local_bytes <= LOCAL_BYTES_EACH * setting("SHIM_GPU") &&
           argument_bytes <= ARGUMENT_BYTES;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t *offset,
                              const size_t *global, const size_t *local, cl_uint count, const cl_event *waits,
                              cl_event *event) {
    REAL(clEnqueueNDRangeKernel);
    if (shim_faults_now()->queueing)
        return shim_faults_now()->queueing;
    if (setting("SHIM_GPU") && !is_within_limits(kernel, local))
        return CL_OUT_OF_RESOURCES;
    return real(queue, kernel, rank, offset, global, local, count, waits, event);
}

cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint buffer_count, const cl_mem *buffers,
                                  cl_mem_migration_flags flags, cl_uint count, const cl_event *waits,
                                  cl_event *event) {
    REAL(clEnqueueMigrateMemObjects);
    return shim_faults_now()->committing ? shim_faults_now()->committing
                                         : real(queue, buffer_count, buffers, flags, count, waits, event);
}

cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t size, void *value, size_t *written) {
    REAL(clGetEventInfo);
    const cl_int error = real(event, name, size, value, written);
    if (name == CL_EVENT_COMMAND_EXECUTION_STATUS && value && shim_faults_now()->running)
        *(cl_int *)value = shim_faults_now()->running;
    return error;
}
