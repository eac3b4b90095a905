#include "host/queue.cuh"

#include <cinttypes>

namespace gpu {
namespace {

// cudaSetDevice cannot give a thread back a context that is not a primary one, or none at all. The driver can, and
// it was loaded when the devices were counted.
bool get_context(void **context) {
    static const auto get = reinterpret_cast<int (*)(void **)>(find_driver_symbol("cuCtxGetCurrent"));
    return get && get(context) == 0;
}

void set_context(void *context) {
    static const auto set = reinterpret_cast<int (*)(void *)>(find_driver_symbol("cuCtxSetCurrent"));
    if (set)
        (void)set(context);
}

auto recording_in(cudaStream_t stream) {
    return [stream](cudaEvent_t event) { return cudaEventRecord(event, stream); };
}

auto waiting_in(cudaStream_t stream) {
    return [stream](cudaEvent_t event) { return cudaStreamWaitEvent(stream, event, 0); };
}

} // namespace

Queue::Queue(const axf_context *context) : context_(context) {
    restores_context_ = get_context(&callers_context_);
    attempt("select the device", [&] { return cudaSetDevice(context->index); });
}

Queue::~Queue() {
    for (int at = 0; at < scratch_count_; at++)
        context_->host->release_scratch(context_, scratch_[at].memory, scratch_[at].bytes);
    if (restores_context_)
        set_context(callers_context_);
}

void Queue::note(const char *action, cudaError_t error) {
    if (error != cudaSuccess)
        status_ = context_->host->fail(
            error == cudaErrorMemoryAllocation ? AXF_ERROR_MEMORY : AXF_ERROR_DEVICE,
            "could not %s: %s (CUDA error %d)", action, cudaGetErrorString(error), int(error));
}

template <class Record, class Wait> axf_status Queue::order(Record record, Wait wait) {
    cudaEvent_t event = nullptr;
    if (attempt("create an event",
                [&] { return cudaEventCreateWithFlags(&event, cudaEventDisableTiming); }) != AXF_OK)
        return status_;
    attempt("mark a stream", [&] { return record(event); });
    attempt("make a stream wait", [&] { return wait(event); });
    (void)cudaEventDestroy(event);
    return status_;
}

axf_status Queue::follow(cudaStream_t earlier) {
    return order(recording_in(earlier), waiting_in(device().stream));
}

axf_status Queue::precede(cudaStream_t later) {
    return order(recording_in(device().stream), waiting_in(later));
}

// The driver's errors have the runtime's numbers. With a driver that lacks this event, the host has to wait.
axf_status Queue::follow_all_streams() {
    void *own = nullptr;
    if (!device().record_context || !get_context(&own))
        return attempt("finish the work of every stream", [] { return cudaDeviceSynchronize(); });
    return order([&](cudaEvent_t event) { return cudaError_t(device().record_context(own, event)); },
                 waiting_in(device().stream));
}

axf_status Queue::precede_all_streams() {
    void *own = nullptr;
    if (!device().hold_context || !get_context(&own))
        return AXF_UNSUPPORTED;
    return order(recording_in(device().stream),
                 [&](cudaEvent_t event) { return cudaError_t(device().hold_context(own, event)); });
}

bool Queue::admit(Strategy strategy, int64_t blocks) {
#define GPU_NAME(name) #name,
    static const char *const names[] = {GPU_STRATEGY_TABLE(GPU_NAME)};
#undef GPU_NAME
    if (status_ == AXF_OK && blocks > INT32_MAX)
        status_ = context_->host->fail(
            AXF_ERROR_SHAPE, "the task needs %" PRId64 " blocks, and a grid has %d", blocks, INT32_MAX);
    if (status_ == AXF_OK)
        context_->host->log("launch %s, %" PRId64 " blocks", names[int(strategy)], blocks);
    return status_ == AXF_OK;
}

void *Queue::take_scratch(uint64_t rows, uint64_t columns, uint64_t element_bytes) {
    if (status_ != AXF_OK)
        return nullptr;
    if (rows > INT64_MAX / element_bytes / columns || scratch_count_ == MOST_SCRATCH_BLOCKS) {
        status_ = context_->host->fail(AXF_ERROR_MEMORY, "no scratch for %" PRIu64 " x %" PRIu64 " values",
                                       rows, columns);
        return nullptr;
    }
    uint64_t bytes = rows * columns * element_bytes;
    void *memory = context_->host->acquire_scratch(context_, bytes);
    if (memory)
        scratch_[scratch_count_++] = {memory, bytes};
    else
        status_ = AXF_ERROR_MEMORY;
    return memory;
}

} // namespace gpu
