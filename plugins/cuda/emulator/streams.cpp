// Streams and events. Work runs as late as CUDA allows, so a missing wait gives a wrong result every time.
#include "machine.h"

#include <algorithm>
#include <cfenv>
#include <deque>
#include <memory>
#include <vector>

struct emulated_stream : std::enable_shared_from_this<emulated_stream> {
    int device = 0;
    cudaError_t error = cudaSuccess;
    uint64_t queued = 0;
    std::deque<std::function<cudaError_t()>> work;
};

struct emulated_event {
    struct Mark {
        std::shared_ptr<emulated_stream> stream;
        uint64_t queued;
    };
    std::vector<Mark> marks;
};

namespace emulator {
namespace {

constexpr size_t MOST_QUEUED = 1024;
constexpr size_t MOST_ARGUMENT_BYTES = 4096;
constexpr uintptr_t LAST_DEFAULT_HANDLE = 2;

using Streams = std::vector<std::shared_ptr<emulated_stream>>;

// The first MAX_DEVICES are the default streams. Never destroyed, as work may come while the process exits.
Streams &streams() {
    static auto *all = [] {
        auto defaults = std::make_unique<Streams>();
        for (int device = 0; device < MAX_DEVICES; device++)
            defaults->emplace_back(std::make_shared<emulated_stream>())->device = device;
        return defaults.release();
    }();
    return *all;
}

emulated_stream *resolve(cudaStream_t handle) {
    if (reinterpret_cast<uintptr_t>(handle) <= LAST_DEFAULT_HANDLE)
        return streams()[size_t(current_device())].get();
    bool is_live = std::any_of(streams().begin(), streams().end(),
                               [&](const auto &stream) { return stream.get() == handle; });
    counts.dead_streams_used += !is_live;
    return is_live ? handle : nullptr;
}

void run_until(emulated_stream &stream, uint64_t queued) {
    while (stream.queued - stream.work.size() < queued) {
        auto work = std::move(stream.work.front());
        stream.work.pop_front();
        if (stream.error == cudaSuccess)
            stream.error = work();
    }
}

// A GPU has its own float mode, whatever that of the thread that waits for it.
void finish(emulated_stream &stream) {
    std::fenv_t callers;
    (void)std::fegetenv(&callers);
    (void)std::fesetenv(FE_DFL_ENV);
    run_until(stream, stream.queued);
    (void)std::fesetenv(&callers);
    close_memory();
}

template <class Call> cudaError_t with_stream(cudaStream_t handle, Call call) {
    return locked([&] {
        emulated_stream *stream = resolve(handle);
        return stream ? call(*stream) : cudaErrorInvalidResourceHandle;
    });
}

void push(emulated_stream &stream, std::function<cudaError_t()> work) {
    if (stream.work.size() >= MOST_QUEUED)
        finish(stream);
    stream.work.push_back(std::move(work));
    stream.queued++;
}

void wait_for(emulated_stream &stream, const emulated_event &event) {
    for (const auto &mark : event.marks)
        push(stream, [mark] {
            run_until(*mark.stream, mark.queued);
            return cudaSuccess;
        });
}

// What a stream that is made later still waits for.
emulated_event &last_hold(int device) {
    static auto *holds = new emulated_event[MAX_DEVICES];
    return holds[device];
}

} // namespace

cudaError_t enqueue(cudaStream_t handle, std::function<cudaError_t()> work) {
    emulated_stream *stream = resolve(handle);
    if (!stream || stream->device != current_device())
        return cudaErrorInvalidResourceHandle;
    if (stream->error == cudaSuccess)
        push(*stream, std::move(work));
    return stream->error;
}

void finish_all_streams(int device) {
    counts.waits++;
    for (const auto &stream : streams())
        if (stream->device == device)
            finish(*stream);
}

void record_all_streams(cudaEvent_t event, int device) {
    event->marks.clear();
    for (const auto &stream : streams())
        if (stream->device == device)
            event->marks.push_back({stream, stream->queued});
}

void hold_all_streams(cudaEvent_t event, int device) {
    last_hold(device) = *event;
    for (const auto &stream : streams())
        if (stream->device == device)
            wait_for(*stream, *event);
}

cudaError_t launch(Trampoline trampoline, Kernel kernel, unsigned blocks, unsigned threads,
                   cudaStream_t stream, const void *argument, size_t bytes) {
    return locked([&] {
        if (blocks == 0 || blocks > INT32_MAX || threads == 0 || threads > 1024 || threads % 32 != 0 ||
            bytes > MOST_ARGUMENT_BYTES)
            return cudaErrorInvalidConfiguration;
        if (strikes(EMULATOR_FAIL_LAUNCH))
            return cudaErrorLaunchOutOfResources;
        counts.launches++;
        if (strikes(EMULATOR_FAIL_KERNEL))
            return enqueue(stream, [] { return cudaErrorIllegalAddress; });
        std::vector<const void *> words((bytes + sizeof(void *) - 1) / sizeof(void *));
        std::memcpy(words.data(), argument, bytes);
        return enqueue(stream, [=, device = current_device(), words = std::move(words)] {
            for (const void *word : words)
                if (word)
                    open_memory(word, device);
            run_grid(trampoline, kernel, words.data(), blocks, threads);
            return cudaSuccess;
        });
    });
}

} // namespace emulator

using namespace emulator;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned /*flags*/) {
    return locked([&] {
        *stream = streams().emplace_back(std::make_shared<emulated_stream>()).get();
        (*stream)->device = current_device();
        wait_for(**stream, last_hold(current_device()));
        counts.live_streams++;
        return cudaSuccess;
    });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return with_stream(stream, [&](emulated_stream &found) {
        if (&found != stream)
            return cudaErrorInvalidResourceHandle;
        finish(found);
        streams().erase(std::find(streams().begin(), streams().end(), found.shared_from_this()));
        counts.live_streams--;
        return cudaSuccess;
    });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return with_stream(stream, [](emulated_stream &found) {
        counts.waits++;
        finish(found);
        return found.error;
    });
}

cudaError_t cudaDeviceSynchronize(void) {
    return locked([] {
        finish_all_streams(current_device());
        for (const auto &stream : streams())
            if (stream->device == current_device() && stream->error != cudaSuccess)
                return stream->error;
        return cudaSuccess;
    });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
    return with_stream(stream, [&](emulated_stream &found) {
        wait_for(found, *event);
        return cudaSuccess;
    });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned /*flags*/) {
    return locked([&] {
        *event = new emulated_event;
        return cudaSuccess;
    });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return with_stream(stream, [&](emulated_stream &found) {
        event->marks = {{found.shared_from_this(), found.queued}};
        return cudaSuccess;
    });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return locked([&] {
        delete event;
        return cudaSuccess;
    });
}
