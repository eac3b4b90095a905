/* A scan in pieces. The subtrees that cover all the rows before a piece are the levels of its carry. */
#include "ops/carry.h"
#include "partial/partial.h"

static bool check_scannable(call *self, const form *own) {
    if (!form_can_scan(own))
        return call_refuse(self, AXF_ERROR_ARGUMENT,
                           "it needs the partial of a sum or prod over one axis, in tree order");
    return true;
}

static bool check_before(call *self, const axf_partial *before, const range *box) {
    const form *own = &before->form;
    const part_set *parts = before->parts;
    int axis = form_row_axis(own);
    range wanted[AXF_MAX_RANK];
    range rest = own->reverse ? (range){0, box[axis].end} : (range){box[axis].start, INT64_MAX};
    box_of_rows(wanted, own, own->reverse ? (range){rest.end, own->shape[axis]} : (range){0, rest.start});
    if (parts && parts->bounds[axis].start < rest.end && parts->bounds[axis].end > rest.start) {
        range extra[AXF_MAX_RANK];
        box_of_rows(extra, own, rest);
        box_intersect(extra, own, extra, parts->bounds);
        return call_refuse(self, AXF_ERROR_INDEX,
                           "the partial reaches into %s, and may hold only rows %s the piece",
                           box_text(own, extra).text, own->reverse ? "after" : "before");
    }
    return partial_check_holds(self, before, wanted);
}

axf_tensor *axf_partial_scan(const axf_partial *before, const axf_tensor *piece, int64_t offset,
                             const axf_options *options) {
    call self;
    range box[AXF_MAX_RANK];
    form own;
    job scan;
    findings found = {0};
    call_begin(&self, __func__, options, TAKES_WHERE | TAKES_MAP | TAKES_EXCLUSIVE);
    if (!partial_take(&self, before) || !before || !check_scannable(&self, &before->form) ||
        !partial_place_rows(&self, &before->form, piece, offset, box) ||
        !partial_settle(&self, before, piece, &own, &scan, &found) ||
        (shape_size(piece->shape) > 0 && !check_before(&self, before, box)))
        return call_end(&self);
    scan.kernel = AXF_KERNEL_SCAN;
    scan.flags |= self.options.exclusive ? AXF_TASK_EXCLUSIVE : 0;
    scan.out = call_result(&self, &scan, own.dtype);
    if (!call_ok(&self) || shape_size(piece->shape) == 0)
        return call_end(&self);
    partial_set_positions(&self, &own, box, &scan);
    const part *earlier = part_set_first(before->parts);
    if (!earlier) {
        call_run(&self, &scan);
        return call_end(&self);
    }
    carry so_far = {0};
    /* Integers have one state for all their rows. As the largest subtree, it lets the piece be cut anywhere. */
    for (const block *each = earlier->blocks[0]; each < earlier->blocks[0] + earlier->counts[0]; each++)
        carry_resume(&self, &so_far, &scan, each->states,
                     form_is_ordered(&own) ? each->count : (int64_t)1 << (CARRY_LEVELS - 1));
    carry_scan(&self, &so_far, &scan);
    carry_clear(&so_far);
    return call_end(&self);
}
