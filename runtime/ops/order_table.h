/* The rows of sorting and of the order statistics, in the form that table.h explains. */
#ifndef AXFOLD_OPS_ORDER_TABLE_H
#define AXFOLD_OPS_ORDER_TABLE_H

#include <axfold/order.h>

#define TAKES_SORT (TAKES_AXES | TAKES_SKIP_NAN | TAKES_OUT)
#define TAKES_QUANTILE (TAKES_SORT | TAKES_KEEPDIMS | TAKES_WHERE | TAKES_DTYPE)

/* clang-format off */
#define ORDER_TABLE(CALL) \
    CALL(sort, "sort", IS(ORDER), TAKES_SORT, SAME, RULE(gather_gradient), \
         "A stable sort along one axis. NaN is above every number.", (TENSOR, x), (FLAG, descending, "false")) \
    CALL(argsort, "argsort", IS(ORDER), TAKES_SORT, INT64, NO_RULE, \
         "The indices that sort one axis. Equal elements keep their order.", (TENSOR, x), (FLAG, descending, "false")) \
    CALL(top_k, "top_k_values", IS(ORDER), TAKES_SORT, SAME, RULE(gather_gradient), \
         "The k largest or smallest elements along one axis, in order.", \
         (TENSOR, x), (INTEGER, k), (FLAG, largest, "true")) \
    CALL(top_k_indices, "top_k_indices", IS(ORDER), TAKES_SORT, INT64, NO_RULE, \
         "The indices of the k largest or smallest elements along one axis.", \
         (TENSOR, x), (INTEGER, k), (FLAG, largest, "true")) \
    CALL(quantile, "quantile", IS(ORDER), TAKES_QUANTILE, FLOAT, RULE(quantile_gradient), \
         "The quantile q, or those of a list along a new first axis, by one of NumPy's methods.", \
         (TENSOR, x), (OPERAND, q), \
         (CHOICE, method, "linear", "linear lower higher nearest midpoint inverted_cdf averaged_inverted_cdf " \
                                    "closest_observation interpolated_inverted_cdf hazen weibull median_unbiased " \
                                    "normal_unbiased")) \
    CALL(median, "median", IS(ORDER), TAKES_QUANTILE, FLOAT, RULE(quantile_gradient), \
         "The middle element, or the value halfway between the middle two.", (TENSOR, x))
/* clang-format on */

#endif
