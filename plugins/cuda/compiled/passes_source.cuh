// The source of one kernel for all the passes of an operation, and the key that it is printed from.
#pragma once

#include "compiled/device/passes.cuh"

#include <axfold/kit/print.h>

namespace gpu {

// The arguments of Row.
struct RowLayout {
    uint8_t width, lanes, warps, segment;
    uint16_t runs;
};

// What the passes do with one of the tensors in Passes. Bit n is for pass n.
struct PassesTensor {
    uint16_t read, written;
    uint8_t dtype;
    bool varies; // along the row

    unsigned used() const {
        return unsigned(read | written);
    }

    bool is_held() const {
        return varies && (used() & (used() - 1)) != 0;
    }
};

enum class Divisor : uint8_t { none, float32, float64, tensor };

// Its operands are numbers in the tensors or the values of Passes.
struct PassKey {
    axf_term_key term;
    uint8_t inputs[AXF_MAX_TERM_INPUTS];
    uint8_t out;
    uint8_t fold; // 0 for a broadcast
    uint8_t flags;
    uint8_t identity;
    Divisor divisor_kind;
    uint8_t divisor;
};

struct PassesKey {
    RowLayout layout;
    uint8_t pass_count, tensor_count;
    PassesTensor tensors[Passes::MOST_TENSORS];
    PassKey passes[AXF_MAX_PASSES_TASKS];
};

void print_passes(axf_text *text, const PassesKey &key);

} // namespace gpu
