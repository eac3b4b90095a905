/* A stand-in for NVRTC that runs the host's C++ compiler, so that the emulator can run generated kernels. Name its file
 * in AXFOLD_NVRTC.
 *
 * With AXFOLD_EMULATOR_RECORD=FOLDER it compiles nothing and fails. It leaves each program in a subfolder instead:
 * kernel.cpp, the headers in include/, and the options in a file of that name, one a line. */
#ifndef AXFOLD_EMULATOR_HOST_NVRTC_H
#define AXFOLD_EMULATOR_HOST_NVRTC_H

#include <axfold/types.h>

AXF_BEGIN_C

/* What it gives as machine code is this, and then a shared object. */
#define HOST_NVRTC_MARK UINT64_C(0x6f732e74736f6821)
typedef struct host_nvrtc_image {
    uint64_t mark;
    uint64_t bytes;
} host_nvrtc_image;

/* The hook, if not NULL, is called in the middle of each compilation, which fails unless it returns 0. */
AXF_API void host_nvrtc_set_hook(int (*hook)(void));

AXF_END_C

#endif
