// Chooses the order in which kernels walk a task's dimensions, and makes the Frame for it.
#pragma once

#include "host/queue.cuh"

#include <algorithm>

namespace gpu {

// The task's dimensions in the order of the walk: the outer ones, then the group's. Those of length 1 are left
// out, and UNIT stands in for an empty side.
struct Layout {
    static constexpr int UNIT = -1;
    static constexpr int MOST_RANK = AXF_MAX_TASK_RANK + 2; // a UNIT on either side
    const axf_task *task;
    int outer_rank = 0;
    int rank = 0;
    int axes[MOST_RANK] = {};

    // The task's own order, with the group starting at the dimension `boundary`.
    Layout(const axf_task &of, int boundary);

    int64_t length(int dimension) const {
        return axes[dimension] == UNIT ? 1 : task->shape[axes[dimension]];
    }

    int64_t count(int begin, int end) const;

    // In elements.
    int64_t stride(const axf_operand *operand, int dimension) const {
        return axes[dimension] == UNIT ? 0 : operand->strides[axes[dimension]];
    }

    // Sorts the dimensions begin .. end-1 so that the one with the least key is walked fastest.
    template <class Key> void sort(int begin, int end, Key key) {
        for (int at = begin + 1; at < end; at++)
            for (int place = at; place > begin && key(place - 1) < key(place); place--)
                std::swap(axes[place - 1], axes[place]);
    }

    // Orders the outer dimensions by how far apart their elements lie in the inputs, and in `out` if it is as
    // large as they are.
    void sort_outer_by_memory();

    // Whether neighbouring groups lie closer in memory than the neighbours within a group.
    bool is_closer_across() const;
};

// The layout that most kernels want.
Layout layout_by_memory(const axf_task &task);

// May queue the upload of a long table.
Frame make_frame(Queue &queue, const Layout &layout);

inline char *origin_of(const axf_operand *tensor) {
    return static_cast<char *>(tensor->memory) + tensor->offset;
}

// Whether the term is the tensor x alone.
inline bool is_only_a_load(const axf_task &task) {
    return task.x->kind == AXF_OPERAND_TENSOR && task.step_count == 0 && !task.mask &&
           !(task.flags & AXF_TASK_SKIP_NAN);
}

// A kernel then needs no interpreter, and so has registers for twice the threads.
inline bool has_plain_term(const axf_task &task) {
    return is_only_a_load(task) && task.x->dtype == task.work_type;
}

inline bool merges_states(const axf_task &task) {
    return task.x->kind == AXF_OPERAND_TENSOR && axf_is_state(task.x->dtype);
}

// Makes a frame move its elements as unsigned integers, so that their bits stay as they are.
void keep_bits(Frame &frame);

// Calls `call` with a value of the type that kernels use for a working type.
template <class Call> void with_working_type(axf_dtype type, Call call) {
    if (type == AXF_FLOAT32)
        // NOLINTNEXTLINE(bugprone-branch-clone): the types differ
        call(float());
    else if (type == AXF_FLOAT64)
        call(double());
    else
        call(uint64_t());
}

} // namespace gpu
