/* The end of a pass, and the result. Each segment is then a group of one state, its root. */
#include "backend/memory.h"
#include "ops/deliver.h"
#include "partial/partial.h"
#include "segments/lists.h"
#include "segments/operands.h"
#include "segments/partial.h"

#include <inttypes.h>

typedef struct ending {
    call call;
    state_plan plan;
    const axf_tensor *roots[MOST_CHANNELS];
    dimensions shape;
    job groups;
    findings found;
} ending;

static bool check_whole(call *self, const state_plan *plan, const axf_segment_partial *partial) {
    const bool starts = partial->span_count > 0 && partial->spans[0].first == 0;
    const int64_t covered = starts ? partial->spans[0].end : 0;
    const int64_t next =
        partial->span_count > starts ? partial->spans[starts].first : plan->form.shape[plan->axis];
    if (covered < next)
        return call_refuse(self, AXF_ERROR_INDEX, "no piece holds rows %" PRId64 " to %" PRId64, covered,
                           next - 1);
    return plan->form.dtype ||
           call_refuse(self, AXF_ERROR_ARGUMENT, "it has no piece; feed it one with no rows");
}

static source lengths_of(ending *self, const bundle *roots) {
    int64_t *lengths = list_new(&self->call, roots->count, sizeof *lengths);
    if (!lengths)
        return NO_SOURCE;
    for (int64_t segment = 0; segment < roots->count; segment++)
        lengths[segment] = roots->subtrees[segment].count;
    const axf_tensor *copy =
        call_take(&self->call, axf_from_data(self->call.device, AXF_INT64, AXF_SHAPE(roots->count), lengths));
    list_free(lengths);
    return from_tensor(copy, (axis_set)1 << self->plan.axis);
}

/* Makes a channel's roots into values. */
static source close_channel(ending *self, int number, source divisor, axf_dtype dtype) {
    dimensions shape;
    job work;
    segment_states_begin_merging(&self->call, &work, &shape, &self->plan, number, self->roots[number], 1);
    work.divisor = divisor;
    return call_compute(&self->call, &work, dtype);
}

static void find_total(ending *self) {
    const int last = self->plan.channel_count - 1;
    if (self->plan.channels[last].finding != THE_TOTAL)
        return;
    self->found.total = from_tensor(self->roots[last], ~self->groups.group);
    if (self->plan.form.weighted)
        self->found.total = folding_weight_as_divisor(
            &self->call, &self->groups,
            close_channel(self, last, NO_SOURCE, folding_weight_dtype(&self->groups)));
}

static bool begin_ending(ending *self, const char *name, const axf_segment_partial *partial,
                         const axf_options *options, option_set taken) {
    call *own = &self->call;
    const state_plan *plan = &self->plan;
    if (!segment_partial_begin(own, &self->plan, name, partial, options, taken) ||
        !check_whole(own, plan, partial))
        return false;
    bundle *roots = bundles_join(own, plan, partial->bundles, true);
    if (!roots)
        return false;
    job_begin(&self->groups, own->device,
              shape_with_split(&self->shape, form_shape(&plan->form), plan->axis, plan->segments, 1),
              plan->form.work_type, NO_SOURCE);
    self->groups.group = (axis_set)2 << plan->axis;
    self->groups.order = plan->form.order;
    self->found = (findings){.parameter = method_round(plan->form.parameter, plan->form.work_type),
                             .total = lengths_of(self, roots)};
    for (int number = 0; number < plan->channel_count; number++)
        self->roots[number] = call_take(own, tensor_alias(roots->states[number]));
    bundles_free(roots, NULL);
    channel earlier[MOST_CHANNELS];
    for (int at = 0, count = state_plan_earlier(plan, earlier); at < count; at++)
        *(earlier[at].finding == THE_TOTAL ? &self->found.total : &self->found.of[earlier[at].finding]) =
            from_tensor(partial->findings[at], ~self->groups.group);
    if (call_ok(own))
        find_total(self);
    return call_ok(own);
}

