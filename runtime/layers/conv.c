/* Convolution, its transpose and their gradients are three fused sums of products, among an image, a weight, and a
 * tensor with an element for each place of the window. They read overlapping views of a padded copy, so a plugin's
 * packing does the work of im2col. */
#include "composed/assemble.h"
#include "layers/sliding.h"

#include <inttypes.h>
#include <math.h>

enum {
    /* Where each element of x meets no more weights than this, x is the cost, and goes in slabs. */
    FEW_FILTERS = 16,
    /* An example with so many pays for a reading of the weight by itself, and its padded copy stays in the cache. */
    MANY_PLACES = 512,
    CHANNELS_IN_A_VECTOR = 16,
    /* Vectors along such rows would be half empty. */
    LONGEST_SHORT_ROW = 8,
    LARGE_WINDOW = 5
};

typedef struct convolution {
    sliding geometry;
    image pixels, places; /* the input and result of conv, or the result and input of its transpose */
    image weight;         /* (channels of places, channels of pixels / groups, taps..) */
    image bias;           /* (1, channels of the result, 1, 1), or absent */
    image_format format;  /* of padded copies, in the working type */
} convolution;

static int64_t inputs_of(const convolution *work) {
    return work->weight.shape[1];
}

static int64_t outputs_of(const convolution *work) {
    return work->weight.shape[0] / work->geometry.groups;
}

static bool is_depthwise(const convolution *work) {
    return inputs_of(work) == 1 && outputs_of(work) == 1;
}

/* A slab's channels count groups. This is its box in an image with so many channels in each. */
static box in_channels(box slab, int64_t each) {
    slab.start[CHANNELS] *= each;
    slab.length[CHANNELS] *= each;
    return slab;
}

/* Along a row, each tap of a vector is one unaligned load. Across channels, neighbouring places share theirs. */
static bool suits_channels_last(const convolution *work, const image *x, bool in_slabs) {
    const int64_t *taps = work->geometry.taps;
    if (!in_slabs)
        return image_is_channels_last(x) && taps[HEIGHT] * taps[WIDTH] == 1;
    const bool is_large =
        min_of(taps[HEIGHT], taps[WIDTH]) >= LARGE_WINDOW && work->geometry.stride[WIDTH] == 1;
    return is_depthwise(work) &&
           (image_is_channels_last(x) || (x->shape[CHANNELS] >= CHANNELS_IN_A_VECTOR &&
                                          (is_large || x->shape[WIDTH] <= LONGEST_SHORT_ROW)));
}

/* Chooses how x is read, and copies the weight if the kernels could not read it well where it lies. */
static void choose_format(call *self, convolution *work, const image *x, bool in_slabs) {
    work->format.is_channels_last = suits_channels_last(work, x, in_slabs);
    /* The sum runs over a channel's taps first, so packing would gather a channels-last weight singly. */
    if (!in_slabs && image_is_channels_last(&work->weight) &&
        work->weight.shape[HEIGHT] * work->weight.shape[WIDTH] > 1) {
        const box whole = image_box(&work->weight);
        work->weight =
            image_padded_in_slabs(self, &work->weight, &whole, (image_format){work->weight.base->dtype});
    }
    if (!in_slabs || (work->weight.base->dtype == work->format.dtype && !work->format.is_channels_last))
        return;
    /* Its first axis is the one along which vectors go. */
    image swapped = work->weight;
    swapped.shape[0] = work->weight.shape[1], swapped.strides[0] = work->weight.strides[1];
    swapped.shape[1] = work->weight.shape[0], swapped.strides[1] = work->weight.strides[0];
    const image copy = image_new(self, swapped.shape, work->format);
    image_copy(self, &copy, &swapped);
    work->weight.base = copy.base;
    memcpy(work->weight.strides,
           (int64_t[]){copy.strides[1], copy.strides[0], copy.strides[HEIGHT], copy.strides[WIDTH]},
           sizeof copy.strides);
}

/* ---- The three sums ------------------------------------------------------------------------------------ */

