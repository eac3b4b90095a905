/* Cuts the sliding squares of a matrix into runs of vectors: strips that are one vector wide or, where the rows are too
 * narrow for that, stretches of memory. */
#include "scan/squares.h"

#include "kernels/moments.h"
#include "system/cpu.h"
#include "system/parallel.h"
#include "term/tile.h"

enum {
    /* Fewer strips would waste too much in the last. */
    FEWEST_RAGGED_STRIPS = 4,
    VECTORS_IN_A_RUN = 1024,
    /* A run has at least this many results for each row that it shares with the next. */
    RESULTS_FOR_A_SHARED_ROW = 4,
    COST_OF_AN_ELEMENT = 32
};

struct cutting {
    const axf_sliding_task *task;
    int64_t strips, unit, rows; /* the rows of results in a run */
};

static void slide_runs(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct cutting *cut = shared;
    const axf_sliding_task *task = cut->task;
    const int64_t bytes = type_bytes(task->dtype), vector_bytes = cpu.kernels->vector_bytes;
    for (int64_t item = begin; item < end; item++) {
        const int64_t row = item / cut->strips * cut->rows, column = item % cut->strips * cut->unit;
        const int64_t offset = (row * task->columns + column) * bytes;
        cpu.kernels->slide_moments[type_number(task->dtype)](&(struct sliding_run){
            (const char *)task->x + offset, (char *)task->out + offset,
            cut->strips > 1 ? task->columns * bytes : vector_bytes,
            cut->strips > 1 ? task->columns - column : vector_bytes / bytes,
            min(cut->rows, task->rows - row) * cut->unit, cut->unit, task->width, scratch});
    }
}

axf_status slide_squares(const axf_context *context, const axf_sliding_task *task) {
    const int64_t bytes = type_bytes(task->dtype), lanes = cpu.kernels->vector_bytes / bytes;
    const bool has_strips = task->columns % lanes == 0 || task->columns >= FEWEST_RAGGED_STRIPS * lanes;
    struct cutting cut = {task, has_strips ? parts_in(task->columns, lanes) : 1,
                          has_strips ? lanes : task->columns};
    const int64_t most = max(VECTORS_IN_A_RUN * lanes / cut.unit, RESULTS_FOR_A_SHARED_ROW * task->width);
    cut.rows = parts_in(task->rows, parts_in(task->rows, most));
    const int64_t room = MOMENT_PLANES * moment_plane_bytes((cut.rows + task->width - 1) * cut.unit, bytes);
    context->host->log("cpu_omp: sliding squares in %s", has_strips ? "strips" : "stretches");
    return parallel_for(context, threads_for(task->rows * task->columns, COST_OF_AN_ELEMENT),
                        cut.strips * parts_in(task->rows, cut.rows), (size_t)room, slide_runs, &cut);
}
