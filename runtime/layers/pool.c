/* Pooling is a reduce of an overlapping view, a padded slab at a time. */
#include "composed/assemble.h"
#include "layers/sliding.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct pooling {
    sliding geometry;
    int32_t fold;
    image x, out, winners; /* either result may be absent */
    /* Tables of float64, with an element for each place. */
    image divisors, corners, first_taps;
    image_format format;
} pooling;

/* ---- Tables -------------------------------------------------------------------------------------------- */

static int64_t start_of(const sliding *geometry, int axis, int64_t place) {
    return place * geometry->stride[axis] - geometry->before[axis];
}

/* The first that is not on the padding before the image. */
static int64_t first_tap(const sliding *geometry, int axis, int64_t place) {
    const int64_t start = start_of(geometry, axis, place);
    return start < 0 ? ceil_div(-start, geometry->dilation[axis]) : 0;
}

static int64_t taps_on_image(const sliding *geometry, int axis, int64_t place) {
    const int64_t start = start_of(geometry, axis, place);
    return min_of(start + geometry->taps[axis], geometry->length[axis]) - max_of(start, 0);
}

static int64_t taps_within_padding(const sliding *geometry, int axis, int64_t place) {
    return min_of(geometry->taps[axis],
                  geometry->length[axis] + geometry->after[axis] - start_of(geometry, axis, place));
}

typedef int64_t along_axis(const sliding *geometry, int axis, int64_t place);

/* At each place, the row-major number in rows of `width`, or with a width of 0 the product. */
static image new_table(call *self, const sliding *geometry, along_axis *number, int64_t width) {
    const int64_t shape[] = {1, 1, geometry->places[HEIGHT], geometry->places[WIDTH]};
    double *table = call_ok(self) ? calloc((size_t)(shape[HEIGHT] * shape[WIDTH]), sizeof *table) : NULL;
    if (!table) {
        call_refuse(self, AXF_ERROR_MEMORY, "out of memory");
        return (image){0};
    }
    for (int64_t column = 0; column < shape[WIDTH]; column++)
        table[column] = (double)number(geometry, WIDTH, column);
    for (int64_t row = shape[HEIGHT] - 1; row >= 0; row--) {
        const double down = (double)number(geometry, HEIGHT, row);
        for (int64_t column = 0; column < shape[WIDTH]; column++)
            table[row * shape[WIDTH] + column] =
                width ? down * (double)width + table[column] : down * table[column];
    }
    axf_tensor *made = axf_from_data(self->device, AXF_FLOAT64, (axf_ints){shape, IMAGE_RANK}, table);
    free(table);
    return image_of(call_take(self, made));
}

/* Absent where each window is whole. */
static image new_divisors(call *self, const sliding *geometry, bool count_padding) {
    along_axis *count = count_padding ? taps_within_padding : taps_on_image;
    for (int axis = HEIGHT; axis <= WIDTH; axis++)
        if (min_of(count(geometry, axis, 0), count(geometry, axis, geometry->places[axis] - 1)) <
            geometry->taps[axis])
            return new_table(self, geometry, count, 0);
    return (image){0};
}

static source whole_window(const sliding *geometry) {
    return from_number((double)geometry->taps[HEIGHT] * (double)geometry->taps[WIDTH]);
}

/* ---- One slab ------------------------------------------------------------------------------------------ */

