// The plugin's table: devices, memory and the stream. A memory handle is the device pointer itself.
#include "compiled/kernel.cuh"
#include "host/cublas.cuh"
#include "kernels/kernels.cuh"

#include <axfold/kit/check.h>

#include <cinttypes>
#include <cstdio>
#include <cstring>

namespace gpu {
namespace {

constexpr int32_t DLPACK_CUDA = 2;
constexpr uintptr_t LEGACY_STREAM = 1;     // cudaStreamLegacy, which null means too
constexpr uintptr_t PER_THREAD_STREAM = 2; // cudaStreamPerThread
constexpr uint64_t STAGING_BYTES = 4 << 20;

template <void (*RUN_TASK)(Queue &, const axf_task &)>
axf_status kernel_slot(const axf_context *context, const axf_task *task) {
    if (!axf_task_is_known(context, task))
        return AXF_UNSUPPORTED;
    Queue queue(context);
    RUN_TASK(queue, *task);
    return queue.status();
}

axf_status passes(const axf_context *context, const axf_passes_task *all) {
    for (int32_t number = 0; number < all->count; number++)
        if (!axf_task_is_known(context, all->tasks[number]))
            return AXF_UNSUPPORTED;
    Queue queue(context);
    return run_passes(queue, *all) || queue.status() != AXF_OK ? queue.status() : AXF_UNSUPPORTED;
}

// ---- Devices ----------------------------------------------------------------------------------------------

axf_status count_devices(const axf_context *context, int32_t *count) {
    int found = 0;
    cudaError_t error = cudaGetDeviceCount(&found);
    *count = error == cudaSuccess ? found : 0;
    if (*count > 0)
        return AXF_OK;
    if (error == cudaErrorInsufficientDriver)
        return context->host->fail(
            AXF_ERROR_DEVICE,
            "the NVIDIA driver is missing, or too old for CUDA %d, which needs version %d "
            "or later (CUDA error %d)",
            CUDART_VERSION / 1000, CUDART_VERSION < 13000 ? 525 : 580, int(error));
    const char *reason = cudaGetErrorString(error == cudaSuccess ? cudaErrorNoDevice : error);
    return context->host->fail(AXF_ERROR_DEVICE, "%s (CUDA error %d)", reason, int(error));
}

axf_status read_properties(const axf_context *context, cudaDeviceProp &properties) {
    cudaError_t error = cudaGetDeviceProperties(&properties, context->index);
    if (error == cudaSuccess)
        return AXF_OK;
    return context->host->fail(AXF_ERROR_DEVICE, "could not ask about device %d: %s", context->index,
                               cudaGetErrorString(error));
}

axf_status describe(const axf_context *context, axf_device_traits *traits) {
    cudaDeviceProp properties;
    if (read_properties(context, properties) != AXF_OK)
        return AXF_ERROR_DEVICE;
    traits->dlpack_type = DLPACK_CUDA;
    if (traits->size > offsetof(axf_device_traits, memory_bytes))
        traits->memory_bytes = properties.totalGlobalMem;
    (void)std::snprintf(traits->description, sizeof traits->description, "%.64s, sm_%d%d, %d GiB",
                        properties.name, properties.major, properties.minor,
                        int((properties.totalGlobalMem + (size_t(1) << 29)) >> 30));
    return AXF_OK;
}

__global__ void built_as_the_others() {}

axf_status open_device(const axf_context *context, void **state) {
    cudaDeviceProp properties;
    if (read_properties(context, properties) != AXF_OK)
        return AXF_ERROR_DEVICE;
    auto *device = new (std::nothrow) Device;
    if (!device)
        return context->host->fail(AXF_ERROR_MEMORY, "out of host memory");
    if (axf_status status = open_kernel_cache(context, *device); status != AXF_OK) {
        delete device;
        return status;
    }
    device->multiprocessors = properties.multiProcessorCount;
    device->architecture = 10 * properties.major + properties.minor;
    device->record_context = reinterpret_cast<Device::ContextCall>(find_driver_symbol("cuCtxRecordEvent"));
    device->hold_context = reinterpret_cast<Device::ContextCall>(find_driver_symbol("cuCtxWaitEvent"));
    Queue queue(context);
    queue.attempt("get pinned memory", [&] { return cudaMallocHost(&device->staging, STAGING_BYTES); });
    queue.attempt("create a stream",
                  [&] { return cudaStreamCreateWithFlags(&device->stream, cudaStreamNonBlocking); });
    if (queue.status() == AXF_OK) {
        device->starts_early = may_start_early(built_as_the_others);
        *state = device;
        return AXF_OK;
    }
    if (device->staging)
        (void)cudaFreeHost(device->staging);
    close_kernel_cache(*device);
    delete device;
    return queue.status();
}

void close_device(const axf_context *context) {
    Queue queue(context);
    (void)cudaStreamSynchronize(queue.device().stream);
    close_cublas(queue.device());
    close_kernel_cache(queue.device());
    (void)cudaStreamDestroy(queue.device().stream);
    (void)cudaFreeHost(queue.device().staging);
    delete &queue.device();
}

// ---- Memory -----------------------------------------------------------------------------------------------

axf_status allocate(const axf_context *context, uint64_t bytes, void **memory) {
    return Queue(context).attempt("get device memory", [&] { return cudaMalloc(memory, bytes ? bytes : 1); });
}

void deallocate(const axf_context *context, void *memory) {
    Queue queue(context);
    (void)cudaFree(memory);
}

axf_status count_free_bytes(const axf_context *context, uint64_t *bytes) {
    size_t unused = 0, total = 0;
    axf_status status =
        Queue(context).attempt("ask about memory", [&] { return cudaMemGetInfo(&unused, &total); });
    *bytes = unused;
    return status;
}

axf_status wait_for(Queue &queue) {
    return queue.attempt("finish the queued work",
                         [&] { return cudaStreamSynchronize(queue.device().stream); });
}

// CUDA may read the source of a copy as late as the stream allows. So a small one goes through a pinned buffer
// of ours, and the host waits only when that is full; a large one is waited for.
axf_status copy_in(const axf_context *context, void *memory, uint64_t offset, const void *host,
                   uint64_t bytes) {
    Queue queue(context);
    Device &device = queue.device();
    auto copy_from = [&](const void *source) {
        return queue.attempt("copy to the device", [&] {
            return cudaMemcpyAsync(static_cast<char *>(memory) + offset, source, bytes,
                                   cudaMemcpyHostToDevice, device.stream);
        });
    };
    if (bytes > STAGING_BYTES / 4) {
        copy_from(host);
        return wait_for(queue);
    }
    std::lock_guard<std::mutex> lock(device.staging_lock);
    if (device.staged_bytes + bytes > STAGING_BYTES) {
        if (wait_for(queue) != AXF_OK)
            return queue.status();
        device.staged_bytes = 0;
    }
    void *staged = std::memcpy(static_cast<char *>(device.staging) + device.staged_bytes, host, bytes);
    device.staged_bytes += bytes;
    return copy_from(staged);
}

axf_status copy_out(const axf_context *context, void *host, void *memory, uint64_t offset, uint64_t bytes) {
    Queue queue(context);
    queue.attempt("copy from the device", [&] {
        return cudaMemcpyAsync(host, static_cast<char *>(memory) + offset, bytes, cudaMemcpyDeviceToHost,
                               queue.device().stream);
    });
    return wait_for(queue);
}

// A kernel that touches a foreign address would ruin the device for the whole process, so both ends are checked.
axf_status import_pointer(const axf_context *context, void *pointer, uint64_t bytes, void **memory) {
    Queue queue(context);
    for (uint64_t offset : {uint64_t(0), bytes ? bytes - 1 : 0}) {
        cudaPointerAttributes found{};
        const char *byte = static_cast<char *>(pointer) + offset;
        if (queue.attempt("ask about a pointer", [&] { return cudaPointerGetAttributes(&found, byte); }) !=
            AXF_OK)
            return queue.status();
        if (found.type != cudaMemoryTypeManaged &&
            (found.type != cudaMemoryTypeDevice || found.device != context->index))
            return context->host->fail(AXF_ERROR_ARGUMENT,
                                       "the %" PRIu64 " bytes at %p are not memory of GPU %d", bytes, pointer,
                                       context->index);
    }
    *memory = pointer;
    return AXF_OK;
}

axf_status export_pointer(const axf_context * /*context*/, void *memory, void **pointer) {
    *pointer = memory;
    return AXF_OK;
}

// ---- The stream -------------------------------------------------------------------------------------------

axf_status synchronize(const axf_context *context) {
    Queue queue(context);
    return wait_for(queue);
}

axf_status native_stream(const axf_context *context, void **stream) {
    *stream = static_cast<Device *>(context->state)->stream;
    return AXF_OK;
}

axf_status wait_for_stream(const axf_context *context, void *stream) {
    return Queue(context).follow(static_cast<cudaStream_t>(stream));
}

axf_status signal_stream(const axf_context *context, void *stream) {
    Queue queue(context);
    Device &device = queue.device();
    if (reinterpret_cast<uintptr_t>(stream) <= LEGACY_STREAM)
        device.lent_to_default_stream = true;
    else if (stream != device.stream)
        device.lent_to_other_stream = true;
    return queue.precede(static_cast<cudaStream_t>(stream));
}

// Only the legacy default stream can be named again later. To use any other once it is destroyed is undefined, and
// the handle of the per-thread one means another stream on each thread.
axf_status wait_for_consumers(const axf_context *context) {
    const Device &device = *static_cast<Device *>(context->state);
    if (device.lent_to_other_stream)
        return Queue(context).follow_all_streams();
    return device.lent_to_default_stream ? Queue(context).follow(nullptr) : AXF_OK;
}

// The host can reach managed memory with no stream, so that is left to a wait.
axf_status return_import(const axf_context *context, void *memory, void *stream) {
    Queue queue(context);
    cudaPointerAttributes found{};
    queue.attempt("ask about a pointer", [&] { return cudaPointerGetAttributes(&found, memory); });
    if (found.type != cudaMemoryTypeDevice)
        return AXF_UNSUPPORTED;
    bool names_one = stream != AXF_EVERY_STREAM && reinterpret_cast<uintptr_t>(stream) != PER_THREAD_STREAM;
    return names_one ? queue.precede(static_cast<cudaStream_t>(stream)) : queue.precede_all_streams();
}

axf_plugin make_table() {
    axf_plugin table{};
    table.size = sizeof table;
    table.abi_major = AXF_ABI_MAJOR;
    table.abi_minor = 1;
    table.formula_revision = AXF_FORMULA_REVISION;
    table.description = "NVIDIA GPUs";
    table.broadcast = table.accumulate = kernel_slot<run_elementwise>;
    table.reduce = kernel_slot<run_reduce>;
    table.scan = kernel_slot<run_scan>;
    table.scatter = kernel_slot<run_scatter>;
    table.gather = kernel_slot<run_gather>;
    table.matmul = kernel_slot<run_matmul>;
    table.sort = kernel_slot<run_sort>;
    table.passes = passes;
    table.count_devices = count_devices;
    table.describe = describe;
    table.open = open_device;
    table.close = close_device;
    table.allocate = allocate;
    table.deallocate = deallocate;
    table.copy_in = copy_in;
    table.copy_out = copy_out;
    table.import_pointer = import_pointer;
    table.forget_import = [](const axf_context *, void *) {};
    table.export_pointer = export_pointer;
    table.synchronize = synchronize;
    table.native_stream = native_stream;
    table.wait_for_stream = wait_for_stream;
    table.signal_stream = signal_stream;
    table.wait_for_consumers = wait_for_consumers;
    table.count_free_bytes = count_free_bytes;
    table.return_import = return_import;
    return table;
}

} // namespace
} // namespace gpu

const axf_plugin *axf_plugin_entry(const axf_host * /*host*/) {
    static const axf_plugin table = gpu::make_table();
    return &table;
}
