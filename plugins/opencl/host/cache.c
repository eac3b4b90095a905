#include "host/cache.h"

#include <time.h>

/* ---- Building ------------------------------------------------------------------------------------------ */

static axf_status explain(const axf_host *host, cl_program program, cl_device_id id, const char *name) {
    size_t bytes = 0;
    (void)cl.GetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = calloc(bytes + 1, 1);
    if (log)
        (void)cl.GetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    const axf_status status =
        host->fail(AXF_ERROR_DEVICE, "the driver could not compile %s.cl: %s", name, log ? log : "");
    free(log);
    return status;
}

static axf_status compile(const axf_host *host, cl_context context, const properties *device,
                          built_kernel *built) {
    axf_text source = {0};
    print_source(&source, &built->key);
    cl_int error = CL_OUT_OF_HOST_MEMORY;
    cl_program program = source.failed ? NULL
                                       : cl.CreateProgramWithSource(context, 1, (const char **)&source.chars,
                                                                    &source.length, &error);
    axf_text_free(&source);
    if (error != CL_SUCCESS)
        return driver_check(host, error, "create a program");
    /* To ask for what the device does not report is an error. */
    const char *options = device->float32 & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
                              ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
                              : "-cl-std=CL1.2 -w";
    error = cl.BuildProgram(program, 1, &device->id, options, NULL, NULL);
    if (error == CL_SUCCESS)
        built->kernel = cl.CreateKernel(program, "run", &error);
    const axf_status status = error == CL_BUILD_PROGRAM_FAILURE
                                  ? explain(host, program, device->id, shape_name(built->key.shape))
                                  : driver_check(host, error, "build a kernel");
    (void)cl.ReleaseProgram(program);
    return status;
}

static bool fits(const built_kernel *built, const properties *device) {
    size_t items = 0;
    cl_ulong local_bytes = 0;
    (void)cl.GetKernelWorkGroupInfo(built->kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof items,
                                    &items, NULL);
    (void)cl.GetKernelWorkGroupInfo(built->kernel, device->id, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes,
                                    &local_bytes, NULL);
    return (size_t)built->key.group_size <= items && local_bytes <= device->local_bytes;
}

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static void discard(built_kernel *built) {
    if (built->kernel)
        (void)cl.ReleaseKernel(built->kernel);
    free(built);
}

static axf_status build(const axf_host *host, cl_context context, const properties *device,
                        const kernel_key *key, built_kernel **result) {
    built_kernel *built = calloc(1, sizeof *built);
    if (!built)
        return host->fail(AXF_ERROR_MEMORY, "out of host memory");
    built->key = *key;
    const double start = milliseconds();
    const axf_status status = compile(host, context, device, built);
    if (status != AXF_OK) {
        discard(built);
        return status;
    }
    built->fits = fits(built, device);
    host->log("opencl: built %s %s, %d items of %d x %d: %.0f ms",
              key->is_compiled ? "compiled" : "interpreting", shape_name(key->shape), key->group_size,
              key->run, key->width, milliseconds() - start);
    *result = built;
    return AXF_OK;
}

/* ---- Keeping ------------------------------------------------------------------------------------------- */

static uint64_t hash_of(const kernel_key *key) {
    uint64_t hash = 0, word = 0;
    for (size_t at = 0; at + sizeof word <= sizeof *key; at += sizeof word) {
        memcpy(&word, (const char *)key + at, sizeof word);
        hash = (hash ^ hash >> 29 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return hash;
}

static built_kernel *find(cache *self, const kernel_key *key, uint64_t hash) {
    built_kernel *found = NULL;
    pthread_mutex_lock(&self->lock);
    for (int32_t at = 0; at < self->count && !found; at++)
        if (self->hashes[at] == hash && memcmp(&self->kernels[at]->key, key, sizeof *key) == 0) {
            found = self->kernels[at];
            found->users++;
            found->last_use = ++self->uses;
        }
    pthread_mutex_unlock(&self->lock);
    return found;
}

/* False if every place is in use, which takes as many threads. */
static bool insert(cache *self, built_kernel *built, uint64_t hash) {
    pthread_mutex_lock(&self->lock);
    int32_t place = self->count < MOST_KERNELS ? self->count++ : -1;
    if (place < 0) {
        for (int32_t at = 0; at < MOST_KERNELS; at++)
            if (!self->kernels[at]->users &&
                (place < 0 || self->kernels[at]->last_use < self->kernels[place]->last_use))
                place = at;
        if (place >= 0)
            discard(self->kernels[place]);
    }
    if (place >= 0) {
        built->users = 1;
        built->last_use = ++self->uses;
        self->kernels[place] = built;
        self->hashes[place] = hash;
    }
    pthread_mutex_unlock(&self->lock);
    return place >= 0;
}

axf_status cache_acquire(cache *self, const axf_host *host, cl_context context, const properties *device,
                         const kernel_key *key, built_kernel **found) {
    const uint64_t hash = hash_of(key);
    if ((*found = find(self, key, hash)))
        return AXF_OK;
    axf_status status = AXF_OK;
    pthread_mutex_lock(&self->building);
    if (!(*found = find(self, key, hash)))
        status = build(host, context, device, key, found);
    if (*found && !(*found)->users && !insert(self, *found, hash)) {
        discard(*found);
        *found = NULL;
        status = host->fail(AXF_ERROR_DEVICE, "over %d kernels are in use at once", MOST_KERNELS);
    }
    pthread_mutex_unlock(&self->building);
    return status;
}

void cache_release(built_kernel *kernel) {
    kernel->users--;
}

void cache_clear(cache *self) {
    for (; self->count > 0; self->count--)
        discard(self->kernels[self->count - 1]);
}
