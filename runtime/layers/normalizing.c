#include "layers/normalizing.h"

#include "composed/assemble.h"
#include "plan/slabs.h"

#include <math.h>

/* What the tape has. */
enum { SAVED_X, SAVED_WEIGHT, SAVED_MEAN };
enum { INPUT_X, INPUT_BIAS, INPUT_VAR };
enum { CHANNEL_AXES, SPATIAL_AXES };

/* Any of these may be absent. All but the weight and bias have one element for each group. */
typedef struct parts {
    const call *whole;
    source shift;  /* the group's first element, as in var, or a mean that was given */
    source centre; /* the mean of x − shift */
    source scale;  /* 1 / √(var + eps) */
    source factor; /* the scale, times a weight that is the same in the whole group */
    source weight, bias;
    source count;
} parts;

static source source_if(const axf_tensor *tensor, axis_set along) {
    return tensor ? from_tensor(tensor, along) : NO_SOURCE;
}

static void step_if(job *work, axf_op op, source a) {
    if (a.kind)
        job_step1(work, op, a);
}

/* Splitting an axis needs no copy, whatever the strides. */
static source in_shape(call *self, const axf_tensor *tensor, axf_ints shape) {
    if (!call_ok(self) || !tensor || tensor->shape.count == shape.count)
        return source_if(tensor, ALL_AXES);
    int64_t strides[AXF_MAX_TASK_RANK];
    strides_reshape(strides, shape, tensor->shape, tensor->strides);
    return from_tensor(call_take(self, tensor_view(tensor, 0, shape, strides)), ALL_AXES);
}

static source first_of_each_group(call *self, const job *term) {
    if (!call_ok(self))
        return NO_SOURCE;
    dimensions shape;
    shape_reduce(&shape, term->shape, term->group, true);
    const axf_tensor *x = term->x.tensor;
    return from_tensor(call_take(self, tensor_view(x, 0, list_of(&shape), x->strides)), ALL_AXES);
}

static bool has_factor(const job *term, const parts *own) {
    return own->weight.kind && !(own->weight.along & term->group);
}

/* Once `scale` and `weight` are set. */
static void complete_parts(call *self, const job *term, parts *own) {
    own->whole = self;
    own->factor = has_factor(term, own) ? call_per_group(self, term, term->work_type) : own->scale;
    own->count = from_number((double)shape_size_along(term->shape, term->group));
}

static void find_factor(call *self, const job *term, const parts *own) {
    if (!has_factor(term, own))
        return;
    job work;
    job_begin_per_group(&work, term, own->scale);
    job_step1(&work, AXF_MUL, own->weight);
    call_run_into(self, own->factor, &work);
}

static void begin_deviation(job *work, const job *term, const parts *own) {
    job_begin_like(work, term, term->x);
    step_if(work, AXF_SUB, own->shift);
    step_if(work, AXF_SUB, own->centre);
}

static void average_into(call *self, source out, job *work, const parts *own) {
    job_reduce(work, AXF_FOLD_SUM);
    work->divisor = own->count;
    call_run_into(self, out, work);
}

/* ---- Forward ------------------------------------------------------------------------------------------- */

typedef struct forward {
    parts parts;
    source var; /* that was given */
    double eps;
} forward;

static void find_moments(call *self, const job *term, const parts *own) {
    job work;
    if (own->centre.kind) {
        job_begin_like(&work, term, term->x);
        job_step1(&work, AXF_SUB, own->shift);
        average_into(self, own->centre, &work, own);
    }
    begin_deviation(&work, term, own);
    job_step0(&work, AXF_SQUARE);
    average_into(self, own->scale, &work, own);
}

static axf_status normalize_slab(const job *term, const void *data) {
    const forward *all = data;
    const parts *own = &all->parts;
    call self = *own->whole;
    if (!all->var.kind)
        find_moments(&self, term, own);
    job work;
    job_begin_per_group(&work, term, all->var.kind ? all->var : own->scale);
    job_step1(&work, AXF_ADD, from_number(all->eps));
    /* The bits of rsqrt, in steps that every plugin has. */
    job_step0(&work, AXF_SQRT);
    job_step1(&work, AXF_RDIV, from_number(1));
    call_run_into(&self, own->scale, &work);
    find_factor(&self, term, own);

    begin_deviation(&work, term, own);
    job_step1(&work, AXF_MUL, own->factor);
    if (!has_factor(term, own))
        step_if(&work, AXF_MUL, own->weight);
    step_if(&work, AXF_ADD, own->bias);
    call_run_into(&self, term->out, &work);
    return self.status;
}

static axf_dtype result_dtype(call *self, axf_tensors inputs) {
    axf_dtype dtype = 0;
    for (int64_t at = 0; at < inputs.count; at++)
        dtype = inputs.items[at] ? dtype_promote(dtype, inputs.items[at]->dtype) : dtype;
    if (!axf_is_float(dtype))
        call_refuse(self, AXF_ERROR_DTYPE, "it needs floats, not %s", axf_dtype_name(dtype));
    return call_dtype(self, dtype);
}

