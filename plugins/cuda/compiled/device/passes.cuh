// A row that stays in registers through all the passes of an operation.
//
// It belongs to a team: a few lanes, a warp, or a block. A *run* is WIDTH neighbouring elements, which one instruction
// loads. The lanes of a warp take neighbouring runs, and SEGMENT rounds of that make a *segment*, which is a subtree.
// The warps of a block take the segments in turn. With 4 lanes, 2 warps and segments of 2, the owners of the runs are:
//
//     warp     0 0 0 0 0 0 0 0   1 1 1 1 1 1 1 1   0 0 0 0 0 0 0 0   ...
//     lane     0 1 2 3 0 1 2 3   0 1 2 3 0 1 2 3   0 1 2 3 0 1 2 3
//     its run  0 0 0 0 1 1 1 1   0 0 0 0 1 1 1 1   2 2 2 2 3 3 3 3
#pragma once

#include "device/folds.cuh"
#include "device/trees.cuh"

namespace gpu {

// The kernel's argument. A tensor has stride 0 or 1 along the row.
struct Passes {
    static constexpr int MOST_TENSORS = 24;
    static constexpr int MOST_VALUES = 64;

    int64_t rows, length;
    struct Tensor {
        uint64_t origin;
        int64_t row_bytes;
    } tensors[MOST_TENSORS];
    axf_value values[MOST_VALUES];
};

// Of a block that has several teams.
constexpr int THREADS_OF_TEAMS = 128;

__host__ __device__ constexpr int power_of_two_from(int number) {
    return number > 1 ? 2 * power_of_two_from((number + 1) / 2) : 1;
}

template <axf_dtype DTYPE, class Element, class T> GPU_INLINE Element as_stored(axf_dtype type, T value) {
    Element element;
    if constexpr (DTYPE == AXF_FLOAT16)
        element = half_from_float(axf_odd_f32(type, to_value(value)));
    else
        axf_store(DTYPE, &element, type, to_value(value));
    return element;
}

// What a fold is made from.
struct Folded {
    axf_folding folding;
};

// `result` is a printed term's.
template <class Fold, class Result>
GPU_INLINE typename Fold::Node leaf_of_result(const Fold &fold, const axf_folding &folding,
                                              const Result &result) {
    const bool has_bound = folding.fold == AXF_FOLD_MIN || folding.fold == AXF_FOLD_MAX;
    const auto bound = from_value<decltype(result.value)>(folding.identity);
    const typename Fold::Node leaf = fold.leaf(has_bound && result.masked ? bound : result.value, 0);
    return result.skipped || (result.masked && !has_bound) ? fold.identity() : leaf;
}

// A quotient of two float32s is the same whether or not it passes through float64, which most GPUs are slow at.
GPU_INLINE void finish_in_float32(const axf_folding &folding, axf_pair root, float divisor, axf_dtype dtype,
                                  void *out) {
    axf_fold_store(&folding, axf_value_f32(axf_fold_result(&folding, root).f32 / divisor), dtype, out);
}

// Every loop over runs is unrolled, so that an array of them is registers.
template <int WIDTH, int LANES, int WARPS, int SEGMENT, int RUNS> class Row {
  public:
    static constexpr int THREADS = WARPS > 1 ? WARPS *WARP : THREADS_OF_TEAMS;
    template <class Element> using Run = Pack<Element, WIDTH>;
    template <class Element> using Held = Pack<Run<Element>, RUNS>;

    // A team beyond the last row goes through the motions, as its warp may shuffle.
    GPU_INLINE explicit Row(const Passes &passes)
        : passes_(passes), lane_(int(threadIdx.x % LANES)), warp_(WARPS > 1 ? int(threadIdx.x / WARP) : 0) {
        const int64_t number =
            int64_t(blockIdx.x) * (THREADS / (WARPS * LANES)) + threadIdx.x / (WARPS * LANES);
        exists_ = number < passes.rows;
        number_ = exists_ ? number : 0;
        first_ = (warp_ * SEGMENT * LANES + lane_) * WIDTH;
        left_ = exists_ ? int(passes.length) - first_ : 0;
        left_for_warp_ = int(passes.length) - warp_ * SEGMENT * LANES * WIDTH;
    }

    template <class T> GPU_INLINE T value(int number) const {
        return from_value<T>(passes_.values[number]);
    }

    // These two are for a tensor with one element for the row. A fold between them makes the whole team load first.
    template <class Element> GPU_INLINE Element load_one(int tensor) const {
        return *start<Element>(tensor);
    }

    template <class Element> GPU_INLINE void store_one(int tensor, Element element) const {
        if (exists_ && first_ == 0)
            *start<Element>(tensor) = element;
    }

    template <class Element> GPU_INLINE Run<Element> load(int tensor, int run) const {
        const Element *from = start<Element>(tensor) + first_ + offset(run);
        Run<Element> loaded{};
        if (offset(run) >= left_)
            return loaded;
        if constexpr (WIDTH == 1)
            loaded[0] = *from;
        else if constexpr (sizeof loaded <= 8)
            loaded =
                from_value<Run<Element>>(axf_value_u64(*reinterpret_cast<const Bits<sizeof loaded> *>(from)));
        else
            loaded = load_aligned<Run<Element>>(from);
        return loaded;
    }

    template <class Element> GPU_INLINE void store(int tensor, int run, const Run<Element> &elements) const {
        Element *to = start<Element>(tensor) + first_ + offset(run);
        if (offset(run) >= left_)
            return;
        if constexpr (WIDTH == 1)
            *to = elements[0];
        else if constexpr (sizeof elements <= 8)
            *reinterpret_cast<Bits<sizeof elements> *>(to) = Bits<sizeof elements>(to_value(elements).u64);
        else
            store_aligned(to, elements);
    }

    template <class Visit> GPU_INLINE void each_run(Visit visit) const {
        GPU_UNROLL
        for (int first = 0; first < RUNS; first += SEGMENT) {
            if (!has_segment_from(first))
                continue;
            GPU_UNROLL
            for (int run = first; run < first + SEGMENT; run++)
                if (run < RUNS)
                    visit(run);
        }
    }

    // Gives the whole team the root. leaves(run) is a Run of nodes. Each PASS has shared memory of its own.
    template <int PASS, bool IS_ORDERED, class Fold, class Leaves>
    GPU_INLINE axf_pair fold(const Fold &fold, Leaves leaves) const {
        using Node = typename Fold::Node;
        constexpr int SEGMENTS = int(divide_up(RUNS, SEGMENT)), OWN = IS_ORDERED ? SEGMENTS : 1;
        Pack<Node, power_of_two_from(OWN)> own =
            make_pack<Node, power_of_two_from(OWN)>([&](int /*at*/) { return fold.identity(); });
        GPU_UNROLL
        for (int segment = 0; segment < SEGMENTS; segment++) {
            if (has_segment_from(segment * SEGMENT)) {
                const Pack<Node, SEGMENT> nodes = make_pack<Node, SEGMENT>([&](int at) {
                    const int run = segment * SEGMENT + at;
                    const Node node = run < RUNS ? tree_of(fold, leaves(run)) : fold.identity();
                    return offset(run) < left_ ? node : fold.identity();
                });
                if constexpr (IS_ORDERED)
                    own[segment] = join_warp<LANES>(fold, nodes);
                else
                    own[0] = fold.combine(own[0], tree_of(fold, nodes));
            }
            if constexpr (IS_ORDERED && WARPS > 1)
                share<PASS, OWN>(segment, own[segment]);
        }
        if constexpr (!IS_ORDERED)
            own[0] = join_lanes(fold, own[0], 1, LANES);
        if constexpr (WARPS == 1) {
            return fold.root(tree_of(fold, own));
        } else {
            if constexpr (!IS_ORDERED)
                share<PASS, OWN>(0, own[0]);
            return fold.root(join_shared<PASS, OWN>(fold));
        }
    }

  private:
    // Each warp's OWN nodes, in the order of their segments.
    template <int PASS, int OWN, class Node> struct Shared { Node nodes[OWN * WARPS]; };

    // From this thread's first element to that of a run.
    static GPU_INLINE int offset(int run) {
        return (run / SEGMENT * SEGMENT * WARPS + run % SEGMENT) * LANES * WIDTH;
    }

    // The same for a whole warp.
    GPU_INLINE bool has_segment_from(int run) const {
        return (WARPS == 1 && run == 0) || offset(run) < left_for_warp_;
    }

    template <class Element> GPU_INLINE Element *start(int tensor) const {
        const Passes::Tensor &own = passes_.tensors[tensor];
        return global_pointer<Element>(own.origin + uint64_t(number_ * own.row_bytes));
    }

    template <int PASS, int OWN, class Node> GPU_INLINE void share(int segment, Node node) const {
        if (lane_ == 0)
            block_shared<Shared<PASS, OWN, Node>>().nodes[segment * WARPS + warp_] = node;
    }

    // Every warp joins them all, which spares a second barrier.
    template <int PASS, int OWN, class Fold>
    GPU_INLINE typename Fold::Node join_shared(const Fold &fold) const {
        using Node = typename Fold::Node;
        constexpr int ALL = power_of_two_from(OWN * WARPS), JOINED = lesser(ALL, WARP), EACH = ALL / JOINED;
        __syncthreads();
        const Node *nodes = block_shared<Shared<PASS, OWN, Node>>().nodes;
        const Node node = tree<EACH>(fold, [&](int at) {
            const int number = lane_ % JOINED * EACH + at;
            return number < OWN * WARPS ? nodes[number] : fold.identity();
        });
        return join_lanes(fold, node, 1, JOINED);
    }

    const Passes &passes_;
    int lane_, warp_;
    bool exists_;
    int64_t number_;
    int first_;         // the number in the row of this thread's first element
    int left_;          // elements from there to the end of the row
    int left_for_warp_; // and from the warp's first
};

} // namespace gpu
