/* cpu_omp: the host's CPUs, with OpenMP and vector instructions. docs/cpu.md says how it works. */
#include "indexing/indexing.h"
#include "paths.h"
#include "scan/squares.h"
#include "system/cpu.h"
#include "system/forks.h"
#include "system/limit.h"
#include "system/slabs.h"

#include <stdio.h>

static int32_t count_threads(const axf_context *context) {
    (void)context;
    return thread_limit().count;
}

static axf_status describe(const axf_context *context, axf_device_traits *traits) {
    char available[64];
    list_instruction_sets(available, sizeof available);
    int threads = count_threads(context);
    snprintf(traits->description, sizeof traits->description,
             "%s, %d thread%s (tuning: %s; instruction sets: %s)", cpu.instruction_set, threads,
             threads == 1 ? "" : "s", tuning.name, available);
    traits->slab_bytes = SLAB_BYTES;
    return AXF_OK;
}

const axf_plugin *axf_plugin_entry(const axf_host *host) {
    static const axf_plugin table = {
        AXF_PLUGIN_HEADER_FOR(1),
        .description = "the CPU, with OpenMP and vector instructions",
        .broadcast = run_task,
        .accumulate = run_task,
        .reduce = run_task,
        .scan = run_task,
        .scatter = run_task,
        .gather = run_task,
        .matmul = run_task,
        .sort = run_task,
        .describe = describe,
        .share = share_slabs,
        .count_threads = count_threads,
        .sliding_squares = slide_squares,
        .nonzero = list_nonzero,
        .put = put_at_indices,
    };
    if (examine_cpu(host) != AXF_OK || read_path_variable(host) != AXF_OK ||
        read_thread_variables(host) != AXF_OK)
        return NULL;
    watch_for_forks();
    return &table;
}
