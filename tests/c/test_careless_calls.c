/* Calls whose dtypes, shapes and options are drawn with no care for whether they fit. Each is refused with its name
 * and writes nothing, or it gives the reference's bits, and so does its gradient. */
#include "support/layer_call.h"
#include "support/operations.h"
#include "support/rows.h"

#include <stdlib.h>
#include <string.h>

typedef struct attempt {
    uint64_t state;
    axf_device *device;
    int64_t rank;
    int64_t shape[3];
    axf_tensor *x;
    axf_tensor *out;
    axf_tensor *out_before;
    axf_tensor *result;
    axf_status status;
} attempt;

static int32_t below(attempt *self, int32_t bound) {
    self->state = self->state * 6364136223846793005U + 1442695040888963407U;
    return (int32_t)(self->state >> 33) % bound;
}

static bool one_in(attempt *self, int32_t chances) {
    return below(self, chances) == 0;
}

static axf_dtype any_dtype(attempt *self) {
    return one_in(self, 2) ? AXF_FLOAT16 + below(self, 4) : 1 + below(self, AXF_FLOAT64);
}

/* Mostly of the wanted shape, with a few axes dropped or made 1. */
static axf_tensor *tensor_like(attempt *self, axf_ints wanted, axf_dtype dtype, int32_t steadiness) {
    static const double values[] = {0, 1, 1, 0, 2, 1, -1, -0.0, 0.5, 3, 200, -1e30, 1e-40, INFINITY, NAN};
    int64_t shape[MOST_LAYER_RANK];
    int64_t rank = 0;
    int64_t size = 1;
    for (int64_t axis = 0; axis < wanted.count; axis++)
        if (!one_in(self, steadiness))
            size *= shape[rank++] = one_in(self, steadiness) ? 1 : wanted.items[axis];
    double data[1024];
    int32_t variety = one_in(self, 2) ? 5 : (int32_t)COUNT_OF(values);
    for (int64_t at = 0; at < size; at++)
        data[at] = values[below(self, variety)];
    axf_tensor *made =
        axf_cast(axf_from_data(self->device, AXF_FLOAT64, (axf_ints){shape, rank}, data), dtype, NULL);
    made = one_in(self, 3) ? axf_flip(made, (axf_ints){0}) : made;
    return dtype >= AXF_FLOAT16 && one_in(self, 2) ? axf_copy(axf_trace(made), NULL) : made;
}

static axf_tensor *any_tensor(attempt *self, axf_dtype dtype, int32_t steadiness) {
    return tensor_like(self, (axf_ints){self->shape, self->rank}, dtype, steadiness);
}

static axf_tensor *any_operand(attempt *self) {
    if (one_in(self, 4))
        return one_in(self, 2) ? axf_scalar_int(below(self, 5) - 2) : S(0.5 * below(self, 6));
    return any_tensor(self, any_dtype(self), 4);
}

static axf_step any_step(attempt *self) {
#define OPERANDS(constant, number, name, operands, ...) [constant] = (operands),
    static const int operands_of[] = {AXF_OP_TABLE(OPERANDS)};
    axf_step step = {.op = 1 + below(self, AXF_OP_END - 1)};
    step.operands = operands_of[step.op] > 0 && one_in(self, 3) ? 1 + below(self, 2) : AXF_PER_ELEMENT;
    step.a = operands_of[step.op] > 0 && step.operands != AXF_POSITION ? any_operand(self) : NULL;
    step.b = operands_of[step.op] > 1 ? any_operand(self) : NULL;
    if (step.a && one_in(self, 6)) {
        step.a = NULL;
        step.a_from = below(self, 5) - 1;
    }
    return step;
}

static void draw_options(attempt *self, axf_options *options, const operation *called) {
    /* An option that the operation takes is drawn far more often than another. */
#define GIVEN(is_taken) one_in(self, (is_taken) ? 3 : 200)
    bool has_term = called->family <= SCATTER;
    options->dtype = one_in(self, 6) ? any_dtype(self) : 0;
    options->where = GIVEN(has_term) ? any_tensor(self, AXF_BOOL, 5) : NULL;
    options->weights = GIVEN(called->traits & WITH_WEIGHTS) ? any_operand(self) : NULL;
    options->correction = GIVEN(called->traits & WITH_CORRECTION);
    options->order = GIVEN(called->traits & WITH_EXACT) ? AXF_ORDER_EXACT : AXF_ORDER_TREE;
    options->ties = GIVEN(called->traits & WITH_TIES) ? 1 + below(self, 2) : 0;
    options->keepdims = GIVEN(called->family == REDUCTION || called->family >= BROADCAST);
    options->skip_nan = GIVEN(has_term);
    options->exclusive = GIVEN(called->family == SCAN);
    options->reverse = GIVEN(called->family == SCAN);
    options->map.count = GIVEN(has_term || called->family >= BROADCAST) ? 1 + below(self, 2) : 0;
    if (called->family == ACCUMULATE || one_in(self, 3))
        self->out = one_in(self, 4) ? axf_copy(self->x, NULL) : any_tensor(self, any_dtype(self), 3);
    options->out = called->family == ACCUMULATE ? NULL : self->out;
    options->accumulate = options->out && GIVEN(called->traits & WITH_ACCUMULATE);
}

