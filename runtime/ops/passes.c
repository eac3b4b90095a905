#include "ops/passes.h"

#include "backend/device.h"
#include "backend/memory.h"
#include "plan/overlap.h"
#include "plan/slabs.h"

#include <stdlib.h>

static void add_steps(step_adder *steps, job *work, const findings *found) {
    if (steps)
        steps(work, found);
}

void finding_begin(job *work, const finding *which, const job *term, const findings *found) {
    job_copy(work, term);
    add_steps(which->steps, work, found);
    job_reduce(work, which->fold);
}

void finding_fold(call *self, source out, const finding *which, const job *term, const findings *found,
                  source divisor) {
    job work;
    job_copy(&work, term);
    add_steps(which->steps, &work, found);
    if (which->first_will_do && !folding_needs_total(term, found->weights) && shape_size(term->shape) > 0) {
        job_elementwise(&work);
        work.once_per_group = true;
    } else {
        job_reduce(&work, which->fold);
        work.divisor = divisor;
        if (fold_is_extreme(which->fold))
            folding_from_identity(self, out, &work, which->identity);
    }
    call_run_into(self, out, &work);
}

uint32_t passes_formula_revision(const passes *stated, int pass, double parameter, axf_dtype work_type) {
    uint32_t newest = 0;
    for (const finding *which = stated->findings; which < stated->findings + stated->count; which++) {
        if (which->pass != pass)
            continue;
        job work;
        job_begin(&work, NULL, (axf_ints){0}, work_type, NO_SOURCE);
        add_steps(which->steps, &work, &(findings){.parameter = parameter});
        for (int32_t at = 0; at < work.step_count; at++) {
            uint32_t revision = (uint32_t)axf_traits_of_step(work.steps[at].op)->formula_revision;
            newest = revision > newest ? revision : newest;
        }
    }
    return newest;
}

void passes_amend(call *self, const passes *stated, int number, const job *term, const findings *found) {
    if (!stated->findings[number].amend)
        return;
    job work;
    job_begin_per_group(&work, term, found->of[number]);
    stated->findings[number].amend(&work, found);
    call_run_into(self, found->of[number], &work);
}

bool finding_suffices(call *self, const finding *which, const axf_tensor *results) {
    if (!which->suffices)
        return false;
    call_catch_up(self);
    if (!call_ok(self))
        return false;
    int64_t count = shape_size(results->shape);
    if (device_is_host(results->device))
        return which->suffices(axf_data_of(results), count, results->dtype);
    enum { CHUNK = 1024 };
    axf_value chunk[CHUNK];
    int64_t width = dtype_bytes(results->dtype);
    for (int64_t done = 0; done < count; done += CHUNK) {
        int64_t taken = count - done < CHUNK ? count - done : CHUNK;
        if (!call_check(self, memory_read(results->device, chunk, results->storage->memory, done * width,
                                          taken * width)) ||
            !which->suffices(chunk, taken, results->dtype))
            return false;
    }
    return true;
}

void passes_begin_result(job *last, const passes *stated, int number, const job *term,
                         const findings *found) {
    job_begin_per_group(last, term, found->of[number]);
    if (number == stated->count - 1)
        add_steps(stated->findings[number].amend, last, found);
    add_steps(stated->finish, last, found);
}

void passes_mask(call *self, job *term) {
    term->mask = folding_included(self, term);
    term->flags = 0;
}

static void begin_elements(job *work, const passes *stated, const job *term, const findings *found) {
    job_copy(work, term);
    job_elementwise(work);
    if (stated->reuses_steps)
        add_steps(stated->findings[stated->count - 1].steps, work, found);
}

static void finish_elements(call *self, job *work, const passes *stated, const job *term,
                            const findings *found) {
    stated->finish(work, found);
    if (term->mask.kind)
        job_step2(work, AXF_KEEP, term->mask, from_number(stated->left_out));
    call_run_into(self, term->out, work);
}

void passes_write(call *self, const passes *stated, const job *term, const findings *found) {
    job work;
    begin_elements(&work, stated, term, found);
    finish_elements(self, &work, stated, term, found);
}

/* ---- In one call --------------------------------------------------------------------------------------- */

/* Findings that are made together, a slab at a time. Only a result of elements amends the last of them there. */
typedef struct stretch {
    const call *whole;
    const passes *stated;
    findings *found;
    int first, last;
    bool in_place; /* the value of the reused steps waits in the result, and is not computed twice */
    source divisors[MOST_FINDINGS];
} stretch;

/* Findings lie in the order of x's memory, so that a pass reads the two side by side. */
static source room_for_finding(call *self, const job *term, axf_dtype dtype) {
    const axf_tensor *x = term->x.tensor;
    const source room = call_per_group(self, term, dtype);
    const int64_t rank = room.tensor->shape.count;
    if (!call_ok(self) || rank < 2 || !x || x->shape.count != term->shape.count)
        return room;
    int64_t steps[AXF_MAX_RANK] = {0}, strides[AXF_MAX_RANK];
    for (int64_t axis = 0, kept = 0; axis < x->shape.count; axis++)
        if (!has_axis(term->group, axis))
            steps[kept++] = llabs(x->strides[axis]);
    for (int64_t axis = 0; axis < rank; axis++) {
        strides[axis] = 1;
        for (int64_t other = 0; other < rank; other++)
            if (steps[other] < steps[axis] || (steps[other] == steps[axis] && other > axis))
                strides[axis] *= room.tensor->shape.items[other];
    }
    const axf_tensor *dense = room.tensor;
    if (memcmp(strides, dense->strides, (size_t)rank * sizeof *strides) == 0)
        return room;
    return from_tensor(
        call_take(self, tensor_new(dense->device, dense->storage, 0, dtype, dense->shape, strides)),
        room.along);
}