/* `padded` is what the slab's windows cover. */
static void correlate_part(call *self, const convolution *work, const box *slab, const image *padded,
                           const image *result) {
    const sliding *geometry = &work->geometry;
    const int64_t inputs = inputs_of(work), outputs = outputs_of(work);
    const box written = in_channels(*slab, outputs);
    const image biases = image_part(&work->bias, &written);
    image filters = work->weight;
    filters.shift += written.start[CHANNELS] * filters.strides[0];
    const int64_t *out = result->strides, *x = padded->strides, *weight = filters.strides;
    const int64_t bias = biases.strides[CHANNELS];
    const loop loops[] = {
        {slab->length[EXAMPLES], out[EXAMPLES], x[EXAMPLES]},
        {slab->length[CHANNELS], outputs * out[CHANNELS], inputs * x[CHANNELS], outputs * weight[0],
         outputs * bias},
        {outputs, out[CHANNELS], 0, weight[0], bias},
        {slab->length[HEIGHT], out[HEIGHT], geometry->stride[HEIGHT] * x[HEIGHT]},
        {slab->length[WIDTH], out[WIDTH], geometry->stride[WIDTH] * x[WIDTH]},
        {inputs, 0, x[CHANNELS], weight[1]},
        {geometry->taps[HEIGHT], 0, geometry->dilation[HEIGHT] * x[HEIGHT], weight[HEIGHT]},
        {geometry->taps[WIDTH], 0, geometry->dilation[WIDTH] * x[WIDTH], weight[WIDTH]},
    };
    loop_nest nest = {loops, sizeof loops / sizeof *loops, 3, result, padded, &filters};
    loop_nest_begin(self, &nest, work->format.dtype, AXF_FOLD_SUM);
    nest.work.order = AXF_ORDER_FUSED;
    nest.work.bias = loop_nest_extra(self, &nest, &biases);
    call_run(self, &nest.work);
}

static box cover_of(const convolution *work, const box *slab) {
    return in_channels(sliding_cover(&work->geometry, slab), inputs_of(work));
}

static box all_places(const convolution *work) {
    box whole = image_box(&work->places);
    whole.length[CHANNELS] = work->geometry.groups;
    return whole;
}

static void correlate_slab(call *self, const box *slab, const void *data) {
    const convolution *work = data;
    const box cover = cover_of(work, slab);
    const image padded = image_padded(self, &work->pixels, &cover, 0, work->format);
    const box written = in_channels(*slab, outputs_of(work));
    const image out = image_part(&work->places, &written), target = image_target(self, &out, work->format);
    correlate_part(self, work, slab, &padded, &target);
    image_move(self, &out, &target);
}

/* Writes the places. */
static void correlate(call *self, convolution work) {
    if (!call_ok(self) || shape_size((axf_ints){work.places.shape, IMAGE_RANK}) == 0)
        return;
    const bool in_slabs = outputs_of(&work) <= FEW_FILTERS;
    const box whole = all_places(&work);
    choose_format(self, &work, &work.pixels, in_slabs);
    const double covered = sliding_cover_ratio(&work.geometry);
    if (!in_slabs &&
        (whole.length[HEIGHT] * whole.length[WIDTH] < MANY_PLACES || whole.length[EXAMPLES] == 1 ||
         work.weight.shape[HEIGHT] * work.weight.shape[WIDTH] == 1)) {
        const box cover = cover_of(&work, &whole);
        const image padded = image_padded_in_slabs(self, &work.pixels, &cover, work.format);
        correlate_part(self, &work, &whole, &padded, &work.places);
        return;
    }
    const double read = (double)inputs_of(&work) * covered;
    int64_t granules[] = {1, whole.length[CHANNELS], whole.length[HEIGHT], whole.length[WIDTH]};
    if (in_slabs)
        sliding_granules(&work.geometry, false, image_granule(&work.places, &work.pixels, work.format),
                         granules);
    image_share(self, whole.length, granules,
                fmax(read, (double)outputs_of(&work)) * (double)dtype_bytes(work.format.dtype),
                correlate_slab, &work);
}

/* Writes the pixels. */
static void spread(call *self, convolution work) {
    if (!call_ok(self))
        return;
    const sliding *geometry = &work.geometry;
    const bool in_slabs = inputs_of(&work) <= FEW_FILTERS / sliding_phases(geometry);
    choose_format(self, &work, &work.places, in_slabs);
    sliding_spread(self, (spreading){geometry, work.pixels, work.places, work.weight, work.bias, work.format},
                   in_slabs);
}

