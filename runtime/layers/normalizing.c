#include "layers/normalizing.h"

#include "backend/device.h"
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

/* The strides must allow it. */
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

static source weight_within_groups(const job *term, const parts *own) {
    return has_factor(term, own) ? NO_SOURCE : own->weight;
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
    if (self.skips_result)
        return self.status;
    find_factor(&self, term, own);

    begin_deviation(&work, term, own);
    job_step1(&work, AXF_MUL, own->factor);
    step_if(&work, AXF_MUL, weight_within_groups(term, own));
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
                          .may_borrow = true,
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
    call_begin_passes(self, &term);
    if (call_ok(self))
        self->status = given->var ? normalize_slab(&term, &all) : slabs_run(&term, normalize_slab, &all);
    call_end_passes(self);
    return assemble_end(self, whole);
}

/* ---- Backward -------------------------------------------------------------------------------------------
 *
 * With the deviation d, and h = g · weight, x gets (h − (d · mean(d · h) · scale² + mean(h))) · scale. Every sum is
 * of one of two things: */
enum { GRADIENTS, PRODUCTS /* d · g */, SUMS };

/* With fewer rows in a block, its sums would be too large a part of it. */
enum { FEWEST_ROWS_IN_A_BLOCK = 8 };

typedef struct backward {
    parts parts;
    job term;
    axis_set channels;
    source gradient;
    source of_x;         /* absent if x wants none. It is `gradient` itself, where that may be overwritten */
    source shares[SUMS]; /* what x gives back for moving its group's mean, and for each unit of deviation */

    /* A slab may leave partial sums, over the spatial axes or over its block of rows. */
    axis_set spatial;
    int64_t block_rows;
    dimensions narrow; /* their shape */
    source sums[SUMS];
    parts by_channel; /* what spatial sums read */
} backward;

static void begin_elements(job *work, const job *term, const parts *own, int which, source gradient) {
    if (which == GRADIENTS) {
        job_begin_like(work, term, gradient);
        return;
    }
    begin_deviation(work, term, own);
    job_step1(work, AXF_MUL, gradient);
}

/* `box` is room for the job's window, or NULL for the whole. */
static void begin_partial_sums(job *work, window *box, const job *term, const backward *all, int which) {
    job_begin_like(work, term, all->sums[which]);
    work->shape = list_of(&all->narrow);
    for (int64_t axis = 0; box && term->window && axis < work->shape.count; axis++) {
        box->start[axis] = term->window->start[axis];
        box->length[axis] = has_axis(all->spatial, axis) ? 1 : term->window->length[axis];
        work->window = box;
    }
}

static void find_shares(call *self, const job *term, const backward *all, source weighted) {
    const parts *own = &all->parts;
    job work;
    window box;
    for (int which = 0; which < SUMS; which++) {
        if (!all->shares[which].kind)
            continue;
        if (all->spatial) {
            begin_partial_sums(&work, &box, term, all, which);
            step_if(&work, AXF_MUL, weight_within_groups(term, own));
        } else {
            begin_elements(&work, term, own, which, weighted);
        }
        average_into(self, all->shares[which], &work, own);
    }
    job_begin_per_group(&work, term, all->shares[PRODUCTS]);
    job_step1(&work, AXF_MUL, own->scale);
    job_step1(&work, AXF_MUL, own->scale);
    call_run_into(self, all->shares[PRODUCTS], &work);
}

static void write_gradient_of_x(call *self, const job *term, const backward *all) {
    const parts *own = &all->parts;
    source weighted = all->gradient;
    job work;
    job_begin_like(&work, term, weighted);
    if (weight_within_groups(term, own).kind) {
        job_step1(&work, AXF_MUL, own->weight);
        call_run_into(self, weighted = all->of_x, &work);
    }
    if (all->shares[PRODUCTS].kind) {
        find_shares(self, term, all, weighted);
        begin_deviation(&work, term, own);
        job_step1(&work, AXF_MUL, all->shares[PRODUCTS]);
        step_if(&work, AXF_ADD, all->shares[GRADIENTS]);
        job_step1(&work, AXF_RSUB, weighted);
    }
    job_step1(&work, AXF_MUL, own->factor);
    call_run_into(self, all->of_x, &work);
}

