#include "support/random_call.h"

#include "support/harness.h"
#include "support/layer_call.h"

#include <axfold/kit/step.h>
#include <axfold/kit/traits.h>

#include <math.h>

enum { MOST_RANK = 4, MOST_STEPS = 4 };

typedef struct list {
    int64_t count;
    int64_t items[MOST_RANK + 2];
} list;

typedef struct drawing {
    const random_call *call;
    uint64_t state;
    int inputs;
    list shape;
    list axes;
    list kept; /* the shape without the axes */
    list kept_as_ones;
    axf_step steps[MOST_STEPS + 1];
    axf_options options;
} drawing;

static axf_ints ints(const list *numbers) {
    return (axf_ints){numbers->items, numbers->count};
}

static void append(list *numbers, int64_t number) {
    numbers->items[numbers->count++] = number;
}

static int64_t below(drawing *self, int64_t bound) {
    self->state = self->state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(self->state >> 33) % bound;
}

static bool one_in(drawing *self, int64_t chances) {
    return below(self, chances) == 0;
}

static bool has_trait(const drawing *self, int trait) {
    return self->call->operation->traits & trait;
}

static axf_tensor *uniform(drawing *self, axf_ints shape) {
    return axf_uniform(self->call->device, AXF_FLOAT32, shape, (uint64_t)below(self, INT32_MAX));
}

static axf_tensor *mostly_true(drawing *self, list shape) {
    return axf_greater(uniform(self, ints(&shape)), axf_scalar(0.25), NULL);
}

static axf_tensor *indices_below(drawing *self, list shape, int64_t bound) {
    axf_dtype dtype = one_in(self, 2) ? AXF_INT64 : AXF_UINT16;
    return axf_cast(axf_mul(uniform(self, ints(&shape)), axf_scalar((double)bound - 0.01), NULL), dtype,
                    NULL);
}

static axf_tensor *fresh_input(drawing *self, axf_ints shape) {
    const random_call *call = self->call;
    axf_tensor *input = axf_cast(axf_add(uniform(self, shape), axf_scalar(0.5), NULL), call->dtype, NULL);
    return call->on_input ? call->on_input(input, self->inputs++, call->context) : input;
}

/* Floats of this shape, often through a view. */
static axf_tensor *input(drawing *self, list shape) {
    int64_t last = shape.count - 1;
    int64_t axis = shape.count > 0 ? below(self, shape.count) : 0;
    list under = shape;
    switch (shape.count > 0 ? below(self, 9) : -1) {
    case 0: return axf_flip(input(self, shape), AXF_AXES(axis));
    case 1:
        under.items[axis] = 2 * shape.items[axis] + 1;
        return axf_slice(fresh_input(self, ints(&under)), axis, -2, 0, -2);
    case 2: under.items[axis] = 1; return axf_broadcast_to(input(self, under), ints(&shape));
    case 3: {
        list order = {shape.count, {0, 1, 2, 3, 4, 5}};
        order.items[axis] = last;
        order.items[last] = axis;
        under.items[axis] = shape.items[last];
        under.items[last] = shape.items[axis];
        return axf_permute(input(self, under), ints(&order));
    }
    case 4: append(&under, 1); return axf_reshape(fresh_input(self, ints(&under)), ints(&shape));
    default: return fresh_input(self, ints(&shape));
    }
}

/* A shape that broadcasts to this one. */
static list narrowed(drawing *self, list shape, bool may_drop_axes) {
    list narrow = {0};
    int64_t first = may_drop_axes && one_in(self, 3) ? below(self, shape.count + 1) : 0;
    for (int64_t axis = first; axis < shape.count; axis++)
        append(&narrow, one_in(self, 4) ? 1 : shape.items[axis]);
    return narrow;
}

static void draw_shape(drawing *self, int64_t least_rank) {
    int64_t rank = least_rank + below(self, MOST_RANK + 1 - least_rank);
    int64_t room = self->call->most_elements;
    for (int64_t axis = 0; axis < rank; axis++) {
        double even_share = pow((double)room, 1 / (double)(rank - axis));
        int64_t length = 1 + below(self, (int64_t)fmin(2 * even_share + 0.5, (double)room));
        append(&self->shape, length);
        room /= length;
    }
}

