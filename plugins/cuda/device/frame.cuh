// A task as kernels see it: one argument, in which an element is named by two numbers. `outer` counts row-major
// over the leading dimensions, and `number` over the rest.
#pragma once

#include "platform.cuh"

#include <axfold/kit/fold.h>

namespace gpu {

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = ~0U;

template <class T> __host__ __device__ constexpr T lesser(T a, T b) {
    return b < a ? b : a;
}

__host__ __device__ constexpr int64_t divide_up(int64_t number, int64_t divisor) {
    return (number - 1) / divisor + 1;
}

#ifndef __CUDACC_RTC__
// The exponent of the least power of two that is `number` or more.
constexpr int log2_up(int64_t number) {
    return number > 1 ? 64 - __builtin_clzll(uint64_t(number - 1)) : 0;
}
#endif

template <class Number> struct QuotientOf {
    Number whole;
    Number rest;
};

using Quotient = QuotientOf<int64_t>;

// Divides any int64 that is not negative by multiplying, as a GPU has no instruction for it.
struct Divider {
    int64_t divisor;
    uint64_t multiplier;
    int64_t shift;

#ifndef __CUDACC_RTC__
    static Divider by(int64_t divisor) {
        int shift = log2_up(divisor);
        __uint128_t excess = (uint64_t(1) << shift) - uint64_t(divisor);
        return {divisor, uint64_t((excess << 64) / uint64_t(divisor)) + 1, shift};
    }
#endif

    GPU_INLINE Quotient divide(int64_t number) const {
        auto whole = int64_t((__umul64hi(multiplier, uint64_t(number)) + uint64_t(number)) >> shift);
        return {whole, number - whole * divisor};
    }

    // In a quarter of the instructions, where the number and the divisor are below 2^31.
    GPU_INLINE QuotientOf<uint32_t> divide_short(uint32_t number) const {
        const uint32_t whole = (__umulhi(uint32_t((multiplier - 1) >> 32) + 1, number) + number) >> shift;
        return {whole, number - whole * uint32_t(divisor)};
    }
};

struct Operand {
    uint64_t origin;                   // the address or position at index 0, or the slot that a fork reads
    axf_value value;                   // an immediate, or a seed
    int64_t first_stride, last_stride; // as in the frame's table; a tensor's are in bytes
    int16_t kind;                      // 0 where there is no operand
    int16_t dtype;
    int16_t element_bytes;
    int16_t strides; // where they start in the frame's table
};

struct Step {
    int16_t op;
    int8_t operand_count;
    int8_t first_operand;
    int16_t slot; // where its value is kept for a fork; negative if none names it
};

struct Frame {
    // The first step copies x, and the last of an accumulate joins `out`.
    static constexpr int MOST_STEPS = AXF_MAX_TASK_STEPS + 2;
    static constexpr int MOST_STEP_OPERANDS = 2 * AXF_MAX_TASK_STEPS + 2;
    static_assert(MOST_STEP_OPERANDS < 128, "Step::first_operand would wrap");
    // The values that forks hold at once. Each took a step to make, and a later step reads two at most.
    static constexpr int MOST_SLOTS = 2 * AXF_MAX_TASK_STEPS / 3;
    static constexpr int NEAR_WORDS = 64;
    static constexpr int DIVIDER_WORDS = sizeof(Divider) / sizeof(int64_t);

    int32_t outer_rank; // 1 or more, and less than `rank`
    int32_t rank;
    int32_t step_count;
    int32_t nan_test_step; // negative without skip_nan
    int64_t outer_count;
    int64_t first; // the elements first .. first+count-1 of each group take part
    int64_t count;
    int64_t index_base;
    // There are fewer than 2^31 groups, and as few elements in each, and no far table.
    bool has_short_numbers;
    // It is an argmin or argmax of fewer than 2^31 float32, which takes and gives no state.
    bool has_short_index;
    axf_folding folding;
    Operand out, mask, divisor, index, bias;
    Step steps[MOST_STEPS];
    Operand operands[MOST_STEP_OPERANDS];

