/* A piece becomes a bundle. Its subtrees are reduced as the one call reduces segments, but into states. */
#include "partial/partial.h"
#include "segments/batches.h"
#include "segments/partial.h"

#include <inttypes.h>

typedef struct feeding {
    const axf_segment_partial *partial;
    const state_plan *plan;
    const bundle *made;
    const axf_tensor *segments, *starts; /* of each subtree */
} feeding;

/* ---- A batch ------------------------------------------------------------------------------------------- */

static void recall(call *self, const feeding *own, const batch *each, const job *term, findings *found) {
    channel earlier[MOST_CHANNELS];
    const axf_tensor *segments = part_along(self, own->segments, 0, each->slots.first, each->slots.count);
    for (int at = 0, count = state_plan_earlier(own->plan, earlier); at < count; at++)
        if (earlier[at].finding >= 0)
            found->of[earlier[at].finding] =
                from_tensor(take_along(self, batch_window(self, each, own->partial->findings[at]),
                                       own->plan->axis, segments, NULL),
                            ~term->group);
}

/* A position counts from the start of the segment, and not of the subtree. */
static void renumber_positions(call *self, job *term, source starts, const batch *each) {
    for (job_step *step = term->steps; step < term->steps + term->step_count; step++) {
        if (step->a.kind != AXF_OPERAND_POSITION)
            continue;
        const int64_t lengths[] = {each->slots.count, each->slots.length};
        job work;
        job_begin(&work, self->device, (axf_ints){lengths, 2}, AXF_INT64, from_tensor(starts.tensor, 1));
        job_step1(&work, AXF_ADD, from_position(2));
        step->a = from_tensor(call_compute(self, &work, AXF_INT64).tensor, starts.along | term->group);
    }
}

/* So does the number in a pair, unless it is -1. */
static void renumber_winners(call *self, const axf_tensor *pairs, source starts) {
    const int64_t rank = pairs->shape.count;
    const source numbers =
        from_tensor(part_along(self, segment_states_as_words(self, pairs), rank, 1, 1), ALL_AXES);
    if (!call_ok(self))
        return;
    job work;
    job_begin(&work, self->device, numbers.tensor->shape, AXF_INT64, numbers);
    job_step1(&work, AXF_GE, from_number(0));
    job_step1(&work, AXF_MUL, starts);
    job_step1(&work, AXF_ADD, numbers);
    call_run_into(self, numbers, &work);
}

static void fold_finding(call *self, source out, const finding *which, const job *term, const findings *found,
                         source starts) {
    finding_fold(self, out, which, term, found, NO_SOURCE);
    if (!which->first_will_do || folding_needs_total(term, found->weights))
        return;
    /* Only the segment's own first element will do. */
    job work;
    job_begin_per_group(&work, term, starts);
    job_step2(&work, AXF_SELECT, from_number(which->identity), out);
    call_run_into(self, out, &work);
}

static void fold_batch(call *self, batch *each, const void *data) {
    const feeding *own = data;
    const form *like = &own->plan->form;
    job term, work;
    findings found = {0};
    self->options = *operands_options(&each->given, NULL);
    reduction_prepare(self, &term, form_method(like), each->given.x, like->parameter, &found);
    const source starts = from_tensor(part_along(self, own->starts, 0, each->slots.first, each->slots.count),
                                      (axis_set)1 << own->plan->axis);
    recall(self, own, each, &term, &found);
    renumber_positions(self, &term, starts, each);
    for (int number = 0; number < own->plan->channel_count; number++) {
        const channel *by = &own->plan->channels[number];
        const source out = from_tensor(batch_slots(self, each, own->made->states[number]), ~term.group);
        if (!call_ok(self))
            return;
        if (by->finding >= 0) {
            fold_finding(self, out, &form_passes(like)->findings[by->finding], &term, &found, starts);
            continue;
        }
        job_copy(&work, &term);
        if (by->finding == THE_TOTAL)
            folding_begin_total(&work, &term, found.weights);
        else if (found.weights.kind)
            job_step1(&work, AXF_MUL, found.weights);
        call_run_into(self, out, &work);
        if (axf_fold_finds_index(by->fold) && call_ok(self))
            renumber_winners(self, out.tensor, starts);
    }
}

/* ---- The piece ----------------------------------------------------------------------------------------- */

/* The longest subtree that starts at this member, and ends by `end`. */
static int64_t subtree_length(const state_plan *plan, int64_t start, int64_t end) {
    const int64_t fitting = (int64_t)1 << (63 - __builtin_clzll((uint64_t)(end - start)));
    return !plan->ordered ? end - start : start & (fitting - 1) ? start & -start : fitting;
}

/* Returns the subtrees that cover the piece, and turns each id into the number of its row's subtree. */
static subtree *cover(call *self, const state_plan *plan, int64_t *ids, int64_t rows, const int64_t *before,
                      int64_t *count) {
    struct cursor {
        int64_t subtree, left;
    } *cursors = list_of_zeros(self, plan->segments, sizeof *cursors);
    if (!cursors)
        return NULL;
    for (int64_t row = 0; row < rows; row++)
        cursors[ids[row]].left++;
    *count = 0;
    for (int64_t segment = 0; segment < plan->segments; segment++) {
        cursors[segment].subtree = *count - 1;
        for (int64_t start = before[segment], end = start + cursors[segment].left; start < end; ++*count)
            start += subtree_length(plan, start, end);
    }
    subtree *subtrees = list_new(self, *count, sizeof *subtrees), *next = subtrees;
    for (int64_t segment = 0; subtrees && segment < plan->segments; segment++) {
        for (int64_t start = before[segment], end = start + cursors[segment].left; start < end;
             start += next++->count)
            *next = (subtree){segment, start, subtree_length(plan, start, end)};
        cursors[segment].left = 0;
    }
    for (int64_t row = 0; subtrees && row < rows; row++) {
        struct cursor *own = &cursors[ids[row]];
        if (own->left-- == 0)
            own->left = subtrees[++own->subtree].count - 1;
        ids[row] = own->subtree;
    }
    list_free(cursors);
    return subtrees;
}