static void draw_axes(drawing *self, bool just_one) {
    int64_t rank = self->shape.count;
    int64_t chosen = just_one ? 1 << below(self, rank) : below(self, 1 << rank);
    for (int64_t axis = 0; axis < rank; axis++) {
        bool reduced = chosen >> axis & 1;
        append(reduced ? &self->axes : &self->kept,
               reduced ? axis - rank * below(self, 2) : self->shape.items[axis]);
        append(&self->kept_as_ones, reduced ? 1 : self->shape.items[axis]);
    }
    self->options.axes = ints(&self->axes);
}

typedef struct step_kind {
    axf_op op;
    int operands;
    bool needs_positive;
    bool keeps_positive;
    bool may_hide_nan;
    bool is_singular; /* for some positive values */
    bool is_steep;
} step_kind;

/* What the step does to a few values tells where it is smooth. */
static step_kind kind_of(axf_op op) {
    step_kind kind = {.op = op, .operands = axf_traits_of_step(op)->operands, .keeps_positive = true};
    for (int half = 1; half <= 7; half = 2 * half + 1) {
        const double v = 0.5 * half, a = axf_step_is(op, AXF_TAKES_WHOLE) ? 2 : 0.75;
        kind.keeps_positive &= axf_step_f64(op, v, a, a) > 0;
        kind.is_singular |= isnan(axf_step_f64(op, v, a, a)) || op == AXF_TAN;
        kind.needs_positive |= !(fabs(axf_step_f64(op, 0.5 - v, a, a)) < INFINITY);
    }
    kind.is_steep = op == AXF_EXP || op == AXF_RPOW || op == AXF_EXPM1 || op == AXF_SINH || op == AXF_COSH ||
                    op == AXF_ERFC;
    kind.may_hide_nan = kind.operands > 1 || !isnan(axf_step_f64(op, NAN, 0.75, 0.75));
    return kind;
}

static step_kind step_kinds[AXF_OP_END];

/* Before a test can turn on traps. */
__attribute__((constructor)) static void try_the_steps(void) {
    for (axf_op op = 1; op < AXF_OP_END; op++)
        if (axf_traits_of_step(op) && !axf_step_is(op, AXF_INTEGERS_ONLY))
            step_kinds[op] = kind_of(op);
}

/* Any step on floats that is smooth for positive values, but seldom one that stops the gradient. */
static axf_op draw_op(drawing *self) {
    for (;;) {
        const axf_op op = (axf_op)(1 + below(self, AXF_OP_END - 1));
        if (step_kinds[op].op && !step_kinds[op].is_singular && (!step_is_flat(op) || one_in(self, 6)))
            return op;
    }
}

static axf_step draw_step(drawing *self, const step_kind *kind, bool has_groups) {
    axf_step step = {.op = kind->op};
    list shape = self->shape;
    bool may_drop_axes = true;
    if (kind->operands > 0 && has_groups && one_in(self, 3)) {
        step.operands = AXF_PER_GROUP;
        may_drop_axes = one_in(self, 2);
        shape = may_drop_axes ? self->kept : self->kept_as_ones;
    }
    if (kind->op == AXF_ADD && one_in(self, 4))
        step.operands = AXF_POSITION;
    else if (axf_step_is(kind->op, AXF_TAKES_WHOLE))
        step.a = axf_scalar_int(2 + below(self, 2));
    else if (kind->op == AXF_KEEP)
        step.a = mostly_true(self, shape);
    else if (kind->operands > 0)
        step.a = one_in(self, 5) ? axf_scalar(1.25) : input(self, narrowed(self, shape, may_drop_axes));
    if (kind->operands > 1)
        step.b = input(self, narrowed(self, shape, may_drop_axes));
    return step;
}

