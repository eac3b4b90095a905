// The folds, each as a Node with:
//
//     identity()           the node of no elements, with which a tree may be padded
//     leaf(value, index)   from a term
//     combine(a, b)        the same bits for (b, a), so lanes may hold a pair of neighbours in either order
//     root(node)           as the kit's axf_pair, for axf_fold_finish
//     IS_ORDERED           false where any order of the leaves gives the same root
//     pin(folding)         rewrites the fields that it knows as constants, so that the kit's code shrinks
//
// A fold is made from anything with the members of a Frame that it reads, such as the constants of a compiled kernel.
#pragma once

#include "device/pack.cuh"

namespace gpu {

template <class T> struct Sum {
    using Node = T;
    static constexpr bool HAS_STATE = false, IS_ORDERED = !std::is_integral_v<T>;

    template <class Task> GPU_INLINE explicit Sum(const Task & /*task*/) {}

    static GPU_INLINE void pin(axf_folding &folding) {
        folding.fold = AXF_FOLD_SUM;
        folding.work_type = folding.fold_type = known_type<T>(folding.fold_type);
    }

    GPU_INLINE Node identity() const {
        return 0;
    }

    GPU_INLINE Node leaf(T value, int64_t /*index*/) const {
        return value;
    }

    GPU_INLINE Node combine(Node a, Node b) const {
        return a + b;
    }

    GPU_INLINE axf_pair root(Node node) const {
        return {to_value(node), 0};
    }
};

// Its nodes are merged and finished as a sum's.
struct Count : Sum<uint64_t> {
    template <class Task> GPU_INLINE explicit Count(const Task &task) : Sum(task) {}

    template <class T> GPU_INLINE Node leaf(T value, int64_t /*index*/) const {
        return value != 0;
    }
};

// Maps values to unsigned keys, such that the one that a min or max wants has the least key.
struct Keys {
    axf_dtype type;
    uint64_t flip;

    template <class Task> GPU_INLINE explicit Keys(const Task &task) : type(task.folding.work_type) {
        bool wants_most = task.folding.fold == AXF_FOLD_MAX || task.folding.fold == AXF_FOLD_ARGMAX;
        flip = (wants_most ? ~uint64_t(0) : 0) ^ (type == AXF_INT64 ? AXF_SIGN_F64 : 0);
    }

    // Turns sign and magnitude into two's complement order, and back.
    template <class Key> static GPU_INLINE Key mirror(Key bits) {
        return bits ^ Key(std::make_signed_t<Key>(bits) >> (8 * sizeof(Key) - 1)) >> 1;
    }

    template <class Key> static GPU_INLINE Key sign() {
        return Key(1) << (8 * sizeof(Key) - 1);
    }

    // The keys of all zeros and all ones belong to no number, and turn back into NaN.
    template <class T, class Key = Bits<sizeof(T)>> GPU_INLINE Key of(T value, uint64_t nan_key) const {
        if constexpr (std::is_integral_v<T>)
            return value ^ flip;
        else
            // NOLINTNEXTLINE(misc-redundant-expression): this is the test for NaN
            return value != value ? Key(nan_key) : mirror(Key(to_value(value).u64)) ^ sign<Key>() ^ Key(flip);
    }

    GPU_INLINE axf_value value_of(uint64_t key) const {
        if (type == AXF_FLOAT32)
            return axf_value_u64(mirror(uint32_t(key ^ flip) ^ AXF_SIGN_F32));
        return axf_value_u64(type == AXF_FLOAT64 ? mirror(key ^ flip ^ AXF_SIGN_F64) : key ^ flip);
    }
};

// min and max.
template <class Key> struct Extreme {
    using Node = Key;
    static constexpr bool HAS_STATE = false, IS_ORDERED = false;
    Keys keys;
    Key nan_key;

    template <class Task>
    GPU_INLINE explicit Extreme(const Task &task)
        : keys(task), nan_key(task.folding.flags & AXF_TASK_SKIP_NAN ? ~Key(0) : 0) {}

    static GPU_INLINE void pin(axf_folding &folding) {
        folding.fold = folding.fold == AXF_FOLD_MIN ? AXF_FOLD_MIN : AXF_FOLD_MAX;
        if (sizeof(Key) == sizeof(float))
            folding.work_type = folding.fold_type = AXF_FLOAT32;
    }

    GPU_INLINE Node identity() const {
        return ~Key(0);
    }

    template <class T> GPU_INLINE Node leaf(T value, int64_t /*index*/) const {
        return keys.of(value, nan_key);
    }

    GPU_INLINE Node combine(Node a, Node b) const {
        return lesser(a, b);
    }

    GPU_INLINE axf_pair root(Node node) const {
        return {keys.value_of(node), 0};
    }
};

// argmin and argmax. Both zeros have one key, so the last bit of the tie-breaker remembers a -0.
struct Winner {
    struct Node {
        uint64_t key;
        uint64_t tie_breaker;
    };
    static constexpr bool HAS_STATE = true, IS_ORDERED = false;
    Keys keys;
    int64_t index_flip;

