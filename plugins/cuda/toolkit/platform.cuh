// What the plugin needs from nvcc and the CUDA Toolkit beyond their own names. emulator/platform.cuh is its twin.
#pragma once

#ifdef __CUDACC_RTC__
#include "type_traits.cuh"

#include <axfold/kit/language.h>
#else
#include <cuda.h>
#include <cuda_pipeline_primitives.h>
#include <cuda_runtime.h>
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <type_traits>
#endif

#define GPU_INLINE __device__ __forceinline__
#define GPU_OUTLINED static __device__ __noinline__
#define GPU_OUTLINED_MEMBER __device__ __noinline__
#ifdef __CUDACC_RTC__
#define GPU_INLINE_IF_COMPILED GPU_INLINE
#else
#define GPU_INLINE_IF_COMPILED GPU_OUTLINED
#endif
#define GPU_UNROLL _Pragma("unroll")
#define GPU_NO_UNROLL _Pragma("unroll 1")
// Without __grid_constant__, every thread that indexes the argument would copy it to local memory.
#define GPU_ARGUMENT(Type) const __grid_constant__ Type
// The one kernel of a source that is compiled at run time. Without the 1, ptxas may spill to fit another block.
#define GPU_ENTRY(Type, THREADS, ...)                                                                        \
    extern "C" __global__ void __launch_bounds__(THREADS, 1) entry(GPU_ARGUMENT(Type) argument) {            \
        gpu::wait_for_earlier_kernels();                                                                     \
        __VA_ARGS__(argument);                                                                               \
    }

namespace gpu {

// Every kernel begins with this. From sm_90 on, one is launched while the one before it ends, and may touch no memory
// until then.
GPU_INLINE void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// The block's one T in shared memory, with any contents.
template <class T> GPU_INLINE T &block_shared() {
    __shared__ T storage;
    return storage;
}

// One instruction for each 16 bytes. `from` is aligned to 16 bytes, or to the size of a smaller Pack.
// It is never __ldg, which a compiler may move before wait_for_earlier_kernels.
template <class Pack> GPU_INLINE Pack load_aligned(const void *from) {
    using Word =
        std::conditional_t<sizeof(Pack) >= 16, uint4, std::conditional_t<sizeof(Pack) == 8, uint2, unsigned>>;
    Word words[sizeof(Pack) / sizeof(Word)];
    GPU_UNROLL
    for (unsigned at = 0; at < sizeof(Pack) / sizeof(Word); at++)
        words[at] = static_cast<const Word *>(from)[at];
    Pack pack;
    memcpy(&pack, words, sizeof pack);
    return pack;
}

// The same, to global memory. It is PTX because nvcc splits some wide stores of floats that are written in C++.
template <class Pack> GPU_INLINE void store_aligned(void *to, const Pack &pack) {
    unsigned words[sizeof(Pack) / sizeof(unsigned)];
    memcpy(words, &pack, sizeof pack);
    size_t address = __cvta_generic_to_global(to);
    if constexpr (sizeof(Pack) == 8) {
        asm volatile("st.global.v2.u32 [%0], {%1, %2};" ::"l"(address), "r"(words[0]), "r"(words[1])
                     : "memory");
    } else {
        GPU_UNROLL
        for (unsigned at = 0; at < sizeof(Pack) / sizeof(unsigned); at += 4)
            asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(address + at * sizeof(unsigned)),
                         "r"(words[at]), "r"(words[at + 1]), "r"(words[at + 2]), "r"(words[at + 3])
                         : "memory");
    }
}

// Exact. Only a NaN's payload may differ from the kit's, and none is ever stored.
GPU_INLINE float float_from_half(uint16_t bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

// As axf_f16_from_f32.
GPU_INLINE uint16_t half_from_float(float value) {
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return value == value ? bits : uint16_t(0x7e00);
}

#ifndef __CUDACC_RTC__

struct Grid {
    unsigned blocks, threads;
    cudaStream_t stream;
    bool starts_early;
};

#if __CUDA_ARCH__ >= 800
#define COPIES_SKIP_REGISTERS 1
#else
#define COPIES_SKIP_REGISTERS 0
#endif

// Moves 16 aligned bytes past the registers. They have landed after finish_copies_to_shared.
GPU_INLINE void start_copy_to_shared(void *to, const void *from) {
    __pipeline_memcpy_async(to, from, 16);
}

// The same for 4 or 8 bytes, with 0 in place of what does not exist. It has no branch, so the instructions around it
// can cover its latency.
template <class T> GPU_INLINE void start_copy_to_shared(T *to, const T *from, bool exists) {
#if COPIES_SKIP_REGISTERS
    asm volatile(
        "cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(unsigned(__cvta_generic_to_shared(to))),
        "l"(from), "n"(sizeof(T)), "r"(unsigned(exists ? sizeof(T) : 0))
        : "memory");
#else
    *to = exists ? *from : 0;
#endif
}

GPU_INLINE void finish_copies_to_shared() {
    __pipeline_commit();
    __pipeline_wait_prior(0);
}

// Whether `kernel`, as it was built, does wait in wait_for_earlier_kernels.
inline bool may_start_early(void (*kernel)()) {
    cudaFuncAttributes attributes{};
    return cudaFuncGetAttributes(&attributes, kernel) == cudaSuccess && attributes.ptxVersion >= 90;
}

template <class Argument>
cudaError_t launch_kernel(void (*kernel)(Argument), const Grid &grid, const Argument &argument) {
    cudaLaunchAttribute early{};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t settings = {grid.blocks, grid.threads, 0,
                                         grid.stream, &early,       grid.starts_early};
    void *arguments[] = {const_cast<Argument *>(&argument)};
    return cudaLaunchKernelExC(&settings, reinterpret_cast<const void *>(kernel), arguments);
}

// These two never close their library, as CUDA's cannot be unloaded safely.
inline void *find_driver_symbol(const char *name) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    return library ? dlsym(library, name) : nullptr;
}

// A function of a module that the driver has loaded. The driver's errors have the runtime's numbers.
inline cudaError_t launch_function(void *function, const Grid &grid, const void *argument) {
    static const auto launch =
        reinterpret_cast<decltype(&cuLaunchKernelEx)>(find_driver_symbol("cuLaunchKernelEx"));
    CUlaunchAttribute early{};
    early.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    early.value.programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig settings = {grid.blocks, 1, 1,           grid.threads, 1,
                                     1,           0, grid.stream, &early,       grid.starts_early};
    void *arguments[] = {const_cast<void *>(argument)};
    return launch ? cudaError_t(launch(&settings, static_cast<CUfunction>(function), arguments, nullptr))
                  : cudaErrorInsufficientDriver;
}

inline void *find_cublas_symbol(const char *name) {
    char file[32];
    std::snprintf(file, sizeof file, "libcublas.so.%d", CUDART_VERSION / 1000);
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    return library ? dlsym(library, name) : nullptr;
}

// The NVRTCs whose machine code a driver for this runtime can load, best first.
constexpr const char *NVRTC_FILES[] = {CUDART_VERSION >= 13000 ? "libnvrtc.so.13" : nullptr,
                                       "libnvrtc.so.12"};

// How many compiled kernels a device keeps loaded.
constexpr int MOST_COMPILED_KERNELS = 1024;

#endif

} // namespace gpu