/* Its first input becomes the attempt's x. Now and then an axis is empty, or too long. */
static axf_tensor *input_of_layer(void *context, axf_ints wanted) {
    attempt *self = context;
    int64_t shape[MOST_LAYER_RANK];
    for (int64_t axis = 0; axis < wanted.count; axis++)
        shape[axis] = one_in(self, 40) ? 0 : wanted.items[axis] + one_in(self, 40);
    const axf_dtype dtype = one_in(self, 8) ? any_dtype(self) : AXF_FLOAT16 + below(self, 4);
    axf_tensor *made = tensor_like(self, (axf_ints){shape, wanted.count}, dtype, 40);
    return self->x ? made : (self->x = dtype >= AXF_FLOAT16 ? axf_trace(made) : made);
}

/* Arguments that would fit, of which a few are then spoiled. */
static axf_tensor *call_layer(attempt *self, const operation *called, axf_options *options) {
    static const int64_t numbers[] = {-1, 0, 1, 2, 5, INT64_MAX, INT64_MIN};
    layer_call layer = {called->row, ~self->state, self->device, 3, input_of_layer, self};
    self->x = NULL;
    layer_call_draw(&layer);
    for (int32_t at = 0; at < layer.row->input_count; at++) {
        axf_argument *each = &layer.arguments[at];
        const int64_t number = numbers[below(self, COUNT_OF(numbers))];
        switch (one_in(self, 12) ? layer.row->inputs[at].kind : 0) {
        case AXF_INPUT_TENSOR:
        case AXF_INPUT_OPERAND: each->tensor = one_in(self, 2) ? any_operand(self) : NULL; break;
        case AXF_INPUT_INTEGER: each->integer = number; break;
        case AXF_INPUT_NUMBER: each->number = number == 5 ? NAN : (double)number; break;
        case AXF_INPUT_FLAG:
        case AXF_INPUT_CHOICE: each->choice = (int32_t)number; break;
        case AXF_INPUT_SIZES:
            layer.sizes[at][0] = number;
            each->ints.count = one_in(self, 2) ? below(self, MOST_LAYER_RANK + 2) - 1 : each->ints.count;
            break;
        }
    }
    options->axes = one_in(self, 4) ? options->axes : layer.axes;
    return layer.row->run(layer.arguments, options);
}

static axf_tensor *call_carelessly(attempt *self, const operation *called) {
    int64_t axes[] = {below(self, 3) - 1, 2};
    axf_step steps[2];
    steps[0] = any_step(self);
    steps[1] = any_step(self);
    axf_options options = {.size = sizeof options, .map = {steps, 0, sizeof *steps}};
    if (called->row->options & AXF_OPTION_AXES && !one_in(self, 4))
        options.axes = (axf_ints){axes, one_in(self, 4) ? below(self, 3) : 1};
    draw_options(self, &options, called);
    self->out_before = self->out ? axf_copy(self->out, NULL) : NULL;
    axf_tensor *other = called->family == SCATTER || called->family == GATHER
                            ? any_tensor(self, AXF_INT8 + below(self, 8), 5)
                            : any_operand(self);
    switch (called->family) {
    case SCATTER:
    case GATHER: return operation_run(called, (operands){{self->x}, other, 3}, &options);
    case LAYER: return call_layer(self, called, &options);
    case BROADCAST: return axf_broadcast(other, axf_shape_of(self->x), &options);
    case ACCUMULATE:
        return axf_accumulate(self->out, called->op, one_in(self, 2) ? other : self->x, &options);
    default:
        return operation_run(
            called, (operands){{self->x, other, self->x, other}, .map = {steps, 2, sizeof *steps}}, &options);
    }
}

static attempt make_attempt(axf_device *on, const operation *called, uint64_t seed) {
    attempt self = {.state = operation_seed(called, seed), .device = on};
    self.rank = below(&self, 4);
    for (int64_t axis = 0; axis < self.rank; axis++)
        self.shape[axis] = one_in(&self, 12) ? 0 : 1 + below(&self, 4);
    self.x = axf_detach(any_tensor(&self, any_dtype(&self), 1000));
    self.x = axf_dtype_of(self.x) >= AXF_FLOAT16 ? axf_trace(self.x) : self.x;
    self.result = call_carelessly(&self, called);
    self.status = axf_status_of(self.result);
    if (self.status != AXF_OK) {
        CHECK(self.status >= AXF_ERROR_ARGUMENT && self.status <= AXF_ERROR_INDEX);
        CHECK(strncmp(axf_last_error(), "axf_", strlen("axf_")) == 0);
        if (self.out)
            SAME(self.out, self.out_before);
    } else if (axf_is_traced(self.result)) {
        OK(axf_backward_from(self.result, axf_normal(on, AXF_FLOAT32, axf_shape_of(self.result), seed)));
    }
    return self;
}

TEST(each_is_refused_or_has_the_references_bits) {
    const char *asked = getenv("AXFOLD_TEST_SEEDS");
    uint64_t seeds = asked ? strtoull(asked, NULL, 10) : device_is("cpu_omp") ? 400 : 60;
    axf_device *reference = axf_device_open(device_is("cpu_ref") ? "ref_apart" : "cpu_ref");
    for (const operation *called = operations; called < operations + operation_count; called++) {
        uint64_t accepted = 0;
        for (uint64_t seed = 0; seed < seeds; seed++) {
            set_context("%s, seed %d", called->name, (int)seed);
            axf_scope *scope = axf_scope_begin();
            attempt expected = make_attempt(reference, called, seed);
            attempt actual = make_attempt(device, called, seed);
            CHECK(actual.status == expected.status);
            if (expected.status == AXF_OK && SAME(actual.result, expected.result))
                accepted++;
            if (axf_is_traced(expected.x) && axf_grad(expected.x))
                SAME(axf_grad(actual.x), axf_grad(expected.x));
            axf_scope_end(scope);
        }
        CHECK(accepted > 0 && (accepted < seeds || !called->row->options));
    }
    axf_device_close(reference);
}
