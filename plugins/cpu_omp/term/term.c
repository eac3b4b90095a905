#include "term/term.h"

#include "term/permute.h"

#include <axfold/kit/fold.h>
#include <axfold/kit/traits.h>

#include <stdlib.h>

/* Memory would stand idle while a slow step works on a slab that an earlier pass has brought into the cache. The next
 * slab most likely starts where a run of this one ends. */
static int64_t find_next_slab(const axf_task *task, struct range all) {
    bool is_slow = false;
    for (int32_t number = 0; number < task->step_count; number++)
        is_slow |=
            axf_step_is(axf_task_step_at(task, number)->op, AXF_LONG_FORMULA | AXF_AS_SLOW_AS_DIVIDING);
    if (!is_slow || task->x->kind != AXF_OPERAND_TENSOR || all.count < FEW_ELEMENTS)
        return 0;
    const struct place place = place_range(task->shape, task->x->strides, all);
    return place.run * place.stride * axf_element_bytes(task->x->dtype);
}

struct term term_of(const axf_task *task) {
    const struct range all = whole_range(task->shape, 0, task->rank);
    struct term term = {task, task->work_type, task->identity, task->identity,
                        fits_the_cache(all.count, axf_element_bytes(task->x->dtype))};
    if (task->flags & AXF_TASK_SKIP_NAN && (task->fold == AXF_FOLD_MIN || task->fold == AXF_FOLD_MAX)) {
        const axf_folding folding = axf_folding_of(task);
        term.skipped = axf_fold_skipped(&folding).value;
    }
    term.next_slab = term.is_cached ? find_next_slab(task, all) : 0;
    return term;
}

static int64_t bytes_read(const axf_operand *operand) {
    return operand && operand->kind == AXF_OPERAND_TENSOR ? axf_element_bytes(operand->dtype) : 0;
}

int64_t cost_of_term(const axf_task *task) {
    enum { COST_OF_A_FUNCTION = 16, COST_OF_DIVIDING = 4 };
    int64_t cost = task->x->kind == AXF_OPERAND_TENSOR ? bytes_read(task->x) : type_bytes(task->work_type);
    if (task->x->kind == AXF_OPERAND_UNIFORM || task->x->kind == AXF_OPERAND_NORMAL)
        cost += COST_OF_A_FUNCTION;
    for (int32_t number = 0; number < task->step_count; number++) {
        const axf_operand *a = axf_task_step_at(task, number)->a;
        const axf_op op = axf_task_step_at(task, number)->op;
        cost += a && a->kind == AXF_OPERAND_TENSOR && a->strides[task->rank - 1] ? bytes_read(a) - 1 : 0;
        cost += axf_step_is(op, AXF_LONG_FORMULA)          ? COST_OF_A_FUNCTION
                : axf_step_is(op, AXF_AS_SLOW_AS_DIVIDING) ? COST_OF_DIVIDING
                                                           : 1;
    }
    return cost + bytes_read(task->mask);
}

bool term_is_load(const axf_task *task) {
    return task->x->kind == AXF_OPERAND_TENSOR && task->step_count == 0 && !task->mask &&
           !(task->flags & AXF_TASK_SKIP_NAN);
}

/* ---- Operands ------------------------------------------------------------------------------------------ */

static int count_packed(const axf_task *task) {
    int count = 4; /* x, its random values or the mask, and `out` as a source and as the result */
    for (int number = 3; number < operand_count(task); number++)
        count += has_strides(operand_at(task, number));
    return count;
}

size_t evaluator_bytes(const axf_task *task) {
    return sizeof(struct evaluator) + (size_t)count_packed(task) * sizeof(struct packed);
}

struct evaluator *begin_evaluating(void *scratch, struct term term) {
    struct evaluator *evaluator = scratch;
    evaluator->term = term;
    for (int i = count_packed(term.task) - 1; i >= 0; i--)
        evaluator->packed[i].first_row = NULL;
    return evaluator;
}

void begin_tile(struct evaluator *evaluator, struct program *program, axf_dtype type,
                const struct tile *tile) {
    evaluator->packed_count = 0;
    begin_program(program, type, tile->rows.count, tile->columns.count);
}

