/* No plugin multiplies complex numbers, so each level of the tree is one formula on views of a copy. The copy has the
 * shape [outer, length, inner], and its groups lie along the middle axis. */
#include "complex/products.h"

#include "complex/operands.h"

typedef struct lines {
    const axf_tensor *all;
    int64_t outer, length, inner;
} lines;

/* `count` runs of `width` places of every line, `step` apart. */
static const axf_tensor *runs_of(call *self, const lines *own, int64_t start, int64_t count, int64_t step,
                                 int64_t width) {
    if (!call_ok(self))
        return own->all;
    const int64_t strides[] = {own->length * own->inner, step * own->inner, own->inner, 1};
    return call_take(self, tensor_view(own->all, start * own->inner,
                                       AXF_SHAPE(own->outer, count, width, own->inner), strides));
}

static void copy_into(call *self, const axf_tensor *to, source from) {
    job work;
    job_begin(&work, self->device, to->shape, dtype_part(to->dtype), from);
    call_run_into(self, from_tensor(to, ALL_AXES), &work);
}

static lines new_lines(call *self, axf_dtype dtype, int64_t outer, int64_t length, int64_t inner) {
    return (lines){call_new(self, dtype, AXF_SHAPE(outer, length, inner)), outer, length, inner};
}

/* Neighbours multiply, and a last one with no neighbour moves up as it is. */
static lines next_level(call *self, const lines *own) {
    const int64_t half = own->length / 2;
    const lines next = new_lines(self, own->all->dtype, own->outer, own->length - half, own->inner);
    complex_apply(self, complex_mul, own->all->dtype, runs_of(self, &next, 0, half, 1, 1),
                  runs_of(self, own, 0, half, 2, 1), runs_of(self, own, 1, half, 2, 1));
    if (own->length % 2)
        copy_into(self, runs_of(self, &next, half, 1, 1, 1),
                  from_tensor(runs_of(self, own, 2 * half, 1, 1, 1), ALL_AXES));
    return next;
}

/* Sklansky's scan: in each block of 2·width places, the last of the first half multiplies all of the second. */
static void scan_in_place(call *self, const lines *own) {
    for (int64_t width = 1; width < own->length && call_ok(self); width *= 2) {
        const int64_t blocks = own->length / (2 * width), rest = own->length % (2 * width) - width;
        for (int is_last = 0; is_last <= (rest > 0); is_last++) {
            const int64_t start = width + (is_last ? blocks * 2 * width : 0), count = is_last ? 1 : blocks;
            const axf_tensor *second = runs_of(self, own, start, count, 2 * width, is_last ? rest : width);
            const lines first = new_lines(self, own->all->dtype, own->outer, count, own->inner);
            const axf_tensor *factors = runs_of(self, &first, 0, count, 1, 1);
            copy_into(self, factors,
                      from_tensor(runs_of(self, own, start - 1, count, 2 * width, 1), ALL_AXES));
            complex_apply(self, complex_mul, own->all->dtype, second, factors, second);
        }
    }
}

/* The axes of the group move to where its last one is. A scan takes its elements in the order that it meets them. */
static lines lines_of(call *self, const axf_tensor *z, axis_set group, bool scans) {
    const int64_t rank = z->shape.count;
    const axis_set inner = every_axis(rank) & ~every_axis(group ? 64 - __builtin_clzll(group) : 0);
    const axis_set sets[] = {~group & ~inner, group, inner};
    dimensions order = {0};
    for (int set = 0; set < 3; set++)
        for (int64_t axis = 0; axis < rank; axis++)
            if (has_axis(sets[set], axis))
                order.items[order.count++] = axis;
    lines own = {call_take(self, axf_permute(z, list_of(&order))), shape_size_along(z->shape, sets[0]),
                 shape_size_along(z->shape, group), shape_size_along(z->shape, inner)};
    if (call_ok(self) && (scans || !tensor_is_row_major(own.all)))
        own.all = call_take(self, axf_copy(own.all, NULL));
    return own;
}

static const axf_tensor *running_products(call *self, const axf_tensor *z, axis_set group) {
    const int64_t axis = group ? __builtin_ctzll(group) : 0;
    const axf_ints axes = {&axis, group != 0};
    if (self->options.reverse)
        z = call_take(self, axf_flip(z, axes));
    if (!call_ok(self))
        return z;
    const lines own = lines_of(self, z, group, true);
    scan_in_place(self, &own);
    if (self->options.exclusive) {
        const axf_tensor *earlier = runs_of(self, &own, 0, 1, 1, own.length - 1);
        copy_into(self, runs_of(self, &own, 1, 1, 1, own.length - 1), from_tensor(earlier, ALL_AXES));
        copy_into(self, runs_of(self, &own, 0, 1, 1, 1), from_number(1));
    }
    if (self->options.reverse && call_ok(self))
        return call_take(self, axf_copy(call_take(self, axf_flip(own.all, axes)), NULL));
    return own.all;
}

const axf_tensor *complex_products(call *self, const axf_tensor *z, axis_set group,
                                   const axf_tensor *included, bool scans, axf_ints shape) {
    if (shape_size(z->shape) == 0)
        return call_take(self, axf_ones(self->device, z->dtype, shape));
    if (included)
        z = call_take(self, axf_where(included, z, call_take(self, axf_scalar_int(1)), NULL));
    if (!call_ok(self))
        return z;
    if (scans)
        return running_products(self, z, group);
    lines own = lines_of(self, z, group, false);
    if (own.length == 1 && call_ok(self))
        own.all = call_take(self, axf_copy(own.all, NULL));
    while (own.length > 1 && call_ok(self))
        own = next_level(self, &own);
    return call_ok(self) ? call_take(self, axf_reshape(own.all, shape)) : z;
}
