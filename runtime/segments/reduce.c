/* The one call. Each batch goes to the plain reduction, so the bits and the gradient are that one's. */
#include "segments/arguments.h"
#include "segments/batches.h"

#include <axfold/segments.h>

typedef struct reducing {
    const axf_operation *row;
    double ord;
    axf_dtype dtype; /* of `out`, or else of the result */
    int64_t segments;
    operands whole;
    arrangement arranged;
    const axf_tensor *by_slot;
} reducing;

static axf_tensor *run_plain(call *self, const reducing *own, operands *given, axf_tensor *out) {
    if (!call_ok(self))
        return out;
    const axf_argument arguments[] = {{.tensor = given->x}, {.number = own->ord}};
    return call_take(self, own->row->run(arguments, operands_options(given, out)));
}

static void reduce_batch(call *self, batch *each, const void *data) {
    const reducing *own = data;
    axf_tensor *out = batch_slots(self, each, own->by_slot);
    const method *how = method_of(own->row->reduction);
    if (each->slots.length > 0 || !how || !axf_fold_finds_index(how->fold)) {
        run_plain(self, own, &each->given, out);
    } else if (call_ok(self)) {
        job work;
        job_begin(&work, self->device, out->shape, AXF_INT64, from_number(-1));
        call_run_into(self, from_tensor(out, ALL_AXES), &work);
    }
}

static const axf_tensor *reduce_in_batches(call *self, reducing *own, const int64_t *ids) {
    const int64_t axis = own->whole.axis;
    const axf_ints whole = own->whole.x->shape;
    dimensions shape;
    own->by_slot = call_new(self, own->dtype, shape_with_length(&shape, whole, axis, own->segments));
    if (!call_ok(self) || shape_size(own->by_slot->shape) == 0 ||
        !arrange(self, &own->arranged, ids, whole.items[axis], own->segments,
                 batches_most_ranges(&own->whole)))
        return own->by_slot;
    batches_run(self, &own->whole, &own->arranged, reduce_batch, own);
    if (!own->arranged.slots)
        return own->by_slot;
    return take_along(self, own->by_slot, axis, list_on_device(self, own->arranged.slots, own->segments),
                      NULL);
}

/* ---- By scatter -----------------------------------------------------------------------------------------
 * The scatter kernel has the same trees. For rows of a few elements, it beats a sort of their ids on the host. */

enum {
    FEWEST_SCATTERED_ROWS = 1024,
    WIDEST_SCATTERED_ROW = 3,
    /* A mean scatters twice, which pays only while its segments stay in the cache. */
    MOST_SCATTERED_MEANS = 1 << 17
};

static bool suits_scatter(const call *self, const reducing *own, const job *term, const axf_tensor *ids) {
    const axf_options *options = &self->options;
    const int64_t rows = shape_size_along(term->shape, term->group);
    const axf_reduction reduction = own->row->reduction;
    const bool is_one_fold = reduction == AXF_REDUCE_SUM || reduction == AXF_REDUCE_MIN ||
                             reduction == AXF_REDUCE_MAX ||
                             (reduction == AXF_REDUCE_MEAN && own->dtype == term->work_type &&
                              own->segments <= MOST_SCATTERED_MEANS);
    return is_one_fold && !self->traced && !options->out && !options->weights && options->map.count == 0 &&
           options->order != AXF_ORDER_EXACT && rows >= FEWEST_SCATTERED_ROWS && ids->shape.count == 1 &&
           shape_size_along(term->shape, ~term->group) <= WIDEST_SCATTERED_ROW;
}

static axf_tensor *reduce_by_scatter(call *self, const reducing *own, const job *term, const axf_tensor *x,
                                     const axf_tensor *ids) {
    const axf_options *given = &self->options;
    const axf_op op = term->fold == AXF_FOLD_SUM ? AXF_ADD : term->fold == AXF_FOLD_MIN ? AXF_MIN : AXF_MAX;
    axf_tensor *result =
        call_take(self, axf_scatter(x, op, ids, own->segments,
                                    AXF_WITH(.axes = given->axes, .dtype = own->dtype, .where = given->where,
                                             .skip_nan = given->skip_nan)));
    if (own->row->reduction != AXF_REDUCE_MEAN || !call_ok(self))
        return result;
    const axf_tensor *included = folding_included(self, term).tensor;
    included = included ? included : axf_ones(self->device, AXF_BOOL, AXF_SCALAR_SHAPE);
    const axf_tensor *counts = call_take(self, axf_segment_sum(axf_broadcast_to(included, x->shape), ids,
                                                               own->segments, AXF_WITH(.axes = given->axes)));
    job work;
    job_begin(&work, self->device, result->shape, AXF_FLOAT64, from_tensor(result, ALL_AXES));
    job_step1(&work, AXF_DIV, from_tensor(counts, ALL_AXES));
    call_run_into(self, work.x, &work);
    return result;
}

/* ---- On the tape ----------------------------------------------------------------------------------------
 * A batch is all the segments of a length, whatever the device, as the gradient of a broadcast operand adds up by batch. */

static const axf_tensor *gathered(call *self, const reducing *own, const axf_tensor *x,
                                  const axf_tensor *indices) {
    return call_ok(self) ? call_take(self, axf_gather(x, indices, AXF_WITH(.axes = {&own->whole.axis, 1})))
                         : x;
}