static axf_status back_through_slab(const job *term, const void *data) {
    const backward *all = data;
    call self = *all->parts.whole;
    for (int which = 0; all->spatial && which < SUMS; which++) {
        if (!all->sums[which].kind)
            continue;
        job work;
        begin_elements(&work, term, &all->by_channel, which, all->gradient);
        job_reduce(&work, AXF_FOLD_SUM);
        work.group = all->spatial;
        call_run_into(&self, all->sums[which], &work);
    }
    if (all->of_x.kind)
        write_gradient_of_x(&self, term, all);
    return self.status;
}

/* A block is a subtree of the sums over all rows, so the bias and weight get the same bits while it is in the cache. */
static void sum_block(call *self, const job *term, const backward *all, int which, int64_t number) {
    const axf_tensor *sums = all->sums[which].tensor;
    if (!sums || !call_ok(self))
        return;
    const axf_ints row = {sums->shape.items + 1, sums->shape.count - 1};
    axf_tensor *own = call_take(self, tensor_view(sums, number * sums->strides[0], row, sums->strides + 1));
    job work;
    begin_elements(&work, term, &all->parts, which, all->gradient);
    if (which == PRODUCTS)
        job_step1(&work, AXF_MUL, all->parts.scale);
    job_reduce(&work, AXF_FOLD_SUM);
    work.group = ~term->group & every_axis(term->shape.count);
    call_run_into(self, from_tensor(own, term->group), &work);
    axf_free(own);
}

static axf_status back_through_blocks(const void *data, int64_t begin, int64_t end) {
    const backward *all = data;
    call self = *all->parts.whole;
    const axf_ints shape = all->term.shape;
    window box = {0};
    memcpy(box.length, shape.items, (size_t)shape.count * sizeof *box.length);
    job term;
    job_copy(&term, &all->term);
    term.window = &box;
    for (int64_t number = begin; number < end; number++) {
        box.start[0] = number * all->block_rows;
        box.length[0] = number + 1 < all->narrow.items[0] ? all->block_rows : shape.items[0] - box.start[0];
        for (int which = 0; which < SUMS; which++)
            sum_block(&self, &term, all, which, number);
        if (all->of_x.kind)
            write_gradient_of_x(&self, &term, all);
    }
    return self.status;
}

static int64_t row_bytes(const job *term) {
    return shape_size_along(term->shape, term->group) * dtype_bytes(term->work_type);
}

/* A power of two, or 0 unless axis 0 numbers the groups and has several blocks. */
static int64_t rows_in_a_block(const job *term, axis_set channels) {
    if (channels != term->group || (every_axis(term->shape.count) & ~channels) != 1 || row_bytes(term) == 0)
        return 0;
    const uint64_t most = term->device->traits.slab_bytes / (uint64_t)row_bytes(term);
    const int64_t rows = most < FEWEST_ROWS_IN_A_BLOCK ? 0 : INT64_C(1) << (63 - __builtin_clzll(most));
    return rows < term->shape.items[0] ? rows : 0;
}

/* Repeated for each channel of its group, so that a sum of small images sees one run of rows. */
static source for_each_channel(call *self, const backward *all, source of_groups) {
    if (!all->spatial || !(all->term.group & all->channels))
        return of_groups;
    job work;
    job_begin(&work, self->device, list_of(&all->narrow), all->term.work_type, of_groups);
    return call_compute(self, &work, work.work_type);
}

static void make_room(call *self, backward *all, bool has_own_moments) {
    const job *term = &all->term;
    const parts *own = &all->parts;
    shape_reduce(&all->narrow, term->shape, all->spatial, true);
    if (all->block_rows)
        all->narrow.items[0] = (term->shape.items[0] - 1) / all->block_rows + 1;
    for (int which = 0; which < SUMS; which++) {
        if (all->block_rows ? wants_gradient(which == GRADIENTS ? &own->bias : &own->weight)
                            : all->spatial && (which == GRADIENTS || term->x.kind))
            all->sums[which] = from_tensor(call_new(self, term->work_type, list_of(&all->narrow)), ALL_AXES);
        if (all->of_x.kind && has_own_moments && (which == PRODUCTS || own->centre.kind))
            all->shares[which] = call_per_group(self, term, term->work_type);
    }
}

