#include "layers/image.h"

#include "backend/device.h"
#include "composed/assemble.h"
#include "plan/slabs.h"

#include <inttypes.h>
#include <math.h>

enum {
    FEWEST_CHANNELS_LAST = 8,
    TRANSPOSED_CHANNELS = 32,
    ALIASING_CHANNELS = 128,
    SPARE_CHANNELS = 16,
    /* It bounds the temporaries on a device that asks for no slabs. */
    LARGEST_SLAB_BYTES = 256 << 20,
    /* A slab costs several tasks. */
    SMALLEST_SLAB_BYTES = 32 << 10
};

bool image_argument(call *self, const axf_tensor *x) {
    if (!call_tensor(self, x))
        return false;
    const axf_ints shape = x->shape;
    if (shape.count != 3 && shape.count != 4)
        return call_refuse(
            self, AXF_ERROR_SHAPE,
            "x has shape %s, not (batch, channels, length) or (batch, channels, height, width)",
            shape_text(shape).text);
    if (shape.items[2] == 0 || shape.items[shape.count - 1] == 0)
        return call_refuse(self, AXF_ERROR_SHAPE, "x has shape %s, with an empty spatial axis",
                           shape_text(shape).text);
    if (!axf_is_float(x->dtype))
        return call_refuse(self, AXF_ERROR_DTYPE, "it needs floats, not %s", axf_dtype_name(x->dtype));
    return true;
}

bool image_numbers(call *self, const char *what, axf_ints list, int64_t rank, int64_t least,
                   int64_t numbers[IMAGE_RANK]) {
    const int64_t axes = rank - 2;
    if (!call_ok(self) || !call_check(self, list_check(what, list)))
        return false;
    if (list.count > 1 && list.count != axes)
        return call_refuse(self, AXF_ERROR_ARGUMENT, "%s %s does not fit %" PRId64 " spatial ax%cs", what,
                           shape_text(list).text, axes, axes == 1 ? 'i' : 'e');
    for (int64_t at = 0; list.count > 0 && at < axes; at++) {
        const int64_t number = list.items[list.count > 1 ? at : 0];
        if (number < least || number > INT32_MAX)
            return call_refuse(self, AXF_ERROR_ARGUMENT, "%s %" PRId64 " is not from %" PRId64 " to %d", what,
                               number, least, INT32_MAX);
        numbers[IMAGE_RANK - axes + at] = number;
    }
    return true;
}

axf_ints image_shape(dimensions *shape, const int64_t lengths[IMAGE_RANK], int64_t rank) {
    dimensions_set(shape, (axf_ints){lengths, rank});
    shape->items[rank - 1] = lengths[WIDTH];
    return list_of(shape);
}

const axf_tensor *image_result(call *self, job *frame, axf_ints shape, axf_dtype work_type, axf_dtype dtype,
                               axf_tensors inputs) {
    job_begin(frame, self->device, shape, work_type, NO_SOURCE);
    call_result(self, frame, dtype);
    return assemble_begin(self, inputs, dtype, false);
}

image image_of(const axf_tensor *tensor) {
    image x = {0};
    if (!tensor || tensor->status != AXF_OK)
        return x;
    x.base = tensor;
    x.shape[HEIGHT] = 1;
    for (int64_t own = 0; own < tensor->shape.count; own++) {
        const int64_t axis = own == tensor->shape.count - 1 ? WIDTH : own;
        x.shape[axis] = tensor->shape.items[own];
        x.strides[axis] = x.shape[axis] > 1 ? tensor->strides[own] : 0;
    }
    return x;
}

image image_new(call *self, const int64_t shape[IMAGE_RANK], image_format format) {
    static const int orders[2][IMAGE_RANK] = {{WIDTH, HEIGHT, CHANNELS, EXAMPLES},
                                              {CHANNELS, WIDTH, HEIGHT, EXAMPLES}};
    int64_t held[IMAGE_RANK];
    memcpy(held, shape, sizeof held);
    /* A spare line keeps a window's elements out of one cache set. */
    if (format.is_channels_last && shape[CHANNELS] > 0 && shape[CHANNELS] % ALIASING_CHANNELS == 0)
        held[CHANNELS] += SPARE_CHANNELS;
    image x = {call_new(self, format.dtype, (axf_ints){held, IMAGE_RANK})};
    memcpy(x.shape, shape, sizeof x.shape);
    int64_t stride = 1;
    for (int at = 0; at < IMAGE_RANK && call_ok(self); at++) {
        const int axis = orders[format.is_channels_last][at];
        x.strides[axis] = shape[axis] > 1 ? stride : 0;
        stride *= held[axis];
    }
    return x;
}

bool image_is_channels_last(const image *x) {
    return x->shape[CHANNELS] >= FEWEST_CHANNELS_LAST && x->strides[CHANNELS] == 1 && x->strides[WIDTH] != 1;
}

