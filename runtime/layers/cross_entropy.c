/* Cross entropy, from log_softmax's findings. With a class's surprise s = L − (x − c), a row's loss is Σ q·w·s, where q
 * is its target as probabilities. Nothing of the logits' size is written, or kept for the gradient. */
#include "autodiff/expression.h"
#include "backend/bounds.h"
#include "backend/memory.h"
#include "ops/softmax.h"
#include "plan/slabs.h"

#include <inttypes.h>
#include <stdio.h>

/* What the tape has, beside the logits, the rows that count and the divisor of a mean, which are its job's. */
enum { SAVED_TARGETS, SAVED_WEIGHT, SAVED_PICKED_WEIGHTS, SAVED_MEAN };

typedef struct loss {
    const call *whole;
    job term; /* the logits, with a group for each row */
    findings found;
    source shift, log_of_sum; /* c and L, of those */
    source probabilities, weight;
    double smoothing;
    /* For each row, or absent: */
    source classes, counts; /* its target, or 0 where that is ignored; and whether it is not */
    source picked_weights;  /* of that class */
    source on_target;       /* Σ q·w·s before smoothing */
    source on_all;          /* Σ w·s */
} loss;

static int64_t class_count(const job *term) {
    return shape_size_along(term->shape, term->group);
}

/* The axis of classes with which `targets` would be class numbers, or -1. PyTorch's is tried first. */
static int fitting_axis(const job *term, const axf_tensor *targets) {
    for (int64_t turn = 1; turn <= term->shape.count; turn++) {
        const int axis = (int)(turn % term->shape.count);
        dimensions shape;
        shape_reduce(&shape, term->shape, (axis_set)1 << axis, false);
        if (shape_equal(targets->shape, list_of(&shape)))
            return axis;
    }
    return -1;
}

static bool refuse_targets(call *self, const job *term, const axf_tensor *targets, axf_ints needed) {
    const bool are_floats = axf_is_float(targets->dtype);
    const int axis = fitting_axis(term, targets);
    char advice[64] = "";
    if (axis >= 0 && are_floats)
        snprintf(advice, sizeof advice, ": class numbers must be integers, not %s",
                 axf_dtype_name(targets->dtype));
    else if (axis >= 0)
        snprintf(advice, sizeof advice, ": they would fit with axis=%d", axis);
    return call_refuse(self, AXF_ERROR_SHAPE,
                       "logits of shape %s with classes on axis %d need %s of shape %s, not %s%s",
                       shape_text(term->shape).text, __builtin_ctzll(term->group),
                       are_floats ? "probabilities" : "class numbers", shape_text(needed).text,
                       shape_text(targets->shape).text, advice);
}

static bool check_arguments(call *self, const job *term, const axf_tensor *targets,
                            const axf_tensor *weight) {
    const axf_dtype dtype = term->x.tensor->dtype;
    if (!axf_is_float(dtype) || targets->dtype == AXF_BOOL)
        return call_refuse(self, AXF_ERROR_DTYPE,
                           "it needs float logits and integer or float targets, not %s and %s",
                           axf_dtype_name(dtype), axf_dtype_name(targets->dtype));
    dimensions shape;
    const bool has_probabilities = axf_is_float(targets->dtype);
    shape_reduce(&shape, term->shape, has_probabilities ? 0 : term->group, false);
    if (!shape_equal(targets->shape, list_of(&shape)))
        return refuse_targets(self, term, targets, list_of(&shape));
    if (weight && !shape_equal(weight->shape, AXF_INTS(class_count(term))))
        return call_refuse(self, AXF_ERROR_SHAPE,
                           "the weight has shape %s, and there are %" PRId64 " classes",
                           shape_text(weight->shape).text, class_count(term));
    if (class_count(term) == 0 && shape_size_along(term->shape, ~term->group) > 0)
        return call_refuse(self, AXF_ERROR_SHAPE, "logits of shape %s have no classes",
                           shape_text(term->shape).text);
    return true;
}

static bool find_class_axis(call *self, job *term) {
    const axf_ints axes = self->options.axes.items ? self->options.axes : AXF_AXES(-1);
    if (term->shape.count == 0)
        return call_refuse(self, AXF_ERROR_AXIS, "logits of shape () have no axis of classes");
    if (call_check(self, axes_resolve(axes, term->shape, &term->group)) && axes.count != 1)
        return call_refuse(self, AXF_ERROR_AXIS, "it takes one axis, not %s", shape_text(axes).text);
    return call_ok(self);
}

