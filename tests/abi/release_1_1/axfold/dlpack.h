/* DLPack: tensors shared with other libraries, with no copy.
 *
 * The functions take the structs of DLPack's own header, which may be included before or after this one. A
 * program without that header fills in or reads the axf_dl structs, which have the same layouts, and casts. */
#ifndef AXFOLD_DLPACK_H
#define AXFOLD_DLPACK_H

#include <axfold/axfold.h>

AXF_BEGIN_C

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* ---- The layouts of DLPack 1 --------------------------------------------------------------------------- */

enum { AXF_DL_MAJOR = 1, AXF_DL_MINOR = 0 };
enum { AXF_DL_CPU = 1, AXF_DL_CUDA = 2, AXF_DL_CUDA_HOST = 3, AXF_DL_CUDA_MANAGED = 13 };
enum {
    AXF_DL_INT = 0,
    AXF_DL_UINT = 1,
    AXF_DL_FLOAT = 2,
    AXF_DL_BFLOAT = 4,
    AXF_DL_COMPLEX = 5,
    AXF_DL_BOOL = 6
};
enum { AXF_DL_READ_ONLY = 1, AXF_DL_COPIED = 2 };

typedef struct axf_dl_device {
    int32_t type;
    int32_t id;
} axf_dl_device;

typedef struct axf_dl_dtype {
    uint8_t code;
    uint8_t bits;
    uint16_t lanes;
} axf_dl_dtype;

typedef struct axf_dl_tensor {
    void *data;
    axf_dl_device device;
    int32_t rank;
    axf_dl_dtype dtype;
    int64_t *shape;
    int64_t *strides; /* in elements; NULL is row-major */
    uint64_t byte_offset;
} axf_dl_tensor;

/* DLManagedTensorVersioned */
typedef struct axf_dl_managed {
    uint32_t major;
    uint32_t minor;
    void *context;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    axf_dl_tensor tensor;
} axf_dl_managed;

/* DLManagedTensor */
typedef struct axf_dl_legacy {
    axf_dl_tensor tensor;
    void *context;
    void (*deleter)(struct DLManagedTensor *self);
} axf_dl_legacy;

/* ---- Tensors ------------------------------------------------------------------------------------------- */

/* A tensor on the producer's memory. It takes `managed` over, and calls any deleter once, on any thread, after
 * the last use. If it fails, `managed` is still the caller's. It fails for another major version, a dtype that
 * axfold lacks, misaligned elements, and a device that cannot use the memory. Here a NULL device is the one
 * that axf_dlpack_open_device gives. */
AXF_API axf_tensor *axf_from_dlpack(axf_device *device, struct DLManagedTensorVersioned *managed);
AXF_API axf_tensor *axf_from_dlpack_legacy(axf_device *device, struct DLManagedTensor *managed);

/* Shares x's memory, which lives until the caller or a consumer calls the deleter, once and on any thread.
 * Work on x may still be queued: see axf_device_signal_stream. On the host, CUDA, ROCm and oneAPI `data` is the
 * first element's address. Elsewhere it is the buffer's native pointer, and byte_offset leads to that element.
 * Fails for a device with no native pointers. The legacy struct cannot say "read-only", so it fails for such a
 * tensor too. */
AXF_API axf_status axf_to_dlpack(const axf_tensor *x, struct DLManagedTensorVersioned **managed);
AXF_API axf_status axf_to_dlpack_legacy(const axf_tensor *x, struct DLManagedTensor **managed);

/* ---- Devices and streams ------------------------------------------------------------------------------- */

/* What DLPack calls the device's memory. Fails for a device with no native pointers. */
AXF_API axf_status axf_dlpack_device_of(axf_device *device, axf_dl_device *place);

/* As axf_device_open: the default device if it can use memory in `place`, else the first one found that can.
 */
AXF_API axf_device *axf_dlpack_open_device(axf_dl_device place);

/* The native stream of the device's queue, such as a cudaStream_t, or NULL if it has none. */
AXF_API axf_status axf_device_stream(axf_device *device, void **stream);

/* After an import: the device's later work waits for what the producer's `stream` holds now. Fails for a
 * device that cannot, unless it has no queue and `stream` is NULL. */
AXF_API axf_status axf_device_wait_for_stream(axf_device *device, void *stream);

/* After an export: later work in the consumer's `stream` waits for what the device's queue holds now. A device
 * with no streams is synchronised instead. Call it before or after axf_to_dlpack. The consumer may then call the
 * deleter while `stream` still uses the memory, or after destroying `stream`: the memory is not reused before
 * that work is done. */
AXF_API axf_status axf_device_signal_stream(axf_device *device, void *stream);

/* After an import or axf_wrap, where the memory's owner reaches it only through `stream`, or with AXF_EVERY_STREAM
 * through any stream of the device. When the last tensor on it is freed, the host would wait for the device. After this
 * call, later work in that stream waits instead, and the deleter is called at once. A named stream must live until
 * then. It changes nothing for axfold's own memory, or where the device cannot do this. */
AXF_API axf_status axf_return_to_stream(const axf_tensor *x, void *stream);

AXF_PIN(axf_dl_tensor, shape, 24);
AXF_PIN(axf_dl_tensor, byte_offset, 40);
AXF_PIN(axf_dl_managed, tensor, 32);
AXF_PIN(axf_dl_legacy, deleter, 56);

AXF_END_C

#endif
