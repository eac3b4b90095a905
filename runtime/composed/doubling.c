#include "composed/doubling.h"

#include "backend/device.h"
#include "core/integers.h"
#include "plan/slabs.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* The current level, the windows so far, and room for the next merge. */
    BUFFERS = 3,
    /* A block's temporaries, in the device's slabs. A merge touches only some of them. */
    SLABS_IN_A_BLOCK = 3,
    /* It bounds them on a device that asks for no slabs. */
    LARGEST_BLOCK_BYTES = 256 << 20,
    /* Shorter runs of memory are slow to read. */
    SHORTEST_RUN_BYTES = 256,
    LINE_BYTES = 64,
    /* A block has at least this many results for each place that it shares with the next. */
    RESULTS_FOR_A_SHARED_PLACE = 2,
    /* Past this, room is better spent on columns. */
    WINDOWS_IN_A_TALL_BLOCK = 16
};

/* No memory holds a block of it. Only an axis of stride 0 is so long. */
static const int64_t WIDEST_WINDOW = (int64_t)1 << 48;

/* ---- The plan ------------------------------------------------------------------------------------------ */

typedef struct dimension {
    int64_t length;                 /* of the outputs */
    int64_t in_block;               /* the most outputs in one */
    int64_t strides[2 * MOST_ENDS]; /* of the inputs, and then of the outputs */
} dimension;

typedef struct plan {
    const doubling *work;
    axf_device *device;
    int rank, axis;
    dimension dimensions[AXF_MAX_TASK_RANK]; /* in the order of the first input's memory */
    int64_t input_length, before, window;
    axf_dtype count_dtype;
    int64_t plane_size; /* the elements in a block, with the places that its windows reach */
} plan;

/* Empty places behind the elements change no tree. Nor do those in front, in multiples of a power of two that is as
 * long as the axis: the elements then lie in the same two aligned subtrees. So no window need be much longer. */
static void shorten_window(plan *all, int64_t output_length) {
    const doubling *work = all->work;
    int64_t period = 1;
    while (!work->fold->ignores_order && period < min_of(all->input_length, 2 * WIDEST_WINDOW))
        period *= 2;
    const int64_t last = output_length - 1;
    all->before = work->before > last ? last + (work->before - last) % period : work->before;
    all->window = all->before + 1 + min_of(work->after, all->input_length - 1);
}

static dimension dimension_of(const doubling *work, int axis) {
    dimension made = {work->outputs[0]->shape.items[axis]};
    for (int end = 0; end < MOST_ENDS; end++) {
        made.strides[end] = work->inputs[end] ? work->inputs[end]->strides[axis] : 0;
        made.strides[MOST_ENDS + end] = work->outputs[end] ? work->outputs[end]->strides[axis] : 0;
    }
    return made;
}

static bool continues(const dimension *outer, const dimension *inner) {
    for (int end = 0; end < 2 * MOST_ENDS; end++) {
        int64_t whole = 0;
        if (__builtin_mul_overflow(inner->strides[end], inner->length, &whole) ||
            outer->strides[end] != whole)
            return false;
    }
    return true;
}

static void order_dimensions(plan *all) {
    const axf_tensor *x = all->work->inputs[0];
    int axes[AXF_MAX_TASK_RANK], count = 0;
    for (int axis = 0; axis < x->shape.count; axis++) {
        if (x->shape.items[axis] == 1 && axis != all->work->axis)
            continue;
        int at = count++;
        for (; at > 0 && llabs(x->strides[axes[at - 1]]) < llabs(x->strides[axis]); at--)
            axes[at] = axes[at - 1];
        axes[at] = axis;
    }
    all->axis = -1;
    for (int at = 0; at < count; at++) {
        dimension next = dimension_of(all->work, axes[at]);
        if (axes[at] == all->work->axis)
            all->axis = all->rank;
        else if (all->rank - 1 > all->axis && continues(&all->dimensions[all->rank - 1], &next))
            next.length *= all->dimensions[--all->rank].length;
        all->dimensions[all->rank++] = next;
    }
}

/* Counts are exact in any order, so they are added in the narrowest lanes that hold them. */
static axf_dtype dtype_to_count(int64_t most) {
    return most <= UINT8_MAX    ? AXF_UINT8
           : most <= UINT16_MAX ? AXF_UINT16
           : most < LONG_COUNT  ? AXF_INT32
                                : AXF_INT64;
}

static int64_t bytes_for_a_place(const plan *all) {
    const doubling *work = all->work;
    return BUFFERS * (work->counts ? dtype_bytes(all->count_dtype) : 0) +
           (BUFFERS * work->fold->part_count + MOST_SPARES) * dtype_bytes(work->work_type);
}

