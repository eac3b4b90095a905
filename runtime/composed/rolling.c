/* Rolling statistics: what a node of each one's tree holds, and the call. */
#include "composed/rolling.h"

#include "backend/device.h"
#include "backend/host.h"
#include "composed/assemble.h"
#include "ops/folding.h"

#include <inttypes.h>
#include <math.h>

/* ---- Trees --------------------------------------------------------------------------------------------- */

static void load_values(const stage *at, subtrees *leaves) {
    const rolling *how = at->data;
    job work;
    stage_begin(at, &work, at->ends[0]);
    if (how->skips_nan) {
        job_step0(&work, AXF_ISNAN);
        job_step2(&work, AXF_SELECT, how->neutral, at->ends[0]);
    }
    call_run_into(at->call, leaves->of[0], &work);
}

static void merge_values(const stage *at, const subtrees *to, const subtrees *a, const subtrees *b) {
    const axf_rolling_reduction reduction = ((const rolling *)at->data)->reduction;
    const axf_op op = reduction == AXF_ROLLING_MIN   ? AXF_MIN
                      : reduction == AXF_ROLLING_MAX ? AXF_MAX
                                                     : AXF_ADD;
    stage_write(at, to->of[0], a->of[0], op, b->of[0], NO_SOURCE);
}

static void load_moments(const stage *at, subtrees *leaves) {
    load_values(at, leaves);
    leaves->of[CENTRE] = leaves->of[SQUARES] = from_number(0);
}

/* Chan, Golub and LeVeque's update. A mean on its own would be rounded to the last place of the data's offset. */
static void merge_moments(const stage *at, const subtrees *to, const subtrees *a, const subtrees *b) {
    const source gap = at->spares[0], shift = at->spares[1];
    job work;
    stage_write(at, to->of[PIVOT], a->of[PIVOT], AXF_KEEP, a->count, b->of[PIVOT]);

    stage_begin(at, &work, b->of[PIVOT]);
    job_step1(&work, AXF_SUB, to->of[PIVOT]);
    job_step1(&work, AXF_ADD, b->of[CENTRE]);
    job_step1(&work, AXF_SUB, a->of[CENTRE]);
    call_run_into(at->call, gap, &work);

    stage_begin(at, &work, to->count);
    job_step1(&work, AXF_MAX, from_number(1));
    job_step1(&work, AXF_RDIV, b->count);
    job_step1(&work, AXF_MUL, gap);
    call_run_into(at->call, shift, &work);
    stage_write(at, to->of[CENTRE], shift, AXF_ADD, a->of[CENTRE], NO_SOURCE);

    stage_begin(at, &work, shift);
    job_step1(&work, AXF_MUL, a->count);
    job_step1(&work, AXF_MUL, gap);
    job_step1(&work, AXF_ADD, a->of[SQUARES]);
    job_step1(&work, AXF_ADD, b->of[SQUARES]);
    call_run_into(at->call, to->of[SQUARES], &work);
}

/* For a plugin that merges the moments itself, NaN marks what is left out. An infinity spoils a window as NaN should. */
static void load_marked(const stage *at, subtrees *leaves) {
    job work;
    stage_begin(at, &work, at->ends[0]);
    if (!((const rolling *)at->data)->skips_nan) {
        job_step0(&work, AXF_ISNAN);
        job_step2(&work, AXF_SELECT, from_number(INFINITY), at->ends[0]);
    }
    call_run_into(at->call, leaves->of[0], &work);
}

static void slide_squares(const stage *at, const axf_tensor *roots, const axf_tensor *leaves, int64_t width) {
    const axf_device *device = at->call->device;
    const axf_sliding_task task = {sizeof task,           at->work_type, at->shape.items[0],
                                   at->shape.items[1],    width,         leaves->storage->memory,
                                   roots->storage->memory};
    if (call_ok(at->call))
        call_check(at->call, host_check(device->name,
                                        device->context.plugin->sliding_squares(&device->context, &task)));
}

