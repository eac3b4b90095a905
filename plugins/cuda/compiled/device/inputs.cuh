// Loading a term's inputs in a compiled kernel. `Plan` has all that is known at compile time: see compiled/plan.cu.
//
//     OUTER_RANK, RANK    as in the Frame, and so is HAS_SHORT_NUMBERS
//     ALONG               the dimension in which a pack's elements are neighbours
//     WIDTH, LOADS        the elements of a pack, and the packs that a thread has in flight
//     Inputs<COUNT>       a Loaded, with an Input for each of the term's
//     apply(inputs)       the printed term
#pragma once

#include "compiled/device/access.cuh"
#include "device/pack.cuh"

namespace gpu {

// An element's index in every dimension. It is worked out once for all operands.
template <class Plan> struct Place {
    // One that is not divided stays wide: were it able to wrap, a tile's addresses could not differ by constants.
    using Index = std::conditional_t<Plan::HAS_SHORT_NUMBERS, uint32_t, int64_t>;
    int64_t index[Plan::RANK];

    static GPU_INLINE int64_t word(const Frame &frame, int at) {
        if constexpr (Plan::HAS_FAR_TABLE)
            return load_aligned<int64_t>(frame.far_table + at);
        else
            return frame.near_table[at];
    }

    // This place, with the dimensions BEGIN .. END-1 set to their row-major `number`.
    template <int BEGIN, int END> GPU_INLINE Place with(const Frame &frame, int64_t number) const {
        Place place = *this;
        GPU_UNROLL
        for (int dimension = END - 1; dimension > BEGIN; dimension--) {
            int at = Frame::DIVIDER_WORDS * dimension;
            const Divider divider = {word(frame, at), uint64_t(word(frame, at + 1)), word(frame, at + 2)};
            QuotientOf<Index> quotient;
            if constexpr (Plan::HAS_SHORT_NUMBERS)
                quotient = divider.divide_short(uint32_t(number));
            else
                quotient = divider.divide(number);
            place.index[dimension] = quotient.rest;
            number = quotient.whole;
        }
        if constexpr (BEGIN < END)
            place.index[BEGIN] = number;
        return place;
    }

    static GPU_INLINE Place of_group(const Frame &frame, int64_t outer) {
        return Place{}.template with<0, Plan::OUTER_RANK>(frame, outer);
    }

    GPU_INLINE Place at_element(const Frame &frame, int64_t number) const {
        return with<Plan::OUTER_RANK, Plan::RANK>(frame, number);
    }
};

// An operand. MOVES has a bit for each dimension whose stride is not 0, and STRIDES is their place in the frame's table.
template <int KIND, axf_dtype OF_DTYPE, class OfElement, Access OF_ACCESS, uint64_t MOVES, int SLOT,
          int STRIDES>
struct Input {
    using Element = OfElement;
    static constexpr bool EXISTS = KIND != 0;
    static constexpr axf_dtype DTYPE = OF_DTYPE;
    static constexpr Access ACCESS = OF_ACCESS;

    static GPU_INLINE const Operand &operand(const Frame &frame) {
        if constexpr (SLOT >= 0)
            return frame.operands[SLOT];
        else
            return SLOT == OUT_SLOT ? frame.out : SLOT == MASK_SLOT ? frame.mask : frame.divisor;
    }

    template <class Plan> static GPU_INLINE uint64_t stride(const Frame &frame, int dimension) {
        if (!(MOVES >> dimension & 1))
            return 0;
        if (dimension == Plan::ALONG && (ACCESS == Access::wide || ACCESS == Access::dense))
            return KIND == AXF_OPERAND_TENSOR ? sizeof(Element) : 1;
        return uint64_t(Place<Plan>::word(frame, STRIDES + dimension));
    }

    // Or a position, which may wrap.
    template <class Plan> static GPU_INLINE uint64_t address(const Frame &frame, const Place<Plan> &place) {
        uint64_t sum = operand(frame).origin;
        GPU_UNROLL
        for (int dimension = 0; dimension < Plan::RANK; dimension++)
            sum += uint64_t(place.index[dimension]) * stride<Plan>(frame, dimension);
        return sum;
    }

