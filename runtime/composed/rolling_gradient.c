/* The gradients of the rolling statistics. The windows are folded again, and each gives its result's share. The results
 * whose windows hold one element are a window too, the mirror image, so doubling then gathers those shares. */
#include "autodiff/pass.h"
#include "composed/rolling.h"

#include <math.h>

/* The outputs of the first fold. All but the first are the inputs of the second. */
enum { GRADIENT, SHARE, VALUE, OFFSET };

/* The outputs of the second. */
enum { FOUND, ELEMENT };

static const source ZERO = {.kind = AXF_OPERAND_IMMEDIATE, .type = AXF_FLOAT64};

/* Ends the job of an element's gradient. */
static void give(const stage *at, job *work) {
    if (((const rolling *)at->data)->skips_nan) {
        const source found = from_fork(work->step_count);
        job_step1(work, AXF_COPY, at->ends[ELEMENT]);
        job_step0(work, AXF_ISNAN);
        job_step2(work, AXF_SELECT, ZERO, found);
    }
    call_run_into(at->call, at->ends[FOUND], work);
}

/* ---- sum and mean -------------------------------------------------------------------------------------- */

static void share_sum(const stage *at, const subtrees *roots) {
    job work;
    rolling_begin_counted(at, &work, roots, at->ends[GRADIENT], 0);
    if (((const rolling *)at->data)->reduction == AXF_ROLLING_MEAN) {
        job_step1(&work, AXF_DIV, roots->count);
        job_step2(&work, AXF_KEEP, roots->count, ZERO);
    }
    call_run_into(at->call, at->ends[SHARE], &work);
}

static void load_shares(const stage *at, subtrees *leaves) {
    stage_write(at, leaves->of[0], at->ends[0], AXF_ADD, ZERO, NO_SOURCE);
}

static void add_shares(const stage *at, const subtrees *to, const subtrees *a, const subtrees *b) {
    stage_write(at, to->of[0], a->of[0], AXF_ADD, b->of[0], NO_SOURCE);
}

static void give_sum(const stage *at, const subtrees *roots) {
    job work;
    stage_begin(at, &work, roots->of[0]);
    give(at, &work);
}

/* ---- var and std --------------------------------------------------------------------------------------- */

/* An element x gets Σ h · (x − mean) from its windows. A node has Σ h, and Σ h · (mean − pivot). Its pivot is that of
 * its last window: the first element there, which so lies in every window that shares any element with that one. */
enum { TOTAL = 1, MOMENT = 2 };

static void share_spread(const stage *at, const subtrees *roots) {
    const rolling *how = at->data;
    const source share = at->ends[SHARE];
    job work;
    if (how->reduction == AXF_ROLLING_STD) {
        rolling_begin_spread(at, &work, roots);
        const source deviation = from_fork(work.step_count);
        job_step1(&work, AXF_RDIV, at->ends[GRADIENT]);
        job_step2(&work, AXF_KEEP, deviation, ZERO);
    } else {
        stage_begin(at, &work, at->ends[GRADIENT]);
        job_step1(&work, AXF_MUL, from_number(2));
    }
    call_run_into(at->call, share, &work);
    stage_begin(at, &work, roots->count);
    job_step1(&work, AXF_SUB, from_number(how->correction));
    job_step1(&work, AXF_RDIV, share);
    call_run_into(at->call, at->spares[1], &work);
    rolling_begin_counted(at, &work, roots, at->spares[1], 0);
    call_run_into(at->call, share, &work);
    stage_write(at, at->ends[VALUE], roots->of[PIVOT], AXF_KEEP, share, ZERO);
    stage_write(at, at->ends[OFFSET], roots->of[CENTRE], AXF_KEEP, share, ZERO);
}

static void load_slopes(const stage *at, subtrees *leaves) {
    const source share = at->ends[SHARE - 1];
    stage_write(at, leaves->of[PIVOT], at->ends[VALUE - 1], 0, NO_SOURCE, NO_SOURCE);
    stage_write(at, leaves->of[TOTAL], share, 0, NO_SOURCE, NO_SOURCE);
    stage_write(at, leaves->of[MOMENT], share, AXF_MUL, at->ends[OFFSET - 1], NO_SOURCE);
}