/* `padded` and `places` hold these groups alone. */
static void sum_over_places(call *self, const convolution *work, const box *groups, const image *padded,
                            const image *places) {
    const sliding *geometry = &work->geometry;
    const int64_t inputs = inputs_of(work), outputs = outputs_of(work);
    image result = work->weight;
    result.shift += groups->start[CHANNELS] * outputs * result.strides[0];
    const int64_t *out = result.strides, *x = padded->strides, *factor = places->strides;
    const loop loops[] = {
        {groups->length[CHANNELS], outputs * out[0], inputs * x[CHANNELS], outputs * factor[CHANNELS]},
        {outputs, out[0], 0, factor[CHANNELS]},
        {inputs, out[1], x[CHANNELS]},
        {geometry->taps[HEIGHT], out[HEIGHT], geometry->dilation[HEIGHT] * x[HEIGHT]},
        {geometry->taps[WIDTH], out[WIDTH], geometry->dilation[WIDTH] * x[WIDTH]},
        {places->shape[EXAMPLES], 0, x[EXAMPLES], factor[EXAMPLES]},
        {places->shape[HEIGHT], 0, geometry->stride[HEIGHT] * x[HEIGHT], factor[HEIGHT]},
        {places->shape[WIDTH], 0, geometry->stride[WIDTH] * x[WIDTH], factor[WIDTH]},
    };
    loop_nest nest = {loops, sizeof loops / sizeof *loops, 3, &result, padded, places};
    loop_nest_begin(self, &nest, work->format.dtype, AXF_FOLD_SUM);
    nest.work.order = AXF_ORDER_FUSED;
    call_run(self, &nest.work);
}

static void sum_over_places_of_slab(call *self, const box *slab, const void *data) {
    const convolution *work = data;
    const box cover = cover_of(work, slab);
    const image padded = image_padded(self, &work->pixels, &cover, 0, work->format);
    const image places = image_padded(self, &work->places, slab, 0, work->format);
    sum_over_places(self, work, slab, &padded, &places);
}

/* Writes the weight. Each of its elements is one long sum, so vectors can only go across filters: for a depthwise
 * convolution, across channels. */
static void find_weight(call *self, convolution work) {
    if (!call_ok(self) || shape_size((axf_ints){work.weight.shape, IMAGE_RANK}) == 0)
        return;
    const box whole = all_places(&work);
    if (is_depthwise(&work) && whole.length[EXAMPLES] > 0) {
        work.format.is_channels_last = true;
        const int64_t granules[] = {whole.length[EXAMPLES], CHANNELS_IN_A_VECTOR, whole.length[HEIGHT],
                                    whole.length[WIDTH]};
        image_share(self, whole.length, granules, 2 * (double)dtype_bytes(work.format.dtype),
                    sum_over_places_of_slab, &work);
        return;
    }
    const box cover = cover_of(&work, &whole);
    /* Packing transposes x for each tap, which few filters do not pay for. This does it once. */
    const image weight = work.weight;
    const bool goes_across_channels = weight.shape[HEIGHT] * weight.shape[WIDTH] > 1 &&
                                      inputs_of(&work) >= CHANNELS_IN_A_VECTOR &&
                                      outputs_of(&work) < FEW_FILTERS;
    work.format.is_channels_last = goes_across_channels || image_is_channels_last(&work.pixels);
    if (goes_across_channels)
        work.weight = image_new(self, weight.shape, work.format);
    const image padded = image_padded_in_slabs(self, &work.pixels, &cover, work.format);
    sum_over_places(self, &work, &whole, &padded, &work.places);
    image_move(self, &weight, &work.weight);
}

/* ---- The operations ------------------------------------------------------------------------------------ */

typedef struct arguments {
    const axf_tensor *x, *weight, *bias;
    axf_ints stride, padding, dilation;
    int64_t groups;
    bool is_transposed;
} arguments;

