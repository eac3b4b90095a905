#include "checks/trial.h"

#include "cases/random.h"
#include "cases/values.h"

#include <axfold/kit/traits.h>

#include <math.h>
#include <string.h>

/* NaN in every float dtype, and a true mask, so that a stray read shows in the result. */
#define INPUT_FILL 0xff

static uint64_t seed_of(const test_case *test, int64_t operand) {
    return hash((uint64_t)test->seed, (uint64_t)operand);
}

static bool reads_out(const test_case *test) {
    for (int64_t i = 0; i < OPERAND_END; i++)
        if (test->operands[i].source == SOURCE_OUT)
            return true;
    return test->kind == AXF_KERNEL_ACCUMULATE || test->flags & AXF_TASK_ACCUMULATE;
}

bool make_operand(const trial *self, int64_t operand, buffer *made, text *why) {
    const test_case *test = self->test;
    const operand_spec *spec = &test->operands[operand];
    const layout *where = &self->layouts[operand];
    int64_t bytes = element_bytes(spec->source);
    if (!buffer_create(made, (size_t)(where->span * bytes), (size_t)(spec->shift * bytes), test->fence,
                       operand == OPERAND_OUT ? OUT_FILL : INPUT_FILL, why))
        return false;
    if (operand == OPERAND_OUT && !reads_out(test))
        return true;
    int64_t group_rank = test->group ? test->group : 1;
    recipe what = {.source = spec->source,
                   .data = spec->data,
                   .seed = seed_of(test, operand),
                   .group = product(where->lengths + where->rank - group_rank, group_rank),
                   .extent = operand == OPERAND_INDEX ? test->extent : 0,
                   .fold = test->fold,
                   .work = test->work};
    fill_elements(&what, where, made->bytes + made->lead);
    return true;
}

bool trial_begin(trial *self, const test_case *test, text *why) {
    self->test = test;
    memset(self->inputs, 0, sizeof self->inputs);
    for (int64_t i = 0; i < OPERAND_END; i++) {
        int64_t source = test->operands[i].source;
        if (source)
            lay_out_operand(test, i, &self->layouts[i]);
        if (i != OPERAND_OUT && is_tensor(source) && !make_operand(self, i, &self->inputs[i], why))
            return false;
    }
    return true;
}

bool trial_upload(trial *self, const axf_context *context, text *why) {
    for (int64_t i = 0; i < OPERAND_END; i++)
        if (self->inputs[i].bytes && !buffer_upload(&self->inputs[i], context, why))
            return false;
    return true;
}

void trial_end(trial *self, const axf_context *context) {
    for (int64_t i = 0; i < OPERAND_END; i++)
        buffer_destroy(&self->inputs[i], context);
}

static const axf_operand *bind_operand(const trial *self, int64_t number, const buffer *out,
                                       bound_task *bound) {
    const test_case *test = self->test;
    const operand_spec *spec = &test->operands[number];
    const layout *where = &self->layouts[number];
    axf_operand *operand = &bound->operands[number];
    if (!spec->source)
        return NULL;
    if (spec->source == SOURCE_OUT) {
        *operand = bound->operands[OPERAND_OUT];
        return operand;
    }
    /* To name x is no fork: the runtime passes that operand again. */
    if (spec->source == SOURCE_AFTER && !spec->steps)
        return bound->task.x;
    *operand = (axf_operand){.size = sizeof *operand, .dtype = (int16_t)test->work};
    if (spec->source == SOURCE_AFTER) {
        operand->kind = AXF_OPERAND_STEP;
        operand->offset = spec->steps;
        return operand;
    }
    if (spec->source == SOURCE_IMMEDIATE) {
        operand->kind = AXF_OPERAND_IMMEDIATE;
        if (number == OPERAND_DIVISOR)
            operand->dtype = AXF_FLOAT64;
        operand->value = one_value(operand->dtype, spec->data, seed_of(test, number));
        return operand;
    }
    operand->strides = memcpy(bound->strides[number], where->strides, sizeof where->strides);
    if (is_tensor(spec->source)) {
        const buffer *memory = number == OPERAND_OUT ? out : &self->inputs[number];
        operand->kind = AXF_OPERAND_TENSOR;
        operand->dtype = (int16_t)spec->source;
        operand->memory = out->handle ? memory->handle : memory->bytes;
        operand->offset = (int64_t)memory->lead + where->origin * element_bytes(spec->source);
        return operand;
    }
    operand->offset = where->origin + spec->shift;
    if (spec->source == SOURCE_POSITION) {
        operand->kind = AXF_OPERAND_POSITION;
        operand->dtype = AXF_INT64;
    } else {
        operand->kind = spec->source == SOURCE_UNIFORM ? AXF_OPERAND_UNIFORM : AXF_OPERAND_NORMAL;
        operand->value.u64 = seed_of(test, number);
    }
    return operand;
}

