/* NumPy arrays in and out, through a few fixed parts of NumPy 2's binary interface. So building needs no NumPy,
 * and a small call pays for no buffer or capsule. */
#include "binding.h"

#include <string.h>

typedef struct ndarray {
    PyObject head;
    void *data;
    int rank;
    const int64_t *shape;
    const int64_t *byte_strides;
    PyObject *base;
    PyObject *dtype;
    int flags;
} ndarray;

enum { NEWEST_ABI = 0x02000000, WRITEABLE = 0x0400 };
enum { VERSION_SLOT = 0, TYPE_SLOT = 2, RETURN_SLOT = 76, NEW_SLOT = 94, SET_BASE_SLOT = 282 };

static struct {
    unsigned (*abi_version)(void);
    PyTypeObject *array_type;
    PyObject *(*array_return)(PyObject *array);
    PyObject *(*new_array)(PyTypeObject *type, PyObject *dtype, int rank, const int64_t *shape,
                           const int64_t *byte_strides, void *data, int flags, PyObject *parent);
    int (*set_base)(PyObject *array, PyObject *base);
} numpy;

#define SIZE_BY_NUMBER(constant, number, name, bytes, ...) [number] = (bytes),
static const uint8_t sizes[] = {AXF_DTYPE_TABLE(SIZE_BY_NUMBER)
                                    AXF_COMPLEX_TABLE(SIZE_BY_NUMBER)}; /* each a power of two */

/* Filled on first use, since bfloat16 needs a package that may be missing. */
static PyObject *dtypes[AXF_COMPLEX_END];

static PyObject *numpy_dtype(axf_dtype dtype) {
    if (!dtypes[dtype]) {
        PyObject *name = PyUnicode_FromString(axf_dtype_name(dtype));
        dtypes[dtype] = name ? ask_python("numpy_dtype", name, NULL) : NULL;
        Py_XDECREF(name);
    }
    return dtypes[dtype];
}

static axf_dtype dtype_of(const ndarray *array) {
    axf_dtype dtype = AXF_DTYPE_END - 1;
    while (dtype && dtypes[dtype] != array->dtype)
        dtype--;
    for (axf_dtype each = AXF_COMPLEX64; !dtype && each < AXF_COMPLEX_END; each++)
        dtype = dtypes[each] == array->dtype ? each : 0;
    return dtype;
}

bool is_array(PyObject *object) {
    return Py_TYPE(object) == numpy.array_type;
}

bool is_plain_array(PyObject *object) {
    const ndarray *array = (const ndarray *)object;
    axf_dtype dtype = is_array(object) ? dtype_of(array) : 0;
    if (!dtype)
        return false;
    /* A complex element is aligned to half its size, but lies whole elements from the others. */
    uint64_t address_bits = (uintptr_t)array->data << axf_is_complex(dtype);
    for (int axis = 0; axis < array->rank; axis++)
        if (array->shape[axis] > 1)
            address_bits |= (uint64_t)array->byte_strides[axis];
    return (address_bits & (sizes[dtype] - 1U)) == 0;
}

foreign_memory memory_of_array(PyObject *object) {
    const ndarray *array = (const ndarray *)object;
    axf_dtype dtype = dtype_of(array);
    return (foreign_memory){.data = array->data,
                            .shape = array->shape,
                            .strides = array->byte_strides,
                            .stride_shift = dtype ? __builtin_ctz(sizes[dtype]) : 0,
                            .rank = array->rank,
                            .dtype = dtype,
                            .read_only = !(array->flags & WRITEABLE)};
}

PyObject *array_of(PyObject *handle) {
    const axf_tensor *tensor = tensor_of(handle);
    const axf_dtype ours = axf_dtype_of(tensor);
    PyObject *dtype = numpy_dtype(ours);
    if (!dtype)
        return NULL;
    axf_ints shape = axf_shape_of(tensor);
    const int64_t *strides = axf_strides_of(tensor).items;
    int64_t byte_strides[AXF_MAX_RANK];
    bool is_empty = false;
    bool repeats = false; /* NumPy's own broadcasts are read-only too */
    for (int64_t axis = 0; axis < shape.count; axis++) {
        byte_strides[axis] = (int64_t)((uint64_t)strides[axis] * sizes[ours]);
        repeats |= strides[axis] == 0 && shape.items[axis] > 1;
        is_empty |= shape.items[axis] == 0;
    }
    void *data = is_empty ? NULL : axf_data_of(tensor);
    int flags = !data || repeats || axf_is_read_only(tensor) ? 0 : WRITEABLE;
    PyObject *array = numpy.new_array(numpy.array_type, Py_NewRef(dtype), (int)shape.count, shape.items,
                                      data ? byte_strides : NULL, data, flags, NULL);
    if (array && data && numpy.set_base(array, Py_NewRef(handle)) < 0)
        Py_CLEAR(array);
    return array;
}

PyObject *array_or_scalar(PyObject *array) {
    return array ? numpy.array_return(array) : NULL;
}

static PyObject *is_plain(PyObject *Py_UNUSED(module), PyObject *array) {
    return PyBool_FromLong(is_plain_array(array));
}

static PyObject *wrap(PyObject *Py_UNUSED(module), PyObject *array) {
    axf_device *host = host_device(); /* first, as it may run Python code */
    if (host && !is_plain_array(array))
        return PyErr_Format(PyExc_TypeError, "expected an aligned array of a native dtype, not %R", array);
    if (!host)
        return NULL;
    foreign_memory memory = memory_of_array(array);
    axf_tensor *tensor = wrap_for_good(&memory, host, array);
    return tensor ? handle_new(tensor) : NULL;
}

axf_dtype dtype_named(PyObject *name) {
    for (axf_dtype dtype = 1; dtype < AXF_COMPLEX_END && PyUnicode_Check(name); dtype++)
        if (axf_dtype_name(dtype) && PyUnicode_CompareWithASCIIString(name, axf_dtype_name(dtype)) == 0)
            return dtype;
    return 0;
}

static PyObject *own_dtype(PyObject *Py_UNUSED(module), PyObject *name) {
    axf_dtype dtype = dtype_named(name);
    return dtype ? Py_XNewRef(numpy_dtype(dtype))
                 : PyErr_Format(PyExc_TypeError, "axfold has no dtype %S", name);
}

bool numpy_init(PyObject *module) {
    static PyMethodDef functions[] = {{"is_plain", is_plain, METH_O, NULL},
                                      {"wrap", wrap, METH_O, NULL},
                                      {"own_dtype", own_dtype, METH_O, NULL},
                                      {0}};
    PyObject *capsule = import_from("numpy._core._multiarray_umath", "_ARRAY_API");
    void **slots = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
    Py_XDECREF(capsule);
    if (!slots)
        return false;
    memcpy(&numpy.abi_version, slots + VERSION_SLOT, sizeof *slots);
    if (numpy.abi_version() > NEWEST_ABI) {
        PyErr_Format(PyExc_ImportError, "axfold does not know NumPy's binary interface 0x%x",
                     numpy.abi_version());
        return false;
    }
    numpy.array_type = slots[TYPE_SLOT];
    memcpy(&numpy.array_return, slots + RETURN_SLOT, sizeof *slots);
    memcpy(&numpy.new_array, slots + NEW_SLOT, sizeof *slots);
    memcpy(&numpy.set_base, slots + SET_BASE_SLOT, sizeof *slots);
    return PyModule_AddFunctions(module, functions) == 0;
}
