/* The rows of the layers, in the form that table.h explains. */
#ifndef AXFOLD_OPS_LAYER_TABLE_H
#define AXFOLD_OPS_LAYER_TABLE_H

#include <axfold/layers.h>

/* clang-format off */
#define LAYER_TABLE(CALL) \
    CALL(linear, "linear", IS(LAYER), TAKES_OUT, PROMOTED, RULE(linear_gradient), \
         "x times the transposed weight, plus the bias, in fused order.", \
         (TENSOR, x), (TENSOR, weight), (TENSOR, bias, "none")) \
    CALL(layer_norm, "layer_norm", IS(LAYER), TAKES_AXES | TAKES_OUT, PROMOTED, RULE(normalizing_gradient), \
         "Each group at mean 0 and variance 1, then times the weight, plus the bias.", \
         (TENSOR, x), (TENSOR, weight, "none"), (TENSOR, bias, "none"), (NUMBER, eps, "1e-5")) \
    CALL(rms_norm, "rms_norm", IS(LAYER), TAKES_AXES | TAKES_OUT, PROMOTED, RULE(normalizing_gradient), \
         "Each group over its root mean square, then times the weight.", \
         (TENSOR, x), (TENSOR, weight, "none"), (NUMBER, eps, "1e-6")) \
    CALL(group_norm, "group_norm", IS(LAYER), TAKES_OUT, PROMOTED, RULE(normalizing_gradient), \
         "A layer norm of each run of channels in each example.", \
         (TENSOR, x), (INTEGER, groups), (TENSOR, weight, "none"), (TENSOR, bias, "none"), (NUMBER, eps, "1e-5")) \
    CALL(batch_norm, "batch_norm", IS(LAYER), TAKES_OUT, PROMOTED, RULE(normalizing_gradient), \
         "Normalises each channel by the given mean and variance, or by those of the batch.", \
         (TENSOR, x), (TENSOR, mean, "none"), (TENSOR, var, "none"), (TENSOR, weight, "none"), \
         (TENSOR, bias, "none"), (NUMBER, eps, "1e-5")) \
    CALL(attention, "attention", IS(LAYER), TAKES_OUT, PROMOTED, RULE(attention_gradient), \
         "Scaled dot-product attention, in memory that is linear in the length.", \
         (TENSOR, q), (TENSOR, k), (TENSOR, v), (TENSOR, mask, "none"), (FLAG, causal, "false"), \
         (OPERAND, scale, "none")) \
    CALL(conv, "conv", IS(LAYER), TAKES_OUT, PROMOTED, RULE(conv_gradient), \
         "A convolution in one or two dimensions, in fused order.", \
         (TENSOR, x), (TENSOR, weight), (TENSOR, bias, "none"), (SIZES, stride, "none"), (SIZES, padding, "none"), \
         (SIZES, dilation, "none"), (INTEGER, groups, "1")) \
    CALL(conv_transpose, "conv_transpose", IS(LAYER), TAKES_OUT, PROMOTED, RULE(conv_transpose_gradient), \
         "The transpose of a convolution.", \
         (TENSOR, x), (TENSOR, weight), (TENSOR, bias, "none"), (SIZES, stride, "none"), (SIZES, padding, "none"), \
         (SIZES, output_padding, "none"), (SIZES, dilation, "none"), (INTEGER, groups, "1")) \
    CALL(max_pool, "max_pool", IS(LAYER), TAKES_OUT, SAME, RULE(max_pool_gradient), \
         "The highest element of each window.", \
         (TENSOR, x), (SIZES, kernel_size), (SIZES, stride, "none"), (SIZES, padding, "none"), (SIZES, dilation, "none"), \
         (FLAG, ceil_mode, "false")) \
    CALL(avg_pool, "avg_pool", IS(LAYER), TAKES_OUT, SAME, RULE(avg_pool_gradient), \
         "The mean of each window.", \
         (TENSOR, x), (SIZES, kernel_size), (SIZES, stride, "none"), (SIZES, padding, "none"), (FLAG, ceil_mode, "false"), \
         (FLAG, count_padding, "true")) \
    CALL(argmax_pool, "argmax_pool", IS(LAYER), TAKES_OUT, INT64, NO_RULE, \
         "Where in its image the highest element of each window lies.", \
         (TENSOR, x), (SIZES, kernel_size), (SIZES, stride, "none"), (SIZES, padding, "none"), (SIZES, dilation, "none"), \
         (FLAG, ceil_mode, "false")) \
    CALL(resample, "resample", IS(LAYER), TAKES_OUT, SAME, RULE(resample_gradient), \
         "Interpolates the spatial axes to new lengths.", \
         (TENSOR, x), (SIZES, size, "none"), (CHOICE, method, "nearest", "nearest linear cubic nearest_exact area"), \
         (FLAG, align_corners, "false"), (FLAG, antialias, "false"), (OPERAND, scale_factor, "none")) \
    CALL(cross_entropy, "cross_entropy", IS(LAYER), TAKES_AXES | TAKES_OUT, SAME, RULE(cross_entropy_gradient), \
         "The negative log-likelihood of the targets under the softmax of the logits.", \
         (TENSOR, logits), (TENSOR, targets), (TENSOR, weight, "none"), (INTEGER, ignore_index, "-100"), \
         (NUMBER, label_smoothing, "0"), (CHOICE, reduction, "mean", "mean sum none"))
/* clang-format on */

#endif
