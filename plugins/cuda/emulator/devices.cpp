// The emulated devices, and the controls for tests.
#include "machine.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace emulator {

std::mutex machine_lock;
emulator_counts counts;
uint64_t capacity = uint64_t(12) << 30;
thread_local void *current_context;

namespace {

int primary_contexts[MAX_DEVICES]; // only their addresses matter
int device_count = 2;
int64_t calls_until[EMULATOR_FAULT_COUNT] = {-1, -1, -1, -1};

} // namespace

int current_device() {
    return current_context ? int(static_cast<int *>(current_context) - primary_contexts) : 0;
}

bool strikes(emulator_fault fault) {
    return calls_until[fault] >= 0 && calls_until[fault]-- == 0;
}

void stop(const char *reason) {
    (void)std::fprintf(stderr, "CUDA emulator: %s (block %u, thread %u)\n", reason, block_index.x,
                       thread_index.x);
    std::abort();
}

} // namespace emulator

using namespace emulator;

void emulator_arm(emulator_fault fault, int64_t call) {
    Lock lock(machine_lock);
    calls_until[fault] = call;
}

int emulator_is_armed(emulator_fault fault) {
    Lock lock(machine_lock);
    return calls_until[fault] >= 0;
}

void emulator_set_device_count(int count) {
    Lock lock(machine_lock);
    device_count = std::clamp(count, 0, MAX_DEVICES);
}

uint64_t emulator_set_capacity(uint64_t bytes) {
    Lock lock(machine_lock);
    std::swap(capacity, bytes);
    return bytes;
}

emulator_counts emulator_count(void) {
    Lock lock(machine_lock);
    return counts;
}

const char *cudaGetErrorString(cudaError_t error) {
#define MESSAGE(constant, number, message)                                                                   \
    case constant: return message;
    switch (error) { EMULATED_ERROR_TABLE(MESSAGE) }
#undef MESSAGE
    return "unrecognized error code";
}

cudaError_t cudaGetDeviceCount(int *count) {
    Lock lock(machine_lock);
    if (device_count == 0)
        return cudaErrorNoDevice;
    *count = device_count;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    Lock lock(machine_lock);
    if (device < 0 || device >= device_count)
        return cudaErrorInvalidDevice;
    // Work is split by the number of multiprocessors, so two sizes reach more splits than one.
    *properties = {"GPU emulated on the host", capacity, 9, 0, device % 2 ? 132 : 1};
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device) {
    *device = current_device();
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    Lock lock(machine_lock);
    if (device < 0 || device >= device_count)
        return cudaErrorInvalidDevice;
    current_context = &primary_contexts[device];
    return cudaSuccess;
}