/* Makes this pass's findings, and returns the number of the last, which is not amended. */
static int find_all(ending *self, const passes *stated) {
    int last = -1;
    for (int number = 0; number < self->plan.channel_count && call_ok(&self->call); number++) {
        const channel *by = &self->plan.channels[number];
        if (by->finding < 0)
            break;
        if (last >= 0)
            passes_amend(&self->call, stated, last, &self->groups, &self->found);
        const finding *which = &stated->findings[last = by->finding];
        const source divisor =
            which->divisor ? which->divisor(&self->call, &self->groups, self->found.total) : NO_SOURCE;
        self->found.of[last] = close_channel(self, number, divisor, by->state);
    }
    return last;
}

int axf_segment_partial_passes_left(const axf_segment_partial *partial) {
    if (!partial || partial->status != AXF_OK)
        return 0;
    return form_most_passes(&partial->frame->form) - 1 - partial->pass;
}

static uint64_t digest_of(call *self, uint64_t so_far, const axf_tensor *values) {
    const int64_t size = shape_size(values->shape) * dtype_bytes(values->dtype);
    void *bytes = list_new(self, size, 1);
    if (bytes && size > 0 &&
        call_check(self, memory_read(self->device, bytes, values->storage->memory, 0, size)))
        so_far = digest_words(so_far, bytes, (size_t)size);
    list_free(bytes);
    return so_far;
}

axf_status axf_segment_partial_next_pass(axf_segment_partial *partial) {
    ending self;
    call *own = &self.call;
    if (!begin_ending(&self, __func__, partial, NULL, 0))
        return call_end_status(own);
    if (axf_segment_partial_passes_left(partial) == 0) {
        call_refuse(own, AXF_ERROR_ARGUMENT, "this is the last pass of %s",
                    form_row(&self.plan.form)->function);
        return call_end_status(own);
    }
    /* An order that rounds to 1 in the working type has fewer passes than were promised, and repeats its last. */
    const passes *stated = form_passes(&self.plan.form);
    if (stated && partial->pass < passes_count(stated) - 1) {
        const int last = find_all(&self, stated);
        if (call_ok(own))
            passes_amend(own, stated, last, &self.groups, &self.found);
    }
    self.plan.form.pass++;
    channel earlier[MOST_CHANNELS];
    axf_tensor *kept[MOST_CHANNELS] = {0};
    uint64_t digest = DIGEST_START;
    for (int at = 0, count = state_plan_earlier(&self.plan, earlier); at < count && call_ok(own); at++) {
        const source found =
            earlier[at].finding == THE_TOTAL ? self.found.total : self.found.of[earlier[at].finding];
        kept[at] = call_take(own, tensor_alias(found.tensor));
        digest = digest_of(own, digest, found.tensor);
    }
    if (!call_ok(own))
        return call_end_status(own);
    for (int at = 0; at < MOST_CHANNELS; at++) {
        axf_free(partial->findings[at]);
        partial->findings[at] = axf_keep(kept[at]);
    }
    bundles_free(partial->bundles, NULL);
    partial->bundles = NULL;
    partial->span_count = 0;
    partial->findings_digest = digest;
    partial->pass++;
    return call_end_status(own);
}

axf_tensor *axf_segment_partial_finish(const axf_segment_partial *partial, const axf_options *options) {
    ending self;
    call *own = &self.call;
    if (!begin_ending(&self, __func__, partial, options, TAKES_OUT))
        return call_end(own);
    const form *like = &self.plan.form;
    const passes *stated = form_passes(like);
    const int left = axf_segment_partial_passes_left(partial);
    if (left > 0)
        call_refuse(own, AXF_ERROR_ARGUMENT,
                    "%s has %d more pass%s; call axf_segment_partial_next_pass and feed the pieces again",
                    form_row(like)->function, left, left == 1 ? "" : "es");
    /* The work is done, so `out` can neither widen nor narrow it. */
    term_check_out_is(own, like->dtype);
    const int last = stated ? find_all(&self, stated) : THE_ONE_FOLD;
    if (!call_ok(own))
        return call_end(own);
    job work;
    dimensions shape;
    if (stated) {
        passes_begin_result(&work, stated, last, &self.groups, &self.found);
    } else {
        segment_states_begin_merging(own, &work, &shape, &self.plan, 0, self.roots[0], 1);
        work.divisor = form_method(like)->divides ? self.found.total : NO_SOURCE;
    }
    return deliver(own, &work, like->dtype, NULL);
}
