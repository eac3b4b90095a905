/* Scaled dot-product attention. Scores are held for one block of queries at a time, and made again for the gradient.
 *
 * The products give a key that is left out a weight of 0, which hides all but NaN and infinity. Either would show as NaN
 * in a result, so the work is done a second time, with products that select, only where a result has one. */
#include "composed/assemble.h"
#include "layers/attention_block.h"
#include "plan/slabs.h"

#include <math.h>

enum { Q, K, V, MASK, INPUT_COUNT };

/* The gradient of a key adds one chain of this many queries after another. It is part of the formula. */
enum { QUERIES_IN_A_CHAIN = 128 };

/* One pass over all blocks, forward or backward. */
typedef struct attending {
    attention plan;
    grid out;                    /* the result, or in the backward pass its gradient */
    grid gradients[INPUT_COUNT]; /* those that are wanted */
    axis_set in_turn; /* blocks along these axes add to the same gradients, so one thread takes them all */
    atomic_bool *has_left_out_keys;
} attending;

static axf_status end_blocks(const attending *all, block *each) {
    if (each->has_met_ragged)
        *all->has_left_out_keys = true;
    return block_end(each);
}

static bool holds_nan(call *self, const axf_tensor *x) {
    if (!call_ok(self) || !x)
        return false;
    job work;
    job_begin(&work, self->device, x->shape, axf_working_type(x->dtype), from_tensor(x, ALL_AXES));
    job_reduce(&work, AXF_FOLD_MAX);
    work.group = every_axis(x->shape.count);
    const source highest = call_compute(self, &work, work.work_type);
    double value = 0;
    return call_ok(self) && call_check(self, axf_item(highest.tensor, &value)) && isnan(value);
}

/* Returns whether a key that was left out may have reached a result. */
static bool run_blocks(call *self, attending *all, axis_set shared, slab_items *items) {
    atomic_bool has_left_out_keys = false;
    all->has_left_out_keys = &has_left_out_keys;
    if (call_ok(self))
        call_check(self, slabs_share(self->device, blocks_along(&all->plan, shared), all->plan.block_bytes,
                                     items, all));
    all->has_left_out_keys = NULL;
    return has_left_out_keys;
}

static void fill_rows(block *each, const grid *out, int64_t width) {
    box rows = each->box;
    box_set(&rows, KEY, 0, 1);
    rows.length[WIDTH] = width;
    block_fill(each, &rows, out, 0);
}

/* ---- Forward ------------------------------------------------------------------------------------------- */

static axf_status attend_blocks(const void *data, int64_t begin, int64_t end) {
    const attending *all = data;
    const attention *plan = &all->plan;
    block each;
    block_begin(&each, plan, 1);
    for (int64_t number = begin; number < end && each.status == AXF_OK; number++) {
        place_block(plan, &each.box, AXIS(QUERY) | HEAD_AXES, number);
        if (block_weigh(&each))
            block_mix_keys(&each, &all->out, &each.weights, &plan->v, plan->value_width);
        else
            fill_rows(&each, &all->out, plan->value_width);
    }
    return end_blocks(all, &each);
}

static bool attend_once(call *self, attending *all) {
    attention_cut(self, &all->plan, 0, 1, 0);
    return run_blocks(self, all, AXIS(QUERY) | HEAD_AXES, attend_blocks);
}

static void fill_with_zeros(call *self, const axf_tensor *out, axf_dtype type) {
    job work;
    job_begin(&work, self->device, out->shape, type, from_number(0));
    call_run_into(self, from_tensor(out, ALL_AXES), &work);
}

static void attend(call *self, attending *all, const axf_tensor *out) {
    attention *plan = &all->plan;
    if (!call_ok(self) || shape_size(out->shape) == 0)
        return;
    if (plan->whole.length[KEY] == 0) {
        fill_with_zeros(self, out, plan->type);
        return;
    }
    grid_lay(&all->out, &plan->whole, out, QUERY, WIDTH);
    attention_find_keys(self, plan);
    plan->selects = attend_once(self, all) && holds_nan(self, out);
    if (plan->selects)
        attend_once(self, all);
}

static void take_inputs(call *self, axf_tensors inputs, const axf_tensor *scale) {
    static const char *const names[] = {"q", "k", "v", "the mask"};
    for (int number = 0; number < INPUT_COUNT; number++) {
        const axf_tensor *input = inputs.items[number];
        const axf_dtype dtype = axf_dtype_of(input);
        if ((input || number != MASK) && call_tensor(self, input) && !axf_is_float(dtype) &&
            (number != MASK || dtype != AXF_BOOL))
            call_refuse(self, AXF_ERROR_DTYPE, "%s must be %sa float, not %s", names[number],
                        number == MASK ? "bool or " : "", axf_dtype_name(dtype));
    }
    /* Only the host reads the scale, so it may be on any device. */
    if (!scale)
        return;
    if (scale->status != AXF_OK)
        call_operand(self, scale);
    else if (scale->shape.count > 0 || scale->dtype == AXF_BOOL)
        call_refuse(self, AXF_ERROR_ARGUMENT, "the scale must be one number, not %s of shape %s",
                    axf_dtype_name(scale->dtype), shape_text(scale->shape).text);
    else if (axf_is_traced(scale))
        call_refuse(self, AXF_ERROR_ARGUMENT,
                    "the scale would lose its gradient: detach it, or multiply q by it");
}

