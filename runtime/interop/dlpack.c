/* Tensors into and out of DLPack's structs. */
#include "backend/host.h"
#include "backend/memory.h"
#include "backend/pointers.h"
#include "backend/versions.h"
#include "interop/dlpack_device.h"
#include "ops/call.h"
#include "ops/wrap.h"

#include <inttypes.h>
#include <stdlib.h>

/* It has no lanes, and so matches nothing, for a dtype whose code is not known here. */
static axf_dl_dtype dtype_for_dlpack(axf_dtype dtype) {
    axf_dl_dtype made = {.bits = (uint8_t)(8 * dtype_bytes(dtype)), .lanes = 1};
    if (dtype == AXF_BOOL)
        made.code = AXF_DL_BOOL;
    else if (axf_is_complex(dtype))
        made.code = AXF_DL_COMPLEX;
    else if (dtype == AXF_BFLOAT16)
        made.code = AXF_DL_BFLOAT;
    else if (dtype == AXF_FLOAT16 || dtype == AXF_FLOAT32 || dtype == AXF_FLOAT64)
        made.code = AXF_DL_FLOAT;
    else if (dtype_is_signed(dtype) || dtype_is_unsigned(dtype))
        made.code = dtype_is_signed(dtype) ? AXF_DL_INT : AXF_DL_UINT;
    else
        made.lanes = 0;
    return made;
}

static axf_dtype dtype_from_dlpack(call *self, axf_dl_dtype given) {
    for (axf_dtype dtype = AXF_BOOL; dtype < AXF_COMPLEX_END; dtype++) {
        axf_dl_dtype ours = dtype_for_dlpack(dtype);
        if (ours.lanes && ours.code == given.code && ours.bits == given.bits && ours.lanes == given.lanes)
            return dtype;
    }
    call_refuse(self, AXF_ERROR_DTYPE, "axfold has no dtype for DLPack's code %d with %d bits and %d lanes",
                given.code, given.bits, given.lanes);
    return 0;
}

static void release_versioned(void *context) {
    axf_dl_managed *managed = context;
    if (managed->deleter)
        managed->deleter(context);
}

static void release_legacy(void *context) {
    axf_dl_legacy *managed = context;
    if (managed->deleter)
        managed->deleter(context);
}

static axf_tensor *imported(call *self, axf_device *device, const axf_dl_tensor *given, axf_wrapping how) {
    axf_dtype dtype = dtype_from_dlpack(self, given->dtype);
    axf_device *opened = NULL;
    if (!device && call_ok(self) && call_check(self, dlpack_open_device(given->device, &opened)))
        device = opened;
    if (call_device(self, device) && !dlpack_reaches(self->device, given->device))
        call_refuse(self, AXF_ERROR_DEVICE, "%s cannot use the memory of DLPack's device (%d, %d)",
                    self->device->name, given->device.type, given->device.id);
    if (call_ok(self)) {
        how.size = sizeof how;
        how.strides = (axf_ints){given->strides, given->strides ? given->rank : 0};
        self->result =
            call_take(self, wrap_at_offset(self->device, dtype, (axf_ints){given->shape, given->rank},
                                           given->data, given->byte_offset, &how));
    }
    axf_device_close(opened);
    return call_end(self);
}

axf_tensor *axf_from_dlpack(axf_device *device, struct DLManagedTensorVersioned *managed) {
    axf_dl_managed *given = (axf_dl_managed *)managed;
    call self;
    call_begin(&self, __func__, NULL, 0);
    if (!given)
        call_refuse(&self, AXF_ERROR_ARGUMENT, "the DLPack tensor is NULL");
    else if (given->major != AXF_DL_MAJOR)
        call_refuse(&self, AXF_ERROR_FORMAT, "DLPack %" PRIu32 ".%" PRIu32 " is not of major version %d",
                    given->major, given->minor, AXF_DL_MAJOR);
    else
        return imported(&self, device, &given->tensor,
                        (axf_wrapping){.read_only = (given->flags & AXF_DL_READ_ONLY) != 0,
                                       .release = release_versioned,
                                       .context = given});
    return call_end(&self);
}