window_fold rolling_fold(const rolling *how) {
    if (how->reduction == AXF_ROLLING_COUNT)
        return (window_fold){.ignores_order = true};
    if (rolling_is_spread(how->reduction))
        return (window_fold){
            3, {from_number(0), from_number(0), from_number(0)}, false, load_moments, merge_moments};
    return (window_fold){1, {how->neutral}, rolling_is_extreme(how->reduction), load_values, merge_values};
}

/* ---- From roots to results ----------------------------------------------------------------------------- */

/* Whether float32 could round the counts. */
static bool has_long_counts(const stage *at, const subtrees *roots) {
    const source *count = &roots->count;
    return at->work_type == AXF_FLOAT32 &&
           (count->tensor ? count->tensor->dtype == AXF_INT64 : count->value.i64 >= LONG_COUNT);
}

/* What was worked out in float64 is rounded to the working type before it goes on. */
static void return_to_work_type(const stage *at, job *work) {
    if (work->work_type == at->work_type)
        return;
    call_run_into(at->call, at->spares[0], work);
    stage_begin(at, work, at->spares[0]);
}

static void begin_selection(const stage *at, job *work, const subtrees *roots, source value,
                            double otherwise) {
    const int64_t least = ((const rolling *)at->data)->least;
    if (!roots->count.kind || least == 0) {
        stage_begin(at, work, value);
    } else if (!roots->count.tensor) {
        stage_begin(at, work, roots->count.value.i64 < least ? from_number(otherwise) : value);
    } else {
        stage_begin(at, work, roots->count);
        job_step1(work, AXF_LT, from_number((double)least));
        job_step2(work, AXF_SELECT, from_number(otherwise), value);
    }
    if (has_long_counts(at, roots))
        work->work_type = AXF_FLOAT64;
}

void rolling_begin_counted(const stage *at, job *work, const subtrees *roots, source value,
                           double otherwise) {
    begin_selection(at, work, roots, value, otherwise);
    return_to_work_type(at, work);
}

void rolling_begin_spread(const stage *at, job *work, const subtrees *roots) {
    const rolling *how = at->data;
    source squares = roots->of[SQUARES];
    /* A lone infinity has met no merge, which would have made it NaN. */
    if (!squares.tensor)
        stage_write(at, squares = at->spares[1], roots->of[PIVOT], AXF_SUB, roots->of[PIVOT], NO_SOURCE);
    rolling_begin_counted(at, work, roots, roots->count, NAN);
    job_step1(work, AXF_SUB, from_number(how->correction));
    job_step1(work, AXF_RDIV, squares);
    /* Whether an overflow stays infinite would depend on the empty subtrees that it has met. */
    job_step2(work, AXF_REPLACE, from_number(INFINITY), from_number(NAN));
    if (how->reduction == AXF_ROLLING_STD)
        job_step0(work, AXF_SQRT);
}

static void finish(const stage *at, const subtrees *roots) {
    const axf_rolling_reduction reduction = ((const rolling *)at->data)->reduction;
    job work;
    if (rolling_is_spread(reduction)) {
        rolling_begin_spread(at, &work, roots);
    } else {
        begin_selection(at, &work, roots, reduction == AXF_ROLLING_COUNT ? roots->count : roots->of[0], NAN);
        /* A zero sum is +0. An extreme takes a step too, as a plain copy would keep a NaN's bits. */
        job_step1(&work, AXF_ADD, from_number(rolling_is_extreme(reduction) ? -0.0 : 0.0));
        if (reduction == AXF_ROLLING_MEAN)
            job_step1(&work, AXF_DIV, roots->count);
        return_to_work_type(at, &work);
    }
    call_run_into(at->call, at->ends[0], &work);
}

static void finish_squares(const stage *at, const subtrees *roots) {
    finish(at, &(subtrees){roots->count, {[SQUARES] = roots->of[0]}});
}