/* A job over one element for each row, with all of them in one group. */
static void begin_on_rows(job *work, const job *term, dimensions *shape, source x) {
    shape_reduce(shape, term->shape, term->group, true);
    job_begin(work, term->device, list_of(shape), term->work_type, x);
    work->group = every_axis(shape->count);
}

/* The caller may change its targets at any time, so a copy is what is checked and used. */
static void take_classes(call *self, loss *own, const axf_tensor *targets, int64_t ignored) {
    const job *term = &own->term;
    const bool is_signed = dtype_is_signed(targets->dtype);
    job work;
    job_begin_per_group(&work, term, from_tensor(targets, ~term->group));
    work.work_type = AXF_UINT64;
    const source copy = call_compute(self, &work, AXF_UINT64);
    job_begin_per_group(&work, term, copy);
    work.work_type = AXF_UINT64;
    if (is_signed || ignored >= 0)
        job_step1(&work, AXF_NE, from_value(AXF_UINT64, (axf_value){.i64 = ignored}));
    else
        work.x = from_number(1);
    own->counts = call_compute(self, &work, AXF_BOOL);
    work.x = copy;
    work.step_count = 0;
    job_step2(&work, AXF_KEEP, own->counts, from_number(0));
    const bool are_known = bound_is_within(bound_of(targets), class_count(term));
    if (are_known)
        job_step1(&work, AXF_MIN, from_integer(class_count(term) - 1));
    call_run_into(self, own->classes = copy, &work);
    if (are_known)
        return;

    /* As a uint64, a negative target is beyond every count. */
    dimensions shape;
    begin_on_rows(&work, term, &shape, copy);
    work.work_type = AXF_UINT64;
    job_reduce(&work, AXF_FOLD_MAX);
    const axf_tensor *found = call_compute(self, &work, AXF_UINT64).tensor;
    uint64_t highest = 0;
    if (call_ok(self))
        call_check(self, memory_read(self->device, &highest, found->storage->memory, 0, sizeof highest));
    const bool is_negative = is_signed && highest > INT64_MAX;
    if (highest > 0 && highest >= (uint64_t)class_count(term))
        call_refuse(self, AXF_ERROR_INDEX,
                    "target %s%" PRIu64 " is out of range for %" PRId64
                    " classes, and ignore_index is %" PRId64,
                    is_negative ? "-" : "", is_negative ? -highest : highest, class_count(term), ignored);
}

/* Each row's element of `from`, at its target. */
static source pick(call *self, const loss *own, source from) {
    const job *term = &own->term;
    dimensions shape;
    job work;
    begin_on_rows(&work, term, &shape, from);
    work.kernel = AXF_KERNEL_GATHER;
    work.work_type = axf_working_type(from.tensor->dtype);
    work.group = term->group;
    work.index = own->classes;
    work.extent = class_count(term);
    call_run_into(self, call_per_group(self, term, from.tensor->dtype), &work);
    return work.out;
}

static void add_surprise(job *work, const loss *own, source weight) {
    job_step1(work, AXF_SUB, own->shift);
    job_step1(work, AXF_RSUB, own->log_of_sum);
    if (weight.kind)
        job_step1(work, AXF_MUL, weight);
}

static axf_status find_in_slab(const job *term, const void *data) {
    const loss *own = data;
    call self = *own->whole;
    for (int at = 0; at < log_softmax_passes.count; at++) {
        finding_fold(&self, own->found.of[at], &log_softmax_passes.findings[at], term, &own->found,
                     NO_SOURCE);
        passes_amend(&self, &log_softmax_passes, at, term, &own->found);
    }
    job work;
    job_begin_like(&work, term, term->x);
    add_surprise(&work, own, own->weight);
    job_reduce(&work, AXF_FOLD_SUM);
    if (own->on_all.kind)
        call_run_into(&self, own->on_all, &work);
    if (own->probabilities.kind) {
        job_step1(&work, AXF_MUL, own->probabilities);
        job_step2(&work, AXF_KEEP, own->probabilities, from_number(0));
        call_run_into(&self, own->on_target, &work);
    }
    return self.status;
}

