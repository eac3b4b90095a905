// An open device, and one call's use of its stream.
#pragma once

#include "device/frame.cuh"
#include "host/strategies.h"

#include <atomic>
#include <mutex>

namespace gpu {

struct KernelCache;

struct Device {
    cudaStream_t stream = nullptr;
    int multiprocessors = 0;
    int architecture = 0;      // such as 90, for sm_90
    bool starts_early = false; // see wait_for_earlier_kernels
    KernelCache *kernels = nullptr;
    // cuCtxRecordEvent and cuCtxWaitEvent, if the driver has them.
    using ContextCall = int (*)(void *context, cudaEvent_t event);
    ContextCall record_context = nullptr, hold_context = nullptr;

    // Which streams of other libraries were given to signal_stream.
    std::atomic<bool> lent_to_default_stream = false;
    std::atomic<bool> lent_to_other_stream = false;

    std::mutex staging_lock;
    void *staging = nullptr; // pinned, for small copies from the host
    uint64_t staged_bytes = 0;

    std::mutex cublas_lock;
    void *cublas = nullptr; // set by the first product that can use it
    bool cublas_was_sought = false;
};

#define GPU_ENUMERATOR(name) name,
enum class Strategy { GPU_STRATEGY_TABLE(GPU_ENUMERATOR) };
#undef GPU_ENUMERATOR

// While it lives, the context's device is the thread's current one. After a failure every later request does
// nothing, so a chain of launches is checked once, by status().
class Queue {
  public:
    explicit Queue(const axf_context *context);
    ~Queue();
    Queue(const Queue &) = delete;
    Queue &operator=(const Queue &) = delete;

    const axf_context &context() const {
        return *context_;
    }

    Device &device() const {
        return *static_cast<Device *>(context_->state);
    }

    axf_status status() const {
        return status_;
    }

    // About how many threads keep the device busy. This decides how work is split, and never a result.
    int64_t busy_threads() const {
        return int64_t(device().multiprocessors) * 512;
    }

    // Runs a call of the CUDA runtime. `action` completes "could not ...".
    template <class Call> axf_status attempt(const char *action, Call call) {
        if (status_ == AXF_OK)
            note(action, call());
        return status_;
    }

    // Later work in the device's stream waits for what `earlier` holds now, and the reverse.
    axf_status follow(cudaStream_t earlier);
    axf_status precede(cudaStream_t later);

    // Later work waits for what every stream of the device holds now, those that were destroyed too.
    axf_status follow_all_streams();

    // The reverse. AXF_UNSUPPORTED where the driver cannot do that.
    axf_status precede_all_streams();

    // Pooled device memory, until the queue ends. Null after a failure.
    template <class T> T *scratch(int64_t rows, int64_t columns = 1) {
        return static_cast<T *>(take_scratch(uint64_t(rows), uint64_t(columns), sizeof(T)));
    }

    // Blocks that start early crowd onto the multiprocessors that come free first, which is bad for a few long ones.
    template <class Kernel, class Argument>
    void launch(Strategy strategy, Kernel kernel, int64_t blocks, int threads, const Argument &argument,
                bool may_crowd = true) {
        if (admit(strategy, blocks))
            note("launch a kernel", launch_kernel(kernel,
                                                  {unsigned(blocks), unsigned(threads), device().stream,
                                                   device().starts_early && may_crowd},
                                                  argument));
    }

    // Logs a launch, and says whether it may go ahead.
    bool admit(Strategy strategy, int64_t blocks);

  private:
    static constexpr int MOST_SCRATCH_BLOCKS = 64;

    template <class Record, class Wait> axf_status order(Record record, Wait wait);
    void note(const char *action, cudaError_t error);
    void *take_scratch(uint64_t rows, uint64_t columns, uint64_t element_bytes);

    const axf_context *context_;
    axf_status status_ = AXF_OK;
    void *callers_context_ = nullptr; // the driver's, which may be none
    bool restores_context_ = false;
    int scratch_count_ = 0;
    struct {
        void *memory;
        uint64_t bytes;
    } scratch_[MOST_SCRATCH_BLOCKS];
};

} // namespace gpu
