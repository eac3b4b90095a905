/* Runs a formula, a cache-sized slab at a time. Plugins are fast on rows with no gaps, so the parts of each input are
 * first split into two planes, and those of the result joined at the end:
 *
 *     re im re im ..   ->   re re ..   ->   terms, from planes to planes   ->   re im re im ..
 *                           im im ..
 *
 * A value with one use is a step in the term of its user. Any other is a term of its own, and is kept in a plane. */
#include "backend/device.h"
#include "backend/memory.h"
#include "complex/formula.h"
#include "plan/overlap.h"
#include "plan/slabs.h"
#include "plan/space.h"

enum {
    /* Elements of a slab: where the planes stay in L2, and on a device that asks for no slabs. */
    CACHED_SLAB = 1 << 12,
    LARGE_SLAB = 1 << 21,
    /* Fewer elements do not pay for the job that splits them. */
    FEWEST_TO_SPLIT = 64,
    /* Between planes, so that they fall in different sets of the cache. */
    PLANE_GAP_BYTES = 192,
    /* The first two are the result's, and two for each input follow. */
    MOST_PLANES = 64,
    IN_A_TERM = -1
};

typedef struct schedule {
    const formula *f;
    const axf_tensor *out;
    int16_t plane_of[MOST_VALUES]; /* or IN_A_TERM */
    int plane_count;
    space space; /* track 0 is `out`, and track 1 + i input i */
    int cut;     /* the dimensions after this one are whole in each slab, and those before it have length 1 */
    int64_t length, pieces,
        pitch; /* of a slab along `cut`, how many make the whole, and the bytes of a plane */
} schedule;

/* ---- From values to terms ------------------------------------------------------------------------------ */

static bool is_inlined(const schedule *plan, value which) {
    return plan->f->vertices[which].op && plan->plane_of[which] == IN_A_TERM;
}

/* The steps of a value's term: each operand that is computed there takes one more, which loads what comes next. */
static int steps_of(const schedule *plan, const int *steps, const vertex *own) {
    int count = 1;
    for (int at = 0; at < 3; at++)
        count += is_inlined(plan, own->inputs[at]) ? steps[own->inputs[at]] + (at > 0) : 0;
    return count;
}

/* Marks the values that are kept, with plane 0. */
static void cut_into_terms(schedule *plan) {
    const formula *f = plan->f;
    int uses[MOST_VALUES] = {0}, steps[MOST_VALUES];
    uses[f->result.re]++;
    uses[f->result.im]++;
    for (int at = f->count - 1; at > 0; at--)
        for (int input = 0; input < 3 && uses[at]; input++)
            uses[f->vertices[at].inputs[input]]++;
    for (int at = 0; at < f->count; at++) {
        const vertex *own = &f->vertices[at];
        plan->plane_of[at] = own->op && uses[at] > 1 ? 0 : IN_A_TERM;
        steps[at] = own->op && uses[at] ? steps_of(plan, steps, own) : 0;
        for (int input = 2; input >= 0 && steps[at] > AXF_MAX_TASK_STEPS; input--) {
            if (is_inlined(plan, own->inputs[input]))
                plan->plane_of[own->inputs[input]] = 0;
            steps[at] = steps_of(plan, steps, own);
        }
    }
}

/* A plane is free again after the last term that reads it. The result's terms come last of all. */
static bool assign_planes(schedule *plan) {
    const formula *f = plan->f;
    int read_by[MOST_VALUES] = {0}, busy_until[MOST_PLANES] = {0};
    read_by[f->result.re] = read_by[f->result.im] = f->count;
    for (int at = f->count - 1; at > 0; at--) {
        const int term = plan->plane_of[at] == IN_A_TERM ? read_by[at] : at;
        for (int input = 0; input < 3; input++) {
            int *last = &read_by[f->vertices[at].inputs[input]];
            *last = term > *last ? term : *last;
        }
    }
    plan->plane_count = 2 + 2 * f->input_count;
    for (int at = 1; at < f->count; at++) {
        if (plan->plane_of[at] == IN_A_TERM)
            continue;
        int plane = 2 + 2 * f->input_count;
        while (plane < MOST_PLANES && busy_until[plane] >= at)
            plane++;
        if (plane == MOST_PLANES)
            return false;
        plan->plane_of[at] = (int16_t)plane;
        busy_until[plane] = read_by[at];
        plan->plane_count = plane < plan->plane_count ? plan->plane_count : plane + 1;
    }
    return true;
}

/* ---- One slab ------------------------------------------------------------------------------------------ */

