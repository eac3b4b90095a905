#include "ops/carry.h"

static bool has_level(const carry *so_far, int level) {
    return so_far->count >> level & 1;
}

/* The length of the largest whole subtree that can come next. */
static int64_t next_length(const carry *so_far, int64_t left) {
    int64_t length = (int64_t)1 << (63 - __builtin_clzll((uint64_t)left));
    return so_far->count % length == 0 ? length : so_far->count & -so_far->count;
}

static bool keeps_exponents(const job *work) {
    return work->fold == AXF_FOLD_PROD && axf_is_float(work->work_type);
}

static axf_op joining_op(const job *work) {
    return work->fold == AXF_FOLD_PROD ? AXF_MUL : AXF_ADD;
}

/* The bytes at `offset` in each element of a tensor, as a dtype that is no wider. */
static axf_tensor *field_of(call *self, const axf_tensor *whole, size_t offset, axf_dtype dtype) {
    if (!call_ok(self))
        return &tensor_out_of_memory;
    int64_t width = (int64_t)axf_dtype_size(dtype);
    int64_t strides[AXF_MAX_TASK_RANK];
    for (int64_t axis = 0; axis < whole->shape.count; axis++)
        strides[axis] = whole->strides[axis] * dtype_bytes(whole->dtype) / width;
    return call_take(self, tensor_new(whole->device, whole->storage, whole->offset + (int64_t)offset, dtype,
                                      whole->shape, strides));
}

static subtree subtree_in(call *self, const job *fold, const axf_tensor *states) {
    return (subtree){field_of(self, states, 0, fold->work_type),
                     keeps_exponents(fold) ? field_of(self, states, offsetof(axf_pair, number), AXF_INT64)
                                           : NULL};
}

/* Runs a fold into a new tensor, unrounded. */
static subtree compute_subtree(call *self, job *work) {
    axf_dtype state = keeps_exponents(work) ? AXF_STATE_PAIR : work->work_type;
    return subtree_in(self, work, call_compute(self, work, state).tensor);
}

/* ---- The counter --------------------------------------------------------------------------------------- */

static subtree join(call *self, const job *fold, subtree left, subtree right) {
    job work;
    job_begin(&work, self->device, left.value->shape, fold->work_type, from_tensor(left.value, ALL_AXES));
    job_step1(&work, joining_op(fold), from_tensor(right.value, ALL_AXES));
    if (!keeps_exponents(fold)) {
        call_run_into(self, from_tensor(right.value, ALL_AXES), &work);
        return right;
    }
    /* The product of a group of one normalises the significand. */
    job_reduce(&work, AXF_FOLD_PROD);
    subtree both = compute_subtree(self, &work);
    job_begin(&work, self->device, left.value->shape, AXF_INT64, from_tensor(both.exponent, ALL_AXES));
    job_step1(&work, AXF_ADD, from_tensor(left.exponent, ALL_AXES));
    job_step1(&work, AXF_ADD, from_tensor(right.exponent, ALL_AXES));
    call_run_into(self, work.x, &work);
    return both;
}

static void drop(subtree *root) {
    axf_free(root->value);
    axf_free(root->exponent);
    *root = (subtree){0};
}

static void hold(const call *self, carry *so_far, subtree root, int level, int64_t length) {
    if (!call_ok(self))
        return;
    so_far->levels[level] = (subtree){axf_keep(root.value), root.exponent ? axf_keep(root.exponent) : NULL};
    so_far->count += length;
}

void carry_resume(call *self, carry *so_far, const job *fold, const axf_tensor *states, int64_t length) {
    hold(self, so_far, subtree_in(self, fold, states), __builtin_ctzll((uint64_t)length), length);
}

/* `reduce` folds the next `length` elements. */
static void push(call *self, carry *so_far, job *reduce, int64_t length) {
    axf_scope *temporaries = axf_scope_begin();
    subtree top = compute_subtree(self, reduce);
    int level = __builtin_ctzll((uint64_t)length);
    for (; has_level(so_far, level) && call_ok(self); level++) {
        top = join(self, reduce, so_far->levels[level], top);
        drop(&so_far->levels[level]);
    }
    hold(self, so_far, top, level, length);
    axf_scope_end(temporaries);
}

void carry_clear(carry *so_far) {
    for (int level = 0; level < CARRY_LEVELS; level++)
        drop(&so_far->levels[level]);
    so_far->count = 0;
}

/* Appends a step for each level, and leaves room for two more. Where they do not all fit, the job's x holds the value
 * meanwhile. */
static void join_levels(call *self, job *work, const carry *so_far, axf_op op, bool exponents) {
    for (int level = 0; level < CARRY_LEVELS; level++) {
        if (!has_level(so_far, level))
            continue;
        if (work->step_count == AXF_MAX_TASK_STEPS - 2) {
            call_run_into(self, work->x, work);
            work->step_count = 0;
        }
        const subtree *root = &so_far->levels[level];
        job_step1(work, op, from_tensor(exponents ? root->exponent : root->value, ~work->group));
    }
}

/* ---- Sums ---------------------------------------------------------------------------------------------- */

