/* Batches of images, as convolution, pooling and resampling work on them: views, padded copies, slabs and jobs. */
#ifndef AXFOLD_LAYERS_IMAGE_H
#define AXFOLD_LAYERS_IMAGE_H

#include "autodiff/pass.h"
#include "core/integers.h"

enum { EXAMPLES, CHANNELS, HEIGHT, WIDTH, IMAGE_RANK };

/* Some elements of a tensor, on four axes: a signal is an image of height 1. With no `base` it is absent. It needs no
 * handle, and keeps its shape after a failure. */
typedef struct image {
    const axf_tensor *base;
    int64_t shift, shape[IMAGE_RANK], strides[IMAGE_RANK];
} image;

typedef struct box {
    int64_t start[IMAGE_RANK], length[IMAGE_RANK];
} box;

/* Takes the argument x, which must have one or two spatial axes that are not empty. */
bool image_argument(call *self, const axf_tensor *x);

/* Spreads a list with one number for each of x's spatial axes, or one for all, over HEIGHT and WIDTH of `numbers`. They
 * are left as they are where it is absent, and so is a signal's height. */
bool image_numbers(call *self, const char *what, axf_ints list, int64_t rank, int64_t least,
                   int64_t numbers[IMAGE_RANK]);

/* The shape of the tensor of this rank that holds an image. */
axf_ints image_shape(dimensions *shape, const int64_t lengths[IMAGE_RANK], int64_t rank);

/* Makes the call's result, or checks `out`. Returns where to write it, for assemble_end. `frame` is for call_record,
 * and refers to `shape`. */
const axf_tensor *image_result(call *self, job *frame, axf_ints shape, axf_dtype work_type, axf_dtype dtype,
                               axf_tensors inputs);

/* Of a tensor of rank 3 or 4. NULL and an error handle are absent. */
image image_of(const axf_tensor *tensor);

/* How the elements of a temporary lie. */
typedef struct image_format {
    axf_dtype dtype;
    bool is_channels_last;
} image_format;

image image_new(call *self, const int64_t shape[IMAGE_RANK], image_format format);

/* Whether its channels are neighbours in memory, and enough for vectors. */
bool image_is_channels_last(const image *x);

box image_box(const image *x);

/* An axis of length 1 is repeated as far as the box asks. */
image image_part(const image *x, const box *part);

source image_source(call *self, const image *x);

void image_copy(call *self, const image *to, const image *from);

/* Where a job that reads that format best writes a slab of `out`. Vectors across channels would else be scattered, so it
 * may be a temporary, which image_move then transposes. */
image image_target(call *self, const image *out, image_format format);
void image_move(call *self, const image *out, const image *target);

/* A slab's granule of channels. It takes them all where they are neighbours in x or `out`. */
int64_t image_granule(const image *out, const image *x, image_format format);

/* A part of x in that format, with `padding` wherever the box reaches outside. It is a copy only if it must be. */
image image_padded(call *self, const image *x, const box *part, double padding, image_format format);

/* The same for more than a slab. */
image image_padded_in_slabs(call *self, const image *x, const box *part, image_format format);

/* ---- Slabs --------------------------------------------------------------------------------------------- */

/* It may be on any thread, in a call of its own. */
typedef void slab_work(call *self, const box *slab, const void *data);

/* Cuts a shape into slabs that stay in the cache, from the first axis on, and shares them among the device's threads.
 * A slab's lengths are multiples of `granules`, but at the ends. */
void image_share(call *self, const int64_t shape[IMAGE_RANK], const int64_t granules[IMAGE_RANK],
                 double element_bytes, slab_work *work, const void *data);

/* ---- Jobs on overlapping views ------------------------------------------------------------------------- */

/* One axis of a job, and each operand's stride along it. */
typedef struct loop {
    int64_t length, out, x, factor, extra;
} loop;

/* A reduce of x, or of x·factor, over the last `grouped` loops. */
typedef struct loop_nest {
    const loop *loops;
    int count, grouped;
    const image *out, *x, *factor; /* only where they start counts; the factor may be NULL or absent */
    dimensions shape;
    job work;
} loop_nest;

/* Sets `work`, whose order is tree. With a fold of 0 it is a broadcast. */
void loop_nest_begin(call *self, loop_nest *nest, axf_dtype work_type, int32_t fold);

/* Another operand, such as a bias, which has the strides `extra`. */
source loop_nest_extra(call *self, const loop_nest *nest, const image *extra);

#endif