/* Gives a block about `room` elements of the dimensions first .. end-1, the innermost first. Returns how many. */
static int64_t take_dimensions(plan *all, int first, int end, int64_t room) {
    const int64_t line = LINE_BYTES / dtype_bytes(all->work->work_type);
    int64_t taken = 1;
    for (int at = end - 1; at >= first; at--) {
        dimension *each = &all->dimensions[at];
        each->in_block = ceil_div(each->length, ceil_div(each->length, max_of(room / taken, 1)));
        if (at == all->rank - 1 && each->in_block > line)
            each->in_block = min_of(ceil_div(each->in_block, line) * line, each->length);
        taken *= each->in_block;
    }
    return taken;
}

static int64_t cut_blocks(plan *all) {
    const int64_t slab = (int64_t)all->device->traits.slab_bytes;
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): an element has a byte at least */
    const int64_t room = (slab ? SLABS_IN_A_BLOCK * slab : LARGEST_BLOCK_BYTES) / bytes_for_a_place(all);
    dimension *along = &all->dimensions[all->axis];
    const int64_t shared = all->window - 1;
    const int64_t fewest = min_of(along->length, max_of(RESULTS_FOR_A_SHARED_PLACE * shared, 1));
    const int64_t element_bytes = dtype_bytes(all->work->work_type);
    /* Columns come first where the windows are short. Where they are long, fewer keep the block in the cache. */
    const int64_t run =
        room / (fewest + shared) < SHORTEST_RUN_BYTES / element_bytes
            ? max_of(room / (fewest + shared), LINE_BYTES / element_bytes)
            : max_of(room / min_of(along->length + shared, WINDOWS_IN_A_TALL_BLOCK * all->window),
                     SHORTEST_RUN_BYTES / element_bytes);
    const int64_t columns = take_dimensions(all, all->axis + 1, all->rank, run);
    along->in_block =
        ceil_div(along->length, ceil_div(along->length, max_of(room / columns - shared, fewest)));
    const int64_t line = columns * (along->in_block + shared);
    all->plane_size = line * take_dimensions(all, 0, all->axis, room / line);
    int64_t count = 1;
    for (int at = 0; at < all->rank; at++)
        count *= ceil_div(all->dimensions[at].length, all->dimensions[at].in_block);
    return count;
}

/* ---- One block ----------------------------------------------------------------------------------------- */

/* A block makes hundreds of views, so they are not handles: they borrow their storage, and last for one stage. */
enum { MOST_VIEWS = 3 * (1 + MOST_PARTS) + MOST_SPARES + MOST_ENDS };

typedef struct block {
    const plan *all;
    stage stage;
    subtrees buffers[BUFFERS];
    source spares[MOST_SPARES];
    int64_t start[AXF_MAX_TASK_RANK], length[AXF_MAX_TASK_RANK]; /* of its outputs */
    int64_t strides[AXF_MAX_TASK_RANK], size;                    /* of its planes */
    int64_t stage_shape[AXF_MAX_TASK_RANK], end_strides[MOST_ENDS][AXF_MAX_TASK_RANK];
    const int64_t *stage_strides;
    int view_count;
    axf_tensor views[MOST_VIEWS];
} block;

/* Subtrees that start so many places into the planes of a buffer. */
typedef struct level {
    subtrees planes;
    int buffer;
    int64_t first;
} level;

static source view_of(block *self, const axf_tensor *base, int64_t shift, const int64_t *strides) {
    axf_tensor *view = &self->views[self->view_count++];
    view->dtype = base->dtype;
    view->shape = self->stage.shape;
    view->strides = strides;
    view->storage = base->storage;
    view->offset = base->offset + shift * dtype_bytes(base->dtype);
    view->device = base->device;
    return from_tensor(view, ALL_AXES);
}

static source view_plane(block *self, source plane, int64_t first) {
    return plane.tensor
               ? view_of(self, plane.tensor, first * self->strides[self->all->axis], self->stage_strides)
               : plane;
}

static subtrees view_planes(block *self, const subtrees *planes, int64_t first) {
    subtrees views = {view_plane(self, planes->count, first)};
    for (int part = 0; part < self->all->work->fold->part_count; part++)
        views.of[part] = view_plane(self, planes->of[part], first);
    return views;
}