static void find_in_rows(call *self, loss *own) {
    const job *term = &own->term;
    for (int at = 0; at < log_softmax_passes.count; at++)
        own->found.of[at] =
            call_per_group(self, term, finding_dtype(&log_softmax_passes.findings[at], term->work_type));
    own->shift = own->found.of[0];
    own->log_of_sum = own->found.of[log_softmax_passes.count - 1];
    if (own->probabilities.kind)
        own->on_target = call_per_group(self, term, term->work_type);
    if (own->smoothing > 0)
        own->on_all = call_per_group(self, term, term->work_type);
    call_begin_passes(self, term);
    if (call_ok(self))
        self->status = slabs_run(term, find_in_slab, own);
    call_end_passes(self);
}

static double even_share(double smoothing, const job *term) {
    return class_count(term) ? smoothing / (double)class_count(term) : 0;
}

/* The term of each row's loss. */
static void begin_losses(call *self, job *work, dimensions *shape, const loss *own) {
    const job *term = &own->term;
    if (own->on_all.kind) {
        job_begin_per_group(work, term, own->on_all);
        job_step1(work, AXF_MUL, from_number(even_share(own->smoothing, term)));
        call_run_into(self, own->on_all, work);
    }
    begin_on_rows(work, term, shape, own->classes.kind ? pick(self, own, term->x) : own->on_target);
    if (own->classes.kind)
        add_surprise(work, own, own->picked_weights);
    if (own->on_all.kind) {
        job_step1(work, AXF_MUL, from_number(1 - own->smoothing));
        job_step1(work, AXF_ADD, own->on_all);
    }
    if (own->counts.kind)
        job_step2(work, AXF_KEEP, own->counts, from_number(0));
}

static source divisor_of_mean(call *self, const loss *own) {
    dimensions shape;
    job work;
    begin_on_rows(&work, &own->term, &shape, own->picked_weights.kind ? own->picked_weights : own->counts);
    if (!own->classes.kind)
        return from_number((double)shape_size(work.shape));
    job_reduce(&work, own->picked_weights.kind ? AXF_FOLD_SUM : AXF_FOLD_COUNT);
    work.mask = own->counts;
    return call_compute(self, &work, own->picked_weights.kind ? work.work_type : AXF_INT64);
}

static void record_loss(call *self, const loss *own, job *losses) {
    const axf_tensor *weight = own->weight.tensor;
    /* The weights of the targets are also what a mean divides by. */
    const bool needs_mean = losses->divisor.kind && own->picked_weights.kind && weight->trace;
    const axf_tensor *mean = needs_mean ? call_compute(self, losses, losses->work_type).tensor : NULL;
    job frame;
    job_begin_like(&frame, &own->term, own->term.x);
    frame.mask = own->counts;
    frame.divisor = losses->divisor;
    frame.out = from_tensor(self->result, ~frame.group);
    const source targets = own->classes.kind ? own->classes : own->probabilities;
    call_record(self,
                &(record){.rule = cross_entropy_gradient,
                          .ord = own->smoothing,
                          .shift = own->shift,
                          .value = own->log_of_sum,
                          .saved = AXF_TENSORS(targets.tensor, weight, own->picked_weights.tensor, mean)},
                &frame);
}

axf_tensor *axf_cross_entropy(const axf_tensor *logits, const axf_tensor *targets, const axf_tensor *weight,
                              int64_t ignore_index, double label_smoothing, axf_loss_reduction reduction,
                              const axf_options *options) {
    call self;
    call_begin_layer(&self, ROW_OF(cross_entropy), options);
    if (!(label_smoothing >= 0 && label_smoothing <= 1))
        call_refuse(&self, AXF_ERROR_ARGUMENT, "label_smoothing must be from 0 to 1, not %g",
                    label_smoothing);
    if (reduction != AXF_LOSS_MEAN && reduction != AXF_LOSS_SUM && reduction != AXF_LOSS_NONE)
        call_refuse(&self, AXF_ERROR_ARGUMENT, "reduction %d is none of mean, sum and none", reduction);
    if (!call_tensor(&self, logits) || !call_tensor(&self, targets) ||
        (weight && !call_tensor(&self, weight)))
        return call_end(&self);
    loss own = {.whole = &self, .smoothing = label_smoothing};
    job *term = &own.term;
    job_begin(term, self.device, logits->shape, 0, from_tensor(logits, ALL_AXES));
    if (!find_class_axis(&self, term) || !check_arguments(&self, term, targets, weight))
        return call_end(&self);
    const axf_dtype dtype = call_dtype(&self, logits->dtype);
    term->work_type = axf_working_type(dtype);
    own.weight = weight ? from_tensor(weight, term->group) : NO_SOURCE;
    if (axf_is_float(targets->dtype))
        own.probabilities = from_tensor(targets, ALL_AXES);
    else
        take_classes(&self, &own, targets, ignore_index);
    if (own.classes.kind && weight)
        own.picked_weights = pick(&self, &own, own.weight);
    find_in_rows(&self, &own);

    dimensions shape;
    job losses;
    begin_losses(&self, &losses, &shape, &own);
    if (reduction == AXF_LOSS_NONE) {
        losses.group = term->group;
        losses.once_per_group = true;
    } else {
        job_reduce(&losses, AXF_FOLD_SUM);
        losses.divisor = reduction == AXF_LOSS_MEAN ? divisor_of_mean(&self, &own) : NO_SOURCE;
    }
    const source result = call_result(&self, &losses, dtype);
    if (call_records(&self, term))
        record_loss(&self, &own, &losses);
    call_run_into(&self, result, &losses);
    return call_end(&self);
}

