/* A window that slides over an image, for convolution and pooling. Along one axis:
 *
 *     | before |       length       | after |     the image, and its padding
 *       t . t . t                                 the window's taps at place 0, `dilation` apart
 *             t . t . t                           and at place 1, `stride` further
 */
#ifndef AXFOLD_LAYERS_SLIDING_H
#define AXFOLD_LAYERS_SLIDING_H

#include "layers/image.h"

/* Each list has its numbers at HEIGHT and WIDTH. */
typedef struct sliding {
    int64_t length[IMAGE_RANK], places[IMAGE_RANK], taps[IMAGE_RANK];
    int64_t stride[IMAGE_RANK], dilation[IMAGE_RANK], before[IMAGE_RANK], after[IMAGE_RANK];
    int64_t groups; /* of channels, which meet no other's: in pooling, each channel is one */
} sliding;

/* Reads the window and the padding, for an x of this rank. An absent stride is 1, or with `tiles` the window's size. */
bool sliding_read(call *self, sliding *geometry, int64_t rank, axf_ints taps, axf_ints stride,
                  axf_ints padding, axf_ints dilation, bool tiles);

/* Sets `length` and `places` for windows over x. Fails if there is room for none. */
bool sliding_place(call *self, sliding *geometry, const axf_tensor *x, bool ceil_mode);

/* From the first tap to the last. */
static inline int64_t sliding_span(const sliding *geometry, int axis) {
    return (geometry->taps[axis] - 1) * geometry->dilation[axis] + 1;
}

/* What the windows at some places cover of the image, and beyond it. The first two axes stay as they are. */
box sliding_cover(const sliding *geometry, const box *places);

/* How many elements that is for each place, on average. */
double sliding_cover_ratio(const sliding *geometry);

/* For image_share, over the places or `over_image`. Neighbouring slabs both read what their windows share. */
void sliding_granules(const sliding *geometry, bool over_image, int64_t channels,
                      int64_t granules[IMAGE_RANK]);

/* The transpose of sliding: each element of `out` sums x·weight, or only x, over the taps that fall on it. */
typedef struct spreading {
    const sliding *geometry;
    image out, x; /* x has an element for each place */
    image weight,
        bias; /* (x's channels, out's channels / groups, taps..) and (1, out's channels, 1, 1), or absent */
    image_format format; /* of x's padded copy, in the working type */
} spreading;

/* About how many elements of `out`, in one channel, read the same elements of x. */
int64_t sliding_phases(const sliding *geometry);

/* With `in_slabs` for a weight that is too small to gain from meeting all of x at once. */
void sliding_spread(call *self, spreading work, bool in_slabs);

/* On the tape, as a record's numbers. */
static inline axf_ints sliding_as_numbers(const sliding *geometry) {
    return (axf_ints){(const int64_t *)(const void *)geometry, sizeof *geometry / sizeof(int64_t)};
}

static inline sliding sliding_of_node(const pass *self) {
    sliding geometry;
    memcpy(&geometry, self->node->record.numbers.items, sizeof geometry);
    return geometry;
}

#endif
