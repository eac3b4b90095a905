// What the parts of the emulator share. One lock guards all of it, kernels included.
#pragma once

#include "control.h"
#include "platform.cuh"

#include <functional>
#include <mutex>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define EMULATOR_HAS_ASAN
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) && !defined(EMULATOR_HAS_ASAN)
#define EMULATOR_HAS_ASAN
#endif

namespace emulator {

constexpr int MAX_DEVICES = 4;

// devices.cpp
using Lock = std::lock_guard<std::mutex>;
extern std::mutex machine_lock;
extern emulator_counts counts;
extern uint64_t capacity;
extern thread_local void *current_context; // null until the thread selects a device
int current_device();
bool strikes(emulator_fault fault);

// memory.cpp. Device memory is unreadable, except from open_memory to close_memory.
bool is_on_device(const void *pointer, size_t bytes, int device);
// Does nothing for an address that is no memory of this device.
void open_memory(const void *pointer, int device);
void close_memory();

// streams.cpp. Work runs only once the host waits for it.
cudaError_t enqueue(cudaStream_t handle, std::function<cudaError_t()> work);
void finish_all_streams(int device);
void record_all_streams(cudaEvent_t event, int device);
void hold_all_streams(cudaEvent_t event, int device);

// modules.cpp: cuModuleLoadData, cuModuleGetFunction and cuModuleUnload.
int load_module(void **handle, const void *image);
int get_function(void **function, void *module, const char *name);
int unload_module(void *module);

// blocks.cpp
void run_grid(Trampoline trampoline, Kernel kernel, const void *argument, unsigned blocks, unsigned threads);

// The API is C, so the host's own lack of memory must come back as an error.
template <class Call> cudaError_t locked(Call call) {
    try {
        Lock lock(machine_lock);
        return call();
    } catch (const std::bad_alloc &) {
        return cudaErrorMemoryAllocation;
    }
}

} // namespace emulator