/* To the operand, the sum of the elements times these factors, of which the last is absent. */
static void give_sum(pass *self, const backward *all, source operand, int which, const source *factors) {
    if (!wants_gradient(&operand))
        return;
    job work;
    if (all->sums[which].kind)
        begin_partial_sums(&work, NULL, &all->term, all, which);
    else
        begin_elements(&work, &all->term, &all->parts, which, all->gradient);
    for (; factors->kind; factors++)
        job_step1(&work, AXF_MUL, *factors);
    pass_give(self, &operand, &work);
}

static void give_to_parameters(pass *self, const backward *all, source var) {
    const parts *own = &all->parts;
    give_sum(self, all, own->bias, GRADIENTS, &NO_SOURCE);
    give_sum(self, all, own->weight, PRODUCTS, (source[2]){all->block_rows ? NO_SOURCE : own->scale});
    give_sum(self, all, var, PRODUCTS, (source[5]){own->scale, own->scale, own->factor, from_number(-0.5)});
    give_sum(self, all, own->shift, GRADIENTS, (source[3]){own->factor, from_number(-1)});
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

static void recall_parts(pass *self, job *term, parts *own, axis_set channels) {
    const record *made = &self->node->record;
    pass_begin(self, term, in_shape(&self->call, pass_saved(self, SAVED_X).tensor, self->node->job.shape));
    *own = (parts){.shift = made->centre.kind ? first_of_each_group(&self->call, term)
                                              : source_if(pass_saved(self, SAVED_MEAN).tensor, ~term->group),
                   .centre = made->centre,
                   .scale = made->value,
                   .weight = source_if(pass_saved(self, SAVED_WEIGHT).tensor, channels),
                   .bias = source_if(pass_input(self, INPUT_BIAS).tensor, channels)};
    complete_parts(&self->call, term, own);
    find_factor(&self->call, term, own);
}

static axf_status back_through_all(const backward *all) {
    const job *term = &all->term;
    if (all->block_rows)
        return slabs_share(term->device, all->narrow.items[0], all->block_rows * row_bytes(term),
                           back_through_blocks, all);
    return term->x.kind ? slabs_run(term, back_through_slab, all) : back_through_slab(term, all);
}

void normalizing_gradient(pass *self) {
    call *own = &self->call;
    const int64_t *axes = self->node->record.numbers.items;
    backward all = {.channels = (axis_set)axes[CHANNEL_AXES], .spatial = (axis_set)axes[SPATIAL_AXES]};
    const job *term = &all.term;
    recall_parts(self, &all.term, &all.parts, all.channels);
    const source x = pass_input(self, INPUT_X),
                 var = source_if(pass_input(self, INPUT_VAR).tensor, ~term->group);
    const axf_tensor *gradient = self->gradient.tensor;
    if (gradient->dtype != term->work_type || !tensor_is_row_major(gradient))
        gradient = call_take(own, axf_cast(gradient, term->work_type, NULL));
    const axf_tensor *of_x = !pass_may_give(self, &x) ? NULL
                             : gradient->read_only    ? call_new(own, gradient->dtype, gradient->shape)
                                                      : gradient;
    all.gradient = in_shape(own, gradient, term->shape);
    all.of_x = in_shape(own, of_x, term->shape);
    all.block_rows = rows_in_a_block(term, all.channels);
    make_room(own, &all, !var.kind);
    all.by_channel = (parts){.shift = for_each_channel(own, &all, all.parts.shift),
                             .centre = for_each_channel(own, &all, all.parts.centre)};

    const bool leaves_sums = all.spatial || all.block_rows;
    if (!leaves_sums)
        give_to_parameters(self, &all, var);
    call_begin_passes(own, term);
    if (call_ok(own))
        own->status = back_through_all(&all);
    call_end_passes(own);
    if (leaves_sums)
        give_to_parameters(self, &all, var);
    if (of_x && call_ok(own))
        give_whole(self, &x, of_x);
}
