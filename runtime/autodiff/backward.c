/* The order of a backward pass. */
#include "autodiff/locks.h"
#include "autodiff/pass.h"
#include "ops/folding.h"

/* Sums the leaf's gradient with the one it had, in the leaf's dtype. */
static void finish_leaf(call *self, pending *leaf) {
    axf_scope *temporaries = axf_scope_begin();
    axf_tensor *kept = node_gradient(leaf->node);
    leaf->has_kept = kept != NULL;
    if (kept)
        call_take(self, axf_accumulate(leaf->gradient, AXF_ADD, kept, NULL));
    if (call_ok(self) && leaf->gradient->dtype != leaf->node->dtype) {
        axf_tensor *rounded = call_take(self, axf_cast(leaf->gradient, leaf->node->dtype, NULL));
        if (call_ok(self)) {
            axf_free(leaf->gradient);
            leaf->gradient = axf_keep(rounded);
            rounded->is_detached = true;
        }
    }
    axf_scope_end(temporaries);
}

/* Leaves change all at once, and only if all goes well. Each entry is left with the gradient to free. */
static void update_leaves(call *self, pending *leaves) {
    leaves_lock();
    for (pending *leaf = leaves; leaf && call_ok(self); leaf = leaf->next_leaf)
        finish_leaf(self, leaf);
    tape_lock();
    for (pending *leaf = leaves; leaf && call_ok(self); leaf = leaf->next_leaf) {
        axf_tensor *kept = leaf->node->kept_gradient;
        /* Another thread has cleared it since the sum, which is as if this pass had come first. */
        if (leaf->has_kept && !kept)
            continue;
        leaf->node->kept_gradient = leaf->gradient;
        leaf->gradient = kept;
    }
    tape_unlock();
    leaves_unlock();
}

static void apply_rule(pass *self, const axf_tensor *gradient) {
    const job *work = &self->node->job;
    const rule own = self->node->record.rule;
    if (!call_ok(&self->call))
        return;
    self->call.device = work->device;
    self->gradient = gradient ? from_tensor(gradient, work->out.along) : NO_SOURCE;
    if (work->flags & AXF_TASK_SKIP_NAN)
        pass_check_unchanged(self, work);
    self->included = folding_included(&self->call, work);
    if (!own)
        call_refuse(&self->call, AXF_ERROR_GRADIENT, "%s has no gradient", self->node->name);
    else if (call_ok(&self->call))
        own(self);
}

/* Outlets are later than their operation, so all of them come before it. */
static void hand_to_operation(pass *self, pending *outlet) {
    node *operation_node = outlet->node->operation;
    pending *whole = pending_find(self->waiting, operation_node);
    whole = whole ? whole : pass_reach(self, operation_node, NULL);
    if (whole) {
        whole->of_outlets[outlet->node->result_number] = outlet->gradient;
        outlet->gradient = NULL;
    }
}

static bool takes_patches(const node *current) {
    return current->name && !current->operation &&
           (current->record.rule == view_gradient || current->record.rule == repeat_gradient);
}

static void visit(pass *self, pending *reached) {
    axf_scope *temporaries = axf_scope_begin();
    const node *current = self->node = reached->node;
    self->reached = reached;
    if (current->missed) {
        call_refuse(&self->call, AXF_ERROR_GRADIENT,
                    "%s used an untraced tensor of shape %s that may hold a traced result, written through "
                    "another handle; go on from that handle, or use axf_detach for a constant",
                    current->name, shape_text(current->missed->shape).text);
    } else if (!takes_patches(current)) {
        pass_make_whole(self, reached);
    }
    if (current->operation)
        hand_to_operation(self, reached);
    else if (current->name)
        apply_rule(self, current->outlet_count ? reached->of_outlets[0] : reached->gradient);
    axf_scope_end(temporaries);
}

/* Nodes run latest first, so each has its whole gradient by its turn. */
static void run_pass(pass *self) {
    pending *leaves = NULL;
    for (pending *reached; (reached = pending_take_latest(&self->waiting));) {
        if (call_ok(&self->call))
            visit(self, reached);
        if (reached->node->name) {
            pending_free(reached);
        } else {
            reached->next_leaf = leaves;
            leaves = reached;
        }
    }
    update_leaves(&self->call, leaves);
    while (leaves) {
        pending *next = leaves->next_leaf;
        pending_free(leaves);
        leaves = next;
    }
}

static const axf_tensor *first_gradient(call *self, const node *maker, const axf_tensor *result,
                                        source given) {
    const axf_dtype type = axf_working_type(result->dtype);
    if (maker->name && !maker->operation && maker->record.may_borrow && given.tensor &&
        given.tensor->dtype == type && tensor_is_row_major(given.tensor)) {
        axf_tensor *borrowed = call_take(self, tensor_alias(given.tensor));
        if (call_ok(self))
            borrowed->read_only = true;
        return borrowed;
    }
    job work;
    job_begin(&work, self->device, result->shape, type, given);
    return call_compute(self, &work, type).tensor;
}

static axf_status backward_from(pass *self, const axf_tensor *result, source gradient) {
    call *own = &self->call;
    node *maker = node_acquire(result);
    own->node = (trace *)maker; /* the call keeps the tape alive, whatever is written to `result` */
    if (!maker)
        call_refuse(own, AXF_ERROR_GRADIENT, "the result does not depend on a tensor from axf_trace");
    else if (!result->of_leaf && maker->result_version != result->storage->version)
        call_refuse(own, AXF_ERROR_GRADIENT, "the result of %s was changed in place", maker->name);
    if (!call_ok(own) || !maker)
        return call_end_status(own);
    self->waiting = NULL;
    pass_reach(self, maker, (axf_tensor *)first_gradient(own, maker, result, gradient));
    run_pass(self);
    return call_end_status(own);
}

axf_status axf_backward(const axf_tensor *loss) {
    pass self;
    call_begin(&self.call, __func__, NULL, 0);
    if (call_tensor(&self.call, loss) && shape_size(loss->shape) != 1)
        call_refuse(&self.call, AXF_ERROR_SHAPE, "a loss has one element, not shape %s",
                    shape_text(loss->shape).text);
    return call_ok(&self.call) ? backward_from(&self, loss, from_number(1)) : call_end_status(&self.call);
}

axf_status axf_backward_from(const axf_tensor *result, const axf_tensor *gradient) {
    pass self;
    call_begin(&self.call, __func__, NULL, 0);
    if (call_tensor(&self.call, result) && call_tensor(&self.call, gradient) &&
        !shape_equal(result->shape, gradient->shape))
        call_refuse(&self.call, AXF_ERROR_SHAPE, "the gradient has shape %s, and the result %s",
                    shape_text(gradient->shape).text, shape_text(result->shape).text);
    return call_ok(&self.call) ? backward_from(&self, result, from_tensor(gradient, ALL_AXES))
                               : call_end_status(&self.call);
}