/* Whether kernels can read it as they would a temporary of that format. */
static bool image_has_format(const image *x, image_format format) {
    const int axis = format.is_channels_last ? CHANNELS : WIDTH;
    return x->base->dtype == format.dtype && (x->shape[axis] == 1 || x->strides[axis] == 1);
}

box image_box(const image *x) {
    box whole = {0};
    memcpy(whole.length, x->shape, sizeof whole.length);
    return whole;
}

image image_part(const image *x, const box *part) {
    image inner = *x;
    for (int axis = 0; axis < IMAGE_RANK; axis++) {
        inner.shift += part->start[axis] * x->strides[axis];
        inner.shape[axis] = part->length[axis];
    }
    return inner;
}

static source view_of(call *self, const image *x, axf_ints shape, const int64_t *strides) {
    if (!call_ok(self) || !x->base)
        return NO_SOURCE;
    return from_tensor(call_take(self, tensor_view(x->base, x->shift, shape, strides)), ALL_AXES);
}

source image_source(call *self, const image *x) {
    return view_of(self, x, (axf_ints){x->shape, IMAGE_RANK}, x->strides);
}

static void assign(call *self, const image *to, source from) {
    job work;
    job_begin(&work, self->device, (axf_ints){to->shape, IMAGE_RANK}, 0, from);
    if (call_ok(self))
        work.work_type = axf_working_type(from.tensor ? from.tensor->dtype : to->base->dtype);
    call_run_into(self, image_source(self, to), &work);
}

void image_copy(call *self, const image *to, const image *from) {
    assign(self, to, image_source(self, from));
}

image image_target(call *self, const image *out, image_format format) {
    return format.is_channels_last && out->strides[CHANNELS] != 1 ? image_new(self, out->shape, format)
                                                                  : *out;
}

void image_move(call *self, const image *out, const image *target) {
    if (target->base != out->base)
        image_copy(self, out, target);
}

int64_t image_granule(const image *out, const image *x, image_format format) {
    if (!format.is_channels_last)
        return 1;
    return out->strides[CHANNELS] == 1 || x->strides[CHANNELS] == 1 ? out->shape[CHANNELS]
                                                                    : TRANSPOSED_CHANNELS;
}

/* What there is of x in the box. Its lengths may be 0. */
static box inside_of(const image *x, const box *part) {
    box inside;
    for (int axis = 0; axis < IMAGE_RANK; axis++) {
        inside.start[axis] = max_of(part->start[axis], 0);
        inside.length[axis] =
            max_of(min_of(part->start[axis] + part->length[axis], x->shape[axis]) - inside.start[axis], 0);
    }
    return inside;
}

static bool reaches_outside(const image *x, const box *part) {
    const box inside = inside_of(x, part);
    return memcmp(inside.length, part->length, sizeof inside.length) != 0;
}

/* In the cache, to fill it all is faster than to fill the narrow borders. */
static void write_padded(call *self, const image *to, const image *x, const box *part, double padding) {
    if (reaches_outside(x, part))
        assign(self, to, from_number(padding));
    box inside = inside_of(x, part);
    if (shape_size((axf_ints){inside.length, IMAGE_RANK}) == 0)
        return;
    const image from = image_part(x, &inside);
    for (int axis = 0; axis < IMAGE_RANK; axis++)
        inside.start[axis] -= part->start[axis];
    const image middle = image_part(to, &inside);
    image_copy(self, &middle, &from);
}

image image_padded(call *self, const image *x, const box *part, double padding, image_format format) {
    if (image_has_format(x, format) && !reaches_outside(x, part))
        return image_part(x, part);
    const image padded = image_new(self, part->length, format);
    if (call_ok(self))
        write_padded(self, &padded, x, part, padding);
    return padded;
}

typedef struct padding_work {
    image to;
    const image *x;
    const box *part;
} padding_work;

static void pad_slab(call *self, const box *slab, const void *data) {
    const padding_work *work = data;
    const image to = image_part(&work->to, slab);
    box part = *slab;
    for (int axis = 0; axis < IMAGE_RANK; axis++)
        part.start[axis] += work->part->start[axis];
    write_padded(self, &to, work->x, &part, 0);
}

image image_padded_in_slabs(call *self, const image *x, const box *part, image_format format) {
    if (image_has_format(x, format) && !reaches_outside(x, part))
        return image_part(x, part);
    const padding_work work = {image_new(self, part->length, format), x, part};
    const bool keeps_channels = format.is_channels_last || image_is_channels_last(x);
    image_share(self, part->length, (int64_t[]){1, keeps_channels ? part->length[CHANNELS] : 1, 1, 64},
                (double)dtype_bytes(format.dtype), pad_slab, &work);
    return work.to;
}

