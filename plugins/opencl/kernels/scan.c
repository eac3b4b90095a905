#include "kernels/blocks.h"
#include "kernels/kernels.h"

enum { LONGEST_RUN = 64 };

static axf_status run_phase(launch *self, int32_t phase, int64_t parts, int64_t elements_each) {
    self->frame.phase = phase;
    cover(self, parts, log_lanes_for(self, parts), elements_each);
    return launch_run(self);
}

/* The Fenwick tree has an entry for each part but the last. `extent` is their number. */
static axf_status build_tree(launch *self, int64_t entries) {
    frame *own = &self->frame;
    own->extent = entries;
    axf_status status = launch_take_scratch(self, 0, own->outer_count * entries, node_bytes(self));
    if (status == AXF_OK)
        status = run_phase(self, SCAN_SUMS, entries, own->span);
    for (own->reach = 1; status == AXF_OK && 2 * own->reach <= entries; own->reach <<= LOG_FAN)
        status = run_phase(self, SCAN_CLIMB, divide_up(entries, own->reach << LOG_FAN), 1 << LOG_FAN);
    return status;
}

axf_status run_scan(const request *from, const axf_task *task) {
    launch self;
    launch_begin(&self, from, task, SHAPE_SCAN, source_of(task));
    frame *own = &self.frame;
    choose_blocks(&self, OUT, LONGEST_RUN);
    own->span = choose_span(&self, self.key.run);
    const int64_t parts = divide_up(own->count, own->span);
    axf_status status = parts > 1 ? build_tree(&self, parts - 1) : AXF_OK;
    if (status == AXF_OK)
        status = run_phase(&self, SCAN_FINISH, parts, least(own->span, own->count));
    return launch_end(&self, status);
}
