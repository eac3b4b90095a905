/* The part of the CUDA runtime's API that the plugin and its tests use, with CUDA's names and numbers. */
#ifndef AXFOLD_EMULATOR_CUDA_RUNTIME_API_H
#define AXFOLD_EMULATOR_CUDA_RUNTIME_API_H

#include <axfold/types.h>

/* The symbols have names of their own, so that a real CUDA runtime can live in the same process. */
#define EMULATED(name) __asm__("emulated_" #name) AXF_API

#define CUDART_VERSION 13000

AXF_BEGIN_C

/* X(constant, number, message) */
#define EMULATED_ERROR_TABLE(X)                                                                              \
    X(cudaSuccess, 0, "no error")                                                                            \
    X(cudaErrorInvalidValue, 1, "invalid argument")                                                          \
    X(cudaErrorMemoryAllocation, 2, "out of memory")                                                         \
    X(cudaErrorInvalidConfiguration, 9, "invalid configuration argument")                                    \
    X(cudaErrorInsufficientDriver, 35, "CUDA driver version is insufficient for CUDA runtime version")       \
    X(cudaErrorNoDevice, 100, "no CUDA-capable device is detected")                                          \
    X(cudaErrorInvalidDevice, 101, "invalid device ordinal")                                                 \
    X(cudaErrorInvalidKernelImage, 200, "device kernel image is invalid")                                    \
    X(cudaErrorInvalidResourceHandle, 400, "invalid resource handle")                                        \
    X(cudaErrorIllegalAddress, 700, "an illegal memory access was encountered")                              \
    X(cudaErrorLaunchOutOfResources, 701, "too many resources requested for launch")

typedef enum { EMULATED_ERROR_TABLE(AXF_ENUMERATOR) } cudaError_t;
typedef enum { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost = 2 } cudaMemcpyKind;
typedef enum {
    cudaMemoryTypeUnregistered = 0,
    cudaMemoryTypeDevice = 2,
    cudaMemoryTypeManaged = 3
} cudaMemoryType;
enum { cudaStreamNonBlocking = 1, cudaEventDisableTiming = 2 };

/* NULL, 1 and 2 all name one default stream of the current device. */
typedef struct emulated_stream *cudaStream_t;
typedef struct emulated_event *cudaEvent_t;

typedef struct {
    char name[256];
    size_t totalGlobalMem;
    int major;
    int minor;
    int multiProcessorCount;
} cudaDeviceProp;

typedef struct {
    cudaMemoryType type;
    int device;
} cudaPointerAttributes;

const char *cudaGetErrorString(cudaError_t error) EMULATED(get_error_string);
cudaError_t cudaGetDeviceCount(int *count) EMULATED(get_device_count);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) EMULATED(get_device_properties);
cudaError_t cudaGetDevice(int *device) EMULATED(get_device);
cudaError_t cudaSetDevice(int device) EMULATED(set_device);
cudaError_t cudaDeviceSynchronize(void) EMULATED(device_synchronize);

cudaError_t cudaMalloc(void **memory, size_t bytes) EMULATED(malloc);
cudaError_t cudaFree(void *memory) EMULATED(free);
cudaError_t cudaMemGetInfo(size_t *unused, size_t *total) EMULATED(mem_get_info);
cudaError_t cudaMallocHost(void **memory, size_t bytes) EMULATED(malloc_host);
cudaError_t cudaFreeHost(void *memory) EMULATED(free_host);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer)
    EMULATED(pointer_get_attributes);

/* Host memory counts as pinned, which is the strictest case: it is touched only when the stream runs. */
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) EMULATED(memcpy_async);

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) EMULATED(stream_create);
cudaError_t cudaStreamDestroy(cudaStream_t stream) EMULATED(stream_destroy);
cudaError_t cudaStreamSynchronize(cudaStream_t stream) EMULATED(stream_synchronize);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
    EMULATED(stream_wait_event);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) EMULATED(event_create);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) EMULATED(event_record);
cudaError_t cudaEventDestroy(cudaEvent_t event) EMULATED(event_destroy);

AXF_END_C

#endif