static void record_norm(call *self, const norm *given, const job *term, const parts *own) {
    const bool reads_x = !given->var || given->var->trace || (given->weight && given->weight->trace);
    /* An empty group's scale is NaN, which must meet no sum. */
    const axis_set spatial = shape_size(term->shape) > 0 ? given->spatial : 0;
    job frame;
    job_begin_like(&frame, term, NO_SOURCE);
    call_record(self,
                &(record){.rule = normalizing_gradient,
                          .centre = own->centre,
                          .value = own->scale,
                          .saved = AXF_TENSORS(reads_x ? given->x : NULL, given->weight, given->mean),
                          .inputs = AXF_TENSORS(given->x, given->bias, given->var),
                          .numbers = AXF_INTS((int64_t)given->channels, (int64_t)spatial)},
                &frame);
}

axf_tensor *norm_run(call *self, const norm *given) {
    if (!(given->eps >= 0 && given->eps < INFINITY))
        call_refuse(self, AXF_ERROR_ARGUMENT, "eps must be finite and not negative, not %g", given->eps);
    if (!call_ok(self))
        return call_end(self);
    const axf_tensors inputs = AXF_TENSORS(given->x, given->weight, given->bias, given->mean, given->var);
    const axf_dtype dtype = result_dtype(self, inputs);
    job term;
    job_begin(&term, self->device, given->x->shape, axf_working_type(dtype), NO_SOURCE);
    call_result(self, &term, dtype);
    const axf_tensor *whole = assemble_begin(self, inputs, dtype, false);
    term.shape = given->shape;
    term.group = given->group;
    term.x = in_shape(self, given->x, given->shape);
    term.out = in_shape(self, whole, given->shape);

    forward all = {{.shift = source_if(given->mean, ~term.group),
                    .scale = call_per_group(self, &term, term.work_type),
                    .weight = source_if(given->weight, given->channels),
                    .bias = source_if(given->bias, given->channels)},
                   source_if(given->var, ~term.group),
                   given->eps};
    if (given->is_centred && !given->mean) {
        all.parts.shift = first_of_each_group(self, &term);
        all.parts.centre = call_per_group(self, &term, term.work_type);
    }
    complete_parts(self, &term, &all.parts);
    if (call_records(self, &term))
        record_norm(self, given, &term, &all.parts);
    if (call_ok(self))
        self->status = given->var ? normalize_slab(&term, &all) : slabs_run(&term, normalize_slab, &all);
    return assemble_end(self, whole);
}

/* ---- Backward -------------------------------------------------------------------------------------------
 *
 * With the deviation d, and h = g · weight, x gets (h − (d · mean(d · h) · scale² + mean(h))) · scale. It is written
 * over g. Every sum is of one of two things: */
enum { GRADIENTS, PRODUCTS /* d · g */, SUMS };

typedef struct backward {
    parts parts;
    source gradient;
    axis_set spatial;
    dimensions narrow;   /* the shape, with 1 along those axes */
    source sums[SUMS];   /* over them, or absent if there are none */
    source shares[SUMS]; /* what x gives back for moving its group's mean, and for each unit of deviation */
    bool gives_x;
} backward;

static void begin_elements(job *work, const job *term, const backward *all, int which) {
    if (which == GRADIENTS) {
        job_begin_like(work, term, all->gradient);
        return;
    }
    begin_deviation(work, term, &all->parts);
    job_step1(work, AXF_MUL, all->gradient);
}

/* A job whose values are the elements, or their spatial sums. `box` is room for its window. */
static void begin_summands(job *work, window *box, const job *term, const backward *all, int which) {
    if (!all->spatial) {
        begin_elements(work, term, all, which);
        return;
    }
    job_begin_like(work, term, all->sums[which]);
    work->shape = list_of(&all->narrow);
    for (int64_t axis = 0; term->window && axis < work->shape.count; axis++) {
        box->start[axis] = term->window->start[axis];
        box->length[axis] = has_axis(all->spatial, axis) ? 1 : term->window->length[axis];
        work->window = box;
    }
}

static void find_shares(call *self, const job *term, const backward *all) {
    const parts *own = &all->parts;
    job work;
    window box;
    for (int which = 0; which < SUMS; which++) {
        if (!all->shares[which].kind)
            continue;
        begin_summands(&work, &box, term, all, which);
        if (all->spatial && !has_factor(term, own))
            step_if(&work, AXF_MUL, own->weight);
        average_into(self, all->shares[which], &work, own);
    }
    job_begin_per_group(&work, term, all->shares[PRODUCTS]);
    job_step1(&work, AXF_MUL, own->scale);
    job_step1(&work, AXF_MUL, own->scale);
    call_run_into(self, all->shares[PRODUCTS], &work);
}