static void fold_windows(call *self, const pooling *work, const box *slab, const image *padded, int32_t fold,
                         uint32_t flags, const image *result) {
    const sliding *geometry = &work->geometry;
    const image divisors = image_part(&work->divisors, slab);
    const int64_t *out = result->strides, *x = padded->strides;
    const loop loops[] = {
        {slab->length[EXAMPLES], out[EXAMPLES], x[EXAMPLES]},
        {slab->length[CHANNELS], out[CHANNELS], x[CHANNELS]},
        {slab->length[HEIGHT], out[HEIGHT], geometry->stride[HEIGHT] * x[HEIGHT], 0,
         divisors.strides[HEIGHT]},
        {slab->length[WIDTH], out[WIDTH], geometry->stride[WIDTH] * x[WIDTH], 0, divisors.strides[WIDTH]},
        {geometry->taps[HEIGHT], 0, geometry->dilation[HEIGHT] * x[HEIGHT]},
        {geometry->taps[WIDTH], 0, geometry->dilation[WIDTH] * x[WIDTH]},
    };
    loop_nest nest = {loops, sizeof loops / sizeof *loops, 2, result, padded};
    loop_nest_begin(self, &nest, work->format.dtype, fold);
    nest.work.flags = flags;
    if (fold == AXF_FOLD_SUM)
        nest.work.divisor = divisors.base ? loop_nest_extra(self, &nest, &divisors) : whole_window(geometry);
    call_run(self, &nest.work);
}

static source table_part(call *self, const image *table, const box *slab) {
    const image part = image_part(table, slab);
    return image_source(self, &part);
}

/* The winning tap is the first of equals or the last NaN, and is on the image even where all is -inf. Its row and
 * column are counted from the window's corner. All these numbers are whole, and exact in float64. */
static void find_winners(call *self, const pooling *work, const box *slab, const image *padded,
                         const image *highest) {
    const sliding *geometry = &work->geometry;
    const image_format numbers = {AXF_INT64, work->format.is_channels_last};
    const image first = image_new(self, slab->length, numbers), last = image_new(self, slab->length, numbers);
    fold_windows(self, work, slab, padded, AXF_FOLD_ARGMAX, 0, &first);
    fold_windows(self, work, slab, padded, AXF_FOLD_ARGMAX, AXF_TASK_LAST_INDEX, &last);

    const double columns = (double)geometry->taps[WIDTH], along = (double)geometry->dilation[WIDTH];
    const double down = (double)geometry->dilation[HEIGHT] * (double)geometry->length[WIDTH];
    job place;
    job_begin(&place, self->device, (axf_ints){slab->length, IMAGE_RANK}, AXF_FLOAT64,
              image_source(self, highest));
    job_step0(&place, AXF_ISNAN);
    job_step2(&place, AXF_SELECT, image_source(self, &last), image_source(self, &first));
    job_step1(&place, AXF_MAX, table_part(self, &work->first_taps, slab));
    const source tap = from_fork(place.step_count);
    job_step1(&place, AXF_DIV, from_number(columns));
    job_step0(&place, AXF_FLOOR);
    job_step1(&place, AXF_MUL, from_number(down - columns * along));
    const source rows = from_fork(place.step_count);
    job_step1(&place, AXF_COPY, tap);
    job_step1(&place, AXF_MUL, from_number(along));
    job_step1(&place, AXF_ADD, rows);
    job_step1(&place, AXF_ADD, table_part(self, &work->corners, slab));
    call_run_into(self, table_part(self, &work->winners, slab), &place);
}

static void pool_slab(call *self, const box *slab, const void *data) {
    const pooling *work = data;
    const box cover = sliding_cover(&work->geometry, slab);
    const image padded =
        image_padded(self, &work->x, &cover, work->fold == AXF_FOLD_MAX ? -INFINITY : 0, work->format);
    const image out = image_part(&work->out, slab);
    const image target =
        out.base ? image_target(self, &out, work->format) : image_new(self, slab->length, work->format);
    fold_windows(self, work, slab, &padded, work->fold, 0, &target);
    if (work->winners.base)
        find_winners(self, work, slab, &padded, &target);
    if (out.base)
        image_move(self, &out, &target);
}

/* ---- The operations ------------------------------------------------------------------------------------ */

static bool holds_an_element(const sliding *geometry, int axis, int64_t place) {
    const int64_t tap = first_tap(geometry, axis, place);
    return tap < geometry->taps[axis] &&
           start_of(geometry, axis, place) + tap * geometry->dilation[axis] < geometry->length[axis];
}