/* ---- The call ------------------------------------------------------------------------------------------ */

static const char *const names[] = {"sum", "mean", "min", "max", "count", "var", "std"};

static bool check_arguments(call *self, int64_t width, axf_rolling_reduction reduction, int64_t min_count) {
    if (reduction < AXF_ROLLING_SUM || reduction > AXF_ROLLING_STD)
        return call_refuse(self, AXF_ERROR_ARGUMENT, "%d is not a rolling reduction", reduction);
    if (width < 1)
        call_refuse(self, AXF_ERROR_ARGUMENT, "the window is %" PRId64 ", and must be 1 or more", width);
    if (min_count < AXF_WHOLE_WINDOW || min_count > width)
        call_refuse(self, AXF_ERROR_ARGUMENT, "min_count %" PRId64 " is not from 0 to the window, %" PRId64,
                    min_count, width);
    if (self->options.correction != 0 && !rolling_is_spread(reduction))
        call_refuse(self, AXF_ERROR_ARGUMENT, "a rolling %s takes no correction", names[reduction]);
    if (self->options.ties && !rolling_is_extreme(reduction))
        call_refuse(self, AXF_ERROR_ARGUMENT, "a rolling %s takes no ties", names[reduction]);
    return call_ok(self);
}

static bool read_halo(call *self, axf_ints halo, int64_t length, int64_t sides[2]) {
    if (!call_check(self, list_check("halo", halo)))
        return false;
    sides[0] = halo.count ? halo.items[0] : 0;
    sides[1] = halo.count ? halo.items[halo.count - 1] : 0;
    if (halo.count > 2 || sides[0] < 0 || sides[1] < 0 || sides[0] > length - sides[1])
        return call_refuse(self, AXF_ERROR_ARGUMENT,
                           "halo %s is not one or two counts that fit an axis of length %" PRId64,
                           shape_text(halo).text, length);
    return true;
}

/* The fewest elements that give a number. Each window has its own element, unless that is skipped. */
static int64_t least_count(const rolling *how, int64_t min_count) {
    int64_t least = min_count;
    if (least == 0 && (rolling_is_extreme(how->reduction) || rolling_is_spread(how->reduction)))
        least = 1;
    if (rolling_is_spread(how->reduction) && how->correction >= (double)least)
        least = how->correction < 0x1p62 ? (int64_t)how->correction + 1 : INT64_MAX;
    return least == 1 && !how->skips_nan ? 0 : least;
}

/* Integers are for those who ask, as they have no NaN. */
static axf_dtype settle(call *self, job *frame, const rolling *how) {
    const axf_dtype asked = self->options.dtype ? self->options.dtype
                            : self->options.out ? self->options.out->dtype
                                                : 0;
    const bool wants_integers = asked && !axf_is_float(asked);
    axf_dtype dtype = 0;
    if (how->reduction == AXF_ROLLING_COUNT) {
        dtype = call_dtype(self, wants_integers ? AXF_INT64 : AXF_FLOAT64);
        term_check_holds(self, AXF_INT64);
        frame->work_type = axf_working_type(dtype);
    } else if (wants_integers && how->reduction != AXF_ROLLING_MEAN && !rolling_is_spread(how->reduction)) {
        job folded;
        job_copy(&folded, frame);
        dtype = folding_settle(self, &folded,
                               how->reduction == AXF_ROLLING_SUM   ? AXF_FOLD_SUM
                               : how->reduction == AXF_ROLLING_MIN ? AXF_FOLD_MIN
                                                                   : AXF_FOLD_MAX,
                               NULL);
        frame->work_type = folded.work_type;
    } else {
        dtype = term_settle_float(self, frame, NULL);
    }
    if (wants_integers && how->least > 0)
        call_refuse(self, AXF_ERROR_DTYPE, "%s has no NaN for a window with fewer than %" PRId64 " elements",
                    axf_dtype_name(asked), how->least);
    return dtype;
}

