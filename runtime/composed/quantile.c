/* Quantiles. Every method comes down to a position in each group's ascending order, which counts from 0 and may have a
 * fraction. One sort job picks the two neighbours of each position, and the result lies between them.
 *
 *     groups       (n, kept axes..)        x, with each group along the first axis
 *     positions    (quantiles, kept..)
 *     neighbours   (2 quantiles, kept..)   all the lower ones, and then all the upper ones
 *
 * Kept axes of length 1 are left out, so that these ranks are within the limit. */
#include "autodiff/expression.h"
#include "ops/term.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { FIRST_AXIS = 1 };

/* Where a method is continuous in q, its position is n·q + (alpha + q·(1 - alpha - beta)) - 1. */
static const struct plotting {
    bool is_continuous;
    double alpha, beta;
} plottings[] = {
    [AXF_QUANTILE_LINEAR] = {true, 1, 1},
    [AXF_QUANTILE_INTERPOLATED_INVERTED_CDF] = {true, 0, 1},
    [AXF_QUANTILE_HAZEN] = {true, 0.5, 0.5},
    [AXF_QUANTILE_WEIBULL] = {true, 0, 0},
    [AXF_QUANTILE_MEDIAN_UNBIASED] = {true, 1.0 / 3, 1.0 / 3},
    [AXF_QUANTILE_NORMAL_UNBIASED] = {true, 0.375, 0.375},
};

typedef struct quantiles {
    call *call;
    axf_quantile_method method;
    job frame;        /* of the positions' shape, in float64 */
    dimensions shape; /* that shape */
    source q;
    source count;      /* of the elements that take part in each group */
    source is_ordered; /* whether none of those is NaN, or absent if none can be */
} quantiles;

/* A private copy of q in float64, which is what is checked. */
static source read_q(call *self, const axf_tensor *q) {
    const int64_t count = tensor_is_scalar(q) ? 1 : shape_size(q->shape);
    if (q->shape.count > 1)
        call_refuse(self, AXF_ERROR_SHAPE, "q is a number or a list, and cannot have shape %s",
                    shape_text(q->shape).text);
    double *numbers = call_ok(self) ? calloc((size_t)count + 1, sizeof *numbers) : NULL;
    if (!numbers) {
        call_refuse(self, AXF_ERROR_MEMORY, "out of memory");
        return NO_SOURCE;
    }
    if (tensor_is_scalar(q))
        numbers[0] = axf_to_f64(q->dtype, q->scalar);
    else
        call_check(self, axf_to_data(q, AXF_FLOAT64, numbers, (size_t)count * sizeof *numbers));
    for (int64_t at = 0; at < count && call_ok(self); at++)
        if (!(numbers[at] >= 0 && numbers[at] <= 1))
            call_refuse(self, AXF_ERROR_ARGUMENT, "q must be from 0 to 1, not %.17g", numbers[at]);
    source read = from_number(numbers[0]);
    if (count != 1 && call_ok(self))
        read = from_tensor(call_take(self, axf_from_data(self->device, AXF_FLOAT64, q->shape, numbers)),
                           FIRST_AXIS);
    free(numbers);
    return read;
}

static const axf_tensor *last_axis_first(call *self, const axf_tensor *tensor) {
    dimensions order = {.count = tensor->shape.count};
    for (int64_t axis = 0; axis < order.count; axis++)
        order.items[axis] = (axis + order.count - 1) % order.count;
    return call_take(self, axf_permute(tensor, list_of(&order)));
}

/* A view where the group's axes merge, and else a copy. It is on the tape if x is. */
static const axf_tensor *as_groups(call *self, const axf_tensor *x, axis_set group) {
    dimensions order = {0}, shape = {0}, strides;
    for (int64_t axis = 0; axis < x->shape.count; axis++) {
        if (!has_axis(group, axis))
            order.items[order.count++] = axis;
        if (!has_axis(group, axis) && x->shape.items[axis] != 1)
            shape.items[shape.count++] = x->shape.items[axis];
    }
    shape.items[shape.count++] = shape_size_along(x->shape, group);
    for (int64_t axis = 0; axis < x->shape.count; axis++)
        if (has_axis(group, axis))
            order.items[order.count++] = axis;
    x = call_take(self, axf_permute(x, list_of(&order)));
    if (call_ok(self) && !strides_reshape(strides.items, list_of(&shape), x->shape, x->strides))
        x = call_take(self, axf_copy(x, NULL));
    if (call_ok(self))
        x = call_take(self, axf_reshape(x, list_of(&shape)));
    return call_ok(self) ? last_axis_first(self, x) : x;
}

