/* The subtrees of a piece that has many runs.
 *
 * Each run starts at another place in the tree, so each has other subtrees. But up to a level `top`, they depend only
 * on the start's remainder by 2^top, which repeats along each outer axis. The runs with one remainder are a class, and
 * a strided view of the piece. A task folds one subtree of every run of a class, or all of those at the top level:
 *
 *     top = 2     run 0   |. . . .|. . . .|. .|.|
 *                 run 1   |.|. . . .|. . . .|. .|       a period of 2: two classes
 *                 run 2   |. . . .|. . . .|. .|.|
 *
 * A forest joins those into the higher ones. A higher `top` means more tasks and fewer joins, and changes no bit. */
#include "partial/part.h"

#include <math.h>

typedef struct folding {
    call *call;
    const job *reduce;
    int64_t rank;
    axis_set outer, inner;
    int64_t numbers[AXF_MAX_RANK]; /* form_number_stride */
    int64_t length;                /* of a run */
    int top;
    int64_t periods[AXF_MAX_RANK];
    int64_t remainders[AXF_MAX_RANK]; /* the first run of the class */

    /* For each source that is a tensor, of which `out` is the pool. */
    const axf_tensor *tensors[JOB_MOST_SOURCES];
    int64_t strides[JOB_MOST_SOURCES][AXF_MAX_RANK];
    int64_t run_strides[JOB_MOST_SOURCES];
    bool is_flat; /* each of them has one stride along a run */
} folding;

static void line_up(folding *self, int number) {
    const source *operand = job_source(self->reduce, number);
    const axf_tensor *tensor = self->tensors[number] = operand->tensor;
    int64_t own = tensor ? tensor->shape.count : 0;
    int64_t inside = 1;
    for (int64_t axis = self->rank - 1; axis >= 0; axis--) {
        bool varies = has_axis(operand->along, axis) && own > 0 && tensor->shape.items[--own] > 1;
        int64_t stride = self->strides[number][axis] = varies ? tensor->strides[own] : 0;
        int64_t length = self->reduce->shape.items[axis];
        if (!has_axis(self->inner, axis) || length == 1)
            continue;
        if (inside == 1)
            self->run_strides[number] = stride;
        self->is_flat &= stride % inside == 0 && stride / inside == self->run_strides[number];
        inside *= length;
    }
}

static int64_t period(const folding *self, int64_t axis, int top) {
    int level = top - __builtin_ctzll((uint64_t)self->numbers[axis]);
    int64_t repeats = level > 0 ? (int64_t)1 << level : 1;
    int64_t length = self->reduce->shape.items[axis];
    return repeats < length ? repeats : length;
}

static int choose_top(const folding *self, int64_t runs, int64_t groups) {
    /* In about a nanosecond each. */
    const double task_cost = 2000;
    const double join_cost = 15 + 3 * (double)groups;
    int best = 0;
    double least = INFINITY;
    for (int top = 0; self->length >> top > 0; top++) {
        double whole = (double)(self->length >> top);
        double tasks = top + (self->is_flat ? 1 : whole);
        for (int64_t axis = 0; axis < self->rank; axis++)
            tasks *= has_axis(self->outer, axis) ? (double)period(self, axis, top) : 1;
        double cost = tasks * task_cost + (double)runs * whole * join_cost;
        best = cost < least ? top : best;
        least = cost < least ? cost : least;
    }
    return best;
}

/* `count` subtrees of `length` elements, from element `first` of each run of the class, into its slots from `slot` on.
 * The job has two more axes, for the subtrees and for their elements. */