void carry_add(call *self, carry *so_far, const job *sum) {
    int64_t count = shape_size_along(sum->shape, sum->group);
    for (int64_t done = 0, length; done < count && call_ok(self); done += length) {
        length = next_length(so_far, count - done);
        job block;
        job_copy(&block, sum);
        block.first = done;
        block.count = length < count ? length : 0;
        push(self, so_far, &block, length);
    }
}

void carry_total(call *self, const carry *so_far, const job *term, source total) {
    job work;
    job_begin_per_group(&work, term, from_number(0));
    call_run_into(self, total, &work);
    work.x = total;
    join_levels(self, &work, so_far, AXF_ADD, false);
    call_run(self, &work);
}

/* ---- Scans --------------------------------------------------------------------------------------------- */

/* Room for a piece's elements on their way, made when it is first needed. */
typedef struct workspace {
    source states;
    subtree local;
    source exponents;
    source scales[2];
} workspace;

static source new_elements(call *self, const job *scan, axf_dtype dtype) {
    return from_tensor(call_new(self, dtype, scan->shape), ALL_AXES);
}

static void prepare(call *self, workspace *room, const job *scan) {
    bool pairs = keeps_exponents(scan);
    axf_dtype dtype = pairs ? AXF_STATE_PAIR : scan->work_type;
    room->states = scan->out.tensor->dtype == dtype ? scan->out : new_elements(self, scan, dtype);
    room->local.value = field_of(self, room->states.tensor, 0, scan->work_type);
    if (!pairs)
        return;
    room->local.exponent = field_of(self, room->states.tensor, offsetof(axf_pair, number), AXF_INT64);
    room->exponents = new_elements(self, scan, AXF_INT16);
    for (int at = 0; at < 2; at++)
        room->scales[at] = new_elements(self, scan, scan->work_type == AXF_FLOAT32 ? AXF_INT32 : AXF_INT64);
}

static void begin_integers(job *work, const job *scan, source x) {
    job_begin_like(work, scan, x);
    work->work_type = AXF_INT64;
}

static void clamp(job *work, int64_t lowest, int64_t highest) {
    job_step1(work, AXF_MAX, from_integer(lowest));
    job_step1(work, AXF_MIN, from_integer(highest));
}

/* Multiplies by 2 to the whole exponent, in two factors that are built from their bits. The significands' product is
 * at least 2^-53 and below 1, so it needed no normalising, the first factor is exact, and only the second rounds. */
static void scale(call *self, job *product, const carry *so_far, const workspace *room, const job *scan) {
    enum { LOWEST_EXACT = -64 };
    bool single = scan->work_type == AXF_FLOAT32;
    int64_t bias = single ? 127 : 1023;
    job work;
    begin_integers(&work, scan, from_tensor(room->local.exponent, ALL_AXES));
    join_levels(self, &work, so_far, AXF_ADD, true);
    clamp(&work, INT16_MIN, INT16_MAX);
    call_run_into(self, room->exponents, &work);
    for (int at = 0; at < 2; at++) {
        begin_integers(&work, scan, room->exponents);
        clamp(&work, LOWEST_EXACT, bias);
        if (at == 1) {
            job_step1(&work, AXF_RSUB, room->exponents);
            clamp(&work, 1 - bias, bias);
        }
        job_step1(&work, AXF_ADD, from_integer(bias));
        job_step1(&work, AXF_MUL, from_integer((int64_t)1 << (single ? 23 : 52)));
        call_run_into(self, room->scales[at], &work);
        job_step1(product, AXF_MUL,
                  from_tensor(field_of(self, room->scales[at].tensor, 0, scan->work_type), ALL_AXES));
    }
}

/* The job's window is the next whole subtree. */
static void scan_after(call *self, const carry *so_far, workspace *room, const job *scan) {
    if (!room->states.tensor)
        prepare(self, room, scan);
    job work;
    job_copy(&work, scan);
    call_run_into(self, room->states, &work);
    job_begin_like(&work, scan, from_tensor(room->local.value, ALL_AXES));
    join_levels(self, &work, so_far, joining_op(scan), false);
    if (keeps_exponents(scan))
        scale(self, &work, so_far, room, scan);
    call_run_into(self, scan->out, &work);
}

void carry_scan(call *self, carry *so_far, const job *scan) {
    int axis = scan->group ? __builtin_ctzll(scan->group) : 0;
    int64_t count = shape_size_along(scan->shape, scan->group);
    workspace room = {0};
    window part = {0};
    for (int64_t each = 0; each < scan->shape.count; each++)
        part.length[each] = scan->shape.items[each];
    for (int64_t done = 0; done < count && call_ok(self); done += part.length[axis]) {
        part.length[axis] = next_length(so_far, count - done);
        part.start[axis] = scan->reverse ? count - done - part.length[axis] : done;
        job block;
        job_copy(&block, scan);
        block.window = &part;
        if (so_far->count == 0)
            call_run(self, &block);
        else
            scan_after(self, so_far, &room, &block);
        /* A whole subtree has the same root from either end. */
        block.kernel = AXF_KERNEL_REDUCE;
        block.flags &= ~(uint32_t)AXF_TASK_EXCLUSIVE;
        block.reverse = false;
        push(self, so_far, &block, part.length[axis]);
    }
}
