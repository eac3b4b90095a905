/* A piece becomes a part. */
#include "backend/memory.h"
#include "partial/complex.h"
#include "partial/partial.h"

#include <inttypes.h>
#include <stdlib.h>

bool partial_place_rows(call *self, const form *own, const axf_tensor *piece, int64_t offset, range *box) {
    if (!call_tensor(self, piece) || !form_check_dtype(self, dtype_part(own->input_dtype), piece))
        return false;
    int axis = form_row_axis(own);
    dimensions whole;
    dimensions_set(&whole, piece->shape);
    whole.items[axis] = own->shape[axis];
    if (!shape_equal(list_of(&whole), form_shape(own)))
        return call_refuse(self, AXF_ERROR_SHAPE,
                           "a piece of shape %s is not rows, along axis %d, of shape %s",
                           shape_text(piece->shape).text, axis, shape_text(form_shape(own)).text);
    if (offset < 0 || piece->shape.items[axis] > form_most_rows(own) - offset)
        return call_refuse(self, AXF_ERROR_INDEX,
                           "%" PRId64 " rows at offset %" PRId64 " are out of range for %" PRId64 " rows",
                           piece->shape.items[axis], offset, form_most_rows(own));
    box_of_rows(box, own, (range){offset, offset + piece->shape.items[axis]});
    return true;
}

static bool place_box(call *self, const form *own, const axf_tensor *piece, axf_ints start, range *box) {
    if (!call_tensor(self, piece) || !form_check_dtype(self, dtype_part(own->input_dtype), piece) ||
        !call_check(self, list_check("start", start)))
        return false;
    if (piece->shape.count != own->rank || start.count != own->rank)
        return call_refuse(self, AXF_ERROR_SHAPE, "a piece of shape %s at %s is not a box of shape %s",
                           shape_text(piece->shape).text, shape_text(start).text,
                           shape_text(form_shape(own)).text);
    for (int64_t axis = 0; axis < own->rank; axis++) {
        int64_t limit = axis == form_row_axis(own) ? form_most_rows(own) : own->shape[axis];
        if (start.items[axis] < 0 || piece->shape.items[axis] > limit - start.items[axis])
            return call_refuse(self, AXF_ERROR_INDEX,
                               "a box of shape %s at %s is out of range, along axis %" PRId64
                               ", for shape %s",
                               shape_text(piece->shape).text, shape_text(start).text, axis,
                               shape_text(form_shape(own)).text);
        box[axis] = (range){start.items[axis], start.items[axis] + piece->shape.items[axis]};
    }
    return true;
}

bool partial_settle(call *self, const axf_partial *partial, const axf_tensor *piece, form *own, job *term,
                    findings *found) {
    dimensions axes;
    *own = partial->form;
    form_restore_options(self, own, &axes);
    own->dtype = reduction_prepare(self, term, form_method(own), piece, own->parameter, found);
    self->options.axes = (axf_ints){0};
    own->work_type = term->work_type;
    own->masked = self->options.where != NULL;
    own->weighted = self->options.weights != NULL;
    own->identity = term->identity;
    term->reverse = own->reverse;
    partial_refuse_traced(self);
    if (!call_ok(self))
        return false;
    own->method_revision = form_current_revision(own);
    own->map = chain_of(self->options.map);
    return form_check_same(self, &partial->form, own);
}

/* The number in its group of each element of a box. */
static source list_numbers(call *self, const form *own, const range *box) {
    source numbers = from_integer(box_number(own, box, 0));
    dimensions shape;
    shape_reduce(&shape, form_shape(own), ALL_AXES, true);
    for (int axis = 0; axis < own->rank; axis++) {
        if (!has_axis(own->group, axis))
            continue;
        job work;
        shape.items[axis] = range_length(box[axis]);
        job_begin(&work, self->device, list_of(&shape), AXF_INT64, from_position((axis_set)1 << axis));
        job_step1(&work, AXF_MUL, from_integer(form_number_stride(own, axis)));
        job_step1(&work, AXF_ADD, numbers);
        numbers = call_compute(self, &work, AXF_INT64);
    }
    return numbers;
}

void partial_set_positions(call *self, const form *own, const range *box, job *term) {
    source numbers = NO_SOURCE;
    for (job_step *step = term->steps; step < term->steps + term->step_count; step++) {
        if (step->a.kind != AXF_OPERAND_POSITION)
            continue;
        if (box_runs(own, box).count == 1)
            step->a.value.i64 = box_number(own, box, 0);
        else
            step->a = numbers = numbers.kind ? numbers : list_numbers(self, own, box);
    }
}

/* The winners' indices count the box's own elements, and must count the group's. */
static void renumber(call *self, const form *own, const range *box, const axf_tensor *winners) {
    enum { CHUNK = 1024 };
    axf_pair chunk[CHUNK];
    int64_t count = shape_size(winners->shape);
    for (int64_t done = 0; done < count && call_ok(self); done += CHUNK) {
        int64_t taken = count - done < CHUNK ? count - done : CHUNK;
        int64_t offset = done * (int64_t)sizeof *chunk;
        int64_t bytes = taken * (int64_t)sizeof *chunk;
        if (!call_check(self, memory_read(self->device, chunk, winners->storage->memory, offset, bytes)))
            return;
        for (axf_pair *each = chunk; each < chunk + taken; each++)
            each->number = each->number < 0 ? -1 : box_number(own, box, each->number);
        call_check(self, memory_write(self->device, winners->storage->memory, offset, chunk, bytes));
    }
}