/* Between the first place and the last, only taps that are further apart than the image is long can miss it. */
static bool check_windows(call *self, const sliding *geometry, const axf_tensor *x) {
    for (int axis = HEIGHT; axis <= WIDTH; axis++) {
        const int64_t last = geometry->places[axis] - 1;
        const int64_t step = geometry->dilation[axis] > geometry->length[axis] ? 1 : max_of(last, 1);
        for (int64_t place = 0; place <= last; place += step)
            if (!holds_an_element(geometry, axis, place))
                return call_refuse(self, AXF_ERROR_SHAPE,
                                   "window %" PRId64 " along axis %" PRId64
                                   " of shape %s holds only padding, which is %" PRId64 " before and %" PRId64
                                   " after",
                                   place, x->shape.count - IMAGE_RANK + axis, shape_text(x->shape).text,
                                   geometry->before[axis], geometry->after[axis]);
    }
    return true;
}

typedef struct arguments {
    const axf_tensor *x;
    axf_ints kernel_size, stride, padding, dilation;
    bool ceil_mode, count_padding;
} arguments;

static bool read_arguments(call *self, const arguments *given, pooling *work) {
    if (!image_argument(self, given->x) ||
        !sliding_read(self, &work->geometry, given->x->shape.count, given->kernel_size, given->stride,
                      given->padding, given->dilation, true) ||
        !sliding_place(self, &work->geometry, given->x, given->ceil_mode))
        return false;
    work->x = image_of(given->x);
    work->geometry.places[EXAMPLES] = work->x.shape[EXAMPLES];
    work->geometry.places[CHANNELS] = work->geometry.groups = work->x.shape[CHANNELS];
    work->format.is_channels_last = image_is_channels_last(&work->x);
    return check_windows(self, &work->geometry, given->x);
}

static void run_pooling(call *self, pooling *work, bool count_padding) {
    const sliding *geometry = &work->geometry;
    if (!call_ok(self) || shape_size((axf_ints){geometry->places, IMAGE_RANK}) == 0)
        return;
    if (work->fold == AXF_FOLD_SUM)
        work->divisors = new_divisors(self, geometry, count_padding);
    if (work->winners.base) {
        work->corners = new_table(self, geometry, start_of, geometry->length[WIDTH]);
        work->first_taps = new_table(self, geometry, first_tap, geometry->taps[WIDTH]);
    }
    int64_t granules[IMAGE_RANK];
    sliding_granules(geometry, false, work->format.is_channels_last ? geometry->groups : 1, granules);
    image_share(self, geometry->places, granules,
                sliding_cover_ratio(geometry) * (double)dtype_bytes(work->format.dtype) +
                    (work->winners.base ? sizeof(int64_t) : 0),
                pool_slab, work);
}

/* A row with no gradient gives the winners. */
static axf_tensor *pool(const operation *row, int32_t fold, const arguments *given,
                        const axf_options *options) {
    call self;
    pooling work = {.fold = fold};
    call_begin_layer(&self, row, options);
    if (!read_arguments(&self, given, &work))
        return call_end(&self);
    const axf_tensor *x = given->x, *out = self.options.out;
    if (!row->gradient && out && out->dtype != AXF_INT64)
        call_refuse(&self, AXF_ERROR_DTYPE, "out is %s, and the places are int64",
                    axf_dtype_name(out->dtype));
    const axf_dtype dtype = row->gradient ? call_dtype(&self, x->dtype) : AXF_INT64;
    work.format.dtype = axf_working_type(row->gradient ? dtype : x->dtype);
    dimensions shape;
    job frame;
    const axf_tensor *result =
        image_result(&self, &frame, image_shape(&shape, work.geometry.places, x->shape.count),
                     work.format.dtype, dtype, AXF_TENSORS(x));
    const axf_tensor *winners = row->gradient ? NULL : result;
    if (fold == AXF_FOLD_MAX && call_records(&self, &frame))
        winners = call_new(&self, AXF_INT64, frame.shape);
    work.out = image_of(row->gradient && !self.skips_result ? result : NULL);
    work.winners = image_of(winners);
    if (work.out.base || work.winners.base)
        run_pooling(&self, &work, given->count_padding);
    call_record(&self,
                &(record){.rule = row->gradient,
                          .ord = given->count_padding,
                          .saved = AXF_TENSORS(winners),
                          .inputs = AXF_TENSORS(x),
                          .numbers = sliding_as_numbers(&work.geometry)},
                &frame);
    return assemble_end(&self, result);
}