    template <class Task>
    GPU_INLINE explicit Winner(const Task &task)
        : keys(task), index_flip(task.folding.flags & AXF_TASK_LAST_INDEX ? INT64_MAX : 0) {}

    static GPU_INLINE void pin(axf_folding &folding) {
        folding.fold = AXF_FOLD_ARGMIN; // the two finish alike
        folding.fold_type = AXF_INT64;
        folding.flags = 0;
    }

    GPU_INLINE Node identity() const {
        return {~uint64_t(0), ~uint64_t(0)};
    }

    template <class T> GPU_INLINE Node leaf(T value, int64_t index) const {
        bool is_minus_zero = !std::is_integral_v<T> && to_value(value).u64 == Keys::sign<Bits<sizeof(T)>>();
        return {keys.of(T(value + 0), 0), uint64_t(index ^ index_flip) << 1 | unsigned(is_minus_zero)};
    }

    template <class T> GPU_INLINE Node from_state(axf_pair state) const {
        return state.number < 0 ? identity() : leaf(from_value<T>(state.value), state.number);
    }

    GPU_INLINE Node combine(Node a, Node b) const {
        bool b_wins = b.key == a.key ? b.tie_breaker < a.tie_breaker : b.key < a.key;
        return {b_wins ? b.key : a.key, b_wins ? b.tie_breaker : a.tie_breaker};
    }

    GPU_INLINE axf_pair root(Node node) const {
        if ((node.key & node.tie_breaker) == ~uint64_t(0))
            return {axf_value_u64(0), -1};
        axf_value minus_zero = axf_value_u64(keys.type == AXF_FLOAT32 ? AXF_SIGN_F32 : AXF_SIGN_F64);
        return {node.tie_breaker & 1 ? minus_zero : keys.value_of(node.key),
                int64_t(node.tie_breaker >> 1) ^ index_flip};
    }
};

// The same for float32, where only the index is wanted and Frame::has_short_index: the key above the tie-breaker.
struct ShortWinner {
    using Node = uint64_t;
    static constexpr bool HAS_STATE = false, IS_ORDERED = false;
    Keys keys;
    uint32_t index_flip;
    uint64_t first_index;

    template <class Task>
    GPU_INLINE explicit ShortWinner(const Task &task)
        : keys(task), index_flip(task.folding.flags & AXF_TASK_LAST_INDEX ? INT32_MAX : 0),
          first_index(uint64_t(task.index_base) + uint64_t(task.first)) {}

    static GPU_INLINE void pin(axf_folding &folding) {
        Winner::pin(folding);
    }

    GPU_INLINE Node identity() const {
        return ~Node(0);
    }

    GPU_INLINE Node leaf(float value, int64_t index) const {
        return Node(keys.of(value + 0, 0)) << 32 | ((uint32_t(index) - uint32_t(first_index)) ^ index_flip);
    }

    GPU_INLINE Node combine(Node a, Node b) const {
        return lesser(a, b);
    }