static bundle *fold_piece(call *self, const axf_segment_partial *partial, const state_plan *plan,
                          const operands *given, int64_t *ids, const int64_t *before) {
    const int64_t rows = given->x->shape.items[plan->axis];
    int64_t count = 0;
    subtree *subtrees = cover(self, plan, ids, rows, before, &count);
    arrangement arranged;
    arrange(self, &arranged, ids, rows, count, batches_most_ranges(given));
    bundle *made = bundle_new(self, plan, count, NULL, NULL);
    int64_t *lists = list_new(self, 2 * count, sizeof *lists);
    if (subtrees && made && lists) {
        for (int64_t at = 0; at < count; at++) {
            const int64_t slot = arranged.slots ? arranged.slots[at] : at;
            made->subtrees[slot] = subtrees[at];
            lists[slot] = subtrees[at].segment;
            lists[count + slot] = subtrees[at].start;
        }
        const axf_tensor *both = list_on_device(self, lists, 2 * count);
        batches_run(self, given, &arranged, fold_batch,
                    &(feeding){partial, plan, made, both, part_along(self, both, 0, count, count)});
    }
    list_free(lists);
    list_free(subtrees);
    arrangement_free(&arranged);
    return made;
}

static bool check_piece(call *self, const state_plan *plan, const axf_tensor *piece) {
    dimensions shape;
    const axf_ints whole = form_shape(&plan->form);
    if (piece->shape.count != whole.count ||
        !shape_equal(whole, shape_with_length(&shape, piece->shape, plan->axis, whole.items[plan->axis])))
        return call_refuse(self, AXF_ERROR_SHAPE,
                           "a piece of shape %s is not rows, along axis %" PRId64 ", of shape %s",
                           shape_text(piece->shape).text, plan->axis, shape_text(whole).text);
    job term;
    findings found;
    reduction_prepare(self, &term, form_method(&plan->form), piece, plan->form.parameter, &found);
    partial_refuse_traced(self);
    return call_ok(self);
}

/* A frame that has been fed the piece less its rows. */
static axf_partial *frame_with(call *self, const axf_partial *frame, operands given) {
    axf_partial *fed = frame_copy(self, frame);
    for (int number = 0; number < operands_count(&given) && call_ok(self); number++) {
        const axf_tensor **each = operands_tensor(&given, number);
        if (each)
            *each = part_along(self, *each, given.axis, 0, 0);
    }
    const axf_options *all = operands_options(&given, NULL);
    if (call_ok(self))
        call_check(self,
                   axf_partial_feed(fed, given.x, 0,
                                    AXF_WITH(.where = all->where, .weights = all->weights, .map = all->map)));
    return fed;
}

static row_span span_of(call *self, const state_plan *plan, const int64_t *before, int64_t rows) {
    const int64_t most = state_plan_most_rows(plan);
    int64_t first = 0;
    for (int64_t segment = 0; segment < plan->segments && first <= most; segment++)
        first += before[segment];
    if (rows > most - first)
        call_refuse(self, AXF_ERROR_INDEX,
                    "%" PRId64 " rows after %" PRId64 " others are out of range for %" PRId64 " rows", rows,
                    first, most);
    return (row_span){first, call_ok(self) ? first + rows : first};
}

axf_status axf_segment_partial_feed(axf_segment_partial *partial, const axf_tensor *piece,
                                    const axf_tensor *ids, const axf_tensor *before,
                                    const axf_options *options) {
    call self;
    state_plan plan;
    operands given;
    if (!segment_partial_begin(&self, &plan, __func__, partial, options,
                               TAKES_WHERE | TAKES_WEIGHTS | TAKES_MAP) ||
        !call_tensor(&self, piece) || !check_piece(&self, &plan, piece) ||
        !operands_begin(&self, &given, piece, plan.axis, false))
        return call_end_status(&self);
    const int64_t rows = piece->shape.items[plan.axis];
    int64_t *id_list = list_from_tensor(&self, ids, "id", rows, plan.segments);
    int64_t *counts = before ? list_from_tensor(&self, before, "count", plan.segments, MOST_ELEMENTS)
                             : list_of_zeros(&self, plan.segments, sizeof *counts);
    row_span span = counts ? span_of(&self, &plan, counts, rows) : (row_span){0};
    axf_segment_partial fed = {.frame = frame_with(&self, partial->frame, given),
                               .segments = plan.segments,
                               .pass = partial->pass,
                               .spans = &span,
                               .span_count = rows > 0};
    if (id_list && counts && call_ok(&self) && rows > 0) {
        state_plan_begin(&plan, fed.frame, fed.segments, fed.pass);
        fed.bundles = fold_piece(&self, partial, &plan, &given, id_list, counts);
    }
    list_free(id_list);
    list_free(counts);
    segment_partial_absorb(&self, partial, &fed);
    bundles_free(fed.bundles, NULL);
    axf_partial_free(fed.frame);
    return call_end_status(&self);
}