axf_tensor *axf_from_dlpack_legacy(axf_device *device, struct DLManagedTensor *managed) {
    axf_dl_legacy *given = (axf_dl_legacy *)managed;
    call self;
    call_begin(&self, __func__, NULL, 0);
    if (given)
        return imported(&self, device, &given->tensor,
                        (axf_wrapping){.release = release_legacy, .context = given});
    call_refuse(&self, AXF_ERROR_ARGUMENT, "the DLPack tensor is NULL");
    return call_end(&self);
}

/* One allocation holds all that a consumer sees. Its address is that of either struct. */
typedef struct loan {
    union {
        axf_dl_managed versioned;
        axf_dl_legacy legacy;
    };
    storage *shared;
    int64_t lists[]; /* the shape, then the strides */
} loan;

static void end_loan(loan *ended) {
    if (ended)
        memory_end_loan(ended->shared);
    free(ended);
}

static void delete_versioned(struct DLManagedTensorVersioned *managed) {
    end_loan((loan *)managed);
}

static void delete_legacy(struct DLManagedTensor *managed) {
    end_loan((loan *)managed);
}

/* Consumers ignore byte_offset so often that an address has it already. */
static void locate(call *self, const axf_tensor *x, axf_dl_tensor *tensor) {
    const axf_context *context = &x->device->context;
    if (shape_size(x->shape) == 0)
        return;
    tensor->data = x->storage->memory;
    if (!device_is_host(x->device))
        call_check(self, host_check(x->device->name, context->plugin->export_pointer(
                                                         context, x->storage->memory, &tensor->data)));
    if (pointer_kind_of(x->device) == POINTERS_ARE_ADDRESSES)
        tensor->data = (void *)((uintptr_t)tensor->data + (uintptr_t)x->offset);
    else
        tensor->byte_offset = (uint64_t)x->offset;
}

static loan *exported(call *self, const axf_tensor *x, bool is_versioned) {
    axf_dl_tensor tensor = {0};
    if (!call_tensor(self, x) || !call_check(self, dlpack_place_of(x->device, &tensor.device)))
        return NULL;
    tensor.dtype = dtype_for_dlpack(x->dtype);
    if (!tensor.dtype.lanes)
        call_refuse(self, AXF_ERROR_DTYPE, "DLPack has no code for %s", axf_dtype_name(x->dtype));
    if (x->read_only && !is_versioned)
        call_refuse(self, AXF_ERROR_ARGUMENT, "only versioned DLPack can say that the tensor is read-only");
    locate(self, x, &tensor);
    size_t rank = (size_t)x->shape.count;
    loan *made = call_ok(self) ? malloc(sizeof *made + 2 * rank * sizeof *made->lists) : NULL;
    if (!made) {
        call_refuse(self, AXF_ERROR_MEMORY, "out of memory");
        return NULL;
    }
    tensor.rank = (int32_t)rank;
    tensor.shape = made->lists;
    tensor.strides = made->lists + rank;
    for (size_t axis = 0; axis < rank; axis++) {
        tensor.shape[axis] = x->shape.items[axis];
        tensor.strides[axis] = x->strides[axis];
    }
    if (is_versioned)
        made->versioned = (axf_dl_managed){.major = AXF_DL_MAJOR,
                                           .minor = AXF_DL_MINOR,
                                           .deleter = delete_versioned,
                                           .flags = x->read_only ? AXF_DL_READ_ONLY : 0,
                                           .tensor = tensor};
    else
        made->legacy = (axf_dl_legacy){.tensor = tensor, .deleter = delete_legacy};
    made->shared = x->storage;
    storage_retain(made->shared);
    versions_mark(made->shared, STORAGE_EXPOSED);
    return made;
}

/* `place` holds a pointer to either struct. */
static axf_status lend(const char *name, const axf_tensor *x, bool is_versioned, void *place) {
    call self;
    call_begin(&self, name, NULL, TAKES_COMPLEX);
    if (place)
        memcpy(place, (const void *)&(loan *){exported(&self, x, is_versioned)}, sizeof(loan *));
    else
        call_refuse(&self, AXF_ERROR_ARGUMENT, "the place for the result is NULL");
    return call_end_status(&self);
}

axf_status axf_to_dlpack(const axf_tensor *x, struct DLManagedTensorVersioned **managed) {
    return lend(__func__, x, true, (void *)managed);
}

axf_status axf_to_dlpack_legacy(const axf_tensor *x, struct DLManagedTensor **managed) {
    return lend(__func__, x, false, (void *)managed);
}