/* What `where` leaves out becomes a value that sorts last. */
static const axf_tensor *without_masked(call *self, const axf_tensor *x) {
    if (!self->options.where)
        return x;
    const axf_value highest = dtype_bound(x->dtype, true);
    const axf_tensor *last = axf_is_float(x->dtype)      ? axf_scalar(NAN)
                             : dtype_is_signed(x->dtype) ? axf_scalar_int(highest.i64)
                                                         : axf_scalar_uint(highest.u64);
    return call_take(self, axf_where(self->options.where, x, last, AXF_WITH(.dtype = x->dtype)));
}

/* How many elements of each of x's groups are not masked out and pass `test`, which may be 0. */
static source count_in_groups(const quantiles *self, const job *of_x, axf_op test) {
    job work;
    job_begin_like(&work, of_x, test ? of_x->x : of_x->mask);
    work.work_type = test ? axf_working_type(of_x->x.tensor->dtype) : AXF_INT64;
    if (test) {
        job_step0(&work, test);
        work.mask = of_x->mask;
    }
    job_reduce(&work, AXF_FOLD_COUNT);
    const axf_tensor *counts = call_compute(self->call, &work, AXF_INT64).tensor;
    const axf_ints kept = {self->shape.items + 1, self->shape.count - 1};
    return from_tensor(call_ok(self->call) ? call_take(self->call, axf_reshape(counts, kept)) : counts,
                       ALL_AXES);
}

static void count_elements(quantiles *self, const job *of_x) {
    self->count = of_x->mask.kind ? count_in_groups(self, of_x, 0)
                                  : from_number((double)shape_size_along(of_x->shape, of_x->group));
    if (!axf_is_float(of_x->x.tensor->dtype))
        return;
    const source nans = count_in_groups(self, of_x, AXF_ISNAN);
    const bool skips = of_x->flags & AXF_TASK_SKIP_NAN;
    job work;
    job_begin(&work, of_x->device, (axf_ints){self->shape.items + 1, self->shape.count - 1}, AXF_FLOAT64,
              nans);
    job_step1(&work, skips ? AXF_RSUB : AXF_EQ, skips ? self->count : from_number(0));
    *(skips ? &self->count : &self->is_ordered) =
        call_compute(self->call, &work, skips ? AXF_FLOAT64 : AXF_BOOL);
}

/* Halfway between ceil(v) and floor(v) + `above`. */
static void step_to_middle(job *work, double above) {
    const source before = from_fork(work->step_count);
    job_step0(work, AXF_CEIL);
    const source ceiling = from_fork(work->step_count);
    job_step1(work, AXF_COPY, before);
    job_step0(work, AXF_FLOOR);
    job_step1(work, AXF_ADD, ceiling);
    job_step1(work, AXF_ADD, from_number(above));
    job_step1(work, AXF_MUL, from_number(0.5));
}

/* From the count to the position. Each product and sum is rounded where NumPy's is. */
static void step_to_position(const quantiles *self, job *work) {
    const axf_quantile_method method = self->method;
    const struct plotting *plotting = &plottings[method];
    const bool spans_the_gaps = method <= AXF_QUANTILE_MIDPOINT;
    if (spans_the_gaps)
        job_step1(work, AXF_SUB, from_number(1));
    job_step1(work, AXF_MUL, self->q);
    if (plotting->is_continuous && !spans_the_gaps) {
        const source product = from_fork(work->step_count);
        job_step1(work, AXF_COPY, self->q);
        job_step1(work, AXF_MUL, from_number(1 - plotting->alpha - plotting->beta));
        job_step1(work, AXF_ADD, from_number(plotting->alpha));
        job_step1(work, AXF_ADD, product);
    }
    switch (method) {
    case AXF_QUANTILE_LOWER: job_step0(work, AXF_FLOOR); break;
    case AXF_QUANTILE_HIGHER:
    case AXF_QUANTILE_INVERTED_CDF: job_step0(work, AXF_CEIL); break;
    case AXF_QUANTILE_NEAREST:
    case AXF_QUANTILE_CLOSEST_OBSERVATION: job_step0(work, AXF_ROUND); break;
    case AXF_QUANTILE_MIDPOINT: step_to_middle(work, 0); break;
    case AXF_QUANTILE_AVERAGED_INVERTED_CDF: step_to_middle(work, 1); break;
    default: break;
    }
    if (!spans_the_gaps)
        job_step1(work, AXF_SUB, from_number(1));
}

