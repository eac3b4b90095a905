/* Resampling takes one axis after the other. Each is a product with a sparse matrix: a gather of the taps, and then
 * their weighted sum, a slab at a time. The gradient is the same with the transposed matrices. */
#include "composed/assemble.h"
#include "layers/interpolation.h"

#include <inttypes.h>
#include <math.h>

/* ---- One axis ------------------------------------------------------------------------------------------ */

typedef struct product {
    sparse_matrix matrix;
    int axis;
    image out, x;
    image_format format; /* in the working type */
} product;

/* The columns of a table that a slab needs. */
static image table_part(const image *table, const box *slab, int axis) {
    image part = *table;
    part.shift += slab->start[axis] * table->strides[WIDTH];
    return part;
}

/* Writes each tap of the slab to an image like `to`, `apart` from the last. One that is not used is 0. */
static void gather_taps(call *self, const product *work, const box *slab, const image *to, int64_t apart) {
    const int axis = work->axis;
    box read = *slab;
    read.start[axis] = 0;
    read.length[axis] = work->x.shape[axis];
    const image x = image_part(&work->x, &read), indices = table_part(&work->matrix.indices, slab, axis);
    loop loops[1 + IMAGE_RANK] = {{work->matrix.taps, apart, .extra = indices.strides[HEIGHT]}};
    for (int own = 0; own < IMAGE_RANK; own++)
        loops[1 + own] =
            (loop){slab->length[own], to->strides[own], .extra = own == axis ? indices.strides[WIDTH] : 0};
    loop_nest nest = {loops, 1 + IMAGE_RANK, 0, to, &x};
    job *gather = &nest.work;
    loop_nest_begin(self, &nest, work->format.dtype, 0);
    if (!call_ok(self))
        return;
    job keep;
    job_begin_like(&keep, gather, gather->out);
    gather->kernel = AXF_KERNEL_GATHER;
    gather->work_type = axf_working_type(x.base->dtype);
    gather->x = image_source(self, &x);
    gather->group = (axis_set)1 << (1 + axis);
    gather->index = loop_nest_extra(self, &nest, &indices);
    gather->extent = x.shape[axis];
    call_run(self, gather);
    if (!work->matrix.is_used.base)
        return;
    const image is_used = table_part(&work->matrix.is_used, slab, axis);
    job_step2(&keep, AXF_KEEP, loop_nest_extra(self, &nest, &is_used), from_number(0));
    call_run_into(self, keep.x, &keep);
}

static void sum_taps(call *self, const product *work, const box *slab, const image *taps, int64_t apart) {
    const int axis = work->axis;
    const image out = image_part(&work->out, slab), target = image_target(self, &out, work->format);
    const image weights = table_part(&work->matrix.weights, slab, axis);
    loop loops[IMAGE_RANK + 1];
    for (int own = 0; own < IMAGE_RANK; own++)
        loops[own] = (loop){slab->length[own], target.strides[own], taps->strides[own],
                            own == axis ? weights.strides[WIDTH] : 0};
    loops[IMAGE_RANK] = (loop){work->matrix.taps, 0, apart, weights.strides[HEIGHT]};
    loop_nest nest = {loops, IMAGE_RANK + 1, 1, &target, taps, &weights};
    loop_nest_begin(self, &nest, work->format.dtype, AXF_FOLD_SUM);
    call_run(self, &nest.work);
    image_move(self, &out, &target);
}

static void multiply_slab(call *self, const box *slab, const void *data) {
    const product *work = data;
    const int64_t count = work->matrix.taps;
    if (work->matrix.is_tiling) {
        image taps = work->x;
        taps.strides[work->axis] *= count;
        taps = image_part(&taps, slab);
        sum_taps(self, work, slab, &taps, work->x.strides[work->axis]);
        return;
    }
    box all = *slab;
    all.length[EXAMPLES] *= count;
    const image taps =
        image_new(self, all.length, (image_format){work->x.base->dtype, work->format.is_channels_last});
    const int64_t apart = slab->length[EXAMPLES] * taps.strides[EXAMPLES];
    gather_taps(self, work, slab, &taps, apart);
    sum_taps(self, work, slab, &taps, apart);
}

/* With one tap and no weight nothing is summed, and the bits stay. */
static void pick_slab(call *self, const box *slab, const void *data) {
    const product *work = data;
    const image out = image_part(&work->out, slab);
    const image_format format = {work->x.base->dtype, work->format.is_channels_last};
    const image target = out.base->dtype == format.dtype ? image_target(self, &out, format)
                                                         : image_new(self, slab->length, format);
    gather_taps(self, work, slab, &target, 0);
    image_move(self, &out, &target);
}