    // Only `count` elements exist, and the last is repeated in place of the others. A pack that is not IS_WHOLE may
    // lie anywhere.
    template <int COUNT, bool IS_WHOLE, class Plan>
    static GPU_INLINE Pack<Element, COUNT> load(const Frame &frame, const Place<Plan> &place,
                                                int count = COUNT) {
        using Elements = Pack<Element, COUNT>;
        if constexpr (KIND == AXF_OPERAND_IMMEDIATE) {
            return make_pack<Element, COUNT>([&](int) { return from_value<Element>(operand(frame).value); });
        } else if constexpr (ACCESS == Access::wide && IS_WHOLE && sizeof(Elements) >= sizeof(uint32_t)) {
            return load_aligned<Elements>(global_pointer<const void>(address(frame, place)));
        } else {
            uint64_t start = address(frame, place), step = stride<Plan>(frame, Plan::ALONG);
            return make_pack<Element, COUNT>([&](int at) {
                uint64_t own = start + unsigned(IS_WHOLE ? at : lesser(at, count - 1)) * step;
                if constexpr (KIND == AXF_OPERAND_POSITION)
                    return Element(own);
                else
                    return *global_pointer<const Element>(own);
            });
        }
    }

    // As the term takes it.
    static GPU_INLINE auto widened(Element element) {
        if constexpr (DTYPE == AXF_FLOAT16)
            return float_from_half(element);
        else
            return element;
    }
};

template <class Source, int COUNT> struct LoadedInput { Pack<typename Source::Element, COUNT> elements; };

// A pack of each input.
template <class Plan, int COUNT, class... Sources> struct Loaded : LoadedInput<Sources, COUNT>... {
    template <bool IS_WHOLE>
    static GPU_INLINE Loaded load(const Frame &frame, const Place<Plan> &place, int count = COUNT) {
        return {{Sources::template load<COUNT, IS_WHOLE>(frame, place, count)}...};
    }

    GPU_INLINE auto evaluate(int at) const {
        return Plan::apply({Sources::widened(LoadedInput<Sources, COUNT>::elements[at])...});
    }
};

// A stretch of one group, whose packs a team of lanes takes in turns, so that each load is coalesced:
//
//     pack   0  1  2  3 | 4  5  6  7 | 8  9 tail
//     lane   0  1  2  3 | 0  1  2  3 | 0  1  2
//     load   0          | 1          | 2
template <class Plan> struct Tile {
    static constexpr int WIDTH = Plan::WIDTH, LOADS = Plan::LOADS;
    static constexpr bool IS_LINE = Plan::RANK == Plan::OUTER_RANK + 1;
    const Frame &frame;
    Place<Plan> group;
    int64_t first;
    int count; // of its elements
    int lane, team;

    GPU_INLINE int whole_packs() const {
        return int(unsigned(count) / WIDTH);
    }

    GPU_INLINE int pack_of(int load) const {
        return load * team + lane;
    }

    GPU_INLINE Place<Plan> place_of(int element) const {
        return group.at_element(frame, first + element);
    }

    // Past the last whole pack that one is read again, so that no load waits on a test. There must be one.
    GPU_INLINE Place<Plan> clamped_place(int load) const {
        return place_of(lesser(pack_of(load), whole_packs() - 1) * WIDTH);
    }

    // In a full tile of the largest team, an operand's addresses differ by constants.
    template <int LARGEST_TEAM, class Load> GPU_INLINE auto load_packs(Load load_at) const {
        using Packs = decltype(load_at(group));
        if (IS_LINE && count == LOADS * LARGEST_TEAM * WIDTH)
            return make_pack<Packs, LOADS>([&](int load) {
                return load_at(group.at_element(frame, first + lane * WIDTH + load * LARGEST_TEAM * WIDTH));
            });
        return make_pack<Packs, LOADS>([&](int load) { return load_at(clamped_place(load)); });
    }
};

} // namespace gpu
