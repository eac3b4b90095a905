/* Each reader turns one Python argument into a field of a call, or raises and returns false. */
#ifndef AXFOLD_BINDING_READERS_H
#define AXFOLD_BINDING_READERS_H

#include "call.h"

typedef bool reader(call *made, const char *name, PyObject *value, void *field);

reader read_tensor, read_operand, read_out, read_integer, read_length, read_seed, read_real, read_flag,
    read_copy, read_stable, read_axes, read_shape, read_start, read_sizes, read_layer_number, read_layer_flag,
    read_mask, read_widths, read_tensors, read_word, read_order, read_ties, read_op, read_dtype,
    read_reduction, read_ord, read_box, read_device, read_path, read_callback, read_map;

/* indexing.c */
reader read_keys;

/* Python's, or an array library's. */
bool is_bool(PyObject *value);

#endif