static char *take_buffer(struct evaluator *evaluator) {
    struct packed *packed = &evaluator->packed[evaluator->packed_count++];
    packed->first_row = NULL;
    return packed->bytes;
}

static struct source pack_positions(struct evaluator *evaluator, const axf_operand *operand,
                                    const struct tile *tile) {
    const axf_task *task = evaluator->term.task;
    int64_t *rows = evaluator->offsets.rows, *columns = evaluator->offsets.runs;
    list_offsets(task->shape, operand->strides, tile->rows, 1, rows);
    list_offsets(task->shape, operand->strides, tile->columns, 1, columns);
    int64_t *const positions = (int64_t *)(void *)take_buffer(evaluator);
    for (int64_t row = 0, width = tile->columns.count; row < tile->rows.count; row++) {
        const uint64_t first = (uint64_t)operand->offset + (uint64_t)rows[row];
        for (int64_t column = 0; column < width; column++)
            positions[row * width + column] = (int64_t)(first + (uint64_t)columns[column]);
    }
    if (operand->kind == AXF_OPERAND_POSITION)
        return dense_source(AXF_INT64, positions, tile->columns.count);
    char *values = take_buffer(evaluator);
    cpu.kernels->draw(operand, task->work_type, positions, tile_size(tile), values);
    return dense_source(task->work_type, values, tile->columns.count);
}

static bool is_same_range(struct range a, struct range b) {
    return a.first_dimension == b.first_dimension && a.end_dimension == b.end_dimension &&
           a.start == b.start && a.count == b.count && !a.picks && !b.picks;
}

/* Where all rows are the same, so are those of the next tiles, most likely. */
static struct source pack_tensor(struct evaluator *evaluator, const axf_operand *tensor,
                                 const struct tile *tile) {
    const axf_task *task = evaluator->term.task;
    struct packed *packed = &evaluator->packed[evaluator->packed_count++];
    const struct place rows = place_range(task->shape, tensor->strides, tile->rows);
    const bool repeats = rows.stride == 0 && rows.head == tile->rows.count && rows.head > 1;
    if (!repeats || packed->first_row != address_in(tensor, rows.offset) ||
        packed->strides != tensor->strides || packed->dtype != tensor->dtype || packed->rows < rows.head ||
        !is_same_range(packed->columns, tile->columns)) {
        pack_tile(task->shape, tensor, tile, &evaluator->offsets, packed->bytes);
        packed->strides = tensor->strides;
        packed->dtype = tensor->dtype;
        packed->first_row = repeats ? address_in(tensor, rows.offset) : NULL;
        packed->rows = rows.head;
        packed->columns = tile->columns;
    }
    return dense_source(tensor->dtype, packed->bytes, tile->columns.count);
}

/* Of an operand that is the same along each row, or down each column, only one column or row is packed. That is for wide
 * tiles: a program takes narrow ones faster as one row. */
static struct source pack_distinct(struct evaluator *evaluator, const struct program *program,
                                   const axf_operand *tensor, const struct tile *tile) {
    const axf_task *task = evaluator->term.task;
    const bool is_wide =
        tile->rows.count > 1 && holds_a_block(program->type, tile->rows.count, tile->columns.count) &&
        tile->columns.count * axf_element_bytes(program->type) >= 2 * cpu.kernels->vector_bytes;
    const bool along = is_wide && is_constant(task->shape, tensor->strides, tile->columns),
               down = is_wide && !along && is_constant(task->shape, tensor->strides, tile->rows);
    if (!along && !down)
        return pack_tensor(evaluator, tensor, tile);
    const struct tile line = along ? (struct tile){part_of(tile->columns, 0, 1), tile->rows}
                                   : (struct tile){part_of(tile->rows, 0, 1), tile->columns};
    struct source source = pack_tensor(evaluator, tensor, &line);
    source.pitch = along ? source.stride : 0;
    source.stride = along ? 0 : source.stride;
    return source;
}

static bool view_tensor(const struct term *term, const axf_operand *tensor, const struct tile *tile,
                        struct source *view) {
    if (!view_source(term->task->shape, tensor, tile, view))
        return false;
    if (!term->is_cached)
        view->ahead = tile->next ? distance_to_next(term->task->shape, tensor, tile) : USUAL_DISTANCE;
    else if (tensor == term->task->x)
        view->ahead = term->next_slab;
    return true;
}