static void draw_map(drawing *self, bool has_groups) {
    int32_t count = 0;
    if (self->options.skip_nan) {
        axf_tensor *numbers = mostly_true(self, self->shape);
        self->steps[count++] = (axf_step){.op = AXF_KEEP, .a = numbers, .b = axf_scalar(NAN)};
    }
    bool positive = true;
    bool may_be_large = false;
    for (int64_t left = below(self, MOST_STEPS); left > 0; left--) {
        const step_kind *kind = &step_kinds[draw_op(self)];
        if ((kind->needs_positive && !positive) || (kind->may_hide_nan && self->options.skip_nan) ||
            (kind->is_steep && may_be_large))
            continue;
        self->steps[count] = draw_step(self, kind, has_groups);
        if (kind->op == AXF_MUL && positive && one_in(self, 2))
            self->steps[count] =
                (axf_step){.op = AXF_MUL, .a_from = (int32_t)AXF_AFTER(below(self, count + 1))};
        positive &= kind->keeps_positive;
        may_be_large |= kind->is_steep || kind->op == AXF_POWI || self->steps[count].operands == AXF_POSITION;
        count++;
    }
    self->options.map = (axf_map){self->steps, count, sizeof(axf_step)};
}

/* Where a call that can do so leaves elements out, weighs them, and maps them. */
static void draw_term(drawing *self) {
    axf_options *options = &self->options;
    options->skip_nan = one_in(self, 4);
    if (one_in(self, 3))
        options->where = mostly_true(self, narrowed(self, self->shape, true));
    if (has_trait(self, WITH_WEIGHTS) && one_in(self, 2))
        options->weights = input(self, narrowed(self, self->shape, true));
    if (has_trait(self, WITH_CORRECTION))
        options->correction = 0.25 * (double)(below(self, 3) - 1);
    draw_map(self, true);
}

/* An `out` that is on the tape itself, but is no leaf. */
static axf_tensor *draw_out(drawing *self, list shape) {
    return axf_copy(input(self, shape), NULL);
}

static void maybe_draw_out(drawing *self, list shape) {
    if (has_trait(self, WITHOUT_GRADIENT) || !one_in(self, 3))
        return;
    self->options.out = draw_out(self, shape);
    self->options.accumulate = has_trait(self, WITH_ACCUMULATE) && !one_in(self, 4);
}

static axf_tensor *call_on_groups(drawing *self) {
    family kind = self->call->operation->family;
    draw_shape(self, kind == SCAN);
    draw_axes(self, kind == SCAN);
    draw_term(self);
    self->options.keepdims = kind == REDUCTION && one_in(self, 2);
    self->options.exclusive = kind == SCAN && one_in(self, 2);
    self->options.reverse = kind == SCAN && one_in(self, 2);
    maybe_draw_out(self, kind != REDUCTION        ? self->shape
                         : self->options.keepdims ? self->kept_as_ones
                                                  : self->kept);
    return operation_of(self->call->operation, input(self, self->shape), &self->options);
}

static axf_tensor *call_with_indices(drawing *self) {
    draw_shape(self, 1);
    draw_axes(self, true);
    int64_t axis = (self->axes.items[0] + self->shape.count) % self->shape.count;
    list other = self->shape;
    other.items[axis] = 1 + below(self, self->shape.items[axis] + 2);
    list index_shape = narrowed(self, self->shape, false);
    index_shape.items[axis] = self->shape.items[axis];
    if (one_in(self, 2) || self->call->operation->reduction)
        index_shape = (list){1, {self->shape.items[axis]}};
    axf_tensor *indices = indices_below(self, index_shape, other.items[axis]);
    if (self->call->operation->family == GATHER) {
        maybe_draw_out(self, self->shape);
        return axf_gather(input(self, other), indices, &self->options);
    }
    draw_term(self);
    maybe_draw_out(self, other);
    return operation_run(self->call->operation,
                         (operands){{input(self, self->shape)}, indices, other.items[axis]}, &self->options);
}

/* The shape is that of the products: a batch, then m, k and n. */
static axf_tensor *call_matmul(drawing *self) {
    draw_shape(self, 3);
    list result = self->shape;
    result.count -= 3;
    const int64_t *lengths = self->shape.items + result.count;
    bool is_vector[2];
    axf_tensor *factors[2];
    for (int side = 0; side < 2; side++) {
        is_vector[side] = result.count == 0 && one_in(self, 3);
        list shape = side == 0 ? result : narrowed(self, result, true);
        append(&shape, lengths[is_vector[side] ? 1 : side]);
        if (!is_vector[side])
            append(&shape, lengths[side + 1]);
        factors[side] = input(self, shape);
    }
    for (int side = 0; side < 2; side++)
        if (!is_vector[side])
            append(&result, lengths[2 * side]);
    maybe_draw_out(self, result);
    return operation_run(self->call->operation, (operands){{factors[0], factors[1]}}, &self->options);
}