static axf_value identity_of(const test_case *test) {
    bool is_bound = test->fold == AXF_FOLD_MIN || test->fold == AXF_FOLD_MAX;
    if (!is_bound && test->fold != AXF_FOLD_PROD)
        return (axf_value){0};
    if (is_float(test->work)) {
        float number = !is_bound ? 1 : test->fold == AXF_FOLD_MIN ? INFINITY : -INFINITY;
        axf_value value = {0};
        if (test->work == AXF_FLOAT32)
            value.f32 = number;
        else
            value.f64 = (double)number;
        return value;
    }
    int64_t x = test->operands[OPERAND_X].source;
    bool tight = test->flags & FLAG_TIGHT && !test->step_count && working_type(x) == test->work;
    int64_t dtype = tight ? x : test->work;
    if (test->fold == AXF_FOLD_MAX)
        return (axf_value){.u64 = is_signed(dtype) ? ~integer_maximum(dtype) : 0};
    return (axf_value){.u64 = is_bound ? integer_maximum(dtype) : 1};
}

void append_step(bound_task *bound, axf_op op, const axf_operand *a, const axf_operand *b) {
    axf_task *task = &bound->task;
    size_t place = (size_t)task->step_count++ * (task->step_size / sizeof(axf_task_step));
    task->steps = bound->steps;
    bound->steps[place] = (axf_task_step){.op = op, .a = a, .b = b};
    task->abi_minor = axf_minor_needed_by(task);
}

void bind_task(const trial *self, const buffer *out, bound_task *bound) {
    const test_case *test = self->test;
    bool gives_int64 = is_arg_fold(test->fold) || test->fold == AXF_FOLD_COUNT;
    axf_task *task = &bound->task;
    *task = (axf_task){
        .size = sizeof *task,
        .kernel = (int32_t)test->kind,
        .rank = (int32_t)test->shape.count,
        .group_rank = (int32_t)test->group,
        .shape = memcpy(bound->shape, test->shape.items, sizeof bound->shape),
        .step_size = (uint32_t)sizeof(axf_task_step) * (test->flags & FLAG_LONG_STEPS ? 2 : 1),
        .work_type = (axf_dtype)test->work,
        .op = (axf_op)test->op,
        .fold = (int32_t)test->fold,
        .fold_type = (axf_dtype)(gives_int64  ? AXF_INT64
                                 : test->fold ? test->work
                                              : 0),
        .order = (axf_order)test->order,
        .flags = (uint32_t)(test->flags & TASK_FLAGS),
        .nan_test_step = (int32_t)test->nan_test,
        .identity = identity_of(test),
        .first = test->first,
        .count = is_reduction(test) ? folded_count(test) : 0,
        .index_base = test->base,
        .extent = test->extent,
    };
    task->out = bind_operand(self, OPERAND_OUT, out, bound);
    task->x = bind_operand(self, OPERAND_X, out, bound);
    task->mask = bind_operand(self, OPERAND_MASK, out, bound);
    task->divisor = bind_operand(self, OPERAND_DIVISOR, out, bound);
    task->index = bind_operand(self, OPERAND_INDEX, out, bound);
    task->bias = bind_operand(self, OPERAND_BIAS, out, bound);
    memset(bound->steps, 0, sizeof bound->steps);
    for (int64_t step = 0; step < test->step_count; step++)
        append_step(bound, (axf_op)test->steps[step], bind_operand(self, OPERAND_A(step), out, bound),
                    bind_operand(self, OPERAND_B(step), out, bound));
}

bool is_too_new_for(const axf_plugin *plugin, const trial *self) {
    bound_task bound;
    bind_task(self, &(buffer){0}, &bound);
    return bound.task.abi_minor > plugin->abi_minor;
}

static bool has_newer_formula(const axf_plugin *plugin, const axf_task *task) {
    const int32_t random_revision = 1;
    for (int32_t step = 0; step < task->step_count; step++)
        if (axf_traits_of_step(axf_task_step_at(task, step)->op)->formula_revision > plugin->formula_revision)
            return true;
    bool is_random = task->x->kind == AXF_OPERAND_UNIFORM || task->x->kind == AXF_OPERAND_NORMAL;
    return is_random && random_revision > plugin->formula_revision;
}

static axf_status offer_task(const axf_context *context, const axf_task *task) {
    const axf_plugin *plugin = context->plugin;
#define SLOT(constant, number, slot) [constant] = plugin->slot,
    const axf_kernel slots[] = {AXF_KERNEL_TABLE(SLOT)};
    if (!slots[task->kernel] || has_newer_formula(plugin, task))
        return AXF_UNSUPPORTED;
    axf_status status = plugin->supports ? plugin->supports(context, task) : AXF_OK;
    return status == AXF_OK ? slots[task->kernel](context, task) : status;
}

axf_status send_task(const axf_context *context, axf_task *task) {
    axf_status status = offer_task(context, task);
    if (status != AXF_UNSUPPORTED || task->kernel != AXF_KERNEL_MATMUL)
        return status;
    task->kernel = AXF_KERNEL_REDUCE;
    return offer_task(context, task);
}
