#pragma once

#include "platform.cuh"

namespace gpu {

// How a pack of neighbouring elements lies in an operand.
enum class Access : uint8_t {
    repeated, // all are one element
    wide,     // side by side, and every pack is aligned for one load or store
    dense,    // side by side
    strided,
};

// An Input's slot is its place among the frame's operands, or one of these.
enum { OUT_SLOT = -1, MASK_SLOT = -2, DIVISOR_SLOT = -3 };

} // namespace gpu
