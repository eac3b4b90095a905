// A few values in a thread's registers, and their types.
#pragma once

#include "device/frame.cuh"

namespace gpu {

constexpr int RUN = 8;

// How many of a run's elements exist, where `left` remain in the group. It may be 0.
GPU_INLINE int run_length(int64_t left) {
    return left < 0 ? 0 : int(lesser<int64_t>(left, RUN));
}

template <class T, int COUNT = RUN> struct Pack {
    T items[COUNT];

    GPU_INLINE T &operator[](int at) {
        return items[at];
    }

    GPU_INLINE const T &operator[](int at) const {
        return items[at];
    }
};

template <class T, int COUNT = RUN, class Make> GPU_INLINE Pack<T, COUNT> make_pack(Make make) {
    Pack<T, COUNT> pack;
    GPU_UNROLL
    for (int at = 0; at < COUNT; at++)
        pack[at] = make(at);
    return pack;
}

// A generic pointer. Given __cvta_global_to_generic here, NVRTC 13.0 never finishes some kernels.
template <class T> GPU_INLINE T *global_pointer(uint64_t address) {
    return reinterpret_cast<T *>(address);
}

template <class Packed> GPU_INLINE bool is_aligned_for(uint64_t address) {
    return address % lesser(sizeof(Packed), size_t(16)) == 0;
}

// ---- Types. Kernels work in float, double or uint64_t, which stands for both 64-bit integers. ---------------

// `type` again, in a form from which the compiler learns what T says about it.
template <class T> GPU_INLINE axf_dtype known_type(axf_dtype type) {
    if constexpr (std::is_integral_v<T>)
        return type == AXF_INT64 ? AXF_INT64 : AXF_UINT64;
    else
        return sizeof(T) == sizeof(float) ? AXF_FLOAT32 : AXF_FLOAT64;
}

template <class T> GPU_INLINE axf_dtype working_type(const Frame &frame) {
    return known_type<T>(frame.folding.work_type);
}

template <class T> GPU_INLINE T from_value(axf_value value) {
    T typed;
    memcpy(&typed, &value, sizeof typed);
    return typed;
}

template <class T> GPU_INLINE axf_value to_value(T typed) {
    axf_value value = axf_value_u64(0);
    memcpy(&value, &typed, sizeof typed);
    return value;
}

template <int BYTES>
using Bits = std::conditional_t<
    BYTES == 1, uint8_t,
    std::conditional_t<BYTES == 2, uint16_t, std::conditional_t<BYTES == 4, uint32_t, uint64_t>>>;

// Stored<dtype>::Element is an element in memory. Narrow floats are their bits.
template <axf_dtype DTYPE> struct Stored;
#define GPU_STORED(constant, number, name, bytes, working)                                                   \
    template <> struct Stored<constant> {                                                                    \
        using Element =                                                                                      \
            std::conditional_t<(constant) == AXF_FLOAT32, float,                                             \
                               std::conditional_t<(constant) == AXF_FLOAT64, double, Bits<(bytes)>>>;        \
    };
AXF_DTYPE_TABLE(GPU_STORED)
#undef GPU_STORED

template <class T, axf_dtype DTYPE>
GPU_INLINE T widen(typename Stored<DTYPE>::Element element, axf_dtype type) {
    if constexpr (DTYPE == AXF_FLOAT16)
        return from_value<T>(axf_convert(AXF_FLOAT32, axf_value_f32(float_from_half(element)), type));
    else
        return from_value<T>(axf_load(DTYPE, &element, type));
}

} // namespace gpu