static void resample_axis(call *self, product *work, const interpolation *how, bool transposed) {
    work->matrix = interpolation_matrix(self, how, work->format.dtype, transposed);
    const bool only_picks = !transposed && !work->matrix.weights.base;
    const int64_t granules[] = {1, image_granule(&work->out, &work->x, work->format), 1, 64};
    image_share(self, work->out.shape, granules,
                (double)(work->matrix.taps * dtype_bytes(work->format.dtype)),
                only_picks ? pick_slab : multiply_slab, work);
}

/* ---- Both axes ----------------------------------------------------------------------------------------- */

typedef struct resampling {
    interpolation axes[IMAGE_RANK]; /* at HEIGHT and WIDTH */
} resampling;

/* The width is resampled where there are fewer rows, as its gather is the slower. So the image between the two passes
 * is never larger than both x and the result. */
static void resample(call *self, const resampling *how, const image *out, const image *x, axf_dtype work_type,
                     bool transposed) {
    if (!call_ok(self) || shape_size((axf_ints){out->shape, IMAGE_RANK}) == 0)
        return;
    const bool changes_height = out->shape[HEIGHT] != x->shape[HEIGHT];
    const bool changes_width = out->shape[WIDTH] != x->shape[WIDTH];
    product work = {
        .axis = changes_width ? WIDTH : HEIGHT, .x = *x, .format = {work_type, image_is_channels_last(x)}};
    /* Where one of the two has to be transposed, it is the smaller. */
    if (work.format.is_channels_last && !image_is_channels_last(out) &&
        shape_size((axf_ints){out->shape, IMAGE_RANK}) > shape_size((axf_ints){x->shape, IMAGE_RANK})) {
        const box whole = image_box(x);
        work.format.is_channels_last = false;
        work.x = image_padded_in_slabs(self, x, &whole, (image_format){x->base->dtype});
    }
    if (changes_height && changes_width) {
        const axf_resampling method = how->axes[WIDTH].method;
        const bool only_picks =
            !transposed && (method == AXF_RESAMPLE_NEAREST || method == AXF_RESAMPLE_NEAREST_EXACT);
        box between = image_box(x);
        work.axis = out->shape[HEIGHT] < x->shape[HEIGHT] ? HEIGHT : WIDTH;
        between.length[work.axis] = out->shape[work.axis];
        work.out =
            image_new(self, between.length,
                      (image_format){only_picks ? x->base->dtype : work_type, work.format.is_channels_last});
        resample_axis(self, &work, &how->axes[work.axis], transposed);
        work.x = work.out;
        work.axis = HEIGHT + WIDTH - work.axis;
    }
    work.out = *out;
    if (changes_height || changes_width)
        resample_axis(self, &work, &how->axes[work.axis], transposed);
    else
        image_copy(self, out, x);
}

/* ---- The operation ------------------------------------------------------------------------------------- */

static bool read_scales(call *self, const axf_tensor *given, int64_t rank, double scales[IMAGE_RANK]) {
    /* Only the host reads it, so it may be on any device. */
    const int64_t axes = rank - 2, count = axf_size_of(given);
    if (given->status != AXF_OK)
        return call_operand(self, given);
    if (given->dtype == AXF_BOOL)
        return call_refuse(self, AXF_ERROR_DTYPE, "scale_factor must be a number, not bool");
    if (given->shape.count > 1 || (count != 1 && count != axes))
        return call_refuse(self, AXF_ERROR_ARGUMENT,
                           "scale_factor has shape %s, for %" PRId64 " spatial ax%cs",
                           shape_text(given->shape).text, axes, axes == 1 ? 'i' : 'e');
    if (!call_check(self, axf_to_data(given, AXF_FLOAT64, scales + IMAGE_RANK - count,
                                      (size_t)count * sizeof *scales)))
        return false;
    scales[HEIGHT] = axes == 1 ? 1 : scales[IMAGE_RANK - count];
    return true;
}

/* A length of 0 is yet to be found. */
static bool fit_scale(call *self, int64_t from, double scale, int64_t *to) {
    const double scaled = (double)from * scale;
    if (!(scaled >= (*to ? 0.5 : 1) && scaled <= INT32_MAX))
        return call_refuse(self, AXF_ERROR_ARGUMENT,
                           "scale_factor %g takes a length of %" PRId64 " to %g, which is not from 1 to %d",
                           scale, from, scaled, INT32_MAX);
    *to = *to ? *to : (int64_t)scaled;
    if (fabs((double)*to - scaled) >= 1)
        return call_refuse(self, AXF_ERROR_ARGUMENT,
                           "scale_factor %g takes a length of %" PRId64 " to %g, and the size is %" PRId64,
                           scale, from, scaled, *to);
    return true;
}

