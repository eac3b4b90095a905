#include "layers/sliding.h"

#include <inttypes.h>
#include <math.h>

/* So that no sum of a length, its padding and a span overflows. */
#define LONGEST_AXIS (INT64_C(1) << 60)

static bool read_padding(call *self, sliding *geometry, axf_ints padding, int64_t rank) {
    const int64_t axes = rank - 2;
    int64_t sides[2][2] = {0};
    const bool has_sides = padding.count == 2 * axes && padding.items;
    for (int64_t at = 0; has_sides && at < padding.count; at++)
        sides[at % 2][at / 2] = padding.items[at];
    return image_numbers(self, "padding", has_sides ? (axf_ints){sides[0], axes} : padding, rank, 0,
                         geometry->before) &&
           image_numbers(self, "padding", has_sides ? (axf_ints){sides[1], axes} : padding, rank, 0,
                         geometry->after);
}

bool sliding_read(call *self, sliding *geometry, int64_t rank, axf_ints taps, axf_ints stride,
                  axf_ints padding, axf_ints dilation, bool tiles) {
    *geometry = (sliding){.taps = {1, 1, 1, 1}, .stride = {1, 1, 1, 1}, .dilation = {1, 1, 1, 1}};
    if (taps.count == 0)
        return call_refuse(self, AXF_ERROR_ARGUMENT, "the kernel size is absent");
    return image_numbers(self, "the kernel size", taps, rank, 1, geometry->taps) &&
           image_numbers(self, "stride", tiles && stride.count == 0 ? taps : stride, rank, 1,
                         geometry->stride) &&
           image_numbers(self, "dilation", dilation, rank, 1, geometry->dilation) &&
           read_padding(self, geometry, padding, rank);
}

bool sliding_place(call *self, sliding *geometry, const axf_tensor *x, bool ceil_mode) {
    const image whole = image_of(x);
    for (int axis = HEIGHT; axis <= WIDTH; axis++) {
        const int64_t length = geometry->length[axis] = whole.shape[axis], stride = geometry->stride[axis];
        if (length > LONGEST_AXIS)
            return call_refuse(self, AXF_ERROR_SHAPE, "shape %s is too long", shape_text(x->shape).text);
        const int64_t padded = geometry->before[axis] + length + geometry->after[axis];
        const int64_t room = padded - sliding_span(geometry, axis) + (ceil_mode ? stride - 1 : 0);
        if (room < 0)
            return call_refuse(self, AXF_ERROR_SHAPE,
                               "a window that spans %" PRId64 " does not fit a padded length of %" PRId64
                               ", in shape %s",
                               sliding_span(geometry, axis), padded, shape_text(x->shape).text);
        /* ceil_mode adds no window that starts after the image. */
        const int64_t last = room / stride;
        geometry->places[axis] = last + !(ceil_mode && last * stride >= geometry->before[axis] + length);
    }
    return true;
}

box sliding_cover(const sliding *geometry, const box *places) {
    box cover = *places;
    for (int axis = HEIGHT; axis <= WIDTH; axis++) {
        cover.start[axis] = places->start[axis] * geometry->stride[axis] - geometry->before[axis];
        cover.length[axis] =
            (places->length[axis] - 1) * geometry->stride[axis] + sliding_span(geometry, axis);
    }
    return cover;
}

double sliding_cover_ratio(const sliding *geometry) {
    box places = {0};
    memcpy(places.length, geometry->places, sizeof places.length);
    const box cover = sliding_cover(geometry, &places);
    return (double)cover.length[HEIGHT] / (double)places.length[HEIGHT] * (double)cover.length[WIDTH] /
           (double)places.length[WIDTH];
}

void sliding_granules(const sliding *geometry, bool over_image, int64_t channels,
                      int64_t granules[IMAGE_RANK]) {
    enum { SHARED_PART = 4, WHOLE_VECTORS = 128 };
    granules[EXAMPLES] = 1;
    granules[CHANNELS] = channels;
    for (int axis = HEIGHT; axis <= WIDTH; axis++) {
        const int64_t stride = geometry->stride[axis], unit = axis == WIDTH ? WHOLE_VECTORS : 1;
        const int64_t shared = min_of((sliding_span(geometry, axis) - 1) / stride, INT32_MAX / SHARED_PART);
        granules[axis] = ceil_div(max_of(SHARED_PART * shared, 1), unit) * unit * (over_image ? stride : 1);
    }
}

/* ---- The transpose --------------------------------------------------------------------------------------
 * The elements of the image that are a multiple of `stride` apart are a phase, and the same taps fall on them all:
 * a first one, and each `period`th after it. So a phase is a plain convolution of x, backwards, with no zeros between. */

