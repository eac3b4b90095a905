/* Products of many complex numbers, by the tree. */
#ifndef AXFOLD_COMPLEX_PRODUCTS_H
#define AXFOLD_COMPLEX_PRODUCTS_H

#include "ops/call.h"

/* The product of each group of z, or with `scans` its running products by the call's options, in a new row-major
 * tensor of `shape`. An element where `included` is false counts as 1; NULL includes all. */
const axf_tensor *complex_products(call *self, const axf_tensor *z, axis_set group,
                                   const axf_tensor *included, bool scans, axf_ints shape);

#endif