axf_tensor *axf_max_pool(const axf_tensor *x, axf_ints kernel_size, axf_ints stride, axf_ints padding,
                         axf_ints dilation, int ceil_mode, const axf_options *options) {
    return pool(ROW_OF(max_pool), AXF_FOLD_MAX,
                &(arguments){x, kernel_size, stride, padding, dilation, ceil_mode}, options);
}

axf_tensor *axf_argmax_pool(const axf_tensor *x, axf_ints kernel_size, axf_ints stride, axf_ints padding,
                            axf_ints dilation, int ceil_mode, const axf_options *options) {
    return pool(ROW_OF(argmax_pool), AXF_FOLD_MAX,
                &(arguments){x, kernel_size, stride, padding, dilation, ceil_mode}, options);
}

axf_tensor *axf_avg_pool(const axf_tensor *x, axf_ints kernel_size, axf_ints stride, axf_ints padding,
                         int ceil_mode, int count_padding, const axf_options *options) {
    return pool(ROW_OF(avg_pool), AXF_FOLD_SUM,
                &(arguments){x, kernel_size, stride, padding, AXF_USUAL, ceil_mode, count_padding}, options);
}

/* ---- Gradients ----------------------------------------------------------------------------------------- */

/* With one row for each image. */
static source as_rows(call *self, const axf_tensor *tensor) {
    if (call_ok(self) && !tensor_is_row_major(tensor))
        tensor = call_take(self, axf_copy(tensor, NULL));
    if (!call_ok(self))
        return NO_SOURCE;
    const int64_t shape[] = {shape_size((axf_ints){tensor->shape.items, 2}),
                             shape_size((axf_ints){tensor->shape.items + 2, tensor->shape.count - 2})};
    return from_tensor(call_take(self, tensor_view(tensor, 0, (axf_ints){shape, 2}, NULL)), ALL_AXES);
}

void max_pool_gradient(pass *self) {
    call *own = &self->call;
    const source x = pass_input(self, 0);
    if (!pass_may_give(self, &x))
        return;
    axf_tensor *found = call_new(own, axf_working_type(x.tensor->dtype), x.tensor->shape);
    const source sent = as_rows(own, self->gradient.tensor),
                 winners = as_rows(own, pass_saved(self, 0).tensor);
    const source sums = as_rows(own, found);
    if (!call_ok(own) || !sent.tensor || !sums.tensor)
        return;
    job work;
    job_begin(&work, own->device, sent.tensor->shape, self->node->job.work_type, sent);
    job_reduce(&work, AXF_FOLD_SUM);
    work.kernel = AXF_KERNEL_SCATTER;
    work.group = 1 << 1;
    work.index = winners;
    work.extent = sums.tensor->shape.items[1];
    call_run_into(own, sums, &work);
    pass_give_tensor(self, &x, found);
}

void avg_pool_gradient(pass *self) {
    call *own = &self->call;
    const source x = pass_input(self, 0);
    if (!pass_may_give(self, &x))
        return;
    const sliding geometry = sliding_of_node(self);
    axf_tensor *found = call_new(own, axf_working_type(x.tensor->dtype), x.tensor->shape);
    const spreading work = {&geometry, image_of(found), image_of(self->gradient.tensor),
                            .format = {self->node->job.work_type}};
    const image divisors = new_divisors(own, &geometry, self->node->record.ord != 0);
    job share;
    job_begin(&share, own->device, (axf_ints){work.x.shape, IMAGE_RANK}, work.format.dtype,
              image_source(own, &work.x));
    job_step1(&share, AXF_DIV, divisors.base ? image_source(own, &divisors) : whole_window(&geometry));
    call_run_into(own, share.x, &share);
    sliding_spread(own, work, true);
    pass_give_tensor(self, &x, found);
}
