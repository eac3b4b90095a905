// The argument of broadcast and accumulate.
#pragma once

#include "device/frame.cuh"

namespace gpu {

constexpr int SWEEP_THREADS = 128;

struct Sweep {
    Frame frame;
    Jobs jobs;
};

} // namespace gpu