static void fold_blocks(call *self, const form *own, const part *piece, const channel *by, int number,
                        job *work) {
    const block *blocks = piece->blocks[number];
    int count = piece->counts[number];
    if (blocks->depth > 1) {
        part_fold_runs(self, own, piece, by, blocks, work);
        return;
    }
    bool is_one_run = box_runs(own, piece->box).count == 1;
    work->index_base = is_one_run ? blocks->start : 0;
    for (const block *each = blocks; each < blocks + count; each++) {
        if (count > 1) {
            work->first = each->start - blocks->start;
            work->count = each->count;
        }
        call_run_into(self, from_tensor(each->states, ~work->group), work);
    }
    if (!is_one_run && axf_fold_finds_index(by->fold))
        renumber(self, own, piece->box, blocks->states);
}

/* Where the first element will do, later pieces offer the identity. */
static void fold_extreme(call *self, const block *only, const finding *which, const job *term,
                         const findings *found) {
    source states = from_tensor(only->states, ~term->group);
    if (only->start == 0 || !which->first_will_do || folding_needs_total(term, found->weights)) {
        finding_fold(self, states, which, term, found, NO_SOURCE);
        return;
    }
    job work;
    job_begin_per_group(&work, term, from_number(which->identity));
    call_run_into(self, states, &work);
}

static void begin_channel(job *work, const form *own, const channel *by, const job *term,
                          const findings *found) {
    if (by->finding == THE_TOTAL) {
        folding_begin_total(work, term, found->weights);
    } else if (by->finding == THE_ONE_FOLD) {
        job_copy(work, term);
        if (found->weights.kind)
            job_step1(work, AXF_MUL, found->weights);
    } else {
        finding_begin(work, &form_passes(own)->findings[by->finding], term, found);
    }
}

/* What the earlier passes found, for the groups of the box. */
static void recall(call *self, const axf_partial *partial, const range *box, findings *found) {
    const form *own = &partial->form;
    range whole[AXF_MAX_RANK];
    box_of_whole(whole, own);
    partial_recall(partial, found);
    for (int at = 0; at <= MOST_FINDINGS; at++) {
        source *each = at < MOST_FINDINGS ? &found->of[at] : &found->total;
        if (each->tensor)
            each->tensor = states_view(self, own, each->tensor, 0, whole, box);
    }
}

static void fold_piece(call *self, const form *own, const part *piece, const job *term,
                       const findings *found) {
    channel channels[MOST_CHANNELS];
    for (int number = 0, count = form_channels(own, channels); number < count; number++) {
        const channel *by = &channels[number];
        if (piece->counts[number] == 0 || !call_ok(self))
            return;
        if (by->finding >= 0 && fold_is_extreme(by->fold)) {
            fold_extreme(self, piece->blocks[number], &form_passes(own)->findings[by->finding], term, found);
        } else {
            job work;
            begin_channel(&work, own, by, term, found);
            fold_blocks(self, own, piece, by, number, &work);
        }
    }
}

static void feed(call *self, axf_partial *partial, const axf_tensor *piece, const range *box) {
    axf_partial fed = {.device = partial->device};
    const form *own = &fed.form;
    job term;
    findings found = {0};
    if (!partial_settle(self, partial, piece, &fed.form, &term, &found))
        return;
    part *only = box_volume(own, box) > 0 ? part_new(self, own, box) : NULL;
    if (only && part_make_room(self, own, only)) {
        recall(self, partial, box, &found);
        partial_set_positions(self, own, box, &term);
        fold_piece(self, own, only, &term, &found);
        fed.parts = part_set_of(self, own, only);
    }
    partial_absorb(self, partial, &fed);
    part_set_release(fed.parts);
    part_release(only);
}

enum { TAKEN_WITH_A_PIECE = TAKES_WHERE | TAKES_WEIGHTS | TAKES_MAP };

axf_status axf_partial_feed(axf_partial *partial, const axf_tensor *piece, int64_t offset,
                            const axf_options *options) {
    call self;
    range box[AXF_MAX_RANK] = {{0}};
    if (!partial_begin(&self, __func__, partial, options, TAKEN_WITH_A_PIECE) || !partial)
        return call_end_status(&self);
    piece = partial_parts_of(&self, &partial->form, piece);
    if (partial_place_rows(&self, &partial->form, piece, offset, box))
        feed(&self, partial, piece, box);
    return call_end_status(&self);
}

axf_status axf_partial_feed_box(axf_partial *partial, const axf_tensor *piece, axf_ints start,
                                const axf_options *options) {
    call self;
    range box[AXF_MAX_RANK] = {{0}};
    if (!partial_begin(&self, __func__, partial, options, TAKEN_WITH_A_PIECE) || !partial)
        return call_end_status(&self);
    piece = partial_parts_of(&self, &partial->form, piece);
    dimensions corner;
    if (axf_is_complex(partial->form.input_dtype) && call_ok(&self) &&
        call_check(&self, list_check("start", start))) {
        dimensions_set(&corner, start);
        corner.items[corner.count++] = 0;
        start = list_of(&corner);
    }
    if (place_box(&self, &partial->form, piece, start, box))
        feed(&self, partial, piece, box);
    return call_end_status(&self);
}