static axf_tensor *call_elementwise(drawing *self) {
    const operation *called = self->call->operation;
    draw_shape(self, 0);
    maybe_draw_out(self, self->shape);
    operands given = {0};
    const int64_t full = below(self, called->tensor_count);
    for (int at = 0; at < called->tensor_count; at++)
        given.tensors[at] = input(self, at == full ? self->shape : narrowed(self, self->shape, true));
    if (has_trait(self, WITH_MAP_INPUT))
        draw_map(self, false);
    given.map = self->options.map;
    self->options.map = (axf_map){0};
    return operation_run(called, given, &self->options);
}

static axf_tensor *call_other(drawing *self) {
    const operation *called = self->call->operation;
    draw_shape(self, 2);
    if (called->row->options & AXF_OPTION_AXES)
        draw_axes(self, true);
    if (called->row->family == AXF_FAMILY_WINDOW) {
        self->options.skip_nan = one_in(self, 2);
        self->options.correction = has_trait(self, WITH_CORRECTION) && one_in(self, 2);
    }
    operands given = {0};
    for (int at = 0; at < called->tensor_count; at++)
        given.tensors[at] = at == 2 && one_in(self, 2) ? given.tensors[0] : input(self, self->shape);
    return operation_run(called, given, &self->options);
}

static axf_tensor *input_of_layer(void *self, axf_ints shape) {
    list lengths = {0};
    for (int64_t axis = 0; axis < shape.count; axis++)
        append(&lengths, shape.items[axis]);
    return input(self, lengths);
}

/* A layer has up to three long axes, and does more for each element than the others do. */
static axf_tensor *call_layer(drawing *self) {
    const random_call *call = self->call;
    int64_t longest = 2;
    while (longest < 20 && longest * longest * longest < call->most_elements)
        longest++;
    layer_call layer = {call->operation->row, ~self->state, call->device, longest, input_of_layer, self};
    layer_call_draw(&layer);
    self->options.axes = layer.axes;
    axf_tensor *result = layer.row->run(layer.arguments, &self->options);
    if (axf_status_of(result) != AXF_OK || !one_in(self, 3))
        return result;
    self->options.out =
        axf_flip(axf_zeros(call->device, axf_dtype_of(result), axf_shape_of(result)), (axf_ints){0});
    return layer.row->run(layer.arguments, &self->options);
}

static axf_tensor *call_repeating(drawing *self) {
    draw_shape(self, 0);
    draw_axes(self, false);
    draw_map(self, true);
    self->options.keepdims = self->axes.count > 0 && one_in(self, 2);
    axf_tensor *x = input(self, self->options.keepdims ? self->kept_as_ones : self->kept);
    if (self->call->operation->family == ACCUMULATE)
        return axf_accumulate(draw_out(self, self->shape), self->call->operation->op, x, &self->options);
    maybe_draw_out(self, self->shape);
    return axf_broadcast(x, ints(&self->shape), &self->options);
}

axf_tensor *random_call_run(const random_call *call) {
    static axf_tensor *(*const of_family[])(drawing *) = {
        [REDUCTION] = call_on_groups,
        [NORMALISATION] = call_on_groups,
        [SCAN] = call_on_groups,
        [SCATTER] = call_with_indices,
        [GATHER] = call_with_indices,
        [MATMUL] = call_matmul,
        [ELEMENTWISE] = call_elementwise,
        [BROADCAST] = call_repeating,
        [ACCUMULATE] = call_repeating,
        [OTHER] = call_other,
        [LAYER] = call_layer,
    };
    drawing self = {.call = call,
                    .state = operation_seed(call->operation, call->seed),
                    .options.size = sizeof(axf_options)};
    /* Repeats make ties that move together, where only these two rules give the derivative. */
    if (has_trait(&self, WITH_TIES))
        self.options.ties = one_in(&self, 2) ? AXF_TIES_SPLIT : AXF_TIES_FIRST;
    if (has_trait(&self, WITH_EXACT) && one_in(&self, 5))
        self.options.order = AXF_ORDER_EXACT;
    return of_family[call->operation->family](&self);
}