/* ---- Slabs --------------------------------------------------------------------------------------------- */

typedef struct slabs {
    axf_device *device;
    const int64_t *shape;
    int64_t lengths[IMAGE_RANK], counts[IMAGE_RANK];
    slab_work *work;
    const void *data;
} slabs;

/* The size of slabs that give each thread as many. */
static double slab_bytes(const axf_device *device, double bytes) {
    const axf_context *context = &device->context;
    if (device->traits.slab_bytes == 0)
        return LARGEST_SLAB_BYTES;
    const int32_t threads = context->plugin->count_threads ? context->plugin->count_threads(context) : 1;
    const double each = bytes / (double)max_of(threads, 1);
    return fmax(each / ceil(each / (double)device->traits.slab_bytes), SMALLEST_SLAB_BYTES);
}

static axf_status run_slabs(const void *data, int64_t begin, int64_t end) {
    const slabs *all = data;
    axf_status status = AXF_OK;
    for (int64_t number = begin; number < end && status == AXF_OK; number++) {
        box slab;
        int64_t rest = number;
        for (int axis = WIDTH; axis >= 0; rest /= all->counts[axis--]) {
            slab.start[axis] = rest % all->counts[axis] * all->lengths[axis];
            slab.length[axis] = min_of(all->lengths[axis], all->shape[axis] - slab.start[axis]);
        }
        call own;
        call_begin(&own, NULL, NULL, 0);
        own.device = all->device;
        all->work(&own, &slab, all->data);
        status = call_end_status(&own);
    }
    return status;
}

void image_share(call *self, const int64_t shape[IMAGE_RANK], const int64_t granules[IMAGE_RANK],
                 double element_bytes, slab_work *work, const void *data) {
    if (!call_ok(self) || shape_size((axf_ints){shape, IMAGE_RANK}) == 0)
        return;
    slabs all = {self->device, shape, .work = work, .data = data};
    double bytes = (double)shape_size((axf_ints){shape, IMAGE_RANK}) * fmax(element_bytes, 1);
    const double aim = slab_bytes(self->device, bytes);
    for (int axis = 0; axis < IMAGE_RANK; axis++) {
        /* A little over the aim is better than one more cut. */
        const int64_t pieces = (int64_t)fmin(fmax(ceil(bytes / aim - 0.25), 1), (double)INT32_MAX);
        const int64_t length = ceil_div(ceil_div(shape[axis], pieces), granules[axis]) * granules[axis];
        all.lengths[axis] = min_of(length, shape[axis]);
        all.counts[axis] = ceil_div(shape[axis], length);
        bytes *= (double)all.lengths[axis] / (double)shape[axis];
    }
    const int64_t count = shape_size((axf_ints){all.counts, IMAGE_RANK});
    call_check(self, count == 1 ? run_slabs(&all, 0, 1)
                                : slabs_share(self->device, count, (int64_t)fmin(bytes, LARGEST_SLAB_BYTES),
                                              run_slabs, &all));
}

/* ---- Jobs on overlapping views ------------------------------------------------------------------------- */

static source nest_view(call *self, const loop_nest *nest, const image *x, size_t column) {
    int64_t shape[AXF_MAX_TASK_RANK], strides[AXF_MAX_TASK_RANK];
    for (int at = 0; at < nest->count; at++) {
        memcpy(&strides[at], (const char *)&nest->loops[at] + column, sizeof *strides);
        const bool is_result = column == offsetof(loop, out);
        const bool moves = is_result ? at < nest->count - nest->grouped : strides[at] != 0;
        shape[at] = moves ? nest->loops[at].length : 1;
    }
    return view_of(self, x, (axf_ints){shape, nest->count}, strides);
}

void loop_nest_begin(call *self, loop_nest *nest, axf_dtype work_type, int32_t fold) {
    nest->shape.count = nest->count;
    for (int at = 0; at < nest->count; at++)
        nest->shape.items[at] = nest->loops[at].length;
    if (call_ok(self))
        call_check(self, shape_check(list_of(&nest->shape), 1));
    job *work = &nest->work;
    job_begin(work, self->device, list_of(&nest->shape), work_type,
              nest_view(self, nest, nest->x, offsetof(loop, x)));
    if (nest->factor && nest->factor->base)
        job_step1(work, AXF_MUL, nest_view(self, nest, nest->factor, offsetof(loop, factor)));
    if (fold)
        job_reduce(work, fold);
    work->group = every_axis(nest->count) & ~every_axis(nest->count - nest->grouped);
    work->out = nest_view(self, nest, nest->out, offsetof(loop, out));
}

source loop_nest_extra(call *self, const loop_nest *nest, const image *extra) {
    return nest_view(self, nest, extra, offsetof(loop, extra));
}