static const axf_tensor *reduce_range(call *self, const reducing *own, const slot_range *range) {
    const int64_t axis = own->whole.axis, end = range->first_member + range->count * range->length;
    operands given = own->whole;
    dimensions shape;
    given.axis++;
    for (int number = 0; number < operands_count(&given) && call_ok(self); number++) {
        const axf_tensor **each = operands_tensor(&given, number);
        if (each && number > 0 && (*each)->shape.items[axis] == 1)
            *each = call_take(self, axf_reshape(*each, shape_with_split(&shape, (*each)->shape, axis, 1, 1)));
        else if (each)
            *each = call_take(self, axf_reshape(axf_slice(*each, axis, range->first_member, end, 1),
                                                shape_with_split(&shape, (*each)->shape, axis, range->count,
                                                                 range->length)));
    }
    return run_plain(
        self, own, &given,
        call_new(self, own->dtype, shape_with_length(&shape, own->whole.x->shape, axis, range->count)));
}

static const axf_tensor *reduce_on_tape(call *self, reducing *own, const int64_t *ids) {
    const int64_t axis = own->whole.axis, rows = own->whole.x->shape.items[axis];
    const arrangement *arranged = &own->arranged;
    if (own->segments == 0)
        return reduce_range(self, own, &(slot_range){.length = 1});
    if (!arrange(self, &own->arranged, ids, rows, own->segments, 1))
        return NULL;
    const axf_tensor *members = arranged->members ? list_on_device(self, arranged->members, rows) : NULL;
    for (int number = 0; members && number < operands_count(&own->whole) && call_ok(self); number++) {
        const axf_tensor **each = operands_tensor(&own->whole, number);
        if (each && (*each)->shape.items[axis] > 1)
            *each = gathered(self, own, *each, members);
    }
    const axf_tensor **parts =
        (const axf_tensor **)list_new(self, arranged->range_count, sizeof(axf_tensor *));
    for (int64_t at = 0; parts && at < arranged->range_count && call_ok(self); at++)
        parts[at] = reduce_range(self, own, &arranged->ranges[at]);
    const axf_tensor *result = NULL;
    if (parts && call_ok(self))
        result = arranged->range_count == 1
                     ? parts[0]
                     : call_take(self, axf_concat((axf_tensors){parts, arranged->range_count},
                                                  AXF_WITH(.axes = {&axis, 1})));
    list_free((void *)parts);
    return arranged->slots ? gathered(self, own, result, list_on_device(self, arranged->slots, own->segments))
                           : result;
}

/* ---- The call ------------------------------------------------------------------------------------------ */

/* Checks the arguments as the plain call would, and returns the dtype of its result. */
static axf_dtype settle(call *self, const reducing *own, job *term, const axf_tensor *x) {
    const method *how = method_of(own->row->reduction);
    if (!how) {
        term_of_groups(self, term, x);
        return term_settle_float(self, term, NULL);
    }
    findings found;
    const axf_dtype dtype = reduction_prepare(self, term, how, x, own->ord, &found);
    /* No segment is refused for being empty. */
    dimensions ones;
    shape_reduce(&ones, term->shape, term->group, true);
    job single;
    job_copy(&single, term);
    single.shape = list_of(&ones);
    reduction_check(self, &single, dtype);
    return dtype;
}

static void check_out(call *self, const axf_tensor *x, int64_t axis, int64_t segments) {
    dimensions shape;
    const axf_tensor *out = self->options.out;
    if (call_ok(self) && out && !shape_equal(out->shape, shape_with_length(&shape, x->shape, axis, segments)))
        call_refuse(self, AXF_ERROR_SHAPE, "out has shape %s, and the result %s", shape_text(out->shape).text,
                    shape_text(list_of(&shape)).text);
}

axf_tensor *axf_segment_reduce(const axf_tensor *x, const axf_tensor *ids, int64_t num_segments,
                               axf_reduction reduction, const axf_tensor *ord, const axf_options *options) {
    const operation *row = ROW_OF(segment_reduce), *plain = row_of_reduction(reduction);
    reducing own = {.row = plain ? &plain->described : NULL, .segments = num_segments};
    if (reduction == AXF_SEGMENT_MEDIAN)
        own.row = axf_operation_named("median");
    call self;
    call_begin(&self, row->function, options, row->described.options & (own.row ? own.row->options : ~0U));
    if (!own.row)
        call_refuse(&self, AXF_ERROR_ARGUMENT, "%d is not a reduction", reduction);
    int64_t axis = 0;
    if (!own.row || !call_tensor(&self, x) || !read_segmented_axis(&self, x->shape, num_segments, &axis) ||
        !read_ord(&self, reduction, ord, &own.ord))
        return call_end(&self);
    self.options.axes = (axf_ints){&axis, 1};
    job term;
    axf_tensor *out = self.options.out;
    own.dtype = settle(&self, &own, &term, x);
    own.dtype = out ? out->dtype : own.dtype;
    check_out(&self, x, axis, num_segments);
    if (call_tensor(&self, ids) && suits_scatter(&self, &own, &term, ids)) {
        self.result = reduce_by_scatter(&self, &own, &term, x, ids);
        return call_end(&self);
    }
    const bool traced = self.traced && own.row->has_gradient && axf_is_float(own.dtype);
    int64_t *list = list_from_tensor(&self, ids, "id", x->shape.items[axis], num_segments);

    /* The calls inside see to the tape, and to `out`, which may overlap an input. */
    self.options.out = NULL;
    const axf_tensor *result = NULL;
    if (list && operands_begin(&self, &own.whole, x, axis, traced))
        result = (traced ? reduce_on_tape : reduce_in_batches)(&self, &own, list);
    if (call_ok(&self))
        self.result = out ? call_take(&self, axf_copy(result, AXF_WITH(.out = out))) : (axf_tensor *)result;
    arrangement_free(&own.arranged);
    list_free(list);
    return call_end(&self);
}