static void merge_slopes(const stage *at, const subtrees *to, const subtrees *a, const subtrees *b) {
    stage_write(at, to->of[PIVOT], b->of[PIVOT], AXF_KEEP, b->count, a->of[PIVOT]);
    stage_write(at, to->of[TOTAL], a->of[TOTAL], AXF_ADD, b->of[TOTAL], NO_SOURCE);
    job work;
    stage_begin(at, &work, a->of[PIVOT]);
    job_step1(&work, AXF_SUB, to->of[PIVOT]);
    job_step1(&work, AXF_MUL, a->of[TOTAL]);
    job_step1(&work, AXF_ADD, a->of[MOMENT]);
    job_step1(&work, AXF_ADD, b->of[MOMENT]);
    call_run_into(at->call, to->of[MOMENT], &work);
}

static void give_spread(const stage *at, const subtrees *roots) {
    job work;
    stage_begin(at, &work, at->ends[ELEMENT]);
    job_step1(&work, AXF_SUB, roots->of[PIVOT]);
    job_step1(&work, AXF_MUL, roots->of[TOTAL]);
    job_step1(&work, AXF_SUB, roots->of[MOMENT]);
    job_step1(&work, AXF_ADD, ZERO);
    job_step2(&work, AXF_KEEP, roots->count, ZERO);
    give(at, &work);
}

/* ---- min and max --------------------------------------------------------------------------------------- */

/* A node has an extreme, and a tally of the leaves that reach it: the sum of their weights, or their first position. */
enum { EXTREME, TALLY };

typedef struct contest {
    rolling how; /* first, for the stages that know only that */
    axf_op extreme, tally;
    axf_ties ties;
    source no_tally;
} contest;

static void load_entries(const stage *at, subtrees *leaves) {
    const contest *rules = at->data;
    const source x = at->ends[0];
    job work;
    rolling_fold(&rules->how).load(at, leaves);
    stage_begin(at, &work, x);
    job_step0(&work, AXF_ISNAN);
    job_step2(&work, AXF_SELECT, rules->no_tally,
              rules->ties == AXF_TIES_FIRST ? at->ends[1] : from_number(1));
    call_run_into(at->call, leaves->of[TALLY], &work);
}

static void merge_entries(const stage *at, const subtrees *to, const subtrees *a, const subtrees *b) {
    const contest *rules = at->data;
    job work;
    stage_write(at, to->of[EXTREME], a->of[EXTREME], rules->extreme, b->of[EXTREME], NO_SOURCE);
    stage_begin(at, &work, a->of[EXTREME]);
    job_step1(&work, AXF_EQ, to->of[EXTREME]);
    job_step2(&work, AXF_SELECT, a->of[TALLY], rules->no_tally);
    const source left = from_fork(work.step_count);
    job_step1(&work, AXF_COPY, b->of[EXTREME]);
    job_step1(&work, AXF_EQ, to->of[EXTREME]);
    job_step2(&work, AXF_SELECT, b->of[TALLY], rules->no_tally);
    job_step1(&work, rules->tally, left);
    call_run_into(at->call, to->of[TALLY], &work);
}

/* A window that is short, or whose extreme is NaN, has no winner. Its VALUE is then 0 for `first`, where that is a
 * position, and else one that wins nothing below. */
static void share_extreme(const stage *at, const subtrees *roots) {
    const contest *rules = at->data;
    const source has_none = at->spares[1];
    const bool is_first = rules->ties == AXF_TIES_FIRST;
    job work;
    rolling_begin_counted(at, &work, roots, roots->of[EXTREME], NAN);
    job_step0(&work, AXF_ISNAN);
    call_run_into(at->call, has_none, &work);
    stage_write(at, at->ends[VALUE], has_none, AXF_SELECT,
                is_first ? ZERO : from_number(rules->extreme == AXF_MAX ? INFINITY : -INFINITY),
                roots->of[is_first ? TALLY : EXTREME]);
    source share = at->ends[GRADIENT];
    if (rules->ties == AXF_TIES_SPLIT)
        stage_write(at, share = at->spares[0], at->ends[GRADIENT], AXF_DIV, roots->of[TALLY], NO_SOURCE);
    stage_write(at, at->ends[SHARE], has_none, AXF_SELECT, ZERO, share);
}