    // A Divider for each dimension, then each operand's strides. A table too long for a kernel's argument is in
    // device memory.
    const int64_t *far_table;
    int64_t near_table[NEAR_WORDS];

    // Two loads and not one through a chosen pointer, so that the usual one reads the constant bank.
    GPU_INLINE int64_t word(int at) const {
        return far_table ? load_aligned<int64_t>(far_table + at) : int64_t(near_table[at]);
    }

    GPU_INLINE Quotient divide(int dimension, int64_t number) const {
        int at = DIVIDER_WORDS * dimension;
        return Divider{word(at), uint64_t(word(at + 1)), word(at + 2)}.divide(number);
    }

    // For each operand, Σ index·stride over the dimensions begin .. end-1. It wraps, as positions may.
    template <int COUNT>
    GPU_INLINE void displace(const Operand *const (&of)[COUNT], int begin, int end, int64_t number,
                             uint64_t (&sums)[COUNT]) const {
        auto add = [&](int dimension, uint64_t times, bool is_near) {
            GPU_UNROLL
            for (int at = 0; at < COUNT; at++) {
                const int place = of[at]->strides + dimension;
                sums[at] += times * uint64_t(is_near ? int64_t(near_table[place]) : word(place));
            }
        };
        if (has_short_numbers) {
            auto left = uint32_t(number);
            GPU_NO_UNROLL
            for (int dimension = end - 1; dimension > begin; dimension--) {
                const int at = DIVIDER_WORDS * dimension;
                const auto place =
                    Divider{near_table[at], uint64_t(near_table[at + 1]), near_table[at + 2]}.divide_short(
                        left);
                add(dimension, place.rest, true);
                left = place.whole;
            }
            return add(begin, left, true);
        }
        GPU_NO_UNROLL
        for (int dimension = end - 1; dimension > begin; dimension--) {
            const Quotient place = divide(dimension, number);
            add(dimension, uint64_t(place.rest), false);
            number = place.whole;
        }
        add(begin, uint64_t(number), false);
    }

    GPU_INLINE uint64_t displace(const Operand &operand, int begin, int end, int64_t number) const {
        uint64_t sum[] = {0};
        displace<1>({&operand}, begin, end, number, sum);
        return sum[0];
    }

    // The address or position of a group's first element.
    GPU_INLINE uint64_t group_at(const Operand &operand, int64_t outer) const {
        return operand.origin + displace(operand, 0, outer_rank, outer);
    }

    GPU_INLINE uint64_t within_group(const Operand &operand, int64_t number) const {
        return displace(operand, outer_rank, rank, number);
    }

    template <class T = void>
    GPU_INLINE T *address(const Operand &tensor, int64_t outer, int64_t number) const {
        if (rank == 2)
            return reinterpret_cast<T *>(tensor.origin +
                                         uint64_t(outer * tensor.first_stride + number * tensor.last_stride));
        return reinterpret_cast<T *>(group_at(tensor, outer) + within_group(tensor, number));
    }
};

struct Job {
    bool exists;
    int64_t outer;
    int64_t piece;
};

// Deals each piece of each group to a job. Neighbouring jobs take neighbouring pieces of one group, or with
// `across` the same piece of neighbouring groups: whichever lie closer in memory.
struct Jobs {
    int64_t count;
    int64_t pieces;
    Divider fastest;
    bool across;

#ifndef __CUDACC_RTC__
    static Jobs of(int64_t outer_count, int64_t pieces, bool across) {
        return {outer_count * pieces, pieces, Divider::by(across ? outer_count : pieces), across};
    }
#endif

    GPU_INLINE Job at(int64_t number) const {
        Quotient place = fastest.divide(number);
        return {number < count, across ? place.rest : place.whole, across ? place.whole : place.rest};
    }
};

template <int THREADS> GPU_INLINE int64_t thread_in_grid() {
    return int64_t(blockIdx.x) * THREADS + threadIdx.x;
}

} // namespace gpu