/* Short rows must have no gaps between them, so that the program takes them as one. */
static bool runs_fast(const struct program *program, const struct source *view) {
    return view->pitch == program->columns * view->stride ||
           holds_a_block(program->type, program->rows, program->columns);
}

/* With no evaluator, false where the operand would need packing. */
static bool bind_source(const struct term *term, struct evaluator *evaluator, struct program *program,
                        const axf_operand *operand, const struct tile *tile, struct source *source) {
    if (!operand)
        *source = NO_SOURCE;
    else if (operand->kind == AXF_OPERAND_IMMEDIATE)
        *source = constant_source(operand == term->task->divisor ? AXF_FLOAT64 : term->task->work_type,
                                  &operand->value);
    else if (operand->kind == AXF_OPERAND_STEP)
        *source = fork_source(program, (int)operand->offset);
    else if (operand->kind == AXF_OPERAND_TENSOR && view_tensor(term, operand, tile, source) &&
             (!evaluator || runs_fast(program, source)))
        return true;
    else if (!evaluator)
        return false;
    else if (operand->kind == AXF_OPERAND_TENSOR)
        *source = pack_distinct(evaluator, program, operand, tile);
    else
        *source = pack_positions(evaluator, operand, tile);
    return true;
}

struct source bind_operand(struct evaluator *evaluator, struct program *program, const axf_operand *operand,
                           const struct tile *tile) {
    struct source source;
    bind_source(&evaluator->term, evaluator, program, operand, tile, &source);
    return source;
}

/* ---- Terms --------------------------------------------------------------------------------------------- */

static bool bind_first_steps(const struct term *term, struct evaluator *evaluator, const struct tile *tile,
                             int32_t step_count, struct program *program) {
    const axf_task *task = term->task;
    if (!bind_source(term, evaluator, program, task->x, tile, &program->x))
        return false;
    for (; program->step_count < step_count; program->step_count++) {
        const axf_task_step *step = axf_task_step_at(task, program->step_count);
        const axf_operand *operands[] = {step->a, step->b};
        struct step *bound = &program->steps[program->step_count];
        bound->op = step->op;
        for (int i = 0; i < 2; i++) {
            struct source *source = i ? &bound->b : &bound->a;
            if (operands[i] == task->x && has_strides(task->x))
                *source = fork_source(program, 0);
            else if (!bind_source(term, evaluator, program, operands[i], tile, source))
                return false;
        }
    }
    return true;
}

static bool bind_whole_term(const struct term *term, struct evaluator *evaluator, const struct tile *tile,
                            struct program *program) {
    const axf_task *task = term->task;
    struct source mask;
    if (!bind_first_steps(term, evaluator, tile, task->step_count, program) ||
        !bind_source(term, evaluator, program, task->mask, tile, &mask))
        return false;
    const struct source skipped = constant_source(task->work_type, &term->skipped);
    if (task->flags & AXF_TASK_SKIP_NAN && task->nan_test_step < task->step_count)
        append_step(program, STEP_SKIP_NAN, fork_source(program, task->nan_test_step), skipped);
    else if (task->flags & AXF_TASK_SKIP_NAN && !axf_is_nan(task->work_type, term->skipped))
        append_step(program, STEP_REPLACE_NAN, skipped, NO_SOURCE);
    if (task->mask)
        append_step(program, AXF_KEEP, mask, constant_source(task->work_type, &term->masked));
    return true;
}

bool view_term(const struct term *term, const struct tile *tile, struct program *program) {
    begin_program(program, term->type, tile->rows.count, tile->columns.count);
    return bind_whole_term(term, NULL, tile, program);
}

void bind_steps(struct evaluator *evaluator, const struct tile *tile, int32_t step_count,
                struct program *program) {
    begin_tile(evaluator, program, evaluator->term.type, tile);
    bind_first_steps(&evaluator->term, evaluator, tile, step_count, program);
}

void bind_term(struct evaluator *evaluator, const struct tile *tile, struct program *program) {
    begin_tile(evaluator, program, evaluator->term.type, tile);
    bind_whole_term(&evaluator->term, evaluator, tile, program);
}