static void begin_stage(block *self, int rank, const int64_t *strides) {
    self->stage.shape = (axf_ints){self->stage_shape, rank};
    self->stage_strides = strides;
    self->view_count = 0;
    for (int spare = 0; spare < MOST_SPARES; spare++)
        self->stage.spares[spare] = view_plane(self, self->spares[spare], 0);
}

/* A stage on so many places of each line. */
static void begin_box(block *self, int64_t places) {
    memcpy(self->stage_shape, self->length, (size_t)self->all->rank * sizeof *self->length);
    self->stage_shape[self->all->axis] = places;
    begin_stage(self, self->all->rank, self->strides);
}

static void view_ends(block *self, const axf_tensor *const *ends, int first_end, int64_t first_place) {
    const plan *all = self->all;
    for (int end = 0; end < MOST_ENDS; end++) {
        int64_t shift = 0, *strides = self->end_strides[end];
        for (int at = 0; at < all->rank; at++) {
            strides[at] = all->dimensions[at].strides[first_end + end];
            shift += (at == all->axis ? first_place : self->start[at]) * strides[at];
        }
        self->stage.ends[end] = ends[end] ? view_of(self, ends[end], shift, strides) : NO_SOURCE;
    }
}

void stage_write(const stage *at, source to, source x, axf_op op, source a, source b) {
    job work;
    stage_begin(at, &work, x);
    if (op)
        job_step2(&work, op, a, b);
    call_run_into(at->call, to, &work);
}

static source whole_number(int64_t number) {
    return from_value(AXF_INT64, axf_value_i64(number));
}

/* In the type of x, and not in the stage's. */
static void count_with(const stage *at, source to, source x, axf_op op, source a) {
    stage own = *at;
    own.work_type = axf_working_type(source_dtype(&x));
    stage_write(&own, to, x, op, a, NO_SOURCE);
}

static void count_leaves(const stage *at, counting counts, source to) {
    const source x = at->ends[0];
    if (counts == COUNTS_PLACES)
        count_with(at, to, whole_number(1), 0, NO_SOURCE);
    else if (counts == COUNTS_NUMBERS)
        count_with(at, to, x, AXF_EQ, x);
    else
        count_with(at, to, x, AXF_NE, from_number(0));
}

static void leave_empty(block *self, const subtrees *planes, int64_t first, int64_t places) {
    if (places == 0)
        return;
    const window_fold *fold = self->all->work->fold;
    begin_box(self, places);
    const subtrees leaves = view_planes(self, planes, first);
    if (leaves.count.tensor)
        count_with(&self->stage, leaves.count, whole_number(0), 0, NO_SOURCE);
    for (int part = 0; part < fold->part_count; part++)
        if (leaves.of[part].tensor)
            stage_write(&self->stage, leaves.of[part], fold->empty[part], 0, NO_SOURCE, NO_SOURCE);
}

static level load_leaves(block *self) {
    const plan *all = self->all;
    const doubling *work = all->work;
    const int64_t places = self->length[all->axis] + all->window - 1,
                  origin = self->start[all->axis] - all->before;
    const int64_t first = min_of(max_of(-origin, 0), places);
    const int64_t end = max_of(min_of(all->input_length - origin, places), first);
    level leaves = {self->buffers[0]};
    if (work->counts == COUNTS_PLACES && end - first == places)
        leaves.planes.count = whole_number(1);
    if (end > first) {
        begin_box(self, end - first);
        view_ends(self, work->inputs, 0, origin + first);
        subtrees loaded = view_planes(self, &leaves.planes, first);
        if (work->fold->load)
            work->fold->load(&self->stage, &loaded);
        if (loaded.count.tensor)
            count_leaves(&self->stage, work->counts, loaded.count);
        for (int part = 0; part < work->fold->part_count; part++)
            if (!loaded.of[part].tensor)
                leaves.planes.of[part] = loaded.of[part];
    }
    leave_empty(self, &leaves.planes, 0, first);
    leave_empty(self, &leaves.planes, end, places - end);
    return leaves;
}

/* a ⊕ b, where b starts `gap` places later, at all but the last `spared` places of the block. The lines follow each
 * other in the planes, so that is one run of memory. Nodes that lie across two lines are never used. */