/* A group with a NaN gets the last place, which holds one. */
static source find_positions(const quantiles *self, int64_t length) {
    job work;
    job_begin_like(&work, &self->frame, self->count);
    step_to_position(self, &work);
    const source unbounded = from_fork(work.step_count);
    job_step1(&work, AXF_COPY, self->count);
    job_step1(&work, AXF_SUB, from_number(1));
    job_step1(&work, AXF_MIN, unbounded);
    job_step1(&work, AXF_MAX, from_number(0));
    if (self->is_ordered.kind)
        job_step2(&work, AXF_KEEP, self->is_ordered, from_number((double)length - 1));
    return call_compute(self->call, &work, AXF_FLOAT64);
}

/* The lower neighbours, or the upper ones. */
static source half_of(call *self, const axf_tensor *both, bool upper) {
    if (!call_ok(self))
        return NO_SOURCE;
    dimensions shape;
    dimensions_set(&shape, both->shape);
    shape.items[0] /= 2;
    const int64_t shift = upper ? shape.items[0] * both->strides[0] : 0;
    return from_tensor(call_take(self, tensor_view(both, shift, list_of(&shape), both->strides)), ALL_AXES);
}

static const axf_tensor *find_neighbours(const quantiles *self, const axf_tensor *groups, source positions) {
    call *own = self->call;
    dimensions shape = self->shape;
    shape.items[0] *= 2;
    const axf_tensor *places = call_new(own, AXF_INT64, list_of(&shape));
    job work;
    for (int upper = 0; upper < 2; upper++) {
        job_begin_like(&work, &self->frame, positions);
        job_step0(&work, upper ? AXF_CEIL : AXF_FLOOR);
        call_run_into(own, half_of(own, places, upper), &work);
    }
    if (!call_ok(own))
        return places;
    const bool is_traced = groups->trace || record_is_missed_by(groups);
    job_begin(&work, own->device, list_of(&shape), axf_working_type(groups->dtype),
              from_tensor(groups, ALL_AXES));
    work.kernel = AXF_KERNEL_SORT;
    work.group = FIRST_AXIS;
    work.extent = groups->shape.items[0];
    work.index = from_tensor(places, ALL_AXES);
    work.flags = is_traced ? AXF_TASK_GIVES_INDEX : 0;
    const axf_tensor *found = call_compute(own, &work, is_traced ? AXF_INT64 : groups->dtype).tensor;
    return is_traced && call_ok(own) ? call_take(own, axf_gather(groups, found, NULL)) : found;
}

/* Where b - a is not finite: a where they are equal, and else (1 - t)·a + t·b, which cannot overflow. */
static source weigh_neighbours(const quantiles *self, source a, source b, source t) {
    job work;
    job_begin_like(&work, &self->frame, t);
    job_step1(&work, AXF_RSUB, from_number(1));
    job_step1(&work, AXF_MUL, a);
    const source lower_part = from_fork(work.step_count);
    job_step1(&work, AXF_COPY, t);
    job_step1(&work, AXF_MUL, b);
    job_step1(&work, AXF_ADD, lower_part);
    const source weighed = from_fork(work.step_count);
    job_step1(&work, AXF_COPY, a);
    job_step1(&work, AXF_EQ, b);
    job_step2(&work, AXF_SELECT, a, weighed);
    return call_compute(self->call, &work, AXF_FLOAT64);
}

/* From the nearer neighbour: a + (b - a)·t below a half, and b + (b - a)·(t - 1) from there. */
static void interpolate(const quantiles *self, source out, const axf_tensor *neighbours, source t) {
    const source a = half_of(self->call, neighbours, false), b = half_of(self->call, neighbours, true);
    const source weighed = weigh_neighbours(self, a, b, t);
    job work;
    job_begin_like(&work, &self->frame, t);
    job_step1(&work, AXF_GE, from_number(0.5));
    const source is_upper = from_fork(work.step_count);
    job_step2(&work, AXF_SELECT, b, a);
    const source nearer = from_fork(work.step_count);
    job_step1(&work, AXF_COPY, b);
    job_step1(&work, AXF_SUB, a);
    const source gap = from_fork(work.step_count);
    job_step0(&work, AXF_ISFINITE);
    const source has_gap = from_fork(work.step_count);
    job_step1(&work, AXF_COPY, t);
    job_step1(&work, AXF_SUB, is_upper);
    job_step1(&work, AXF_MUL, gap);
    job_step1(&work, AXF_ADD, nearer);
    job_step2(&work, AXF_KEEP, has_gap, weighed);
    job_step2(&work, AXF_KEEP, self->count, from_number(NAN));
    call_run_into(self->call, out, &work);
    if (!call_ok(self->call))
        return;
    /* A zero is +0, also one that the rounding to the result's dtype made. */
    job_begin_like(&work, &self->frame, out);
    work.work_type = axf_working_type(out.tensor->dtype);
    job_step1(&work, AXF_ADD, from_number(0));
    call_run_into(self->call, out, &work);
}

