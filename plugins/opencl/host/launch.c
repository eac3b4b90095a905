#include "host/launch.h"

#include "host/abilities.h"

#include <stdatomic.h>

enum {
    INTERPRETING_GROUP = 64,
    /* Some drivers count a launch's items in 32 bits, and PoCL compiles a kernel again for a wider grid. */
    MOST_GROUPS = 1 << 15,
    /* On a CPU, what is worth a call of a work-group. */
    SERIAL_ELEMENTS = 1 << 14,
    MOST_WORDS =
        (AXF_MAX_TASK_RANK + 1) * (MOST_OPERANDS + 1) + STRIDE_WORDS * MOST_OPERANDS + AXF_MAX_TASK_STEPS
};

static_assert(sizeof(frame) + (3 + MOST_OPERANDS) * sizeof(cl_mem) <= MOST_ARGUMENT_BYTES,
              "a kernel's arguments are more than every device takes");
static_assert(MOST_OPERANDS == X + AXF_MAX_TERM_INPUTS, "an input has no buffer");

/* ---- From a task --------------------------------------------------------------------------------------- */

static void set_extra(launch *self) {
    const axf_task *task = self->task;
    task_traits *own = &self->frame.traits;
    const axf_operand *bias = task->size >= offsetof(axf_task, bias) + sizeof(void *) ? task->bias : NULL;
    const axf_operand *extra = task->index ? task->index : bias ? bias : task->divisor;
    if (!(self->operands[EXTRA] = extra))
        return;
    const bool is_tensor = extra->kind == AXF_OPERAND_TENSOR;
    own->extra = task->index ? INDEX : bias ? BIAS : is_tensor ? DIVISOR_TENSOR : DIVISOR_IMMEDIATE;
    own->extra_dtype = is_tensor ? extra->dtype : 0;
}

static void set_inputs(launch *self) {
    const axf_task *task = self->task;
    task_traits *own = &self->frame.traits;
    const axf_term_key *term = &self->key.term;
    if (own->source == FROM_TERM) {
        axf_term_key_of(task, &self->key.term, self->operands + X);
        own->operand_count = X + term->input_count;
        own->step_count = term->step_count;
        own->random = term->random;
        own->mask = term->mask;
        own->nan_test = term->nan_test;
        return;
    }
    self->operands[X] = task->x;
    own->x_dtype = task->x->dtype;
    own->operand_count = X + 1;
    if (own->source == FROM_PRODUCTS) {
        self->operands[own->operand_count++] = axf_task_step_at(task, 0)->a;
        own->a_dtype = self->operands[A]->dtype;
    }
}

static bool is_large(const axf_task *task, uint64_t threshold) {
    uint64_t elements = 1;
    for (int32_t dimension = 0; dimension < task->rank; dimension++)
        if (__builtin_mul_overflow(elements, (uint64_t)task->shape[dimension], &elements))
            elements = UINT64_MAX;
    return elements > threshold;
}

void launch_begin(launch *self, const request *from, const axf_task *task, kernel_shape shape,
                  int32_t source) {
    const device *on = device_of(from->context);
    memset(self, 0, sizeof *self);
    self->context = from->context;
    self->task = task;
    self->operands[OUT] = task->out;

    /* A sort has no term. Interpreting kernels have a GPU's form everywhere, as no loop of theirs vectorises. */
    kernel_key *key = &self->key;
    key->shape = (int32_t)shape;
    key->is_compiled = shape != SHAPE_SORT && is_large(task, on->compile_above);
    key->has_float64 = (on->abilities & FLOAT64) != 0;
    key->group_size = !key->is_compiled        ? (int32_t)least(from->group_limit, INTERPRETING_GROUP)
                      : on->properties->is_cpu ? 1
                                               : from->group_limit;
    const cl_uint lanes = on->properties->vector_floats;
    key->vector_floats = !key->is_compiled || !is_serial(self) ? 0 : lanes >= 16 ? 16 : lanes >= 8 ? 8 : 4;
    key->run = 8;
    key->width = 1;

    frame *own = &self->frame;
    own->traits = (task_traits){.source = source,
                                .op = task->kernel == AXF_KERNEL_ACCUMULATE ? task->op : 0,
                                .work_type = task->work_type,
                                .fold = shape == SHAPE_MAP ? 0 : task->fold,
                                .fold_type = task->fold_type,
                                .flags = (int32_t)task->flags,
                                .outer_rank = task->rank - task->group_rank,
                                .rank = task->rank,
                                .out_dtype = task->out->dtype};
    for (int32_t dimension = 0; dimension < task->rank; dimension++)
        self->dimensions[dimension] = dimension;
    if (task->group_rank == 0)
        self->dimensions[own->traits.rank++] = NO_DIMENSION;
    set_extra(self);
    set_inputs(self);
    own->outer_count = count_of(self, 0, own->traits.outer_rank);
    own->count = count_of(self, own->traits.outer_rank, own->traits.rank);
    own->index_base = task->index_base;
    own->extent = task->extent;
    own->identity = task->identity;
}

