/* One call of a function: functions.c makes the function, arguments.c reads the call, and call.c runs it. */
#ifndef AXFOLD_BINDING_CALL_H
#define AXFOLD_BINDING_CALL_H

#include "binding.h"

#include <axfold/indexing.h>
#include <axfold/operations.h>
#include <axfold/segments.h>

enum { MAX_INPUTS = 8, USUAL_OPERANDS = MAX_INPUTS + 3 + 2 * AXF_MAX_MAP_STEPS, MAX_PARAMETERS = 20 };

/* An integer for each axis, as many new axes, and an ellipsis. */
enum { MAX_KEYS = 2 * AXF_MAX_RANK + 1 };

typedef struct call call;

/* It holds one kind or the other. */
typedef struct partial_box {
    axf_partial *plain;
    axf_segment_partial *segments;
} partial_box;

typedef struct parameter {
    const char *name;
    bool (*read)(call *made, const char *name, PyObject *value, void *field);
    size_t offset;   /* of that field in a call */
    PyObject *key;   /* the name, interned */
    PyObject *usual; /* what is read if there is no argument, or NULL */
} parameter;

typedef struct function {
    const char *name;
    const axf_operation *row; /* NULL for one of the binding's own */
    /* Python's own syntax. It is both what help() shows and how arguments are read. */
    const char *signature;
    axf_tensor *(*run)(call *); /* without the GIL, unless the work is small */
    uint32_t ops;               /* a bit for each `op` that it takes, or 0 for any */
    bool may_share;             /* its result, or a partial, may keep an argument's memory */

    /* The signature, taken apart. */
    bool takes_device; /* a view does not: it stays where its array is */
    int count;
    int positional; /* how many may be given without their names */
    int required;
    uint32_t in_options;  /* a bit for each parameter that sets one of the options */
    bool has_late_inputs; /* a device or a target, which are known once the arrays are on their device */
    uint32_t with_usual;  /* a bit for each parameter that has such a value */
    parameter parameters[MAX_PARAMETERS];
} function;

/* An argument that stands for a tensor. */
typedef struct operand {
    PyObject *object; /* owned; once adapted, a Tensor, a plain ndarray, an int or a float */
    PyObject *finish; /* owned, or NULL: see axfold._gate.Reading */
    /* Of an `object` that stays a PyTorch tensor, and has filled its slot. */
    PyObject *storage;       /* owned, or NULL */
    void *stream;            /* on a GPU */
    recent_wrap *wrap;       /* or NULL */
    const char *role;        /* see axfold._gate.Operand */
    bool may_be_scalar;      /* a Python number then takes the dtype of the arrays beside it */
    bool foreign;            /* the argument was not a Tensor */
    bool stays;              /* it does not follow the call to its device */
    const axf_tensor **slot; /* where the library's function reads it */
} operand;

struct call {
    const function *function;
    axf_options options;
    axf_argument inputs[MAX_INPUTS]; /* in the order of its row */
    const axf_tensor *out;           /* it reaches `options` once it is on the call's device */
    PyObject *out_argument;
    PyObject *caller;  /* owned, or NULL: axfold._convert.caller() */
    PyObject *instead; /* owned, or NULL: the function to which the gate has handed the whole call */
    axf_device *device;
    axf_ints shape;
    axf_keys keys;
    double length; /* of what an integer or a border adds to the result */
    int32_t copy;  /* 1: always, -1: never, 0: where a view cannot do */
    const char *path;
    PyObject *callback;
    partial_box *box;
    partial_box *other_box;
    axf_reduction reduction;
    axf_dtype input_dtype;
    int64_t offset;
    bool has_ord;
    bool has_options;
    bool skips_result;
    bool may_keep_memory; /* of an operand, after the call: in a view, in a partial or on the tape */
    bool has_devices;     /* some operand is on one already, where arrays and numbers are on none */
    axf_status status;    /* of a function that has no result, and returns NULL */
    Py_ssize_t operand_count;
    operand *operands;       /* `usual_operands`, unless a list of arrays needs more */
    axf_ints *shared_widths; /* an input that has one pair, for every axis */

    /* What follows is not zeroed. */
    operand usual_operands[USUAL_OPERANDS];
    axf_step steps[AXF_MAX_MAP_STEPS];
    int64_t axis_items[AXF_MAX_RANK];
    int64_t shape_items[AXF_MAX_RANK];
    int64_t width_items[2 * AXF_MAX_RANK];
    int64_t size_items[MAX_INPUTS][AXF_MAX_RANK];
    axf_key key_items[MAX_KEYS];
};

/* functions.c: the object that stands for axf_no_result. */
extern PyObject *no_result;

/* signatures.c: the signature that a row gives, as bytes. */
PyObject *signature_of(const axf_operation *row);

/* arguments.c */
bool parse_signature(function *parsed);

/* Fills in `made`, whose operands need releasing even if this fails. */
bool read_arguments(call *made, const function *expected, PyObject *const *arguments, Py_ssize_t count,
                    PyObject *keywords);

/* refusals.c: each raises, and returns false. */
__attribute__((cold)) bool refuse(const call *made, PyObject *exception, const char *format, ...);
__attribute__((cold)) bool refuse_misplaced(const call *made, const char *name, const char *needed,
                                            PyObject *value);
__attribute__((cold)) OUT_OF_LINE bool refuse_keyword(const call *made, PyObject *keyword);

/* call.c */
PyObject *call_function(const function *called, PyObject *const *arguments, Py_ssize_t count,
                        PyObject *keywords);

/* Fills the operand's slot with a tensor on memory that `owner` keeps alive. */
bool wrap_operand(const call *made, operand *argument, const foreign_memory *memory, axf_device *host,
                  PyObject *owner);

/* gate.c */
bool is_number(PyObject *object);

/* A number, or a complex one. */
bool is_scalar(PyObject *object);

/* Leaves only Tensors, plain ndarrays, borrowed PyTorch tensors and numbers as operands. It also returns false, with no
 * exception, where it sets `instead`. */
bool admit_operands(call *made);

/* Calls that with the call's own arguments. */
OUT_OF_LINE PyObject *call_instead(const call *made, PyObject *const *arguments, Py_ssize_t count,
                                   PyObject *keywords);

/* Calls an operand's `finish`. */
PyObject *finish_operand(const call *made, const operand *argument, PyObject *tensor);

/* Once the slots are filled: warns, as NumPy does, if a number is too large for the dtype that it takes. */
bool check_numbers_fit(const call *made);

/* indexing.c */
bool indexing_init(PyObject *module);
axf_tensor *run_index(call *made);
axf_tensor *run_assign(call *made);

/* fold.c */
axf_tensor *run_fold(call *made);

/* partial.c */
partial_box *box_of(PyObject *capsule);
axf_tensor *run_partial_new(call *made);
axf_tensor *run_partial_feed(call *made);
axf_tensor *run_segment_partial_new(call *made);
axf_tensor *run_segment_partial_feed(call *made);
axf_tensor *run_partial_feed_box(call *made);
axf_tensor *run_partial_scan(call *made);
axf_tensor *run_partial_copy(call *made);
axf_tensor *run_partial_merge(call *made);
axf_tensor *run_partial_next_pass(call *made);
axf_tensor *run_partial_finish(call *made);

#endif