/* No window's max is below an element that it holds, so the element can reach only the lowest of them. */
static void load_winners(const stage *at, subtrees *leaves) {
    stage_write(at, leaves->of[EXTREME], at->ends[VALUE - 1], 0, NO_SOURCE, NO_SOURCE);
    stage_write(at, leaves->of[TALLY], at->ends[SHARE - 1], AXF_ADD, ZERO, NO_SOURCE);
}

static void give_extreme(const stage *at, const subtrees *roots) {
    job work;
    stage_begin(at, &work, at->ends[ELEMENT]);
    job_step1(&work, AXF_EQ, roots->of[EXTREME]);
    job_step2(&work, AXF_SELECT, roots->of[TALLY], ZERO);
    call_run_into(at->call, at->ends[FOUND], &work);
}

/* ---- The rule ------------------------------------------------------------------------------------------ */

/* The two folds, with all but their trees and finishes. */
typedef struct both_ways {
    doubling forth, back;
} both_ways;

static void add_temporary(call *own, both_ways *ways, int end, axf_dtype dtype) {
    ways->back.inputs[end - 1] = ways->forth.outputs[end] =
        call_new(own, dtype, ways->forth.outputs[GRADIENT]->shape);
}

static void run_fold(call *own, doubling *work, window_fold fold,
                     void (*finish)(const stage *at, const subtrees *roots)) {
    work->fold = &fold;
    work->finish = finish;
    doubling_run(own, work);
    work->fold = NULL;
}

/* With x's shape, and the memory of one line. */
static const axf_tensor *new_positions(call *own, const axf_tensor *x, int axis) {
    job work;
    int64_t strides[AXF_MAX_TASK_RANK] = {0};
    strides[axis] = 1;
    job_begin(&work, own->device, (axf_ints){&x->shape.items[axis], 1}, AXF_INT64, from_position(1));
    const source line = call_compute(own, &work, AXF_INT64);
    return call_ok(own) ? call_take(own, tensor_view(line.tensor, 0, x->shape, strides)) : NULL;
}

static void send_to_winners(call *own, const both_ways *ways) {
    if (!call_ok(own))
        return;
    const axf_tensor *shares = ways->forth.outputs[SHARE], *found = ways->back.outputs[FOUND];
    job work;
    job_begin(&work, own->device, shares->shape, shares->dtype, from_tensor(shares, ALL_AXES));
    job_reduce(&work, AXF_FOLD_SUM);
    work.kernel = AXF_KERNEL_SCATTER;
    work.group = (axis_set)1 << ways->forth.axis;
    work.index = from_tensor(ways->forth.outputs[VALUE], ALL_AXES);
    work.extent = found->shape.items[ways->forth.axis];
    call_run_into(own, from_tensor(found, ALL_AXES), &work);
}

