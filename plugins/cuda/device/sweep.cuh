// The argument of broadcast, accumulate and gather.
#pragma once

#include "device/frame.cuh"

namespace gpu {

constexpr int SWEEP_THREADS = 128;

struct Sweep {
    Frame frame;
    Jobs jobs;
};

} // namespace gpu