/* Neighbouring phases that differ only in their first tap, and so are one job. */
typedef struct phases {
    int64_t first_tap, count, taps, period;
    int64_t start, length; /* of the first phase, in the slab */
    int64_t place,
        skip; /* where its first tap meets x for its first element, and how much earlier each next one does */
} phases;

static int64_t common_divisor(int64_t a, int64_t b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

static phases one_phase(const sliding *geometry, const box *slab, int axis, int64_t first_tap) {
    const int64_t stride = geometry->stride[axis], dilation = geometry->dilation[axis];
    const int64_t common = common_divisor(stride, dilation);
    const int64_t origin = slab->start[axis] + geometry->before[axis] - first_tap * dilation;
    phases one = {first_tap, .period = stride / common, .place = ceil_div(origin, stride),
                  .skip = dilation / common};
    one.count = first_tap < min_of(geometry->taps[axis], one.period);
    one.taps = ceil_div(geometry->taps[axis] - first_tap, one.period);
    one.start = one.place * stride - origin;
    one.length = ceil_div(origin + slab->length[axis], stride) - one.place;
    return one;
}

/* Those after `before`, which is all zeros at first. Past the last, the count is 0. */
static phases next_phases(const sliding *geometry, const box *slab, int axis, phases before) {
    phases run = one_phase(geometry, slab, axis, before.first_tap + before.count);
    while (run.count > 0 && run.length == 0)
        run = one_phase(geometry, slab, axis, run.first_tap + 1);
    for (; run.count > 0; run.count++) {
        const phases next = one_phase(geometry, slab, axis, run.first_tap + run.count);
        if (next.count == 0 || next.taps != run.taps || next.place != run.place || next.length != run.length)
            break;
    }
    return run;
}

#define FOR_EACH_PHASES(run, geometry, slab, axis)                                                           \
    for (phases run = next_phases(geometry, slab, axis, (phases){0}); (run).count > 0;                       \
         (run) = next_phases(geometry, slab, axis, run))

/* Sets the places that a slab reads along an axis, and returns how many of its elements a tap falls on. */
static int64_t find_places(const sliding *geometry, const box *slab, int axis, box *places) {
    int64_t first = INT64_MAX, end = INT64_MIN, reached = 0;
    FOR_EACH_PHASES(run, geometry, slab, axis) {
        first = min_of(first, run.place - (run.taps - 1) * run.skip);
        end = max_of(end, run.place + run.length);
        reached += run.count * run.length;
    }
    places->start[axis] = reached ? first : 0;
    places->length[axis] = reached ? end - first : 0;
    return reached;
}

/* The images are those of one slab, and x starts at `places`. */
static void spread_phases(call *self, spreading part, int64_t groups, const box *places, phases down,
                          phases along) {
    const sliding *geometry = part.geometry;
    const int64_t *out = part.out.strides, *x = part.x.strides, *weight = part.weight.strides;
    const int64_t outputs = part.out.shape[CHANNELS] / groups, inputs = part.x.shape[CHANNELS] / groups;
    const int64_t bias = part.bias.strides[CHANNELS];
    part.out.shift += down.start * out[HEIGHT] + along.start * out[WIDTH];
    part.x.shift +=
        (down.place - places->start[HEIGHT]) * x[HEIGHT] + (along.place - places->start[WIDTH]) * x[WIDTH];
    part.weight.shift += down.first_tap * weight[HEIGHT] + along.first_tap * weight[WIDTH];
    const loop loops[] = {
        {part.out.shape[EXAMPLES], out[EXAMPLES], x[EXAMPLES]},
        {groups, outputs * out[CHANNELS], inputs * x[CHANNELS], inputs * weight[0], outputs * bias},
        {outputs, out[CHANNELS], 0, weight[1], bias},
        {down.count, geometry->dilation[HEIGHT] * out[HEIGHT], 0, weight[HEIGHT]},
        {along.count, geometry->dilation[WIDTH] * out[WIDTH], 0, weight[WIDTH]},
        {down.length, geometry->stride[HEIGHT] * out[HEIGHT], x[HEIGHT]},
        {along.length, geometry->stride[WIDTH] * out[WIDTH], x[WIDTH]},
        {inputs, 0, x[CHANNELS], weight[0]},
        {down.taps, 0, -down.skip * x[HEIGHT], down.period * weight[HEIGHT]},
        {along.taps, 0, -along.skip * x[WIDTH], along.period * weight[WIDTH]},
    };
    axf_scope *views = axf_scope_begin();
    loop_nest nest = {loops, sizeof loops / sizeof *loops, 3, &part.out, &part.x, &part.weight};
    const bool is_one_term = !part.weight.base && down.taps * along.taps == 1;
    loop_nest_begin(self, &nest, part.format.dtype, is_one_term ? 0 : AXF_FOLD_SUM);
    if (is_one_term)
        job_step1(&nest.work, AXF_ADD, from_number(0));
    nest.work.order = part.weight.base ? AXF_ORDER_FUSED : AXF_ORDER_TREE;
    nest.work.bias = loop_nest_extra(self, &nest, &part.bias);
    call_run(self, &nest.work);
    axf_scope_end(views);
}

/* The sum of nothing, plus the bias. */
static void fill_with_bias(call *self, const spreading *part) {
    job work;
    job_begin(&work, self->device, (axf_ints){part->out.shape, IMAGE_RANK}, part->format.dtype,
              from_number(0));
    if (part->bias.base)
        job_step1(&work, AXF_ADD, image_source(self, &part->bias));
    call_run_into(self, image_source(self, &part->out), &work);
}

/* A slab's channels count groups. */
static void spread_part(call *self, const spreading *work, const box *slab, bool is_a_slab) {
    const int64_t outputs = work->out.shape[CHANNELS] / work->geometry->groups,
                  inputs = work->x.shape[CHANNELS] / work->geometry->groups;
    box written = *slab, places = *slab;
    written.start[CHANNELS] *= outputs;
    written.length[CHANNELS] *= outputs;
    places.start[CHANNELS] *= inputs;
    places.length[CHANNELS] *= inputs;
    spreading part = *work;
    const image out = image_part(&work->out, &written);
    part.out = is_a_slab ? image_target(self, &out, work->format) : out;
    part.bias = image_part(&work->bias, &written);
    part.weight.shift += places.start[CHANNELS] * work->weight.strides[0];
    const int64_t reached = find_places(work->geometry, slab, HEIGHT, &places) *
                            find_places(work->geometry, slab, WIDTH, &places);
    if (reached < slab->length[HEIGHT] * slab->length[WIDTH])
        fill_with_bias(self, &part);
    part.x = is_a_slab ? image_padded(self, &work->x, &places, 0, work->format)
                       : image_padded_in_slabs(self, &work->x, &places, work->format);
    FOR_EACH_PHASES(down, work->geometry, slab, HEIGHT) {
        FOR_EACH_PHASES(along, work->geometry, slab, WIDTH) {
            if (call_ok(self))
                spread_phases(self, part, slab->length[CHANNELS], &places, down, along);
        }
    }
    image_move(self, &out, &part.out);
}

static void spread_slab(call *self, const box *slab, const void *data) {
    spread_part(self, data, slab, true);
}

/* Where there is one place, a stride as long as the window changes nothing, and leaves each element one tap. */
static sliding without_idle_taps(sliding geometry) {
    for (int axis = HEIGHT; axis <= WIDTH; axis++)
        if (geometry.places[axis] == 1 && geometry.taps[axis] * geometry.dilation[axis] <= INT32_MAX)
            geometry.stride[axis] = geometry.taps[axis] * geometry.dilation[axis];
    return geometry;
}

int64_t sliding_phases(const sliding *geometry) {
    const sliding own = without_idle_taps(*geometry);
    return min_of(own.stride[HEIGHT], own.taps[HEIGHT]) * min_of(own.stride[WIDTH], own.taps[WIDTH]);
}

void sliding_spread(call *self, spreading work, bool in_slabs) {
    const sliding geometry = without_idle_taps(*work.geometry);
    work.geometry = &geometry;
    box whole = image_box(&work.out);
    if (!call_ok(self) || shape_size((axf_ints){whole.length, IMAGE_RANK}) == 0)
        return;
    whole.length[CHANNELS] = geometry.groups;
    if (!in_slabs) {
        spread_part(self, &work, &whole, false);
        return;
    }
    double inputs = (double)work.x.shape[CHANNELS];
    for (int axis = HEIGHT; axis <= WIDTH; axis++)
        inputs *= (double)(geometry.length[axis] + sliding_span(&geometry, axis) - 1) /
                  (double)geometry.length[axis] / (double)geometry.stride[axis];
    int64_t granules[IMAGE_RANK];
    sliding_granules(&geometry, true, image_granule(&work.out, &work.x, work.format), granules);
    image_share(self, whole.length, granules,
                fmax(inputs, (double)work.out.shape[CHANNELS]) / (double)geometry.groups *
                    (double)dtype_bytes(work.format.dtype),
                spread_slab, &work);
}