/* Returns the result's channels, or -1. */
static int64_t check_channels(call *self, const arguments *given) {
    const axf_ints x = given->x->shape, weight = given->weight->shape;
    const int64_t groups = given->groups, channels = x.items[CHANNELS];
    int64_t outputs = -1, taken = 0;
    if (groups < 1)
        call_refuse(self, AXF_ERROR_ARGUMENT, "groups is %" PRId64 ", and must be 1 or more", groups);
    else if (weight.count != x.count)
        call_refuse(
            self, AXF_ERROR_SHAPE,
            "x has shape %s and the weight %s, and their ranks must agree: x is (batch, channels, ..)%s",
            shape_text(x).text, shape_text(weight).text,
            weight.count == x.count + 1 ? ", so one image needs a batch axis of 1" : "");
    else if (!__builtin_mul_overflow(weight.items[!given->is_transposed], given->is_transposed ? 1 : groups,
                                     &taken) &&
             taken != channels)
        call_refuse(self, AXF_ERROR_SHAPE,
                    "x of shape %s is (batch, channels, ..), so its channels are %" PRId64
                    ", where the weight %s takes %" PRId64 " with groups %" PRId64 "%s",
                    shape_text(x).text, channels, shape_text(weight).text, taken, groups,
                    x.items[x.count - 1] == taken ? ": if they are last, permute them to axis 1" : "");
    else if (channels % groups != 0 || weight.items[0] % groups != 0 ||
             (!given->is_transposed && weight.items[1] != channels / groups) ||
             __builtin_mul_overflow(weight.items[given->is_transposed], given->is_transposed ? groups : 1,
                                    &outputs))
        call_refuse(self, AXF_ERROR_SHAPE,
                    "x has shape %s and the weight %s, which is not %s in %" PRId64 " equal group%s",
                    shape_text(x).text, shape_text(weight).text,
                    given->is_transposed ? "(channels, outputs / groups, window..)"
                                         : "(outputs, channels / groups, window..)",
                    groups, groups == 1 ? "" : "s");
    else if (given->bias && !shape_equal(given->bias->shape, (axf_ints){&outputs, 1}))
        call_refuse(self, AXF_ERROR_SHAPE, "the bias has shape %s, for %" PRId64 " outputs",
                    shape_text(given->bias->shape).text, outputs);
    return outputs;
}

/* Fills in the first two lengths of the result. */
static bool read_arguments(call *self, const arguments *given, sliding *geometry,
                           int64_t lengths[IMAGE_RANK]) {
    if (!image_argument(self, given->x) || !call_tensor(self, given->weight) ||
        (given->bias && !call_tensor(self, given->bias)))
        return false;
    const int64_t rank = given->x->shape.count;
    lengths[EXAMPLES] = given->x->shape.items[EXAMPLES];
    lengths[CHANNELS] = check_channels(self, given);
    if (!call_ok(self))
        return false;
    sliding_read(self, geometry, rank, (axf_ints){given->weight->shape.items + 2, rank - 2}, given->stride,
                 given->padding, given->dilation, false);
    geometry->groups = given->groups;
    return call_ok(self);
}

static axf_tensor *convolve(call *self, const arguments *given, const sliding *geometry,
                            const int64_t lengths[IMAGE_RANK], rule gradient) {
    axf_dtype dtype = dtype_promote(given->x->dtype, given->weight->dtype);
    dtype = call_dtype(self, given->bias ? dtype_promote(dtype, given->bias->dtype) : dtype);
    dimensions shape;
    job frame;
    const axf_tensor *result =
        image_result(self, &frame, image_shape(&shape, lengths, given->x->shape.count),
                     axf_working_type(dtype), dtype, AXF_TENSORS(given->x, given->weight, given->bias));
    convolution work = {*geometry, .weight = image_of(given->weight), .format = {frame.work_type}};
    work.pixels = image_of(given->is_transposed ? result : given->x);
    work.places = image_of(given->is_transposed ? given->x : result);
    if (given->bias)
        work.bias = (image){given->bias, 0, {1, lengths[CHANNELS], 1, 1}, {0, given->bias->strides[0]}};
    if (!self->skips_result)
        (given->is_transposed ? spread : correlate)(self, work);
    call_record(self,
                &(record){.rule = gradient,
                          .may_borrow = true,
                          .saved = AXF_TENSORS(given->x, given->weight),
                          .inputs = AXF_TENSORS(given->bias),
                          .numbers = sliding_as_numbers(geometry)},
                &frame);
    return assemble_end(self, result);
}

axf_tensor *axf_conv(const axf_tensor *x, const axf_tensor *weight, const axf_tensor *bias, axf_ints stride,
                     axf_ints padding, axf_ints dilation, int64_t groups, const axf_options *options) {
    const arguments given = {x, weight, bias, stride, padding, dilation, groups, false};
    call self;
    sliding geometry;
    int64_t lengths[IMAGE_RANK];
    call_begin_layer(&self, ROW_OF(conv), options);
    if (!read_arguments(&self, &given, &geometry, lengths) || !sliding_place(&self, &geometry, x, false))
        return call_end(&self);
    lengths[HEIGHT] = geometry.places[HEIGHT];
    lengths[WIDTH] = geometry.places[WIDTH];
    return convolve(&self, &given, &geometry, lengths, conv_gradient);
}