static bool make_result(call *self, const job *of_x, const axf_tensor *q) {
    const axf_dtype own = of_x->x.tensor->dtype;
    const axf_dtype dtype = call_dtype(self, axf_is_float(own) ? own : AXF_FLOAT64);
    if (!axf_is_float(dtype))
        return call_refuse(self, AXF_ERROR_DTYPE, "it needs a float dtype, not %s", axf_dtype_name(dtype));
    dimensions reduced, shape;
    shape_reduce(&reduced, of_x->shape, of_x->group, self->options.keepdims);
    dimensions_set(&shape, q->shape);
    for (int64_t axis = 0; axis < reduced.count; axis++)
        shape.items[shape.count++] = reduced.items[axis];
    job whole;
    job_begin(&whole, self->device, list_of(&shape), AXF_FLOAT64, NO_SOURCE);
    if (call_check(self, shape_check(whole.shape, 2 * sizeof(double))))
        call_result(self, &whole, dtype);
    return call_ok(self);
}

/* A tensor of the result's shape, seen with that of the positions. */
static source as_positions(call *self, const axf_tensor *tensor, axf_ints shape) {
    dimensions strides = {0};
    if (!call_ok(self))
        return NO_SOURCE;
    strides_reshape(strides.items, shape, tensor->shape, tensor->strides);
    return from_tensor(call_take(self, tensor_view(tensor, 0, shape, strides.items)), ALL_AXES);
}

static void record_quantiles(quantiles *self, const operation *row, const axf_tensor *q,
                             const axf_tensor *neighbours, source fraction) {
    const int64_t method = self->method;
    self->frame.x = self->count;
    call_record(self->call,
                &(record){.rule = row->gradient,
                          .saved = AXF_TENSORS(neighbours, fraction.tensor),
                          .inputs = AXF_TENSORS(q),
                          .numbers = {&method, 1}},
                &self->frame);
}

/* With nothing to sort, every result is NaN and every gradient 0. */
static void give_nan(quantiles *self, const operation *row, const axf_tensor *x, const axf_tensor *q) {
    job work;
    job_begin(&work, self->call->device, self->call->result->shape, AXF_FLOAT64, from_number(NAN));
    call_run_into(self->call, from_tensor(self->call->result, ALL_AXES), &work);
    job_begin(&work, self->call->device, self->call->result->shape, AXF_FLOAT64, NO_SOURCE);
    call_record(self->call, &(record){.rule = row->gradient, .inputs = AXF_TENSORS(q, x)}, &work);
}

static void compute(quantiles *self, const operation *row, const job *of_x, const axf_tensor *q) {
    call *own = self->call;
    const axf_tensor *groups = without_masked(own, of_x->x.tensor);
    if (call_ok(own))
        groups = as_groups(own, groups, of_x->group);
    if (!call_ok(own))
        return;
    dimensions_set(&self->shape, groups->shape);
    self->shape.items[0] = shape_size(q->shape);
    job_begin(&self->frame, own->device, list_of(&self->shape), AXF_FLOAT64, NO_SOURCE);
    count_elements(self, of_x);
    const source positions = find_positions(self, groups->shape.items[0]);
    const axf_tensor *neighbours = find_neighbours(self, groups, positions);
    job work;
    job_begin_like(&work, &self->frame, positions);
    job_step0(&work, AXF_FLOOR);
    job_step1(&work, AXF_RSUB, positions);
    call_run_into(own, positions, &work);
    interpolate(self, as_positions(own, own->result, self->frame.shape), neighbours, positions);
    record_quantiles(self, row, q, neighbours, positions);
}

static void check_method(call *self, axf_quantile_method method) {
    if (method < 0 || (size_t)method >= sizeof plottings / sizeof *plottings)
        call_refuse(self, AXF_ERROR_ARGUMENT, "%d is not a method of quantiles", method);
}

