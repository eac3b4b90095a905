// Loading and storing a run: the few elements of one group that a thread works on at once. Dtypes and strides
// are looked at once for each run, and its loads are all in flight together.
#pragma once

#include "device/pack.cuh"

namespace gpu {

struct Run {
    int64_t outer;
    int64_t first;
    const int64_t *numbers; // the elements, where they are not first, first + 1, ..
    int count;              // 1 to RUN
    bool is_straight;       // they are neighbours along the last dimension
};

GPU_INLINE Run run_at(const Frame &frame, int64_t outer, int64_t first, int count) {
    int last = frame.rank - 1;
    bool is_straight = last == frame.outer_rank ||
                       frame.divide(last, first).rest + count <= frame.word(Frame::DIVIDER_WORDS * last);
    return {outer, first, nullptr, count, is_straight};
}

// The address or position of each element. Past the run's end the last one repeats, so loads need no test.
GPU_INLINE Pack<uint64_t> places_of(const Frame &frame, const Operand &operand, const Run &run) {
    uint64_t group = frame.group_at(operand, run.outer);
    auto stride = uint64_t(operand.last_stride);
    auto clamped = [&](int at) { return lesser(at, run.count - 1); };
    if (run.numbers)
        return make_pack<uint64_t>(
            [&](int at) { return group + uint64_t(run.numbers[clamped(at)]) * stride; });
    if (!run.is_straight)
        return make_pack<uint64_t>(
            [&](int at) { return group + frame.within_group(operand, run.first + clamped(at)); });
    uint64_t start = group + frame.within_group(operand, run.first);
    return make_pack<uint64_t>([&](int at) { return start + unsigned(clamped(at)) * stride; });
}

GPU_INLINE bool is_dense(const Operand &tensor, const Run &run) {
    return run.is_straight && run.count == RUN && tensor.last_stride == tensor.element_bytes;
}

template <class Element> GPU_INLINE Pack<Element> load_elements(const Pack<uint64_t> &places, bool dense) {
    if (dense && is_aligned_for<Pack<Element>>(places[0]))
        return load_aligned<Pack<Element>>(reinterpret_cast<const void *>(places[0]));
    return make_pack<Element>([&](int at) { return *reinterpret_cast<const Element *>(places[at]); });
}

template <class T> GPU_OUTLINED T generate(const Operand &operand, axf_dtype type, uint64_t position) {
    bool is_normal = operand.kind == AXF_OPERAND_NORMAL;
    auto at = int64_t(position);
    if (std::is_integral_v<T> || operand.kind == AXF_OPERAND_POSITION)
        return from_value<T>(axf_convert(AXF_INT64, axf_value_i64(at), type));
    if constexpr (std::is_same_v<T, float>)
        return is_normal ? axf_normal_f32(operand.value.u64, at) : axf_uniform_f32(operand.value.u64, at);
    else
        return T(is_normal ? axf_normal_f64(operand.value.u64, at) : axf_uniform_f64(operand.value.u64, at));
}

template <class T, axf_dtype DTYPE>
GPU_INLINE Pack<T> load_as(const Pack<uint64_t> &places, bool dense, axf_dtype type) {
    auto elements = load_elements<typename Stored<DTYPE>::Element>(places, dense);
    return make_pack<T>([&](int at) { return widen<T, DTYPE>(elements[at], type); });
}

// Elements of any dtype, as the working type `type`.
template <class T>
GPU_INLINE Pack<T> load_places(axf_dtype dtype, const Pack<uint64_t> &places, bool dense, axf_dtype type) {
#define GPU_LOAD(constant, ...)                                                                              \
    case constant: return load_as<T, constant>(places, dense, type);
    switch (dtype) {
        AXF_DTYPE_TABLE(GPU_LOAD)
    default: return {};
    }
#undef GPU_LOAD
}

// Any operand but an immediate.
template <class T>
GPU_OUTLINED Pack<T> load_any(const Frame &frame, const Operand &operand, Run run, axf_dtype type) {
    type = known_type<T>(type);
    Pack<uint64_t> places = places_of(frame, operand, run);
    if (operand.kind == AXF_OPERAND_TENSOR)
        return load_places<T>(operand.dtype, places, is_dense(operand, run), type);
    return make_pack<T>([&](int at) { return generate<T>(operand, type, places[at]); });
}

// Elements of the working type, `stride` bytes apart. `count` exist, perhaps more than RUN, and the others are 0.
template <class T> GPU_INLINE Pack<T> load_line(uint64_t start, int64_t stride, int count) {
    if (count >= RUN && stride == sizeof(T) && is_aligned_for<Pack<T>>(start))
        return load_aligned<Pack<T>>(global_pointer<const void>(start));
    return make_pack<T>(
        [&](int at) { return at < count ? *global_pointer<const T>(start + uint64_t(at * stride)) : 0; });
}

// The same of any dtype, with anything in place of the others.
template <class T>
GPU_OUTLINED Pack<T> load_any_line(const Operand &tensor, uint64_t start, int count, axf_dtype type) {
    const auto places = make_pack<uint64_t>(
        [&](int at) { return start + uint64_t(lesser(at, count - 1) * tensor.last_stride); });
    return load_places<T>(tensor.dtype, places, count >= RUN && tensor.last_stride == tensor.element_bytes,
                          known_type<T>(type));
}

// The usual operands need no conversion and no call.
template <class T> GPU_INLINE Pack<T> load_run(const Frame &frame, const Operand &operand, const Run &run) {
    axf_dtype type = working_type<T>(frame);
    if (operand.kind == AXF_OPERAND_IMMEDIATE)
        return make_pack<T>([&](int) { return from_value<T>(operand.value); });
    if (operand.kind != AXF_OPERAND_TENSOR || operand.dtype != type || !run.is_straight || run.count < RUN)
        return load_any<T>(frame, operand, run, type);
    const char *start = frame.address<const char>(operand, run.outer, run.first);
    int64_t stride = operand.last_stride;
    if (stride == sizeof(T) && is_aligned_for<Pack<T>>(uint64_t(start)))
        return load_aligned<Pack<T>>(start);
    if (stride == 0)
        return make_pack<T>([only = *reinterpret_cast<const T *>(start)](int) { return only; });
    return make_pack<T>([&](int at) { return *reinterpret_cast<const T *>(start + at * stride); });
}

template <class Element>
GPU_INLINE void store_elements(const Pack<uint64_t> &places, bool dense, int count,
                               const Pack<Element> &pack) {
    if (dense && is_aligned_for<Pack<Element>>(places[0]))
        return store_aligned(reinterpret_cast<void *>(places[0]), pack);
    GPU_UNROLL
    for (int at = 0; at < RUN; at++)
        if (at < count)
            *reinterpret_cast<Element *>(places[at]) = pack[at];
}

template <class T>
GPU_INLINE void store_line(uint64_t start, int64_t stride, int count, const Pack<T> &values) {
    const auto places = make_pack<uint64_t>([&](int at) { return start + uint64_t(at * stride); });
    store_elements(places, count >= RUN && stride == sizeof(T), count, values);
}

template <axf_dtype DTYPE, class T> GPU_INLINE Pack<uint64_t> narrow(const Pack<T> &values, axf_dtype type) {
    return make_pack<uint64_t>([&](int at) {
        typename Stored<DTYPE>::Element element;
        axf_store(DTYPE, &element, type, to_value(values[at]));
        return to_value(element).u64;
    });
}

template <class Element>
GPU_INLINE void store_bits(const Pack<uint64_t> &places, bool dense, int count, const Pack<uint64_t> &bits) {
    store_elements(places, dense, count, make_pack<Element>([&](int at) { return Element(bits[at]); }));
}

template <class T> GPU_OUTLINED void store_any(const Frame &frame, Run run, Pack<T> values) {
    Pack<uint64_t> bits{};
#define GPU_NARROW(constant, ...)                                                                            \
    case constant: bits = narrow<constant>(values, working_type<T>(frame)); break;
    switch (frame.out.dtype) { AXF_DTYPE_TABLE(GPU_NARROW) }
#undef GPU_NARROW
    Pack<uint64_t> places = places_of(frame, frame.out, run);
    bool dense = is_dense(frame.out, run);
    switch (frame.out.element_bytes) {
    case 1: return store_bits<uint8_t>(places, dense, run.count, bits);
    case 2: return store_bits<uint16_t>(places, dense, run.count, bits);
    case 4: return store_bits<uint32_t>(places, dense, run.count, bits);
    default: return store_bits<uint64_t>(places, dense, run.count, bits);
    }
}

template <class T> GPU_INLINE void store_run(const Frame &frame, const Run &run, const Pack<T> &values) {
    axf_dtype type = working_type<T>(frame);
    if (frame.out.dtype == type && is_dense(frame.out, run)) {
        void *start = frame.address(frame.out, run.outer, run.first);
        auto canonical = [&](int at) { return from_value<T>(axf_canonical(type, to_value(values[at]))); };
        if (is_aligned_for<Pack<T>>(uint64_t(start)))
            return store_aligned(start, make_pack<T>(canonical));
    }
    store_any(frame, run, values);
}

} // namespace gpu
