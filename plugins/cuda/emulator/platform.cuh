// CUDA's language and intrinsics for a host compiler: the emulator's twin of toolkit/platform.cuh.
#pragma once

#include "cuda_runtime_api.h"

#include <axfold/kit/convert.h>

#include <cstring>
#include <type_traits>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): these are CUDA's names

#define __host__
#define __device__
#define __global__
#define __launch_bounds__(...)

#define GPU_INLINE inline
#define GPU_OUTLINED __attribute__((noinline)) inline
#define GPU_OUTLINED_MEMBER __attribute__((noinline))
#define GPU_INLINE_IF_COMPILED GPU_OUTLINED
#define GPU_UNROLL
#define GPU_NO_UNROLL
#define GPU_ARGUMENT(Type) const Type &
#define GPU_ENTRY(Type, THREADS, ...)                                                                        \
    extern "C" AXF_API void entry(const Type &argument) {                                                    \
        gpu::wait_for_earlier_kernels();                                                                     \
        __VA_ARGS__(argument);                                                                               \
    }                                                                                                        \
    extern "C" AXF_API const size_t entry_limits[] = {sizeof(Type), (THREADS)};

namespace emulator {

struct Index {
    unsigned x;
};

using Kernel = void (*)();
using Trampoline = void (*)(Kernel kernel, const void *argument);

AXF_API extern Index thread_index, block_index;
AXF_API extern uint64_t blocks_started;

// Stricter than a GPU: every thread of the block or warp must arrive, and from the same line.
AXF_API void synchronize_block(int line);
// Returns the value that each lane of the warp gave.
AXF_API const uint64_t *exchange_in_warp(unsigned mask, uint64_t value, int line);
AXF_API void note_wait();
AXF_API void start_copy(void *to, const void *from, unsigned bytes);
AXF_API void finish_copies();
AXF_API cudaError_t launch(Trampoline trampoline, Kernel kernel, unsigned blocks, unsigned threads,
                           cudaStream_t stream, const void *argument, size_t bytes);
AXF_API cudaError_t launch_function(void *function, unsigned blocks, unsigned threads, cudaStream_t stream,
                                    const void *argument);
AXF_API void *find_symbol(const char *name);
// For a fault of the code under test that a GPU would answer with a hang or with wrong bits.
[[noreturn]] AXF_API void stop(const char *reason);

} // namespace emulator

#define threadIdx emulator::thread_index
#define blockIdx emulator::block_index

inline void __syncthreads(int line = __builtin_LINE()) {
    emulator::synchronize_block(line);
}

inline void __syncwarp(int line = __builtin_LINE()) {
    emulator::exchange_in_warp(~0U, 0, line);
}

template <class T> T __shfl_xor_sync(unsigned mask, T value, int distance, int line = __builtin_LINE()) {
    uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    const uint64_t *lanes = emulator::exchange_in_warp(mask, bits, line);
    std::memcpy(&value, &lanes[(threadIdx.x ^ unsigned(distance)) % 32], sizeof value);
    return value;
}

inline unsigned __match_any_sync(unsigned mask, unsigned value, int line = __builtin_LINE()) {
    const uint64_t *lanes = emulator::exchange_in_warp(mask, value, line);
    unsigned peers = 0;
    for (unsigned lane = 0; lane < 32; lane++)
        peers |= unsigned(lanes[lane] == value) << lane;
    return peers;
}

inline int __popc(unsigned bits) {
    return __builtin_popcount(bits);
}

inline unsigned __umulhi(unsigned a, unsigned b) {
    return unsigned(uint64_t(a) * b >> 32);
}

inline uint64_t __umul64hi(uint64_t a, uint64_t b) {
    return uint64_t((__uint128_t(a) * b) >> 64);
}

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

namespace gpu {

// A thread that ends without this stops the emulator.
inline void wait_for_earlier_kernels() {
    emulator::note_wait();
}

// Each block finds junk here, which is NaN in every float type.
template <class T> T &block_shared() {
    static T storage;
    static uint64_t last_block;
    if (last_block != emulator::blocks_started) {
        last_block = emulator::blocks_started;
        std::memset(static_cast<void *>(&storage), 0xff, sizeof storage);
    }
    return storage;
}

template <class Pack> void check_alignment(const void *address) {
    if (reinterpret_cast<uintptr_t>(address) % (sizeof(Pack) < 16 ? sizeof(Pack) : 16) != 0)
        emulator::stop("a wide load or store is misaligned");
}

template <class Pack> Pack load_aligned(const void *from) {
    check_alignment<Pack>(from);
    Pack pack;
    std::memcpy(&pack, from, sizeof pack);
    return pack;
}

template <class Pack> void store_aligned(void *to, const Pack &pack) {
    check_alignment<Pack>(to);
    std::memcpy(to, &pack, sizeof pack);
}

inline float float_from_half(uint16_t bits) {
    return axf_f32_from_f16(bits);
}

inline uint16_t half_from_float(float value) {
    return axf_f16_from_f32(value);
}

inline void start_copy_to_shared(void *to, const void *from) {
    emulator::start_copy(to, from, 16);
}

template <class T> void start_copy_to_shared(T *to, const T *from, bool exists) {
    static const T zero = 0;
    check_alignment<T>(from);
    emulator::start_copy(to, exists ? from : &zero, sizeof(T));
}

inline void finish_copies_to_shared() {
    emulator::finish_copies();
}

struct Grid {
    unsigned blocks, threads;
    cudaStream_t stream;
    bool starts_early;
};

inline bool may_start_early(void (* /*kernel*/)()) {
    return false;
}

inline cudaError_t launch_function(void *function, const Grid &grid, const void *argument) {
    return emulator::launch_function(function, grid.blocks, grid.threads, grid.stream, argument);
}

template <class Argument>
cudaError_t launch_kernel(void (*kernel)(const Argument &), const Grid &grid, const Argument &argument) {
    auto trampoline = [](emulator::Kernel erased, const void *copy) {
        reinterpret_cast<void (*)(const Argument &)>(erased)(*static_cast<const Argument *>(copy));
    };
    return emulator::launch(trampoline, reinterpret_cast<emulator::Kernel>(kernel), grid.blocks, grid.threads,
                            grid.stream, &argument, sizeof argument);
}

inline void *find_driver_symbol(const char *name) {
    return emulator::find_symbol(name);
}

inline void *find_cublas_symbol(const char *name) {
    return emulator::find_symbol(name);
}

// None, unless AXFOLD_NVRTC names one: the emulator cannot run what a real one makes.
constexpr const char *NVRTC_FILES[] = {nullptr};

// So few that tests see kernels unloaded.
constexpr int MOST_COMPILED_KERNELS = 8;

} // namespace gpu