typedef struct slab {
    const schedule *plan;
    const axf_tensor *memory; /* of the planes */
    dimensions shape;
    int64_t dense[AXF_MAX_TASK_RANK];
    axf_tensor planes[MOST_PLANES];
    borrowed_view strided[MOST_INPUTS][2];
    const axf_tensor *parts[MOST_INPUTS][2];
} slab;

static const axf_tensor *lay_plane(slab *own, int number, axf_dtype dtype) {
    return tensor_borrow(&own->planes[number], own->memory, dtype, number * own->plan->pitch,
                         list_of(&own->shape), own->dense);
}

static source source_of(const slab *own, value which) {
    const vertex *leaf = &own->plan->f->vertices[which];
    if (leaf->op)
        return from_tensor(&own->planes[own->plan->plane_of[which]], ALL_AXES);
    if (leaf->input)
        return from_tensor(own->parts[leaf->input - 1][leaf->part], ALL_AXES);
    return which == ABSENT ? NO_SOURCE : from_number(leaf->number);
}

static void write_steps(const slab *own, job *work, value which);

/* Makes it the term's running value. */
static void write_value(const slab *own, job *work, value which) {
    if (is_inlined(own->plan, which))
        write_steps(own, work, which);
    else if (work->x.kind)
        job_step1(work, AXF_COPY, source_of(own, which));
    else
        work->x = source_of(own, which);
}

static source write_operand(const slab *own, job *work, value which) {
    if (!is_inlined(own->plan, which))
        return source_of(own, which);
    write_steps(own, work, which);
    return from_fork(work->step_count);
}

static void write_steps(const slab *own, job *work, value which) {
    const vertex *step = &own->plan->f->vertices[which];
    const source b = write_operand(own, work, step->inputs[2]);
    const source a = write_operand(own, work, step->inputs[1]);
    write_value(own, work, step->inputs[0]);
    job_step2(work, step->op, a, b);
}

static axf_status run_term(const slab *own, const axf_tensor *out, value which,
                           void (*write)(const slab *, job *, value)) {
    job work;
    job_begin(&work, out->device, out->shape, own->plan->f->work_type, NO_SOURCE);
    work.out = from_tensor(out, ALL_AXES);
    write(own, &work, which);
    return job_run(&work);
}

/* Copies between the parts of z and two planes. */
static axf_status move_parts(slab *own, const axf_tensor *z, int plane, bool splits) {
    borrowed_view view;
    const axf_tensor *pairs = borrow_pairs(&view, z);
    own->dense[own->shape.count] = own->plan->pitch / dtype_bytes(pairs->dtype);
    axf_tensor planes;
    tensor_borrow(&planes, own->memory, pairs->dtype, plane * own->plan->pitch, pairs->shape, own->dense);
    job work;
    job_begin(&work, z->device, pairs->shape, pairs->dtype, from_tensor(splits ? pairs : &planes, ALL_AXES));
    work.out = from_tensor(splits ? &planes : pairs, ALL_AXES);
    return job_run(&work);
}

/* The part of a track's tensor that slab `number` covers. */
static const axf_tensor *place(axf_tensor *view, const slab *own, const axf_tensor *whole, int operand,
                               int64_t number) {
    const schedule *plan = own->plan;
    const int64_t *strides = plan->space.tracks[operand].strides;
    int64_t shift =
        plan->space.tracks[operand].start + number % plan->pieces * plan->length * strides[plan->cut];
    number /= plan->pieces;
    for (int axis = plan->cut - 1; axis >= 0; number /= plan->space.shape[axis--])
        shift += number % plan->space.shape[axis] * strides[axis];
    return tensor_borrow(view, whole, whole->dtype, shift * dtype_bytes(whole->dtype), list_of(&own->shape),
                         strides + plan->cut);
}

static axf_status take_input(slab *own, int input, const axf_tensor *z) {
    own->parts[input][0] = z;
    if (!axf_is_complex(z->dtype))
        return AXF_OK;
    const bool splits = shape_size(z->shape) >= FEWEST_TO_SPLIT && (z->shape.count > 1 || z->strides[0] != 0);
    const int plane = 2 + 2 * input;
    for (int part = 0; part < 2; part++)
        own->parts[input][part] = splits ? lay_plane(own, plane + part, dtype_part(z->dtype))
                                         : borrow_part(&own->strided[input][part], z, part);
    return splits ? move_parts(own, z, plane, true) : AXF_OK;
}