/* Sets the lengths and scales, and the result's shape. */
static bool read_lengths(call *self, resampling *how, const image *x, axf_ints size,
                         const axf_tensor *scale_factor, int64_t lengths[IMAGE_RANK]) {
    const int64_t rank = x->base->shape.count;
    double scales[IMAGE_RANK] = {0};
    if (size.count == 0 && !scale_factor)
        return call_refuse(self, AXF_ERROR_ARGUMENT, "it needs a size or a scale_factor");
    if (max_of(x->shape[HEIGHT], x->shape[WIDTH]) > INT32_MAX)
        return call_refuse(self, AXF_ERROR_SHAPE, "shape %s has a spatial axis longer than the limit of %d",
                           shape_text(x->base->shape).text, INT32_MAX);
    memcpy(lengths, (int64_t[]){x->shape[EXAMPLES], x->shape[CHANNELS], rank == 3, 0}, sizeof x->shape);
    if (!image_numbers(self, "size", size, rank, 1, lengths) ||
        (scale_factor && !read_scales(self, scale_factor, rank, scales)))
        return false;
    for (int axis = HEIGHT; axis <= WIDTH; axis++) {
        if (scale_factor && !fit_scale(self, x->shape[axis], scales[axis], &lengths[axis]))
            return false;
        how->axes[axis].from = x->shape[axis];
        how->axes[axis].to = lengths[axis];
        how->axes[axis].scale = scales[axis];
    }
    return true;
}

static bool check_method(call *self, axf_resampling method, bool align_corners, bool antialias) {
    if (method < AXF_RESAMPLE_NEAREST || method > AXF_RESAMPLE_AREA)
        return call_refuse(self, AXF_ERROR_ARGUMENT, "%d is not a method of resampling", method);
    if ((align_corners || antialias) && method != AXF_RESAMPLE_LINEAR && method != AXF_RESAMPLE_CUBIC)
        return call_refuse(
            self, AXF_ERROR_ARGUMENT, "%s is only for the methods linear and cubic, and not %s",
            align_corners ? "align_corners" : "antialias", method == AXF_RESAMPLE_AREA ? "area" : "nearest");
    return true;
}

enum { NUMBERS_ON_TAPE = sizeof(resampling) / sizeof(int64_t) };

axf_tensor *axf_resample(const axf_tensor *x, axf_ints size, axf_resampling method, int align_corners,
                         int antialias, const axf_tensor *scale_factor, const axf_options *options) {
    call self;
    call_begin_layer(&self, ROW_OF(resample), options);
    if (!image_argument(&self, x) || !check_method(&self, method, align_corners, antialias))
        return call_end(&self);
    const image from = image_of(x);
    union {
        int64_t numbers[NUMBERS_ON_TAPE];
        resampling how;
    } kept = {{0}};
    for (int axis = HEIGHT; axis <= WIDTH; axis++)
        kept.how.axes[axis] =
            (interpolation){.method = method, .align_corners = align_corners, .antialias = antialias};
    int64_t lengths[IMAGE_RANK];
    if (!read_lengths(&self, &kept.how, &from, size, scale_factor, lengths))
        return call_end(&self);
    const axf_dtype dtype = call_dtype(&self, x->dtype);
    dimensions shape;
    job frame;
    const axf_tensor *result = image_result(&self, &frame, image_shape(&shape, lengths, x->shape.count),
                                            axf_working_type(dtype), dtype, AXF_TENSORS(x));
    const image to = image_of(result);
    if (!self.skips_result)
        resample(&self, &kept.how, &to, &from, frame.work_type, false);
    call_record(&self,
                &(record){.rule = resample_gradient,
                          .may_borrow = true,
                          .inputs = AXF_TENSORS(x),
                          .numbers = {kept.numbers, NUMBERS_ON_TAPE}},
                &frame);
    return assemble_end(&self, result);
}

void resample_gradient(pass *self) {
    const source x = pass_input(self, 0);
    if (!pass_may_give(self, &x))
        return;
    resampling how;
    memcpy(&how, self->node->record.numbers.items, sizeof how);
    axf_tensor *found = call_new(&self->call, axf_working_type(x.tensor->dtype), x.tensor->shape);
    const image to = image_of(found), from = image_of(self->gradient.tensor);
    resample(&self->call, &how, &to, &from, self->node->job.work_type, true);
    pass_give_tensor(self, &x, found);
}
