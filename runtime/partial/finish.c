/* The end of a pass, and the result. */
#include "backend/memory.h"
#include "ops/deliver.h"
#include "partial/complex.h"
#include "partial/partial.h"

/* A partial that holds every row, and the job over its groups. */
typedef struct ending {
    call call;
    const axf_partial *partial;
    form form;         /* with its length known */
    const part *whole; /* NULL if there are no rows */
    dimensions axes;
    dimensions shape;
    job groups;
    const passes *stated;
    channel channels[MOST_CHANNELS];
    int channel_count;
    findings found;
} ending;

/* The box that the pieces must fill. An unknown length ends with the last of them. */
static void box_to_fill(range *box, const axf_partial *partial) {
    const form *own = &partial->form;
    int axis = form_row_axis(own);
    box_of_whole(box, own);
    if (own->shape[axis] == AXF_UNKNOWN_LENGTH)
        box[axis].end = partial->parts ? partial->parts->bounds[axis].end : 0;
}

/* Boxes of an input that has no elements leave no parts, and none is missed. */
static bool is_whole(const axf_partial *partial) {
    const form *own = &partial->form;
    range box[AXF_MAX_RANK];
    box_to_fill(box, partial);
    if (partial->parts)
        return partial->parts->covered == box_volume(own, box);
    return box_volume(own, box) == 0 || form_groups(own) == 0 || form_row_elements(own) == 0;
}

static bool check_whole(call *self, const axf_partial *partial, int64_t *rows) {
    range box[AXF_MAX_RANK];
    box_to_fill(box, partial);
    *rows = box[form_row_axis(&partial->form)].end;
    if (!is_whole(partial))
        return partial_check_holds(self, partial, box);
    return partial->form.dtype ||
           call_refuse(self, AXF_ERROR_ARGUMENT, "it has no piece; feed it one with no rows");
}

static bool begin_ending(ending *self, const char *name, const axf_partial *partial,
                         const axf_options *options, option_set taken) {
    if (!partial_begin(&self->call, name, partial, options, taken))
        return false;
    self->partial = partial;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): partial_begin refuses NULL */
    self->form = partial->form;
    self->whole = part_set_first(partial->parts);
    form_restore_options(&self->call, &self->form, &self->axes);
    const form *own = &self->form;
    shape_reduce(&self->shape, form_shape(own), own->group, true);
    job_begin(&self->groups, self->call.device, list_of(&self->shape), own->work_type, NO_SOURCE);
    self->groups.group = own->group;
    if (!check_whole(&self->call, partial, &self->form.shape[form_row_axis(own)]))
        return false;
    self->stated = form_passes(own);
    self->channel_count = form_channels(own, self->channels);
    self->found = (findings){.parameter = method_round(own->parameter, own->work_type),
                             .total = from_number((double)shape_size_along(form_shape(own), own->group))};
    partial_recall(partial, &self->found);
    return true;
}

/* The reduce that turns a channel's states into values. */
static void begin_closing(ending *self, job *work, int number) {
    const axf_tensor *root = part_root(&self->call, &self->form, self->whole, number);
    job_begin_like(work, &self->groups, root ? from_tensor(root, ~self->form.group) : NO_SOURCE);
    states_merge_by(work, &self->channels[number]);
    if (!root)
        work->shape = form_shape(&self->form);
}

static void close_total(ending *self) {
    int number = self->channel_count - 1;
    if (self->channels[number].finding != THE_TOTAL)
        return;
    job work;
    begin_closing(self, &work, number);
    source total = call_compute(&self->call, &work, folding_weight_dtype(&work));
    self->found.total =
        self->form.weighted ? folding_weight_as_divisor(&self->call, &self->groups, total) : total;
}

/* Makes this pass's findings, and returns the number of the last, which is not amended. */
static int close_findings(ending *self) {
    int last = -1;
    close_total(self);
    for (int number = 0; number < self->channel_count && self->channels[number].finding >= 0; number++) {
        if (last >= 0)
            passes_amend(&self->call, self->stated, last, &self->groups, &self->found);
        last = self->channels[number].finding;
        const finding *which = &self->stated->findings[last];
        job work;
        begin_closing(self, &work, number);
        if (which->divisor)
            work.divisor = which->divisor(&self->call, &self->groups, self->found.total);
        self->found.of[last] = call_compute(&self->call, &work, work.work_type);
    }
    return last;
}

static int stages_left(const form *own) {
    return form_passes(own) ? passes_count(form_passes(own)) - 1 - form_stage(own) : 0;
}

static bool may_suffice(const form *own) {
    const passes *stated = form_passes(own);
    for (int at = 0; stated && at < stated->count; at++)
        if (stated->findings[at].pass == form_stage(own) && stated->findings[at].suffices)
            return true;
    return false;
}