const axf_tensor *rolling_as_lines(call *self, const axf_tensor *tensor) {
    return call_ok(self) && tensor->shape.count == 0
               ? call_take(self, tensor_view(tensor, 0, AXF_SHAPE(1), NULL))
               : tensor;
}

axf_tensor *axf_rolling(const axf_tensor *x, int64_t width, axf_rolling_reduction reduction, int center,
                        int64_t min_count, axf_ints halo, const axf_options *options) {
    call self;
    job frame;
    int64_t sides[2];
    call_begin_row(&self, ROW_OF(rolling), options);
    if (!term_of_axis(&self, &frame, x, false) || !check_arguments(&self, width, reduction, min_count))
        return call_end(&self);
    const int axis = x->shape.count ? __builtin_ctzll(frame.group) : 0;
    const int64_t length = x->shape.count ? x->shape.items[axis] : 1;
    if (!read_halo(&self, halo, x->shape.count ? length : 0, sides))
        return call_end(&self);

    rolling how = {reduction, self.options.skip_nan && axf_is_float(x->dtype),
                   .correction = self.options.correction};
    how.least = least_count(&how, min_count == AXF_WHOLE_WINDOW ? width : min_count);
    const axf_dtype dtype = settle(&self, &frame, &how);
    if (!call_ok(&self))
        return call_end(&self);
    how.neutral =
        rolling_is_extreme(reduction)
            ? from_value(frame.work_type, dtype_bound(frame.work_type, reduction == AXF_ROLLING_MIN))
            : from_number(0);
    dimensions shape;
    dimensions_set(&shape, x->shape);
    shape.items[axis] = length - sides[0] - sides[1];
    job_begin(&frame, self.device, list_of(&shape), frame.work_type, NO_SOURCE);
    call_result(&self, &frame, dtype);
    const axf_tensor *whole = assemble_begin(&self, AXF_TENSORS(x), dtype, false);

    const bool has_slot = rolling_is_spread(reduction) && self.device->context.plugin->sliding_squares &&
                          (width < LONG_COUNT || length < LONG_COUNT);
    const window_fold fold =
        has_slot ? (window_fold){1, {from_number(NAN)}, .load = load_marked, .slide = slide_squares}
                 : rolling_fold(&how);
    /* Where every result is NaN, one place shows that as well as many. */
    const int64_t others = how.least > length ? 0 : width - 1, after = center ? others / 2 : 0;
    const bool needs_counts =
        how.least > 0 || !(reduction == AXF_ROLLING_SUM || rolling_is_extreme(reduction));
    const doubling work = {&fold,
                           has_slot ? finish_squares : finish,
                           &how,
                           !needs_counts   ? COUNTS_NOTHING
                           : how.skips_nan ? COUNTS_NUMBERS
                                           : COUNTS_PLACES,
                           frame.work_type,
                           axis,
                           others - after - sides[0],
                           after + sides[0],
                           {rolling_as_lines(&self, x)},
                           {rolling_as_lines(&self, whole)}};
    doubling_run(&self, &work);

    const int64_t noted[NOTED_COUNT] = {reduction, how.skips_nan, how.least, axis, work.before, work.after};
    const bool is_linear = !how.skips_nan && (reduction == AXF_ROLLING_SUM || reduction == AXF_ROLLING_MEAN);
    if (reduction != AXF_ROLLING_COUNT)
        call_record(&self,
                    &(record){.rule = ROW_OF(rolling)->gradient,
                              .may_borrow = true,
                              .ties = self.options.ties,
                              .ord = how.correction,
                              .saved = AXF_TENSORS(is_linear ? NULL : x),
                              .inputs = AXF_TENSORS(x),
                              .numbers = {noted, NOTED_COUNT}},
                    &frame);
    return assemble_end(&self, whole);
}