static double scale_of(call *self, const attention *plan, const axf_tensor *scale) {
    axf_value number = {.f64 = plan->key_width > 0 ? 1 / sqrt((double)plan->key_width) : 1};
    const bool is_scalar = scale && tensor_is_scalar(scale);
    if (scale && !is_scalar)
        call_check(self, axf_to_data(scale, AXF_FLOAT64, &number.f64, sizeof number.f64));
    const axf_value rounded = is_scalar ? axf_convert(scale->dtype, scale->scalar, plan->type)
                                        : axf_convert(AXF_FLOAT64, number, plan->type);
    return axf_to_f64(plan->type, rounded);
}

axf_tensor *axf_attention(const axf_tensor *q, const axf_tensor *k, const axf_tensor *v,
                          const axf_tensor *mask, int causal, const axf_tensor *scale,
                          const axf_options *options) {
    const axf_tensors inputs = AXF_TENSORS(q, k, v, mask);
    call self;
    attending all;
    attention *plan = &all.plan;
    dimensions shape;
    call_begin_layer(&self, ROW_OF(attention), options);
    take_inputs(&self, inputs, scale);
    if (!attention_begin(&self, plan, inputs, &shape))
        return call_end(&self);
    const axf_dtype dtype = call_dtype(&self, dtype_promote(q->dtype, dtype_promote(k->dtype, v->dtype)));
    plan->type = axf_working_type(dtype);
    plan->causal = causal;
    plan->scale = scale_of(&self, plan, scale);

    job frame;
    job_begin(&frame, self.device, list_of(&shape), plan->type, NO_SOURCE);
    call_result(&self, &frame, dtype);
    const axf_tensor *out = assemble_begin(&self, inputs, dtype, false);
    if (!self.skips_result)
        attend(&self, &all, out);
    attention_end(plan);
    call_record(&self,
                &(record){.rule = ROW_OF(attention)->gradient,
                          .may_borrow = true,
                          .ord = plan->scale,
                          .saved = inputs,
                          .numbers = AXF_INTS(plan->causal)},
                &frame);
    return assemble_end(&self, out);
}

/* ---- Backward ------------------------------------------------------------------------------------------ */

/* Gives `changes` the gradient of the scores, p·(dp − Σ p·dp), times the scale. The mask gets it without. */
static void differentiate_softmax(const attending *all, block *each) {
    const attention *plan = &all->plan;
    const grid *of_mask = &all->gradients[MASK];
    block_dot(each, &each->changes, &all->out, &plan->v, plan->value_width);
    block_clear_left_out(each, &each->changes);
    box_job sum, work;
    block_sum(each, &sum, &each->weights, &each->changes);
    block_job(each, &work, &each->box, &each->changes);
    box_job_step(&work, AXF_SUB, &each->per_query);
    box_job_step(&work, AXF_MUL, &each->weights);
    if (of_mask->base) {
        block_run(each, &work, &each->changes);
        block_clear_left_out(each, &each->changes);
        block_job(each, &work, &each->box, &each->changes);
        const axis_set repeats = grid_repeats(of_mask, &each->box);
        if (repeats) {
            box_job_reduce(&work, AXF_FOLD_SUM, repeats);
            work.job.flags = AXF_TASK_ACCUMULATE;
        } else {
            work.job.kernel = AXF_KERNEL_ACCUMULATE;
            work.job.op = AXF_ADD;
        }
        block_run(each, &work, of_mask);
        block_job(each, &work, &each->box, &each->changes);
    }
    job_step1(&work.job, AXF_MUL, from_number(plan->scale));
    block_run_pass(each, &work, &each->changes);
    block_catch_up(each);
    block_clear_left_out(each, &each->changes);
}

static void differentiate_block(const attending *all, block *each) {
    const attention *plan = &all->plan;
    const grid *gradients = all->gradients;
    if (!block_weigh(each)) {
        if (gradients[Q].base)
            fill_rows(each, &gradients[Q], plan->key_width);
        return;
    }
    if (gradients[V].base)
        block_mix_queries(each, &gradients[V], &each->weights, &all->out, plan->value_width);
    if (gradients[Q].base || gradients[K].base || gradients[MASK].base)
        differentiate_softmax(all, each);
    if (gradients[Q].base)
        block_mix_keys(each, &gradients[Q], &each->changes, &plan->k, plan->key_width);
    if (gradients[K].base)
        block_mix_queries(each, &gradients[K], &each->changes, &plan->q, plan->key_width);
}