axf_status launch_take_scratch(launch *self, int which, int64_t count, int64_t bytes_each) {
    const axf_host *host = self->context->host;
    if (__builtin_mul_overflow((uint64_t)count, (uint64_t)bytes_each, &self->scratch_bytes[which]))
        return host->fail(AXF_ERROR_MEMORY, "a task needs over 2^64 bytes of scratch");
    self->scratch[which] = host->acquire_scratch(self->context, self->scratch_bytes[which]);
    return self->scratch[which] ? AXF_OK : AXF_ERROR_MEMORY;
}

axf_status launch_end(launch *self, axf_status status) {
    for (int which = 0; which < 2; which++)
        if (self->scratch[which])
            self->context->host->release_scratch(self->context, self->scratch[which],
                                                 self->scratch_bytes[which]);
    return status;
}

/* ---- Dimensions ---------------------------------------------------------------------------------------- */

int64_t length_of(const launch *self, int32_t dimension) {
    return self->dimensions[dimension] == NO_DIMENSION ? 1 : self->task->shape[self->dimensions[dimension]];
}

int64_t stride_of(const launch *self, int32_t operand, int32_t dimension) {
    const axf_operand *of = self->operands[operand];
    const bool moves = of && of->kind != AXF_OPERAND_IMMEDIATE && self->dimensions[dimension] != NO_DIMENSION;
    return moves ? of->strides[self->dimensions[dimension]] : 0;
}

int64_t count_of(const launch *self, int32_t first, int32_t end) {
    int64_t count = 1;
    for (int32_t dimension = first; dimension < end; dimension++)
        count *= length_of(self, dimension);
    return count;
}

int64_t cost_of(const launch *self, int32_t first_operand, int32_t dimension) {
    int64_t cost = 0;
    if (length_of(self, dimension) == 1)
        return INT32_MAX;
    for (int32_t operand = first_operand; operand < self->frame.traits.operand_count; operand++) {
        const axf_operand *of = self->operands[operand];
        if (of && of->kind == AXF_OPERAND_TENSOR)
            cost +=
                least(llabs(stride_of(self, operand, dimension)) * axf_element_bytes(of->dtype), CACHE_LINE);
    }
    return cost;
}

static void swap_with_previous(launch *self, int32_t dimension) {
    const int32_t own = self->dimensions[dimension];
    self->dimensions[dimension] = self->dimensions[dimension - 1];
    self->dimensions[dimension - 1] = own;
}

void order_by_cost(launch *self, int32_t first_operand, int32_t first, int32_t end) {
    for (int32_t next = first + 1; next < end; next++)
        for (int32_t at = next;
             at > first && cost_of(self, first_operand, at - 1) < cost_of(self, first_operand, at); at--)
            swap_with_previous(self, at);
}

int32_t move_varying_forward(launch *self, int32_t operand, int32_t first, int32_t end) {
    for (int32_t next = first; next < end; next++)
        if (stride_of(self, operand, next) != 0) {
            for (int32_t at = next; at > first; at--)
                swap_with_previous(self, at);
            first++;
        }
    return first;
}

/* ---- The grid ------------------------------------------------------------------------------------------ */

int64_t items_wanted(const launch *self) {
    const properties *of = device_of(self->context)->properties;
    return (int64_t)of->compute_units * (of->is_cpu ? 4 * self->key.group_size : 2048);
}

int64_t strip_count(const launch *self) {
    const int64_t length = length_of(self, self->frame.traits.outer_rank - 1);
    return self->frame.outer_count / length * divide_up(length, self->key.width);
}

int32_t log_lanes_for(const launch *self, int64_t parts) {
    const int32_t log_items = log2_up(self->key.group_size);
    const int64_t log_across =
        self->frame.by_columns ? least(log2_up(least(strip_count(self), 64)), log_items) : 0;
    return (int32_t)least(log_items - log_across, log2_up(parts));
}

void cover(launch *self, int64_t parts, int32_t log_lanes, int64_t elements_each) {
    frame *own = &self->frame;
    own->parts = parts;
    own->log_lanes = log_lanes;
    own->strips = strip_count(self);
    own->groups =
        divide_up(own->strips, self->key.group_size >> log_lanes) * divide_up(parts, 1 << log_lanes);
    const int64_t width = least(self->key.width, length_of(self, own->traits.outer_rank - 1));
    own->repeats = is_serial(self) ? (int32_t)divide_up(SERIAL_ELEMENTS, elements_each * width + 16) : 1;
}

/* ---- Arguments ----------------------------------------------------------------------------------------- */

static int64_t offset_word(const launch *self, int32_t operand, int kind) {
    const axf_operand *of = self->operands[operand];
    if (kind != AXF_OPERAND_IMMEDIATE)
        return of->offset;
    return operand == EXTRA && !self->key.has_float64 ? axf_value_f32((float)of->value.f64).i64
                                                      : of->value.i64;
}

