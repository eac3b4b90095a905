/* Constant padding. Each element of the result is written once. */
#include "composed/assemble.h"
#include "ops/term.h"

#include <inttypes.h>
#include <math.h>

static bool find_shape(call *self, dimensions *shape, const axf_tensor *x, axf_ints widths) {
    if (widths.count != 2 * x->shape.count || (widths.count > 0 && !widths.items))
        return call_refuse(self, AXF_ERROR_ARGUMENT,
                           "shape %s needs %" PRId64 " widths, two for each axis, not %" PRId64 "%s",
                           shape_text(x->shape).text, 2 * x->shape.count, widths.count,
                           widths.count > 0 && !widths.items ? " at NULL" : "");
    dimensions_set(shape, x->shape);
    for (int64_t at = 0; at < widths.count; at++) {
        int64_t *length = &shape->items[at / 2];
        if (widths.items[at] < 0 || __builtin_add_overflow(*length, widths.items[at], length))
            return call_refuse(self, AXF_ERROR_SHAPE, "the width %" PRId64 " %s axis %" PRId64 " %s",
                               widths.items[at], at % 2 ? "after" : "before", at / 2,
                               widths.items[at] < 0 ? "is negative" : "overflows its length");
    }
    return call_check(self, shape_check(list_of(shape), 1));
}

/* A float may pad integers if it is one of them. */
static void settle_number(call *self, job *fill, axf_dtype dtype) {
    if (axf_is_float(fill->x.type) && !axf_is_float(dtype)) {
        const double number = fill->x.value.f64;
        if (number != trunc(number) || number < -0x1p63 || number >= 0x1p64) {
            call_refuse(self, AXF_ERROR_DTYPE, "%s does not hold the scalar %g", axf_dtype_name(dtype),
                        number);
            return;
        }
        const axf_dtype whole = number < 0 ? AXF_INT64 : AXF_UINT64;
        fill->x = from_value(whole, axf_convert(AXF_FLOAT64, fill->x.value, whole));
    }
    term_settle(self, fill, dtype, NULL);
}

/* The job that would fill the whole result with the value. */
static void begin_fill(call *self, job *fill, axf_ints shape, axf_dtype dtype, const axf_tensor *value) {
    job_begin(fill, self->device, shape, axf_working_type(dtype), from_number(0));
    if (value)
        fill->x = term_fitted(self, fill, "the value", value, false);
    if (axf_is_complex(source_dtype(&fill->x)) && !axf_is_complex(dtype))
        call_refuse(self, AXF_ERROR_DTYPE, "%s does not hold a complex value", axf_dtype_name(dtype));
    if (!call_ok(self) || (!fill->x.tensor && axf_is_complex(dtype)))
        return;
    if (!fill->x.tensor) {
        settle_number(self, fill, dtype);
        return;
    }
    const axf_dtype own = fill->x.tensor->dtype;
    if (!axf_is_float(dtype_part(dtype)) && dtype_promote(own, dtype) != dtype)
        call_refuse(self, AXF_ERROR_DTYPE, "%s does not hold every value of %s", axf_dtype_name(dtype),
                    axf_dtype_name(own));
    fill->work_type = axf_working_type(own);
}

/* Two boxes for each axis, which lie within x along the axes before it. */
static void fill_border(call *self, job fill, axf_ints inner, const int64_t *widths) {
    window box = {0};
    memcpy(box.length, fill.shape.items, (size_t)inner.count * sizeof *box.length);
    fill.window = &box;
    for (int64_t axis = 0; axis < inner.count; axis++) {
        const int64_t *sides = widths + 2 * axis;
        for (int side = 0; side < 2; side++) {
            box.start[axis] = side ? sides[0] + inner.items[axis] : 0;
            box.length[axis] = sides[side];
            if (shape_size((axf_ints){box.length, inner.count}) > 0)
                call_run(self, &fill);
        }
        box.start[axis] = sides[0];
        box.length[axis] = inner.items[axis];
    }
}

/* Where x starts in a padded tensor. */
static int64_t corner_of(const axf_tensor *whole, const int64_t *widths) {
    int64_t shift = 0;
    for (int64_t axis = 0; axis < whole->shape.count; axis++)
        shift += widths[2 * axis] * whole->strides[axis];
    return shift;
}

axf_tensor *axf_pad(const axf_tensor *x, axf_ints pad_width, const axf_tensor *value,
                    const axf_options *options) {
    call self;
    dimensions shape;
    job fill;
    call_begin_row(&self, ROW_OF(pad), options);
    if (!call_tensor(&self, x) || !find_shape(&self, &shape, x, pad_width))
        return call_end(&self);
    begin_fill(&self, &fill, list_of(&shape), x->dtype, value);
    call_dtype(&self, x->dtype);
    call_result(&self, &fill, x->dtype);
    const axf_tensor *whole =
        assemble_begin(&self, AXF_TENSORS(x, value), x->dtype,
                       call_ok(&self) && fill.x.tensor && fill.x.tensor->dtype != x->dtype);
    if (!call_ok(&self))
        return call_end(&self);
    fill.out = from_tensor(whole, ALL_AXES);
    fill_border(&self, fill, x->shape, pad_width.items);
    assemble_part(&self, whole, corner_of(whole, pad_width.items), whole->strides, x);
    job_begin(&fill, self.device, list_of(&shape), axf_working_type(x->dtype), NO_SOURCE);
    call_record(
        &self,
        &(record){.rule = ROW_OF(pad)->gradient, .inputs = AXF_TENSORS(x, value), .numbers = pad_width},
        &fill);
    return assemble_end(&self, whole);
}

/* x gets the inside. The value gets the whole, with +0 there. */
void pad_gradient(pass *self) {
    const axf_tensor *whole = self->gradient.tensor;
    const source x = pass_input(self, 0), value = pass_input(self, 1);
    const int64_t corner = corner_of(whole, self->node->record.numbers.items);
    assemble_give(self, corner, whole->strides, x);
    if (!wants_gradient(&value))
        return;
    place_write(&self->call, whole,
                place_new(&self->call, whole->dtype, corner, x.tensor->shape, whole->strides),
                from_number(0));
    job work;
    pass_begin(self, &work, self->gradient);
    work.work_type = axf_working_type(value.tensor->dtype);
    pass_give(self, &value, &work);
}