static axf_status run_slab(slab *own, int64_t number) {
    const schedule *plan = own->plan;
    const formula *f = plan->f;
    const int64_t left = plan->space.shape[plan->cut] - number % plan->pieces * plan->length;
    own->shape.items[0] = left < plan->length ? left : plan->length;
    axf_status status = AXF_OK;
    axf_tensor inputs[MOST_INPUTS], out;
    for (int at = 0; at < f->input_count && status == AXF_OK; at++)
        status = take_input(own, at, place(&inputs[at], own, f->inputs[at].tensor, 1 + at, number));
    for (value at = 1; at < f->count && status == AXF_OK; at++)
        if (plan->plane_of[at] != IN_A_TERM)
            status = run_term(own, lay_plane(own, plan->plane_of[at], f->work_type), at, write_steps);
    place(&out, own, plan->out, 0, number);
    if (!f->result.im)
        return status == AXF_OK ? run_term(own, &out, f->result.re, write_value) : status;
    for (int part = 0; part < 2 && status == AXF_OK; part++)
        status = run_term(own, lay_plane(own, part, dtype_part(out.dtype)),
                          part ? f->result.im : f->result.re, write_value);
    return status == AXF_OK ? move_parts(own, &out, 0, false) : status;
}

static axf_status run_slabs(const void *data, int64_t begin, int64_t end) {
    slab own;
    const schedule *plan = own.plan = data;
    dimensions_set(&own.shape, (axf_ints){plan->space.shape + plan->cut, plan->space.rank - plan->cut});
    strides_row_major(own.dense, list_of(&own.shape), ALL_AXES);
    axf_tensor *memory =
        memory_new_tensor(plan->out->device, AXF_UINT8, AXF_SHAPE(plan->plane_count * plan->pitch));
    own.memory = memory;
    axf_status status = axf_status_of(memory);
    for (int64_t number = begin; number < end && status == AXF_OK; number++)
        status = run_slab(&own, number);
    axf_free(memory);
    return status;
}

/* ---- The whole ----------------------------------------------------------------------------------------- */

static axf_status run_schedule(schedule *plan, const job *frame) {
    space_plan(&plan->space, frame);
    const int64_t *shape = plan->space.shape;
    const int64_t capacity = frame->device->traits.slab_bytes ? CACHED_SLAB : LARGE_SLAB;
    int64_t inner = 1;
    for (plan->cut = plan->space.rank - 1; plan->cut > 0 && inner * shape[plan->cut] <= capacity; plan->cut--)
        inner *= shape[plan->cut];
    plan->length = capacity / inner < shape[plan->cut] ? capacity / inner : shape[plan->cut];
    plan->pieces = (shape[plan->cut] + plan->length - 1) / plan->length;
    const bool is_narrow = plan->f->work_type == AXF_FLOAT32 && plan->out->dtype != AXF_COMPLEX128;
    const int64_t bytes = plan->length * inner * dtype_bytes(is_narrow ? AXF_FLOAT32 : AXF_FLOAT64);
    plan->pitch = (bytes + 63) / 64 * 64 + PLANE_GAP_BYTES;
    return slabs_share(frame->device, plan->pieces * shape_size((axf_ints){shape, plan->cut}),
                       plan->plane_count * plan->pitch, run_slabs, plan);
}

void formula_evaluate(call *self, const formula *f, const axf_tensor *out) {
    if (!call_ok(self) || shape_size(out->shape) == 0)
        return;
    job frame;
    job_begin(&frame, self->device, out->shape, f->work_type, from_number(0));
    frame.out = from_tensor(out, ALL_AXES);
    for (int at = 0; at < f->input_count; at++)
        job_step1(&frame, AXF_COPY, f->inputs[at]);
    const bool overlaps = job_reads_out(&frame, true);
    schedule plan;
    plan.f = f;
    plan.out = frame.out.tensor = overlaps ? call_new(self, out->dtype, out->shape) : out;
    cut_into_terms(&plan);
    if (f->count == MOST_VALUES || !assign_planes(&plan))
        call_refuse(self, AXF_ERROR_ARGUMENT, "a formula needs more than %d values or %d planes", MOST_VALUES,
                    MOST_PLANES);
    if (!call_ok(self) || !call_check(self, run_schedule(&plan, &frame)) || !overlaps)
        return;
    job_begin(&frame, self->device, out->shape, axf_working_type(out->dtype), frame.out);
    call_run_into(self, from_tensor(out, ALL_AXES), &frame);
    axf_free((axf_tensor *)plan.out);
}