static bool suffices(ending *self, int last) {
    return finding_suffices(&self->call, &self->stated->findings[last], self->found.of[last].tensor);
}

int axf_partial_passes_left(const axf_partial *partial) {
    if (!partial || partial->status != AXF_OK)
        return 0;
    const form *own = &partial->form;
    if (!own->dtype)
        return form_most_passes(own) - 1;
    if (!may_suffice(own) || !is_whole(partial))
        return stages_left(own);
    ending self;
    bool enough = begin_ending(&self, __func__, partial, NULL, 0) && suffices(&self, close_findings(&self));
    call_end_status(&self.call);
    return enough ? 0 : stages_left(own);
}

static uint64_t digest_of(call *self, uint64_t so_far, const axf_tensor *values) {
    enum { CHUNK_BYTES = 1 << 14 };
    char chunk[CHUNK_BYTES];
    int64_t bytes = call_ok(self) ? shape_size(values->shape) * dtype_bytes(values->dtype) : 0;
    for (int64_t done = 0; done < bytes; done += CHUNK_BYTES) {
        int64_t size = bytes - done < CHUNK_BYTES ? bytes - done : CHUNK_BYTES;
        if (!call_check(self, memory_read(values->device, chunk, values->storage->memory, done, size)))
            break;
        so_far = partial_digest(so_far, chunk, (size_t)size);
    }
    return so_far;
}

axf_status axf_partial_next_pass(axf_partial *partial) {
    ending self;
    call *own = &self.call;
    if (!begin_ending(&self, __func__, partial, NULL, 0))
        return call_end_status(own);
    if (self.form.pass == form_most_passes(&self.form) - 1) {
        call_refuse(own, AXF_ERROR_ARGUMENT, "this is the last pass of %s", form_row(&self.form)->function);
        return call_end_status(own);
    }
    if (stages_left(&self.form) > 0)
        passes_amend(own, self.stated, close_findings(&self), &self.groups, &self.found);

    axf_partial next = {.device = partial->device, .form = self.form};
    channel earlier[MOST_CHANNELS];
    next.form.pass++;
    next.form.method_revision = form_current_revision(&next.form);
    next.form.findings_digest = DIGEST_START;
    for (int at = 0, count = form_earlier_channels(&next.form, earlier); at < count && call_ok(own); at++) {
        int number = earlier[at].finding;
        const axf_tensor *values = (number == THE_TOTAL ? self.found.total : self.found.of[number]).tensor;
        next.findings[at] = axf_keep(call_take(own, tensor_alias(values)));
        next.form.findings_digest = digest_of(own, next.form.findings_digest, values);
    }
    partial_clear(call_ok(own) ? partial : &next);
    if (call_ok(own))
        *partial = next;
    return call_end_status(own);
}

axf_tensor *axf_partial_finish(const axf_partial *partial, const axf_options *options) {
    ending self;
    call *own = &self.call;
    if (!begin_ending(&self, __func__, partial, options, TAKES_OUT | TAKES_ACCUMULATE))
        return call_end(own);
    const bool is_complex = axf_is_complex(self.form.input_dtype);
    if (is_complex)
        partial_take_complex_out(own);
    const operation *row = form_row(&self.form);
    int last = self.stated ? close_findings(&self) : THE_ONE_FOLD;
    if (self.stated && stages_left(&self.form) > 0 && !suffices(&self, last))
        call_refuse(own, AXF_ERROR_ARGUMENT,
                    "%s has %d more pass%s; call axf_partial_next_pass and feed the pieces again",
                    row->function, stages_left(&self.form), stages_left(&self.form) == 1 ? "" : "es");
    partial_refuse_traced(own);

    /* The work is done, so `out` can no longer widen it. */
    axf_dtype dtype = self.form.dtype;
    job work;
    job_begin(&work, own->device, form_shape(&self.form), self.form.work_type, NO_SOURCE);
    work.group = self.form.group;
    work.fold = form_method(&self.form)->fold;
    reduction_check(own, &work, dtype);
    if (row->gradient) {
        own->options.dtype = dtype;
        call_dtype(own, dtype);
    }
    if (row->gradient == extreme_gradient)
        term_check_holds(own, dtype);
    if (!call_ok(own))
        return call_end(own);

    if (self.stated) {
        passes_begin_result(&work, self.stated, last, &self.groups, &self.found);
    } else {
        close_total(&self);
        begin_closing(&self, &work, 0);
        work.divisor = form_method(&self.form)->divides ? self.found.total : NO_SOURCE;
    }
    axf_tensor *result = deliver(own, &work, dtype, NULL);
    return is_complex ? partial_join_parts(result) : result;
}