    GPU_INLINE axf_pair root(Node node) const {
        return {axf_value_u64(0),
                node == identity() ? -1 : int64_t(first_index + (uint32_t(node) ^ index_flip))};
    }
};

// In a compiled kernel the type is a constant, which leaves little of these.
GPU_INLINE_IF_COMPILED axf_pair product_leaf(axf_dtype type, axf_value value) {
    axf_folding folding = {AXF_FOLD_PROD, type, type, 0, {}};
    return axf_fold_leaf(&folding, value, 0);
}

GPU_INLINE_IF_COMPILED axf_pair product_of(axf_dtype type, axf_pair a, axf_pair b) {
    axf_folding folding = {AXF_FOLD_PROD, type, type, 0, {}};
    return axf_fold_combine(&folding, a, b);
}

struct Product {
    using Node = axf_pair;
    static constexpr bool HAS_STATE = true, IS_ORDERED = true;
    axf_dtype type;
    Node one;

    template <class Task>
    GPU_INLINE explicit Product(const Task &task)
        : type(task.folding.work_type),
          one(product_leaf(type, axf_convert(AXF_INT64, axf_value_i64(1), type))) {}

    static GPU_INLINE void pin(axf_folding &folding) {
        folding.fold = AXF_FOLD_PROD;
    }

    GPU_INLINE Node identity() const {
        return one;
    }

    template <class T> GPU_INLINE Node leaf(T value, int64_t /*index*/) const {
        return product_leaf(type, to_value(value));
    }

    template <class T> GPU_INLINE Node from_state(axf_pair state) const {
        return state;
    }

    GPU_INLINE Node combine(Node a, Node b) const {
        return product_of(type, a, b);
    }

    GPU_INLINE axf_pair root(Node node) const {
        return node;
    }
};

GPU_INLINE double divisor_of(const Frame &frame, int64_t outer) {
    const Operand &divisor = frame.divisor;
    if (divisor.kind != AXF_OPERAND_TENSOR)
        return divisor.kind ? divisor.value.f64 : 1;
    return axf_load(divisor.dtype, frame.address(divisor, outer, 0), AXF_FLOAT64).f64;
}

GPU_INLINE axf_pair with_bias(const Frame &frame, axf_dtype type, axf_pair sum, const void *bias) {
    return {axf_combine(AXF_ADD, type, sum.value, axf_load(frame.bias.dtype, bias, type)), 0};
}

// These two are for a sum with no divisor, whose addresses are known.
template <class T> GPU_INLINE void store_sum(const Frame &frame, axf_pair root, void *out) {
    axf_folding folding = frame.folding;
    Sum<T>::pin(folding);
    axf_fold_finish(&folding, root, 1, frame.out.dtype, out);
}

// `bias` is read only if the task has one.
template <class T> GPU_INLINE void finish_sum(const Frame &frame, T sum, const void *bias, void *out) {
    const axf_pair root = {to_value(sum), 0};
    store_sum<T>(
        frame, frame.bias.kind ? with_bias(frame, known_type<T>(frame.folding.fold_type), root, bias) : root,
        out);
}

// Adds the bias, divides, accumulates, rounds and stores one element of `out`.
template <class Fold>
GPU_OUTLINED void finish(const Frame &frame, int64_t outer, int64_t number, axf_pair root) {
    axf_folding folding = frame.folding;
    Fold::pin(folding);
    if (folding.fold == AXF_FOLD_SUM && frame.bias.kind)
        root = with_bias(frame, folding.fold_type, root, frame.address(frame.bias, outer, 0));
    axf_fold_finish(&folding, root, folding.fold == AXF_FOLD_SUM ? divisor_of(frame, outer) : 1,
                    frame.out.dtype, frame.address(frame.out, outer, number));
}

// A float sum as it is stored: never -0, and with the one NaN. Other nodes stay as they are.
template <class Node> GPU_INLINE Node settled(Node node) {
    if constexpr (std::is_same_v<Node, float>)
        return axf_canonical_f32(node + 0);
    else if constexpr (std::is_same_v<Node, double>)
        return axf_canonical_f64(node + 0);
    else
        return node;
}

// Where a pass of a reduction leaves a node: in the array `nodes`, or without one, finished in `out`.
template <class Fold>
GPU_INLINE void deliver(const Frame &frame, const Fold &fold, void *nodes, int64_t slot,
                        typename Fold::Node node) {
    if (nodes)
        static_cast<typename Fold::Node *>(nodes)[slot] = settled(node);
    else
        finish<Fold>(frame, slot, 0, fold.root(node));
}

} // namespace gpu