/* Chains start at the first query that has a key, so that padding in front does not move them. */
static void differentiate_heads(const attending *all, block *each) {
    const int64_t queries = all->plan.whole.length[QUERY];
    int64_t start = 0;
    while (start < queries && keys_seen(&all->plan, &each->box, start).end == 0)
        start++;
    box_set(&each->box, QUERY, 0, start);
    if (all->gradients[Q].base)
        fill_rows(each, &all->gradients[Q], all->plan.key_width);
    for (; start < queries && each->status == AXF_OK; start += QUERIES_IN_A_CHAIN) {
        box_set(&each->box, QUERY, start,
                queries - start < QUERIES_IN_A_CHAIN ? queries : start + QUERIES_IN_A_CHAIN);
        differentiate_block(all, each);
    }
}

/* By the thread that then adds to them, so that they are in its cache. */
static void clear_sums(const attending *all, block *each) {
    const attention *plan = &all->plan;
    box part = plan->whole;
    for (int axis = GROUP; axis < part.rank; axis++)
        if (!has_axis(all->in_turn, axis))
            box_set(&part, axis, each->box.start[axis], box_end(&each->box, axis));
    for (int input = K; input < INPUT_COUNT; input++) {
        part.length[WIDTH] = input == K ? plan->key_width : input == V ? plan->value_width : 1;
        if (all->gradients[input].base)
            block_fill(each, &part, &all->gradients[input], 0);
    }
}

static axf_status differentiate_blocks(const void *data, int64_t begin, int64_t end) {
    const attending *all = data;
    const attention *plan = &all->plan;
    block each;
    block_begin(&each, plan, 2);
    for (int64_t number = begin; number < end && each.status == AXF_OK; number++) {
        place_block(plan, &each.box, HEAD_AXES & ~all->in_turn, number);
        clear_sums(all, &each);
        for (int64_t turn = 0; turn < blocks_along(plan, all->in_turn) && each.status == AXF_OK; turn++) {
            place_block(plan, &each.box, all->in_turn, turn);
            differentiate_heads(all, &each);
        }
    }
    return end_blocks(all, &each);
}

static bool differentiate_once(call *self, attending *all) {
    attention_cut(self, &all->plan, QUERIES_IN_A_CHAIN, 2, all->in_turn);
    return run_blocks(self, all, HEAD_AXES & ~all->in_turn, differentiate_blocks);
}

static void differentiate(call *self, attending *all, axf_tensor *const gradients[INPUT_COUNT]) {
    attention *plan = &all->plan;
    all->in_turn = 0;
    for (int input = 0; input < INPUT_COUNT; input++) {
        grid_lay(&all->gradients[input], &plan->whole, gradients[input],
                 input == K || input == V ? KEY : QUERY, input == MASK ? KEY : WIDTH);
        all->in_turn |= grid_repeats(&all->gradients[input], &plan->whole) & HEAD_AXES;
    }
    attention_find_keys(self, plan);
    const bool has_left_out_keys = differentiate_once(self, all);
    for (int input = 0; input < INPUT_COUNT && has_left_out_keys && !plan->selects; input++)
        plan->selects = holds_nan(self, gradients[input]);
    if (plan->selects)
        differentiate_once(self, all);
}

/* q's has the result's heads and batches, and is summed here over those that q lacks. */
static void give(pass *self, const source *input, axf_tensor *gradient) {
    if (gradient->dtype == axf_working_type(input->tensor->dtype) &&
        shape_equal(gradient->shape, input->tensor->shape)) {
        pass_give_tensor(self, input, gradient);
        return;
    }
    job work;
    job_begin(&work, gradient->device, gradient->shape, gradient->dtype, from_tensor(gradient, ALL_AXES));
    pass_give(self, input, &work);
}

void attention_gradient(pass *self) {
    call *own = &self->call;
    source inputs[INPUT_COUNT];
    const axf_tensor *tensors[INPUT_COUNT];
    for (int input = 0; input < INPUT_COUNT; input++) {
        inputs[input] = pass_saved(self, input);
        tensors[input] = inputs[input].tensor;
    }
    attending all;
    attention *plan = &all.plan;
    dimensions shape;
    if (!attention_begin(own, plan, (axf_tensors){tensors, INPUT_COUNT}, &shape))
        return;
    plan->type = self->node->job.work_type;
    plan->causal = self->node->record.numbers.items[0];
    plan->scale = self->node->record.ord;
    grid_lay(&all.out, &plan->whole, self->gradient.tensor, QUERY, WIDTH);

    const bool has_scores = box_size(&plan->whole, ALL_AXES) > 0 && plan->value_width > 0;
    shape.items[shape.count - 1] = plan->key_width;
    axf_tensor *gradients[INPUT_COUNT] = {0};
    for (int input = 0; input < INPUT_COUNT; input++) {
        if (pass_may_give(self, &inputs[input]))
            gradients[input] =
                call_new(own, plan->type, input == Q ? list_of(&shape) : tensors[input]->shape);
        if (gradients[input] && !has_scores)
            fill_with_zeros(own, gradients[input], plan->type);
    }
    if (call_ok(own) && has_scores)
        differentiate(own, &all, gradients);
    attention_end(plan);
    for (int input = INPUT_COUNT - 1; input >= 0 && call_ok(own); input--)
        if (gradients[input])
            give(self, &inputs[input], gradients[input]);
}