static void fold_subtrees(const folding *self, int64_t first, int64_t length, int64_t count, int64_t slot) {
    int64_t rank = self->rank;
    dimensions shape = {.count = rank + 2};
    for (int64_t axis = 0; axis < rank; axis++) {
        int64_t left = self->reduce->shape.items[axis] - self->remainders[axis];
        bool is_replaced = self->is_flat && has_axis(self->inner, axis);
        shape.items[axis] = is_replaced ? 1 : (left + self->periods[axis] - 1) / self->periods[axis];
    }
    shape.items[rank] = count;
    shape.items[rank + 1] = self->is_flat ? length : 1;
    job work;
    job_copy(&work, self->reduce);
    work.shape = list_of(&shape);
    work.group = self->inner | (axis_set)1 << (rank + 1);
    work.first = self->is_flat ? 0 : first;
    work.count = self->is_flat ? 0 : length;
    dimensions out_shape;
    job_out_shape(&out_shape, &work, true);

    axf_scope *views = axf_scope_begin();
    for (int number = 0; number < job_source_count(&work); number++) {
        if (!self->tensors[number])
            continue;
        int64_t unit = number == 0 || self->is_flat ? self->run_strides[number] : 0;
        int64_t shift = (number == 0 ? slot : first) * unit;
        int64_t strides[AXF_MAX_TASK_RANK];
        for (int64_t axis = 0; axis < rank; axis++) {
            shift += self->remainders[axis] * self->strides[number][axis];
            strides[axis] = self->periods[axis] * self->strides[number][axis];
        }
        strides[rank] = number == 0 ? unit : length * unit;
        strides[rank + 1] = unit;
        axf_tensor *view =
            tensor_view(self->tensors[number], shift, list_of(number == 0 ? &out_shape : &shape), strides);
        *job_source(&work, number) = from_tensor(call_take(self->call, view), ALL_AXES);
    }
    call_run(self->call, &work);
    axf_scope_end(views);
}

static void fold_class(const folding *self, int64_t start) {
    for (int64_t axis = 0; axis < self->rank; axis++)
        start += self->remainders[axis] * self->numbers[axis];
    for (int64_t first = 0, slot = 0; first < self->length && call_ok(self->call);) {
        int level = subtree_level(start + first, start + self->length, self->top);
        int64_t count = self->is_flat && level == self->top ? (self->length - first) >> level : 1;
        fold_subtrees(self, first, (int64_t)1 << level, count, slot);
        first += count << level;
        slot += count;
    }
}

static bool next_class(folding *self) {
    for (int64_t axis = self->rank - 1; axis >= 0; axis--) {
        if (++self->remainders[axis] < self->periods[axis])
            return true;
        self->remainders[axis] = 0;
    }
    return false;
}

/* Each run has `room` slots, of which it may leave some unused. */
static void line_up_pool(folding *self, const axf_tensor *pool, int64_t room, int64_t groups) {
    int64_t runs[AXF_MAX_TASK_RANK];
    strides_row_major(runs, self->reduce->shape, self->outer);
    strides_row_major(self->strides[0], self->reduce->shape, ~self->reduce->group);
    for (int64_t axis = 0; axis < self->rank; axis++)
        self->strides[0][axis] += runs[axis] * room * groups;
    self->tensors[0] = pool;
    self->run_strides[0] = groups;
}

void part_fold_runs(call *self, const form *own, const part *piece, const channel *by, const block *packed,
                    const job *reduce) {
    run_cursor runs = box_runs(own, piece->box);
    int64_t groups = box_groups(own, piece->box);
    axis_set outer = own->group & every_axis(box_cut_axis(own, piece->box));
    folding plan = {.call = self,
                    .reduce = reduce,
                    .rank = own->rank,
                    .outer = outer,
                    .inner = own->group & ~outer,
                    .length = runs.length,
                    .is_flat = true};
    for (int number = 1; number < job_source_count(reduce); number++)
        line_up(&plan, number);
    for (int axis = 0; axis < own->rank; axis++)
        plan.numbers[axis] = form_number_stride(own, axis);
    plan.top = choose_top(&plan, runs.count, groups);
    for (int axis = 0; axis < own->rank; axis++)
        plan.periods[axis] = has_axis(outer, axis) ? period(&plan, axis, plan.top) : 1;

    int64_t whole = runs.length >> plan.top;
    int64_t room = whole + 2 * (int64_t)plan.top;
    axf_scope *temporaries = axf_scope_begin();
    forest trees;
    if (forest_begin(self, &trees, own, piece->box, by->state, runs.count * room, runs.count * (whole - 1),
                     packed->depth)) {
        line_up_pool(&plan, trees.pool, room, groups);
        do
            fold_class(&plan, runs.start);
        while (call_ok(self) && next_class(&plan));
        for (; runs.at < runs.count; run_cursor_next(&runs))
            forest_add(&trees, runs.start, runs.start + runs.length, plan.top, runs.at * room);
        forest_join(self, &trees, by);
        forest_take(self, &trees, 0, packed->states);
    }
    axf_scope_end(temporaries);
}
