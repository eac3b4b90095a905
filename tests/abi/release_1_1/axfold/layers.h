/* The layers of neural networks, each with its gradient. docs/networks.md is the guide, and docs/numerics.md has the
 * formulas.
 *
 * They work on floats, and a row's result has the same bits alone and in any batch. Images are always
 * (batch, channels, spatial axes..). A weight, bias or mask that may be left out is NULL. Each takes the option `out`,
 * returns a new handle, and fails where the shapes do not fit. */
#ifndef AXFOLD_LAYERS_H
#define AXFOLD_LAYERS_H

#include <axfold/axfold.h>

AXF_BEGIN_C

/* As a layer's `out`, it says that the result is only for axf_backward_from. The layer does no more than its gradient
 * needs, and returns a new tensor whose elements are unset. Any other call refuses it. It need not be freed. */
AXF_API axf_tensor *axf_no_result(void);

/* x·weightᵀ + bias in fused order, for x (.., inputs) and weight (outputs, inputs). */
AXF_API axf_tensor *axf_linear(const axf_tensor *x, const axf_tensor *weight, const axf_tensor *bias,
                               const axf_options *options);

/* ---- Norms --------------------------------------------------------------------------------------------- */

/* (x − mean) / √(var + eps) · weight + bias over `axes`. If absent they are the last axes, as many as the weight or
 * bias has, or else one. The weight is of floats, and neither it nor the bias has rank 0. */
AXF_API axf_tensor *axf_layer_norm(const axf_tensor *x, const axf_tensor *weight, const axf_tensor *bias,
                                   double eps, const axf_options *options);

/* x / √(mean(x²) + eps) · weight, over the same axes. */
AXF_API axf_tensor *axf_rms_norm(const axf_tensor *x, const axf_tensor *weight, double eps,
                                 const axf_options *options);

/* A layer norm of each of `groups` runs of channels in each example, with a weight and bias for each channel. */
AXF_API axf_tensor *axf_group_norm(const axf_tensor *x, int64_t groups, const axf_tensor *weight,
                                   const axf_tensor *bias, double eps, const axf_options *options);

/* Normalises each channel by its `mean` and `var`. Where both are NULL they are those of this batch, as in training,
 * and so the result does depend on the batch. */
AXF_API axf_tensor *axf_batch_norm(const axf_tensor *x, const axf_tensor *mean, const axf_tensor *var,
                                   const axf_tensor *weight, const axf_tensor *bias, double eps,
                                   const axf_options *options);

/* ---- Attention ----------------------------------------------------------------------------------------- */

/* softmax(q·kᵀ·scale + mask)·v, for q (.., heads, queries, width), k (.., key heads, keys, width) and v (.., key heads,
 * keys, value width), where the key heads divide the heads. `mask` is bool or float, and broadcasts to
 * (.., heads, queries, keys). With `causal` the queries are the last of the keys, as they are beside a cache, and none
 * sees a later key. `scale` is an axf_scalar, an untraced tensor of rank 0, or NULL for 1 / √width. */
AXF_API axf_tensor *axf_attention(const axf_tensor *q, const axf_tensor *k, const axf_tensor *v,
                                  const axf_tensor *mask, int causal, const axf_tensor *scale,
                                  const axf_options *options);

/* ---- Windows --------------------------------------------------------------------------------------------
 * A list has one number for each spatial axis, or one for all. Where it is absent, as AXF_USUAL is, a stride or
 * dilation is 1 and padding is 0. `padding` may also have two numbers for each axis: before, and after. */

#ifndef __cplusplus
#define AXF_USUAL ((axf_ints){NULL, 0})
#endif

/* Cross-correlation in one or two dimensions, in fused order, with weight (outputs, channels / groups, window..). */
AXF_API axf_tensor *axf_conv(const axf_tensor *x, const axf_tensor *weight, const axf_tensor *bias,
                             axf_ints stride, axf_ints padding, axf_ints dilation, int64_t groups,
                             const axf_options *options);

/* Its transpose, with weight (channels, outputs / groups, window..). `output_padding` adds places at the end. */
AXF_API axf_tensor *axf_conv_transpose(const axf_tensor *x, const axf_tensor *weight, const axf_tensor *bias,
                                       axf_ints stride, axf_ints padding, axf_ints output_padding,
                                       axf_ints dilation, int64_t groups, const axf_options *options);

/* The largest element, or the mean, of each window. An absent stride is the kernel's size. With `ceil_mode` the last window
 * may reach beyond the padding. They fail where a window holds only padding. */
AXF_API axf_tensor *axf_max_pool(const axf_tensor *x, axf_ints kernel_size, axf_ints stride, axf_ints padding,
                                 axf_ints dilation, int ceil_mode, const axf_options *options);
AXF_API axf_tensor *axf_avg_pool(const axf_tensor *x, axf_ints kernel_size, axf_ints stride, axf_ints padding,
                                 int ceil_mode, int count_padding, const axf_options *options);

/* Where each largest element lies, as an int64 that counts row-major over x's spatial axes. It is the first of equals,
 * or the last NaN, and is the element that gets axf_max_pool's gradient. */
AXF_API axf_tensor *axf_argmax_pool(const axf_tensor *x, axf_ints kernel_size, axf_ints stride,
                                    axf_ints padding, axf_ints dilation, int ceil_mode,
                                    const axf_options *options);

typedef int32_t axf_resampling;
enum {
    AXF_RESAMPLE_NEAREST = 0,
    AXF_RESAMPLE_LINEAR = 1,
    AXF_RESAMPLE_CUBIC = 2,
    AXF_RESAMPLE_NEAREST_EXACT = 3,
    AXF_RESAMPLE_AREA = 4 /* adaptive average pooling */
};

/* Interpolates the spatial axes to the lengths in `size`, as PyTorch's interpolate does. `align_corners` and
 * `antialias` are for linear and cubic. `scale_factor` is NULL, an axf_scalar, or a tensor with a number for each axis: it
 * stands for the ratio of the lengths, and gives the new ones, rounded down, where `size` is absent. */
AXF_API axf_tensor *axf_resample(const axf_tensor *x, axf_ints size, axf_resampling method, int align_corners,
                                 int antialias, const axf_tensor *scale_factor, const axf_options *options);

/* ---- Losses -------------------------------------------------------------------------------------------- */

typedef int32_t axf_loss_reduction;
enum { AXF_LOSS_MEAN = 0, AXF_LOSS_SUM = 1, AXF_LOSS_NONE = 2 };

/* −log_softmax(logits) at each target, along the one axis of `axes`, or the last. `targets` has the class numbers,
 * in the shape without that axis, or has probabilities in the shape of the logits. `weight` has one number for each
 * class. A target that equals `ignore_index` does not count, and any other that is out of range fails. */
AXF_API axf_tensor *axf_cross_entropy(const axf_tensor *logits, const axf_tensor *targets,
                                      const axf_tensor *weight, int64_t ignore_index, double label_smoothing,
                                      axf_loss_reduction reduction, const axf_options *options);

AXF_END_C

#endif