/* The image is the shortest on which a convolution has x's places, and then `extra` longer. */
static bool find_length(call *self, sliding *geometry, const image *x, int axis, int64_t extra) {
    if (extra >= max_of(geometry->stride[axis], geometry->dilation[axis]))
        return call_refuse(self, AXF_ERROR_ARGUMENT,
                           "output_padding %" PRId64 " is not below the stride, %" PRId64
                           ", or the dilation, %" PRId64,
                           extra, geometry->stride[axis], geometry->dilation[axis]);
    geometry->places[axis] = x->shape[axis];
    int64_t last = 0, covered = 0;
    if (__builtin_mul_overflow(x->shape[axis] - 1, geometry->stride[axis], &last) ||
        __builtin_add_overflow(last, sliding_span(geometry, axis) + extra, &covered))
        return call_refuse(self, AXF_ERROR_SHAPE, "the result of shape %s at stride %" PRId64 " is too long",
                           shape_text(x->base->shape).text, geometry->stride[axis]);
    geometry->length[axis] = covered - geometry->before[axis] - geometry->after[axis];
    if (geometry->length[axis] < 1)
        return call_refuse(self, AXF_ERROR_SHAPE,
                           "padding of %" PRId64 " and %" PRId64 " leaves nothing of a length of %" PRId64,
                           geometry->before[axis], geometry->after[axis], covered);
    return true;
}

axf_tensor *axf_conv_transpose(const axf_tensor *x, const axf_tensor *weight, const axf_tensor *bias,
                               axf_ints stride, axf_ints padding, axf_ints output_padding, axf_ints dilation,
                               int64_t groups, const axf_options *options) {
    const arguments given = {x, weight, bias, stride, padding, dilation, groups, true};
    call self;
    sliding geometry;
    int64_t lengths[IMAGE_RANK], extra[IMAGE_RANK] = {0};
    call_begin_layer(&self, ROW_OF(conv_transpose), options);
    if (!read_arguments(&self, &given, &geometry, lengths) ||
        !image_numbers(&self, "output_padding", output_padding, x->shape.count, 0, extra))
        return call_end(&self);
    const image places = image_of(x);
    for (int axis = HEIGHT; axis <= WIDTH; axis++) {
        if (!find_length(&self, &geometry, &places, axis, extra[axis]))
            return call_end(&self);
        lengths[axis] = geometry.length[axis];
    }
    return convolve(&self, &given, &geometry, lengths, conv_transpose_gradient);
}

/* ---- Gradients ----------------------------------------------------------------------------------------- */

static axf_tensor *new_gradient(pass *self, const source *operand) {
    return call_new(&self->call, axf_working_type(operand->tensor->dtype), operand->tensor->shape);
}

static void give_gradients(pass *self, bool is_transposed) {
    const source x = pass_saved(self, 0), weight = pass_saved(self, 1);
    const source bias = from_tensor(pass_input(self, 0).tensor, (axis_set)1 << CHANNELS);
    const image gradient = image_of(self->gradient.tensor);
    convolution work = {sliding_of_node(self), .format = {self->node->job.work_type}};
    image *input = is_transposed ? &work.places : &work.pixels;
    *(is_transposed ? &work.pixels : &work.places) = gradient;
    *input = image_of(x.tensor);

    job sum;
    pass_begin(self, &sum, self->gradient);
    pass_give(self, &bias, &sum);
    if (pass_may_give(self, &weight)) {
        axf_tensor *found = new_gradient(self, &weight);
        work.weight = image_of(found);
        find_weight(&self->call, work);
        pass_give_tensor(self, &weight, found);
    }
    if (pass_may_give(self, &x)) {
        axf_tensor *found = new_gradient(self, &x);
        work.weight = image_of(weight.tensor);
        *input = image_of(found);
        (is_transposed ? correlate : spread)(&self->call, work);
        pass_give_tensor(self, &x, found);
    }
}

void conv_gradient(pass *self) {
    give_gradients(self, false);
}

void conv_transpose_gradient(pass *self) {
    give_gradients(self, true);
}
