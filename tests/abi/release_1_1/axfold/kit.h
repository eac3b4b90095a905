/* Header-only helpers for plugin authors: the contract of plugin.h, one value at a time.
 *
 * They compile as C11, C++17 and CUDA. All but check.h, float_mode.h, traits.h and walk.h also run on a device, and
 * compile as OpenCL C 1.2 and under NVRTC. print.h, which writes source for those two, is included by itself.
 * Build with -ffp-contract=off (-fmad=false) and no fast-math, as axfold_add_plugin() does. */
#ifndef AXFOLD_KIT_H
#define AXFOLD_KIT_H

#include <axfold/kit/check.h>
#include <axfold/kit/convert.h>
#include <axfold/kit/float_mode.h>
#include <axfold/kit/fold.h>
#include <axfold/kit/sort.h>
#include <axfold/kit/step.h>
#include <axfold/kit/traits.h>
#include <axfold/kit/walk.h>
#include <axfold/kit/wide.h>

#endif
