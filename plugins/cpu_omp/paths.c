#include "paths.h"

#include "elementwise/elementwise.h"
#include "elementwise/gather.h"
#include "matmul/matmul.h"
#include "reduce/reduce.h"
#include "scan/scan.h"
#include "scatter/scatter.h"
#include "sort/sort.h"

#include <axfold/kit/check.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    ELEMENTWISE = 1 << AXF_KERNEL_BROADCAST | 1 << AXF_KERNEL_ACCUMULATE,
    MATMUL = 1 << AXF_KERNEL_MATMUL,
    REDUCE = 1 << AXF_KERNEL_REDUCE | MATMUL,
    SCAN = 1 << AXF_KERNEL_SCAN,
    SCATTER = 1 << AXF_KERNEL_SCATTER,
    GATHER = 1 << AXF_KERNEL_GATHER,
    SORT = 1 << AXF_KERNEL_SORT,
    FUSED_ORDER =
        1 /* a reduce or matmul in that order is a kind of its own, with the bit that no kernel has */
};

/* A task takes the first path that suits it and does not answer "unsupported". The last path of each kernel has no
 * test, and takes any task. All give the same bits. docs/cpu.md has this table in words. */
static const struct path {
    const char *name;
    int kernels;
    bool (*suits)(const struct layout *layout);
    axf_status (*run)(const axf_context *context, const struct layout *layout);
} paths[] = {
    {"one_step", ELEMENTWISE, is_one_cached_step, write_one_step},
    {"direct", ELEMENTWISE, lies_along_rows, write_direct},
    {"transposed_step", ELEMENTWISE, is_one_transposed_step, write_transposed_step},
    {"packed", ELEMENTWISE, NULL, write_packed},

    {"blas", MATMUL, is_in_any_order, multiply_by_blas},
    {"windows", REDUCE | FUSED_ORDER, has_sliding_windows, reduce_windows},
    {"tiny_matrices", REDUCE | FUSED_ORDER, has_tiny_matrices, multiply_tiny_matrices},
    {"long_dots", FUSED_ORDER, has_long_dots, multiply_long_dots},
    {"few_rows", REDUCE | FUSED_ORDER, has_few_rows, multiply_few_rows},
    {"fused_panels", FUSED_ORDER, NULL, multiply_fused_panels},
    {"panels", REDUCE, reuses_both_factors, multiply_panels},

    {"small", REDUCE, is_small_and_plain, reduce_small},
    {"integers", REDUCE, has_narrow_integer_rows, reduce_integers},
    {"short_lines", REDUCE, has_short_transposed_lines, reduce_short_lines},
    {"transposed", REDUCE, has_transposed_groups, reduce_transposed},
    {"few_lines", REDUCE, has_few_long_lines, reduce_few_lines},
    {"extremes", REDUCE, has_plain_extremes_of_runs, reduce_extremes},
    {"short_runs", REDUCE, has_runs_within_a_vector, reduce_short_runs},
    {"listed", REDUCE, has_uneven_rows, reduce_listed},
    {"in_place", REDUCE, has_planes_in_place, reduce_in_place},
    {"interleaved", REDUCE, has_interleaved_runs, reduce_interleaved},
    {"runs", REDUCE, has_groups_of_runs, reduce_runs},
    {"compiled", REDUCE, has_a_compiled_kernel, reduce_compiled},
    {"registers", REDUCE, has_operands_in_place, reduce_in_registers},
    {"tiles", REDUCE, NULL, reduce_tiles},

    {"copy_and_scan", SCAN, scans_across_layouts, copy_and_scan},
    {"scan", SCAN, NULL, run_scan},

    {"counters", SCATTER, has_few_destinations, scatter_to_counters},
    {"sparse", SCATTER, has_sparse_sums, scatter_sparse},
    {"sorted", SCATTER, NULL, scatter_sorted},

    {"gather_rows", GATHER, gathers_whole_rows, gather_rows},
    {"gather_columns", GATHER, gathers_same_columns, gather_columns},
    {"gather", GATHER, NULL, gather_elements},

    {"sort_columns", SORT, has_many_short_groups, sort_side_by_side},
    {"sort_rows", SORT, NULL, sort_each_group},
};

enum { PATH_COUNT = sizeof paths / sizeof *paths };

static bool is_forbidden[PATH_COUNT];

axf_status run_task(const axf_context *context, const axf_task *task) {
    /* Every switch below relies on this. */
    if (!axf_task_is_known(context, task))
        return AXF_UNSUPPORTED;
    const struct layout layout = layout_of(task);
    const int kind = task->order == AXF_ORDER_FUSED ? FUSED_ORDER : 1 << task->kernel;
    axf_status status = AXF_UNSUPPORTED;
    for (const struct path *path = paths; path < paths + PATH_COUNT && status == AXF_UNSUPPORTED; path++) {
        if (!(path->kernels & kind) || (path->suits && (is_forbidden[path - paths] || !path->suits(&layout))))
            continue;
        status = path->run(context, &layout);
        if (status == AXF_OK)
            context->host->log("cpu_omp: path %s", path->name);
    }
    return status;
}

static axf_status refuse_name(const axf_host *host, const char *name, size_t length) {
    char names[512];
    size_t used = 0;
    for (int i = 0; i < PATH_COUNT && used < sizeof names; i++)
        used += (size_t)snprintf(names + used, sizeof names - used, " %s", paths[i].name);
    return host->fail(AXF_ERROR_PLUGIN, "AXFOLD_PATHS names \"%.*s\", but the paths are:%s", (int)length,
                      name, names);
}

axf_status read_path_variable(const axf_host *host) {
    bool is_wanted[PATH_COUNT] = {false};
    int wanted_kernels = 0;
    memset(is_forbidden, 0, sizeof is_forbidden);
    const char *name = getenv("AXFOLD_PATHS");
    for (size_t length; name && *(name += strspn(name, ", ")); name += length) {
        const bool forbids = *name == '-';
        name += forbids;
        length = strcspn(name, ", ");
        int i = 0;
        while (i < PATH_COUNT && (strncmp(paths[i].name, name, length) != 0 || paths[i].name[length]))
            i++;
        if (i == PATH_COUNT)
            return refuse_name(host, name, length);
        if (forbids && !paths[i].suits)
            return host->fail(AXF_ERROR_PLUGIN,
                              "AXFOLD_PATHS forbids \"%s\", which takes the tasks that no other path can",
                              paths[i].name);
        (forbids ? is_forbidden : is_wanted)[i] = true;
        wanted_kernels |= forbids ? 0 : paths[i].kernels;
    }
    for (int i = 0; i < PATH_COUNT; i++)
        is_forbidden[i] |= !is_wanted[i] && paths[i].kernels & wanted_kernels &&
                           (paths[i].kernels & ~(wanted_kernels | FUSED_ORDER)) == 0;
    return AXF_OK;
}