/* ---- The gradient -------------------------------------------------------------------------------------- */

/* The gradient of each row's loss. A mean's is divided in float64, as its sum was. */
static source gradient_of_rows(pass *self) {
    const source divisor = self->node->job.divisor;
    if (!divisor.kind)
        return self->gradient;
    job work;
    job_begin(&work, self->call.device, (axf_ints){0}, AXF_FLOAT64, self->gradient);
    job_step1(&work, AXF_DIV, divisor);
    return pass_compute(self, &work, self->node->job.work_type);
}

/* 1 at each row's target. Class numbers are compared as floats where those hold them, so that it is part of a term. */
static value is_target(expression *e, source classes) {
    pass *self = e->pass;
    const job *term = &self->node->job;
    job work;
    if (e->type == AXF_FLOAT32 && class_count(term) > AXF_WHOLE_LIMIT) {
        pass_begin(self, &work, from_position(term->group));
        work.work_type = AXF_UINT64;
        job_step1(&work, AXF_EQ, classes);
        return LOAD(pass_compute(self, &work, AXF_BOOL));
    }
    job_begin(&work, term->device, AXF_INTS(class_count(term)), e->type, from_position(1));
    return OF(AXF_EQ, LOAD(from_tensor(pass_compute(self, &work, e->type).tensor, term->group)),
              LOAD(classes));
}

static source saved_along(pass *self, int64_t number, axis_set along) {
    const axf_tensor *saved = pass_saved(self, number).tensor;
    return saved ? from_tensor(saved, along) : NO_SOURCE;
}

static value times(expression *e, value each, source factor) {
    return factor.kind ? MUL(each, LOAD(factor)) : each;
}

void cross_entropy_gradient(pass *self) {
    const job *term = &self->node->job;
    const record *made = &self->node->record;
    const bool has_classes = term->mask.kind;
    const source targets = saved_along(self, SAVED_TARGETS, has_classes ? ~term->group : ALL_AXES);
    const source weight = saved_along(self, SAVED_WEIGHT, term->group);
    const source mean = saved_along(self, SAVED_MEAN, ALL_AXES);
    const double smoothing = made->ord;
    expression formulas;
    expression *e = &formulas;
    expression_begin(e, self);
    const value g = LOAD(gradient_of_rows(self));
    const value target = has_classes ? is_target(e, targets) : LOAD(targets);
    const value q =
        smoothing > 0 ? ADD(MUL(target, N(1 - smoothing)), N(even_share(smoothing, term))) : target;
    const value shifted = SUB(LOAD(term->x), LOAD(made->shift));
    const value surprise = SUB(LOAD(made->value), shifted);

    const value by_weight = KEEP(MUL(surprise, q), q);
    expression_give(e, &weight, MUL(mean.kind ? SUB(by_weight, MUL(target, LOAD(mean))) : by_weight, g));
    expression_give(e, &targets, MUL(MUL(times(e, surprise, weight), N(1 - smoothing)), g));
    if (!wants_gradient(&term->x))
        return;
    /* The probability times Σ q·w, less q·w. */
    const value wanted = times(e, q, weight);
    value expected = OF(AXF_EXP, SUB(shifted, LOAD(made->value)));
    if (has_classes && (smoothing == 0 || !weight.kind))
        expected = times(e, expected, saved_along(self, SAVED_PICKED_WEIGHTS, ~term->group));
    else
        expected = MUL(expected, expression_group_sum(e, wanted));
    expression_give(e, &term->x, MUL(SUB(expected, wanted), g));
}
