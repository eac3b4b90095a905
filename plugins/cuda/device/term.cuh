// The term of a task, interpreted for a run at a time. All threads take the same branch at each step.
#pragma once

#include "device/folds.cuh"
#include "device/run.cuh"

namespace gpu {

template <class T> GPU_INLINE T apply_step(axf_op op, axf_dtype type, T v, T a, T b) {
    if constexpr (std::is_same_v<T, float>)
        return axf_step_f32(op, v, a, b);
    else if constexpr (std::is_same_v<T, double>)
        return axf_step_f64(op, v, a, b);
    else if (type == AXF_INT64)
        return T(axf_step_i64(op, int64_t(v), int64_t(a), int64_t(b)));
    else
        return axf_step_u64(op, v, a, b);
}

template <axf_op OP, class T> GPU_OUTLINED T apply_long_step(axf_dtype type, T v, T a) {
    return apply_step(OP, type, v, a, T(0));
}

// Long formulas are called, so that their code is not repeated for each element of a run.
template <axf_op OP, int TRAITS, class T>
GPU_INLINE Pack<T> apply_to_run(axf_dtype type, const Pack<T> &v, const Pack<T> &a, const Pack<T> &b) {
    constexpr bool IS_LONG = TRAITS & (AXF_LONG_FORMULA | AXF_AS_SLOW_AS_DIVIDING | AXF_TAKES_WHOLE) &&
                             (OP != AXF_EXP || sizeof(T) > 4);
    if constexpr ((TRAITS & (std::is_integral_v<T> ? AXF_FLOATS_ONLY : AXF_INTEGERS_ONLY)) != 0)
        return v;
    else if constexpr (IS_LONG)
        return make_pack<T>([&](int at) { return apply_long_step<OP>(type, v[at], a[at]); });
    else
        return make_pack<T>([&](int at) { return apply_step(OP, type, v[at], a[at], b[at]); });
}

template <class Test> GPU_INLINE unsigned bits_where(Test test) {
    unsigned bits = 0;
    GPU_UNROLL
    for (int at = 0; at < RUN; at++)
        bits |= unsigned(test(at)) << at;
    return bits;
}

template <class T> struct Terms {
    Pack<T> values;
    unsigned left_out; // a bit for each element that is past the end, skipped or masked out
};

// An element that is masked out of a min or max is not left out: it has the task's identity.
template <class T> GPU_INLINE Terms<T> evaluate(const Frame &frame, const Run &run) {
    axf_dtype type = working_type<T>(frame);
    Pack<T> v{};
    Pack<T> kept[Frame::MOST_SLOTS]; // in local memory, which only a term that forks touches
    unsigned skipped = 0;
    GPU_NO_UNROLL
    for (int number = 0; number < frame.step_count; number++) {
        Step step = frame.steps[number];
        Pack<T> a{}, b{};
        GPU_NO_UNROLL
        for (int operand = step.operand_count - 1; operand >= 0; operand--) {
            b = a;
            const Operand &from = frame.operands[step.first_operand + operand];
            a = from.kind == AXF_OPERAND_STEP ? kept[from.origin] : load_run<T>(frame, from, run);
        }
#define GPU_STEP(X, constant, number, name, operands, traits, ...)                                           \
    case constant: v = apply_to_run<constant, (traits)>(type, v, a, b); break;
        switch (step.op) { AXF_STEP_TABLE(GPU_STEP, ) }
#undef GPU_STEP
        if (step.slot >= 0)
            kept[step.slot] = v;
        if (number == frame.nan_test_step)
            skipped = bits_where([&](int at) { return axf_is_nan(type, to_value(v[at])); });
    }
    if (frame.mask.kind) {
        Pack<T> mask = load_any<T>(frame, frame.mask, run, type);
        unsigned masked = bits_where([&](int at) { return mask[at] == 0; });
        bool has_bound = frame.folding.fold == AXF_FOLD_MIN || frame.folding.fold == AXF_FOLD_MAX;
        v = make_pack<T>(
            [&](int at) { return mask[at] == 0 ? from_value<T>(frame.folding.identity) : v[at]; });
        skipped = has_bound ? skipped & ~masked : skipped | masked;
    }
    return {v, skipped | ~0U << run.count};
}

// Slower, as it cannot read the frame from the constant bank; for kernels that would hold several copies.
template <class T> GPU_OUTLINED Terms<T> evaluate_by_call(const Frame &frame, Run run) {
    return evaluate<T>(frame, run);
}

// The leaves of a run, padded with the identity. The run may be empty.
template <class T, class Fold, bool INLINED = std::is_same_v<Fold, Sum<T>>>
GPU_INLINE Pack<typename Fold::Node> leaves_of(const Frame &frame, const Fold &fold, const Run &run) {
    using Node = typename Fold::Node;
    if constexpr (Fold::HAS_STATE)
        if (run.count > 0 && frame.operands[0].dtype == AXF_STATE_PAIR) {
            Pack<uint64_t> places = places_of(frame, frame.operands[0], run);
            return make_pack<Node>([&](int at) {
                const auto *state = reinterpret_cast<const axf_pair *>(places[at]);
                return at < run.count ? fold.template from_state<T>(*state) : fold.identity();
            });
        }
    Terms<T> terms = {{}, ~0U};
    if (run.count > 0)
        terms = INLINED ? evaluate<T>(frame, run) : evaluate_by_call<T>(frame, run);
    uint64_t index = uint64_t(frame.index_base) + uint64_t(run.first);
    return make_pack<Node>([&](int at) {
        return terms.left_out >> at & 1 ? fold.identity()
                                        : fold.leaf(terms.values[at], int64_t(index + unsigned(at)));
    });
}

} // namespace gpu