static axf_tensor *quantiles_of(call *own, const operation *row, const axf_tensor *x, const axf_tensor *q,
                                axf_quantile_method method) {
    quantiles self = {.call = own, .method = method};
    job of_x;
    if (!term_of_groups(own, &of_x, x) || !call_operand(own, q))
        return call_end(own);
    check_method(own, method);
    self.q = read_q(own, q);
    if (!call_ok(own) || !make_result(own, &of_x, q))
        return call_end(own);
    if (shape_size(x->shape) == 0 || shape_size(q->shape) == 0)
        give_nan(&self, row, x, q);
    else
        compute(&self, row, &of_x, q);
    return call_end(own);
}

axf_tensor *axf_quantile(const axf_tensor *x, const axf_tensor *q, axf_quantile_method method,
                         const axf_options *options) {
    call self;
    call_begin_row(&self, ROW_OF(quantile), options);
    return quantiles_of(&self, ROW_OF(quantile), x, q, method);
}

axf_tensor *axf_median(const axf_tensor *x, const axf_options *options) {
    call self;
    call_begin_row(&self, ROW_OF(median), options);
    return quantiles_of(&self, ROW_OF(median), x, call_take(&self, axf_scalar(0.5)), AXF_QUANTILE_LINEAR);
}

axf_tensor *axf_quantile_positions(axf_device *device, int64_t count, const axf_tensor *q,
                                   axf_quantile_method method) {
    call own;
    quantiles self = {.call = &own, .method = method, .count = from_number((double)count)};
    call_begin(&own, __func__, NULL, 0);
    if (!call_operand(&own, q) || !call_device(&own, device))
        return call_end(&own);
    if (count < 1)
        call_refuse(&own, AXF_ERROR_ARGUMENT, "count must be 1 or more, not %" PRId64, count);
    check_method(&own, method);
    self.q = read_q(&own, q);
    if (!call_ok(&own))
        return call_end(&own);
    dimensions_set(&self.shape, AXF_SHAPE(shape_size(q->shape)));
    job_begin(&self.frame, own.device, list_of(&self.shape), AXF_FLOAT64, NO_SOURCE);
    own.result = (axf_tensor *)find_positions(&self, count).tensor;
    return call_end(&own);
}

static void give_zeros(pass *self, source input) {
    if (!wants_gradient(&input))
        return;
    job work;
    job_begin(&work, self->call.device, input.tensor->shape, axf_working_type(input.tensor->dtype),
              from_number(0));
    pass_give(self, &input, &work);
}

/* The neighbours get g·(1 - t) and g·t, and the gather that picked them takes those on to x. q gets g·(b - a) times
 * the slope of the position, or 0 where the position is whole. */
void quantile_gradient(pass *self) {
    source q = pass_input(self, 0);
    if (self->node->record.saved.count == 0) {
        give_zeros(self, q);
        give_zeros(self, pass_input(self, 1));
        return;
    }
    call *own = &self->call;
    const source neighbours = pass_saved(self, 0), t = pass_saved(self, 1), count = self->node->job.x;
    const source g = as_positions(own, self->gradient.tensor, self->node->job.shape);
    if (!call_ok(own))
        return;
    job work;
    if (wants_gradient(&neighbours)) {
        axf_tensor *both =
            call_new(own, axf_working_type(neighbours.tensor->dtype), neighbours.tensor->shape);
        for (int upper = 0; upper < 2; upper++) {
            pass_begin(self, &work, t);
            if (!upper)
                job_step1(&work, AXF_RSUB, from_number(1));
            job_step1(&work, AXF_MUL, g);
            call_run_into(own, half_of(own, both, upper), &work);
        }
        pass_give_tensor(self, &neighbours, both);
    }
    const struct plotting *plotting = &plottings[self->node->record.numbers.items[0]];
    if (!plotting->is_continuous || !wants_gradient(&q)) {
        give_zeros(self, q);
        return;
    }
    const source a = half_of(own, neighbours.tensor, false), b = half_of(own, neighbours.tensor, true);
    if (!call_ok(own))
        return;
    expression formula, *e = &formula;
    expression_begin(e, self);
    const value slope = ADD(LOAD(count), N(1 - plotting->alpha - plotting->beta));
    const value gap = KEEP(SUB(LOAD(b), LOAD(a)), LOAD(t));
    q.along = FIRST_AXIS;
    expression_give(e, &q, MUL(MUL(gap, slope), LOAD(g)));
}