static level merge(block *self, const level *a, const level *b, int64_t gap, int64_t spared,
                   int kept_buffer) {
    static const int64_t unit_stride = 1;
    level merged = {0};
    while (merged.buffer == a->buffer || merged.buffer == b->buffer || merged.buffer == kept_buffer)
        merged.buffer++;
    merged.planes = self->buffers[merged.buffer];
    if (!a->planes.count.tensor)
        merged.planes.count = whole_number(a->planes.count.value.i64 + b->planes.count.value.i64);
    self->stage_shape[0] = self->size - spared * self->strides[self->all->axis];
    begin_stage(self, 1, &unit_stride);
    const subtrees to = view_planes(self, &merged.planes, 0), left = view_planes(self, &a->planes, a->first),
                   right = view_planes(self, &b->planes, b->first + gap);
    if (to.count.tensor)
        count_with(&self->stage, to.count, left.count, AXF_ADD, right.count);
    if (self->all->work->fold->merge)
        self->all->work->fold->merge(&self->stage, &to, &left, &right);
    return merged;
}

/* The subtree of each set bit of the window lies in front of those of the lower bits, which are joined first. */
static level fold_windows(block *self, level subtree) {
    const int64_t width = self->all->window;
    level tail = {.buffer = -1};
    for (int64_t span = 1;; span *= 2) {
        if (width & span) {
            level head = subtree;
            head.first = width & -2 * span;
            tail = tail.buffer < 0 ? head : merge(self, &head, &tail, 0, width - 1, -1);
        }
        if (span > width / 2)
            return tail;
        subtree = merge(self, &subtree, &subtree, span, 2 * span - 1, tail.buffer);
    }
}

static source slide(block *self, source leaves) {
    const plan *all = self->all;
    const source roots = self->buffers[1].of[0];
    self->stage_shape[1] = self->strides[all->axis];
    self->stage_shape[0] = self->size / self->stage_shape[1] - (all->window - 1);
    self->stage.shape = (axf_ints){self->stage_shape, 2};
    all->work->fold->slide(&self->stage, roots.tensor, leaves.tensor, all->window);
    return roots;
}

static void run_block(block *self, int64_t number) {
    const plan *all = self->all;
    self->size = 1;
    for (int at = all->rank - 1; at >= 0; at--) {
        const dimension *each = &all->dimensions[at];
        const int64_t pieces = ceil_div(each->length, each->in_block);
        self->start[at] = number % pieces * each->in_block;
        self->length[at] = min_of(each->in_block, each->length - self->start[at]);
        number /= pieces;
        self->strides[at] = self->size;
        self->size *= self->length[at] + (at == all->axis ? all->window - 1 : 0);
    }
    const level leaves = load_leaves(self);
    level windows = fold_windows(self, leaves);
    if (all->work->fold->slide)
        windows.planes.of[0] = slide(self, leaves.planes.of[0]);
    begin_box(self, self->length[all->axis]);
    view_ends(self, all->work->outputs, MOST_ENDS, self->start[all->axis]);
    const subtrees roots = view_planes(self, &windows.planes, 0);
    all->work->finish(&self->stage, &roots);
}

static source new_plane(call *self, const plan *all, axf_dtype dtype) {
    return from_tensor(call_new(self, dtype, AXF_SHAPE(all->plane_size)), ALL_AXES);
}

static axf_status run_blocks(const void *data, int64_t begin, int64_t end) {
    const plan *all = data;
    const doubling *work = all->work;
    call own;
    call_begin(&own, NULL, NULL, 0);
    own.device = all->device;
    block self = {all, {&own, work->data, .work_type = work->work_type}};
    for (subtrees *buffer = self.buffers; buffer < self.buffers + BUFFERS; buffer++) {
        buffer->count = work->counts ? new_plane(&own, all, all->count_dtype) : NO_SOURCE;
        for (int part = 0; part < work->fold->part_count; part++)
            buffer->of[part] = new_plane(&own, all, work->work_type);
    }
    for (int spare = 0; spare < MOST_SPARES; spare++)
        self.spares[spare] = new_plane(&own, all, work->work_type);
    for (int64_t number = begin; number < end && call_ok(&own); number++)
        run_block(&self, number);
    return call_end_status(&own);
}

void doubling_run(call *self, const doubling *work) {
    if (!call_ok(self) || shape_size(work->outputs[0]->shape) == 0)
        return;
    plan all = {work, self->device, .input_length = work->inputs[0]->shape.items[work->axis]};
    shorten_window(&all, work->outputs[0]->shape.items[work->axis]);
    if (all.window > WIDEST_WINDOW) {
        call_refuse(self, AXF_ERROR_MEMORY, "out of memory for windows of %" PRId64 " places", all.window);
        return;
    }
    all.count_dtype = dtype_to_count(min_of(all.window, all.input_length));
    order_dimensions(&all);
    const int64_t count = cut_blocks(&all);
    call_check(self, slabs_share(self->device, count, all.plane_size * dtype_bytes(work->work_type),
                                 run_blocks, &all));
}
