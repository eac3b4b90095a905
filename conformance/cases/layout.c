#include "cases/layout.h"

void lay_out(const operand_spec *spec, const list *shape, layout *result) {
    int64_t stride = spec->step > 1 ? spec->step : 1;
    bool empty = false;
    *result = (layout){.rank = shape->count, .span = 1};
    for (int64_t place = shape->count - 1; place >= 0; place--) {
        int64_t dimension = spec->order.count == shape->count ? spec->order.items[place] : place;
        int64_t length = shape->items[dimension];
        if (spec->zero >> dimension & 1) {
            result->lengths[dimension] = 1;
            continue;
        }
        int64_t reach = (length - 1) * stride;
        bool flipped = spec->flip >> dimension & 1;
        result->lengths[dimension] = length;
        result->strides[dimension] = flipped ? -stride : stride;
        result->origin += flipped ? reach : 0;
        result->span += reach;
        empty |= length == 0;
        if (length > 1)
            stride = stride * (spec->overlap >> dimension & 1 ? 1 : length) + spec->pad;
    }
    if (empty)
        result->origin = result->span = 0;
}

void lay_out_operand(const test_case *test, int64_t operand, layout *result) {
    operand_spec spec = test->operands[operand];
    list shape = test->shape;
    int64_t last = shape.count - 1;
    if ((operand == OPERAND_OUT && is_reduction(test)) || operand == OPERAND_DIVISOR ||
        operand == OPERAND_BIAS)
        spec.zero |= group_bits(test);
    if (test->kind == AXF_KERNEL_MATMUL && operand != OPERAND_OUT && operand != OPERAND_BIAS)
        spec.zero |= (int64_t)1 << (operand == OPERAND_X ? last - 1 : last - 2);
    if ((test->kind == AXF_KERNEL_SCATTER && operand == OPERAND_OUT) ||
        ((test->kind == AXF_KERNEL_GATHER || test->kind == AXF_KERNEL_SORT) && operand == OPERAND_X))
        shape.items[last] = test->extent;
    lay_out(&spec, &shape, result);
}