static void find_for_extreme(call *own, both_ways *ways, const rolling *how, axf_ties ties) {
    const bool is_max = how->reduction == AXF_ROLLING_MAX, is_first = ties == AXF_TIES_FIRST;
    contest forth = {*how, is_max ? AXF_MAX : AXF_MIN, is_first ? AXF_MIN : AXF_ADD, ties,
                     from_number(is_first ? INFINITY : 0)};
    forth.how.neutral = from_number(is_max ? -INFINITY : INFINITY);
    const contest back = {*how, is_max ? AXF_MIN : AXF_MAX, AXF_ADD, ties, ZERO};
    const axf_tensor *x = ways->forth.inputs[0];
    add_temporary(own, ways, VALUE, is_first ? AXF_INT64 : ways->forth.work_type);
    if (is_first)
        ways->forth.inputs[1] = new_positions(own, x, ways->forth.axis);
    /* Positions stay exact, unless that would compare other values than the call did. */
    if (is_first && x->shape.items[ways->forth.axis] > LONG_COUNT && ways->forth.work_type == AXF_FLOAT32) {
        if (x->dtype == AXF_FLOAT64)
            ways->forth.inputs[0] =
                call_take(own, axf_cast(call_take(own, tensor_alias(x)), AXF_FLOAT32, NULL));
        ways->forth.work_type = AXF_FLOAT64;
    }
    ways->forth.data = &forth;
    ways->back.data = &back;
    run_fold(own, &ways->forth,
             ties == AXF_TIES_EACH
                 ? rolling_fold(&forth.how)
                 : (window_fold){2, {forth.how.neutral, forth.no_tally}, false, load_entries, merge_entries},
             share_extreme);
    if (is_first)
        send_to_winners(own, ways);
    else
        run_fold(
            own, &ways->back,
            (window_fold){
                2, {from_number(is_max ? INFINITY : -INFINITY), ZERO}, false, load_winners, merge_entries},
            give_extreme);
    ways->forth.data = ways->back.data = NULL;
}

void rolling_gradient(pass *self) {
    call *own = &self->call;
    const source x = pass_input(self, 0);
    if (!pass_may_give(self, &x))
        return;
    const record *made = &self->node->record;
    const int64_t *noted = made->numbers.items;
    const rolling how = {(axf_rolling_reduction)noted[NOTED_REDUCTION], noted[NOTED_SKIPS_NAN] != 0,
                         noted[NOTED_LEAST], made->ord, ZERO};
    const axf_dtype type = self->node->job.work_type;
    const int axis = (int)noted[NOTED_AXIS];
    const source saved = pass_saved(self, 0);
    axf_tensor *found = call_new(own, axf_working_type(x.tensor->dtype), x.tensor->shape);
    const axf_tensor *found_lines = rolling_as_lines(own, found);
    const axf_tensor *gradient = rolling_as_lines(own, self->gradient.tensor);
    /* Where only places are counted, any tensor of x's shape will do. */
    const axf_tensor *elements = saved.tensor ? rolling_as_lines(own, saved.tensor) : found_lines;
    if (!call_ok(own))
        return;
    both_ways ways = {{.data = &how,
                       .counts = how.skips_nan ? COUNTS_NUMBERS : COUNTS_PLACES,
                       .work_type = type,
                       .axis = axis,
                       .before = noted[NOTED_BEFORE],
                       .after = noted[NOTED_AFTER],
                       .inputs = {elements},
                       .outputs = {[GRADIENT] = gradient}},
                      {.data = &how,
                       .work_type = type,
                       .axis = axis,
                       .before = noted[NOTED_AFTER],
                       .after = noted[NOTED_BEFORE],
                       .outputs = {[FOUND] = found_lines, [ELEMENT] = elements}}};
    add_temporary(own, &ways, SHARE, type);
    if (shape_size(gradient->shape) == 0) {
        job work;
        job_begin(&work, own->device, found->shape, type, ZERO);
        call_run_into(own, from_tensor(found, ALL_AXES), &work);
    } else if (rolling_is_extreme(how.reduction)) {
        find_for_extreme(own, &ways, &how, made->ties);
    } else if (rolling_is_spread(how.reduction)) {
        add_temporary(own, &ways, VALUE, type);
        add_temporary(own, &ways, OFFSET, type);
        ways.back.counts = COUNTS_NONZERO;
        run_fold(own, &ways.forth, rolling_fold(&how), share_spread);
        run_fold(own, &ways.back, (window_fold){3, {ZERO, ZERO, ZERO}, false, load_slopes, merge_slopes},
                 give_spread);
    } else {
        run_fold(own, &ways.forth, (window_fold){.ignores_order = true}, share_sum);
        run_fold(own, &ways.back, (window_fold){1, {ZERO}, false, load_shares, add_shares}, give_sum);
    }
    pass_give_tensor(self, &x, found);
}
