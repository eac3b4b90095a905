// broadcast and accumulate, compiled.
#pragma once

#include "compiled/device/inputs.cuh"
#include "device/sweep.cuh"

namespace gpu {

template <class Plan, int COUNT> struct MappedPack {
    using Out = typename Plan::Out;
    using Element = typename Out::Element;
    using Inputs = typename Plan::template Inputs<COUNT>;
    static constexpr bool IS_WHOLE = COUNT == Plan::WIDTH;
    static constexpr axf_dtype TYPE = Plan::WORK_TYPE;

    Inputs inputs;
    Pack<Element, COUNT> before; // in `out`, where the task accumulates

    static GPU_INLINE MappedPack load(const Frame &frame, const Place<Plan> &place) {
        MappedPack pack = {Inputs::template load<IS_WHOLE>(frame, place), {}};
        if constexpr (Plan::ACCUMULATING_STEP != 0)
            pack.before = Out::template load<COUNT, IS_WHOLE>(frame, place);
        return pack;
    }

    GPU_INLINE Element result(int at) const {
        axf_value value = to_value(inputs.evaluate(at).value);
        if constexpr (Plan::ACCUMULATING_STEP != 0) {
            auto old = Out::widened(before[at]);
            value = axf_combine(Plan::ACCUMULATING_STEP, TYPE,
                                axf_load(Out::DTYPE == AXF_FLOAT16 ? AXF_FLOAT32 : Out::DTYPE, &old, TYPE),
                                value);
        }
        Element element;
        if constexpr (Out::DTYPE == AXF_FLOAT16)
            element = half_from_float(axf_odd_f32(TYPE, value));
        else
            axf_store(Out::DTYPE, &element, TYPE, value);
        return element;
    }

    GPU_INLINE void store(const Frame &frame, const Place<Plan> &place, bool exists) const {
        auto results = make_pack<Element, COUNT>([&](int at) { return result(at); });
        if (!exists)
            return;
        if constexpr (sizeof results > sizeof(uint32_t))
            store_aligned(global_pointer<void>(Out::address(frame, place)), results);
        else
            *global_pointer<Bits<sizeof results>>(Out::address(frame, place)) =
                Bits<sizeof results>(to_value(results).u64);
    }
};

// A team of lanes takes a tile. All its loads come before the first store, as an input may be `out`.
template <class Plan, int TEAM> GPU_INLINE void map_tiles(const Sweep &sweep) {
    constexpr int WIDTH = Plan::WIDTH, LENGTH = TEAM * Plan::LOADS * WIDTH;
    const Frame &frame = sweep.frame;
    Job job = sweep.jobs.at(int64_t(uint64_t(thread_in_grid<SWEEP_THREADS>()) / TEAM));
    if (!job.exists)
        return;
    int64_t first = job.piece * LENGTH;
    int count = int(lesser<int64_t>(frame.count - first, LENGTH)), lane = int(threadIdx.x % TEAM);
    Tile<Plan> tile = {frame, Place<Plan>::of_group(frame, job.outer), first, count, lane, TEAM};
    if (tile.whole_packs() > 0) {
        auto packs = tile.template load_packs<TEAM>(
            [&](const Place<Plan> &place) { return MappedPack<Plan, WIDTH>::load(frame, place); });
        GPU_UNROLL
        for (int load = 0; load < Plan::LOADS; load++) {
            Place<Plan> place = tile.IS_LINE
                                    ? tile.group.at_element(frame, first + lane * WIDTH + load * TEAM * WIDTH)
                                    : tile.clamped_place(load);
            packs[load].store(frame, place, tile.pack_of(load) < tile.whole_packs());
        }
    }
    // A group of several dimensions has only whole packs.
    if constexpr (WIDTH > 1 && Tile<Plan>::IS_LINE) {
        GPU_NO_UNROLL
        for (int at = tile.whole_packs() * WIDTH + lane; at < count; at += TEAM)
            MappedPack<Plan, 1>::load(frame, tile.place_of(at)).store(frame, tile.place_of(at), true);
    }
}

} // namespace gpu