static void write_gradient_of_x(call *self, const job *term, const backward *all) {
    const parts *own = &all->parts;
    job work;
    job_begin_like(&work, term, all->gradient);
    if (own->weight.kind && !has_factor(term, own)) {
        job_step1(&work, AXF_MUL, own->weight);
        call_run_into(self, all->gradient, &work);
    }
    if (all->shares[PRODUCTS].kind) {
        find_shares(self, term, all);
        begin_deviation(&work, term, own);
        job_step1(&work, AXF_MUL, all->shares[PRODUCTS]);
        step_if(&work, AXF_ADD, all->shares[GRADIENTS]);
        job_step1(&work, AXF_RSUB, all->gradient);
    }
    job_step1(&work, AXF_MUL, own->factor);
    call_run_into(self, all->gradient, &work);
}

static axf_status back_through_slab(const job *term, const void *data) {
    const backward *all = data;
    call self = *all->parts.whole;
    for (int which = 0; which < SUMS; which++) {
        if (!all->sums[which].kind)
            continue;
        job work;
        begin_elements(&work, term, all, which);
        job_reduce(&work, AXF_FOLD_SUM);
        work.group = all->spatial;
        call_run_into(&self, all->sums[which], &work);
    }
    if (all->gives_x)
        write_gradient_of_x(&self, term, all);
    return self.status;
}

/* To the operand, the sum of the summands times these factors. */
static void give_sum(pass *self, const job *term, const backward *all, source operand, int which,
                     const source *factors) {
    if (!wants_gradient(&operand))
        return;
    job work;
    begin_summands(&work, NULL, term, all, which);
    for (; factors->kind; factors++)
        job_step1(&work, AXF_MUL, *factors);
    pass_give(self, &operand, &work);
}

static void give_to_parameters(pass *self, const job *term, const backward *all, source var) {
    const parts *own = &all->parts;
    give_sum(self, term, all, own->bias, GRADIENTS, &NO_SOURCE);
    give_sum(self, term, all, own->weight, PRODUCTS, (source[2]){own->scale});
    give_sum(self, term, all, var, PRODUCTS,
             (source[5]){own->scale, own->scale, own->factor, from_number(-0.5)});
    give_sum(self, term, all, own->shift, GRADIENTS, (source[3]){own->factor, from_number(-1)});
}

static void give_whole(pass *self, const source *x, const axf_tensor *gradient) {
    if (gradient->dtype == axf_working_type(x->tensor->dtype)) {
        pass_give_tensor(self, x, call_take(&self->call, tensor_alias(gradient)));
        return;
    }
    job work;
    job_begin(&work, gradient->device, gradient->shape, gradient->dtype, from_tensor(gradient, ALL_AXES));
    pass_give(self, x, &work);
}

static void make_room(call *self, const job *term, backward *all, bool has_own_moments) {
    shape_reduce(&all->narrow, term->shape, all->spatial, true);
    const bool is_possible[SUMS] = {true, term->x.kind != 0};
    for (int which = 0; which < SUMS; which++) {
        if (all->spatial && is_possible[which])
            all->sums[which] = from_tensor(call_new(self, term->work_type, list_of(&all->narrow)), ALL_AXES);
        if (all->gives_x && has_own_moments && (which == PRODUCTS || all->parts.centre.kind))
            all->shares[which] = call_per_group(self, term, term->work_type);
    }
}

void normalizing_gradient(pass *self) {
    call *own = &self->call;
    const record *made = &self->node->record;
    const job *frame = &self->node->job;
    const axis_set channels = (axis_set)made->numbers.items[CHANNEL_AXES];
    const source x = pass_input(self, INPUT_X);
    const source var = source_if(pass_input(self, INPUT_VAR).tensor, ~frame->group);
    const axf_tensor *gradient = self->gradient.tensor;
    if (gradient->dtype != frame->work_type)
        gradient = call_take(own, axf_cast(gradient, frame->work_type, NULL));
    job term;
    pass_begin(self, &term, in_shape(own, pass_saved(self, SAVED_X).tensor, frame->shape));
    backward all = {{.shift = made->centre.kind
                                  ? first_of_each_group(own, &term)
                                  : source_if(pass_saved(self, SAVED_MEAN).tensor, ~frame->group),
                     .centre = made->centre,
                     .scale = made->value,
                     .weight = source_if(pass_saved(self, SAVED_WEIGHT).tensor, channels),
                     .bias = source_if(pass_input(self, INPUT_BIAS).tensor, channels)},
                    in_shape(own, gradient, frame->shape),
                    (axis_set)made->numbers.items[SPATIAL_AXES],
                    .gives_x = pass_may_give(self, &x)};
    complete_parts(own, &term, &all.parts);
    make_room(own, &term, &all, !var.kind);
    find_factor(own, &term, &all.parts);
    if (!all.spatial)
        give_to_parameters(self, &term, &all, var);
    if (call_ok(own))
        own->status =
            term.x.kind ? slabs_run(&term, back_through_slab, &all) : back_through_slab(&term, &all);
    if (all.spatial)
        give_to_parameters(self, &term, &all, var);
    if (all.gives_x && call_ok(own))
        give_whole(self, &x, gradient);
}
