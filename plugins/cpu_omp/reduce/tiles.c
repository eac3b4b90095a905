/* Any task: the term is worked out a tile at a time in L1, and each tile is folded there. */
#include "reduce/pieces.h"
#include "reduce/plan.h"
#include "reduce/reduce.h"
#include "term/permute.h"

/* float32 holds integers of up to 16 bits, in twice the lanes of their working type. Only indices may come out. */
static bool searches_small_integers(const axf_task *task) {
    return axf_fold_finds_index(task->fold) && term_is_load(task) && task->out->dtype != AXF_STATE_PAIR &&
           axf_element_bytes(task->x->dtype) <= 2 && task->work_type == axf_working_type(task->x->dtype) &&
           !axf_is_float(task->work_type);
}

axf_status reduce_tiles(const axf_context *context, const struct layout *layout) {
    axf_task in_floats;
    struct layout of_floats;
    if (searches_small_integers(layout->task)) {
        in_floats = copy_of_task(layout->task);
        in_floats.work_type = AXF_FLOAT32;
        of_floats = layout_of(&in_floats);
        layout = &of_floats;
    }
    struct reduce_plan plan = plan_tiles(layout);
    plan.extra_cost = 3 * type_bytes(layout->task->work_type);
    return run_plan(context, &plan);
}
