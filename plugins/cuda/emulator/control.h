/* What tests can make the emulated GPUs do, and ask of them. */
#ifndef AXFOLD_EMULATOR_CONTROL_H
#define AXFOLD_EMULATOR_CONTROL_H

#include <axfold/types.h>

AXF_BEGIN_C

/* Each fault strikes once, at the call with this number, where 0 is the next; a negative number disarms it. */
typedef enum {
    EMULATOR_FAIL_ALLOCATION, /* cudaMalloc finds no memory */
    EMULATOR_FAIL_LAUNCH,     /* a launch is refused at once */
    EMULATOR_FAIL_KERNEL,     /* a launch is accepted, and its stream fails for good when it gets there */
    EMULATOR_FAIL_MODULE,     /* there is no room to load a compiled kernel */
    EMULATOR_FAULT_COUNT
} emulator_fault;
AXF_API void emulator_arm(emulator_fault fault, int64_t call);

/* Whether the fault has yet to strike. */
AXF_API int emulator_is_armed(emulator_fault fault);

/* There are two devices at first, and four at most. The odd ones have many multiprocessors. */
AXF_API void emulator_set_device_count(int count);

/* The bytes of memory that each device has. Returns the number before. */
AXF_API uint64_t emulator_set_capacity(uint64_t bytes);

/* Whether cuBLAS is found by a device that has not yet looked for it. */
AXF_API void emulator_set_cublas(int installed);

/* Whether a device that is opened from now on finds cuCtxRecordEvent and cuCtxWaitEvent, which older drivers lack. */
AXF_API void emulator_set_context_events(int present);

typedef struct emulator_counts {
    int64_t launches;
    int64_t waits; /* calls in which the host waited for a stream */
    int64_t allocations;
    int64_t live_allocations;
    int64_t live_streams;
    int64_t live_modules;
    int64_t cublas_calls;
    int64_t dead_streams_used; /* which CUDA leaves undefined */
} emulator_counts;
AXF_API emulator_counts emulator_count(void);

AXF_END_C

#endif
