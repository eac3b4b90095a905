/* A task on its way to one kernel: the order of its dimensions, the grid that covers it, and the kernel's arguments. */
#ifndef OPENCL_LAUNCH_H
#define OPENCL_LAUNCH_H

#include "host/device.h"

/* Not a status of the ABI: the kernel needs a smaller work-group. Nothing has been written to `out`. */
enum { GROUP_TOO_LARGE = -1 };

enum { NO_DIMENSION = -1, CACHE_LINE = 64 };

/* One call of a slot. */
typedef struct request {
    const axf_context *context;
    int32_t group_limit; /* items in a work-group */
} request;

typedef struct launch {
    const axf_context *context;
    const axf_task *task;
    kernel_key key;
    frame frame;
    const axf_operand *operands[MOST_OPERANDS];
    /* The task's dimension for each of the kernel's, or NO_DIMENSION for one of length 1. */
    int32_t dimensions[AXF_MAX_TASK_RANK + 1];
    void *scratch[2];
    uint64_t scratch_bytes[2];
} launch;

/* With the task's own order of dimensions. `source` is one of FROM_TERM and so on. */
void launch_begin(launch *self, const request *from, const axf_task *task, kernel_shape shape,
                  int32_t source);

/* Gives back its scratch, and returns `status`. */
axf_status launch_end(launch *self, axf_status status);

axf_status launch_take_scratch(launch *self, int which, int64_t count, int64_t bytes_each);

/* Queues frame.groups work-groups. It may be called again, with another frame. */
axf_status launch_run(launch *self);

/* ---- Dimensions, numbered as the kernel has them ------------------------------------------------------- */

int64_t length_of(const launch *self, int32_t dimension);
int64_t stride_of(const launch *self, int32_t operand, int32_t dimension);
int64_t count_of(const launch *self, int32_t first, int32_t end);

/* The bytes of cache lines that a step along it brings in, over the tensors from `first_operand` on. */
int64_t cost_of(const launch *self, int32_t first_operand, int32_t dimension);

/* Orders the outer dimensions first .. end-1 by that cost, with the cheapest last. */
void order_by_cost(launch *self, int32_t first_operand, int32_t first, int32_t end);

/* Moves those of first .. end-1 along which `operand` moves to the front, and returns where the others begin. */
int32_t move_varying_forward(launch *self, int32_t operand, int32_t first, int32_t end);

/* ---- The grid ------------------------------------------------------------------------------------------ */

/* Whether a work-group is one item, whose loops are the vectors. */
static inline bool is_serial(const launch *self) {
    return self->key.group_size == 1;
}

static inline int64_t divide_up(int64_t number, int64_t divisor) {
    return (number - 1) / divisor + 1;
}

static inline int64_t least(int64_t one, int64_t other) {
    return one < other ? one : other;
}

/* The least n with 2^n >= number. */
static inline int32_t log2_up(int64_t number) {
    return number > 1 ? 64 - __builtin_clzll((uint64_t)number - 1) : 0;
}

/* About how many items keep the device busy. */
int64_t items_wanted(const launch *self);

int64_t strip_count(const launch *self);

/* The lanes for `parts` of each strip. By columns, neighbouring items first take up to 64 neighbouring strips. */
int32_t log_lanes_for(const launch *self, int64_t parts);

/* Covers that many parts of each strip with work-groups. An item has about `elements_each` of each group to do. */
void cover(launch *self, int64_t parts, int32_t log_lanes, int64_t elements_each);

#endif