struct plane evaluate_program(struct evaluator *evaluator, struct program *program) {
    const struct source x = program->x,
                        values = dense_source(program->type, evaluator->values.bytes, program->columns);
    if (program->step_count == 0 && x.dtype == program->type && x.stride)
        return (struct plane){x.data, x.pitch};
    run_program(program, values);
    return (struct plane){values.data, values.pitch};
}

struct plane evaluate_term(struct evaluator *evaluator, const struct tile *tile) {
    struct program program;
    bind_term(evaluator, tile, &program);
    return evaluate_program(evaluator, &program);
}

struct plane evaluate_block(struct evaluator *evaluator, const struct tile *block, char *room) {
    const axf_task *task = evaluator->term.task;
    const int64_t bytes = type_bytes(task->work_type), capacity = tile_capacity(task->work_type);
    const struct plane plane = {room, block->columns.count * bytes};
    if (term_is_load(task) && task->x->dtype == task->work_type) {
        pack_tile(task->shape, task->x, block, &evaluator->offsets, room);
        return plane;
    }
    struct program program;
    /* Wide rows are read where they lie, as many at a time as lie evenly. */
    for (struct tile rest = *block, some = rest; holds_a_block(task->work_type, 1, block->columns.count);) {
        some.rows = part_of(rest.rows, 0, place_range(task->shape, task->x->strides, rest.rows).head);
        if (!view_term(&evaluator->term, &some, &program))
            break;
        const char *first = room + (rest.rows.start - block->rows.start) * plane.pitch;
        run_program(&program, plane_source(task->work_type, (struct plane){first, plane.pitch}));
        rest.rows = part_of(rest.rows, some.rows.count, rest.rows.count);
        if (rest.rows.count == 0)
            return plane;
    }
    /* A part keeps the whole of the side along which memory runs. */
    const bool runs_down = llabs(place_range(task->shape, task->x->strides, block->columns).stride) > 1 &&
                           block->rows.count * MAX_VECTOR_BYTES <= capacity;
    const struct tiling parts = cover_with_tiles(
        *block, runs_down ? capacity / block->rows.count & -MAX_VECTOR_BYTES : capacity, capacity);
    for (int64_t number = 0; number < parts.count; number++) {
        const struct tile part = tile_number(&parts, number);
        const int64_t at = (part.rows.start - block->rows.start) * plane.pitch +
                           (part.columns.start - block->columns.start) * bytes;
        bind_term(evaluator, &part, &program);
        run_program(&program, plane_source(task->work_type, (struct plane){room + at, plane.pitch}));
    }
    return plane;
}

const int64_t *evaluate_indices(struct evaluator *evaluator, const struct tile *tile) {
    struct program program;
    begin_tile(evaluator, &program, AXF_INT64, tile);
    program.x = bind_operand(evaluator, &program, evaluator->term.task->index, tile);
    run_program(&program, dense_source(AXF_INT64, evaluator->spare[2].bytes, tile->columns.count));
    return (const int64_t *)(const void *)evaluator->spare[2].bytes;
}

const uint32_t *evaluate_short_indices(struct evaluator *evaluator, const struct tile *tile) {
    const axf_operand *index = evaluator->term.task->index;
    struct program program;
    begin_tile(evaluator, &program, axf_element_bytes(index->dtype) > 4 ? AXF_INT64 : AXF_UINT32, tile);
    program.x = bind_operand(evaluator, &program, index, tile);
    const struct source copy = dense_source(AXF_UINT32, evaluator->spare[2].bytes, tile->columns.count);
    if (program.x.stride == copy.stride && program.x.pitch == copy.pitch &&
        program.x.data == tile_address(evaluator->term.task->shape, index, tile))
        return (const uint32_t *)(const void *)program.x.data;
    run_program(&program, copy);
    return (const uint32_t *)(const void *)copy.data;
}

void store_tile(struct evaluator *evaluator, struct program *program, const axf_operand *out,
                const struct tile *tile) {
    struct source target;
    if (view_tensor(&evaluator->term, out, tile, &target) && runs_fast(program, &target)) {
        run_program(program, target);
        return;
    }
    target = dense_source(out->dtype, take_buffer(evaluator), tile->columns.count);
    program->is_non_temporal = false;
    run_program(program, target);
    unpack_tile(evaluator->term.task->shape, out, tile, &evaluator->offsets, target.data);
}
