/* Release 1's kernels with this release's kit, which works out the forks and the steps of ABI 1.1 too. */
#include <axfold/kit.h>

const axf_plugin *older_entry(const axf_host *host);
#define axf_plugin_entry older_entry
#include "../release_1/plugin.c" /* NOLINT(bugprone-suspicious-include) */
#undef axf_plugin_entry

static axf_status supports_all_but_fused(const axf_context *context, const axf_task *task) {
    return task->order == AXF_ORDER_FUSED ? AXF_UNSUPPORTED : supports(context, task);
}

const axf_plugin *axf_plugin_entry(const axf_host *host) {
    (void)host;
    static const axf_plugin table = {
        AXF_PLUGIN_HEADER_FOR(1), .description = "float32 on the host, at ABI 1.1",
        .broadcast = broadcast,   .accumulate = accumulate,
        .reduce = reduce,         .supports = supports_all_but_fused,
    };
    return &table;
}