static void make_room(call *self, stretch *own, const job *term) {
    for (int at = own->first; at <= own->last; at++) {
        const finding *which = &own->stated->findings[at];
        if (!own->found->of[at].kind)
            own->found->of[at] = (own->stated->gives_elements ? call_per_group : room_for_finding)(
                self, term, finding_dtype(which, term->work_type));
        own->divisors[at] = which->divisor ? which->divisor(self, term, own->found->total) : NO_SOURCE;
    }
}

static void find(call *self, const stretch *own, const job *term) {
    const passes *stated = own->stated;
    const findings *found = own->found;
    for (int at = own->first; at < own->last; at++) {
        finding_fold(self, found->of[at], &stated->findings[at], term, found, own->divisors[at]);
        passes_amend(self, stated, at, term, found);
    }
    const finding *last = &stated->findings[own->last];
    job work;
    if (own->in_place) {
        begin_elements(&work, stated, term, found);
        call_run_into(self, term->out, &work);
        job_begin_like(&work, term, term->out);
        work.mask = term->mask;
        work.divisor = own->divisors[own->last];
        job_reduce(&work, last->fold);
        call_run_into(self, found->of[own->last], &work);
        job_begin_like(&work, term, term->out);
    } else {
        finding_fold(self, found->of[own->last], last, term, found, own->divisors[own->last]);
        if (!stated->gives_elements)
            return;
        begin_elements(&work, stated, term, found);
    }
    passes_amend(self, stated, own->last, term, found);
    finish_elements(self, &work, stated, term, found);
}

static axf_status find_in_slab(const job *term, const void *data) {
    const stretch *own = data;
    call self = *own->whole;
    find(&self, own, term);
    return self.status;
}

static void find_by_slabs(call *self, const stretch *own, const job *term) {
    if (call_ok(self))
        self->status = own->first < own->last ? slabs_run(term, find_in_slab, own) : find_in_slab(term, own);
}

static void record_passes(call *self, const stretch *own, job *term, job *last, rule gradient) {
    const findings *found = own->found;
    record made = {
        .rule = gradient, .ties = self->options.ties, .ord = found->parameter, .weights = found->weights};
    own->stated->remember(self, &made, term, last, found);
    term->divisor = own->divisors[own->last];
    call_record(self, &made, term);
    term->divisor = NO_SOURCE;
}

static void give_elements(call *self, stretch *own, job *term, axf_dtype dtype, rule gradient) {
    own->last = own->stated->count - 1;
    make_room(self, own, term);
    term->out = call_result(self, term, dtype);
    passes_mask(self, term);
    if (call_records(self, term))
        record_passes(self, own, term, NULL, gradient);
    if (!call_ok(self))
        return;
    /* Where the result overlaps an input, only the last pass over the whole may write it. */
    if (self->options.out && job_reads_out(term, false)) {
        find(self, own, term);
        return;
    }
    own->in_place = own->stated->reuses_steps && self->result->dtype == term->work_type;
    find_by_slabs(self, own, term);
}

/* The first finding from `first` on that may be the last one needed. */
static int next_stop(const passes *stated, int first) {
    while (first < stated->count - 1 && !stated->findings[first].suffices)
        first++;
    return first;
}

/* Stops at a finding that suffices. On a device with a queue, asking would cost more than the passes that it saves. */
static void find_until_enough(call *self, stretch *own, const job *term) {
    const passes *stated = own->stated;
    for (;; own->first = own->last + 1) {
        own->last = next_stop(stated, own->first);
        make_room(self, own, term);
        find_by_slabs(self, own, term);
        if (own->last == stated->count - 1 ||
            (device_is_host(self->device) &&
             finding_suffices(self, &stated->findings[own->last], own->found->of[own->last].tensor)))
            return;
        passes_amend(self, stated, own->last, term, own->found);
    }
}

static void give_groups(call *self, stretch *own, job *term, axf_dtype dtype, rule gradient) {
    const passes *stated = own->stated;
    int final = stated->count - 1;
    source result = call_result(self, term, dtype);
    bool records = call_records(self, term);
    /* A new result saves a temporary: it holds the finding that it is made from. */
    int held = next_stop(stated, 0);
    bool holds =
        !records && !self->options.out && dtype == finding_dtype(&stated->findings[held], term->work_type);
    if (holds)
        own->found->of[held] = result;
    find_until_enough(self, own, term);
    if (holds && own->last == held && !stated->finish && !stated->findings[held].amend)
        return;
    job last;
    if (records) {
        if (own->last == final)
            passes_amend(self, stated, final, term, own->found);
        job_begin_per_group(&last, term, own->found->of[own->last]);
        add_steps(stated->finish, &last, own->found);
        term->out = result;
        record_passes(self, own, term, &last, gradient);
    } else {
        passes_begin_result(&last, stated, own->last, term, own->found);
    }
    call_run_into(self, result, &last);
}

OUT_OF_LINE axf_tensor *passes_run(call *self, job *term, axf_dtype dtype, const passes *stated,
                                   findings *found, rule gradient) {
    stretch own = {.whole = self, .stated = stated, .found = found};
    call_begin_passes(self, term);
    if (call_ok(self))
        (stated->gives_elements ? give_elements : give_groups)(self, &own, term, dtype, gradient);
    call_end_passes(self);
    return call_end(self);
}
