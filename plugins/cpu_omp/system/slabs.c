#include "system/slabs.h"

#include "system/parallel.h"

/* The passes over a slab take about as long as reading it this many times. */
enum { READINGS = 8 };

enum {
    CORE_CACHE_BYTES = 1 << 20,
    SLABS_FOR_EACH_THREAD = 8,
};

/* Enough for the usual task of a pass. Little of it is ever touched. */
enum { SCRATCH_BYTES = 2 << 20 };

struct slabs {
    axf_items_function function;
    void *data;
};

static void run_slabs(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct slabs *job = shared;
    struct loan loan = {scratch, SCRATCH_BYTES, false};
    lend_scratch(&loan);
    job->function(job->data, begin, end);
    lend_scratch(NULL);
}

/* Slabs go one by one, and their kernels use the threads, where that keeps more of them busy. So do slabs that are
 * worth all the threads, where they would not come out even, or where it takes all the cores' caches to hold one. */
axf_status share_slabs(const axf_context *context, int64_t count, uint64_t bytes_each,
                       axf_items_function function, void *data) {
    const int threads = threads_for(count * READINGS, (int64_t)bytes_each);
    const int for_one = threads_for(1, (int64_t)bytes_each);
    const bool come_out_even =
        count >= SLABS_FOR_EACH_THREAD * threads || (count % threads == 0 && bytes_each <= CORE_CACHE_BYTES);
    if (for_one > count ||
        (for_one == threads && (bytes_each > (uint64_t)threads * CORE_CACHE_BYTES || !come_out_even))) {
        function(data, 0, count);
        return AXF_OK;
    }
    return parallel_for(context, threads, count, SCRATCH_BYTES, run_slabs, &(struct slabs){function, data});
}