/* As frame.h shows. Returns their number. */
static size_t write_words(const launch *self, int64_t *words) {
    const task_traits *own = &self->frame.traits;
    int64_t *next = words;
    for (int32_t dimension = 0; dimension < own->rank; dimension++)
        *next++ = length_of(self, dimension);
    for (int32_t operand = 0; operand < own->operand_count; operand++) {
        const axf_operand *of = self->operands[operand];
        const bool is_input = operand >= X && own->source == FROM_TERM;
        const int kind = !of ? 0 : is_input ? self->key.term.inputs[operand - X].kind : of->kind;
        *next++ = of ? kind | of->dtype << 8 : 0;
        *next++ = of ? offset_word(self, operand, kind) : 0;
        for (int32_t dimension = 0; dimension < own->rank; dimension++)
            *next++ = stride_of(self, operand, dimension);
    }
    static_assert(sizeof(axf_term_step) == sizeof *words, "a step is not one word");
    const size_t steps = self->key.is_compiled ? 0 : (size_t)own->step_count;
    memcpy(next, self->key.term.steps, steps * sizeof *words);
    return (size_t)(next - words) + steps;
}

static kernel_key finish_key(const launch *self) {
    kernel_key key = self->key;
    if (!key.is_compiled) {
        memset(&key.term, 0, sizeof key.term);
        return key;
    }
    key.traits = self->frame.traits;
    const int32_t innermost = (key.width > 1 ? key.traits.outer_rank : key.traits.rank) - 1;
    for (int32_t operand = 0; operand < key.traits.operand_count; operand++) {
        key.unit_strides |= (uint64_t)(stride_of(self, operand, innermost) == 1) << operand;
        key.zero_strides |= (uint64_t)(stride_of(self, operand, innermost) == 0) << operand;
    }
    return key;
}

static cl_int set_arguments(const launch *self, const built_kernel *built, cl_mem more_words) {
    void *buffers[3 + MOST_OPERANDS] = {more_words, self->scratch[0], self->scratch[1]};
    for (int32_t operand = 0; operand < self->frame.traits.operand_count; operand++)
        if (self->operands[operand] && self->operands[operand]->kind == AXF_OPERAND_TENSOR)
            buffers[3 + operand] = self->operands[operand]->memory;
    cl_int error = cl.SetKernelArg(built->kernel, 0, sizeof self->frame, &self->frame);
    for (int32_t at = 0; error == CL_SUCCESS && at < 3 + buffer_count(&built->key); at++)
        error = cl.SetKernelArg(built->kernel, (cl_uint)at + 1, sizeof(cl_mem), (const void *)&buffers[at]);
    return error;
}

static cl_int enqueue(launch *self, const built_kernel *built, cl_mem more_words) {
    queue *own = &device_of(self->context)->queue;
    const int64_t groups = divide_up(self->frame.groups, self->frame.repeats);
    cl_int error = CL_SUCCESS;
    for (int64_t first = 0; first < groups && error == CL_SUCCESS; first += MOST_GROUPS) {
        const size_t items = (size_t)self->key.group_size;
        const size_t global[] = {items, (size_t)least(groups - first, MOST_GROUPS)}, local[] = {items, 1};
        self->frame.first_group = first;
        cl_event *done = queue_begin(own);
        if ((error = set_arguments(self, built, more_words)) == CL_SUCCESS)
            error =
                cl.EnqueueNDRangeKernel(own->native, built->kernel, 2, NULL, global, local, 0, NULL, done);
        error = queue_end(own, error, NULL);
    }
    return error;
}

static axf_status send(launch *self, const built_kernel *built) {
    int64_t words[MOST_WORDS];
    const size_t count = write_words(self, words);
    memcpy(self->frame.words, words, (count < FRAME_WORDS ? count : FRAME_WORDS) * sizeof *words);
    cl_int error = CL_SUCCESS;
    cl_mem more = NULL;
    if (count > FRAME_WORDS)
        more = cl.CreateBuffer(device_of(self->context)->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                               (count - FRAME_WORDS) * sizeof *words, words + FRAME_WORDS, &error);
    if (error == CL_SUCCESS)
        error = enqueue(self, built, more);
    if (more)
        (void)cl.ReleaseMemObject(more);
    return driver_check(self->context->host, error, "queue a kernel");
}

axf_status launch_run(launch *self) {
    device *on = device_of(self->context);
    const axf_host *host = self->context->host;
    const kernel_key key = finish_key(self);
    built_kernel *built = NULL;
    axf_status status = cache_acquire(&on->kernels, host, on->context, on->properties, &key, &built);
    if (status != AXF_OK)
        return status;
    status = built->fits ? send(self, built) : GROUP_TOO_LARGE;
    /* PoCL finishes compiling at the first launch, on a thread of its own, which must not meet the program's exit. */
    if (status == AXF_OK && on->properties->is_cpu && !atomic_exchange(&built->has_run, true))
        (void)cl.Finish(on->queue.native);
    cache_release(built);
    return status;
}
