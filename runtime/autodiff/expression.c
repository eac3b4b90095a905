#include "autodiff/expression.h"

void expression_begin(expression *e, pass *owner) {
    e->pass = owner;
    e->type = owner->node->job.work_type;
    e->vertices[FLAT] = (vertex){.leaf = from_number(0)};
    e->count = 1;
}

static bool is_same(const vertex *a, const vertex *b) {
    if (a->op || b->op)
        return a->op == b->op && a->type == b->type && memcmp(a->inputs, b->inputs, sizeof a->inputs) == 0;
    return memcmp(&a->leaf, &b->leaf, sizeof a->leaf) == 0;
}

static value intern(expression *e, vertex wanted) {
    for (value known = 1; known < e->count; known++)
        if (is_same(&e->vertices[known], &wanted))
            return known;
    if (e->count == MOST_VALUES) {
        call_refuse(&e->pass->call, AXF_ERROR_GRADIENT, "the gradient of %s has more than %d values",
                    e->pass->node->name, MOST_VALUES);
        return FLAT;
    }
    e->vertices[e->count] = wanted;
    return e->count++;
}

value expression_leaf(expression *e, source leaf) {
    return intern(e, (vertex){.leaf = leaf});
}

value expression_step(expression *e, axf_op op, const value inputs[3]) {
    return intern(e, (vertex){op, e->type, {inputs[0], inputs[1], inputs[2]}});
}

value expression_operand(expression *e, const source *operand, const value *after) {
    if (source_is_fork(operand))
        return after[operand->value.i64];
    return operand->kind ? expression_leaf(e, *operand) : FLAT;
}

value expression_term(expression *e, const job *term, value after[AXF_MAX_TASK_STEPS + 1]) {
    after[0] = expression_leaf(e, term->x);
    for (int32_t at = 0; at < term->step_count; at++) {
        const job_step *step = &term->steps[at];
        const value a = expression_operand(e, &step->a, after), b = expression_operand(e, &step->b, after);
        after[at + 1] = step->op == AXF_COPY ? a : OF(step->op, after[at], a, b);
    }
    return after[term->step_count];
}

/* ---- From a graph to a term ---------------------------------------------------------------------------- */

typedef struct writer {
    expression *e;
    job *work;
    value running;                       /* what the term has so far, or FLAT before its x */
    value foreign;                       /* a step that works in another type than the job, or FLAT */
    value after[AXF_MAX_TASK_STEPS + 1]; /* what each of its steps gave */
} writer;

/* The step that gives the same with v and a exchanged, or 0. */
static axf_op mirror_of(axf_op op) {
    static const axf_op pairs[][2] = {{AXF_ADD, AXF_ADD},  {AXF_MUL, AXF_MUL},  {AXF_EQ, AXF_EQ},
                                      {AXF_NE, AXF_NE},    {AXF_SUB, AXF_RSUB}, {AXF_DIV, AXF_RDIV},
                                      {AXF_POW, AXF_RPOW}, {AXF_LT, AXF_GT},    {AXF_LE, AXF_GE}};
    for (size_t at = 0; at < sizeof pairs / sizeof *pairs; at++)
        if (pairs[at][0] == op || pairs[at][1] == op)
            return pairs[at][pairs[at][0] == op];
    return 0;
}

/* Absent for a step that the term does not have yet. */
static source source_of(const writer *self, value wanted) {
    const source *leaf = &self->e->vertices[wanted].leaf;
    for (int32_t count = 1; !leaf->kind && count <= self->work->step_count; count++)
        if (self->after[count] == wanted)
            return from_fork(count);
    return *leaf;
}

static void append(writer *self, value result, axf_op op, source a, source b) {
    job_step2(self->work, op, a, b);
    self->after[self->work->step_count] = self->running = result;
}

static void make_running(writer *self, value wanted) {
    if (!self->work->x.kind)
        self->work->x = source_of(self, self->running = wanted);
    else if (self->running != wanted)
        append(self, wanted, AXF_COPY, source_of(self, wanted), NO_SOURCE);
}

/* Operands come first and v last, so that a chain needs no fork. False once the term is full, or meets another type. */
static bool write_steps(writer *self, value wanted) {
    const vertex *step = &self->e->vertices[wanted];
    if (source_of(self, wanted).kind)
        return true;
    if (step->type != self->work->work_type) {
        self->foreign = wanted;
        return false;
    }
    const int32_t operands = axf_traits_of_step(step->op)->operands;
    for (int32_t input = operands; input >= 0; input--)
        if (!write_steps(self, step->inputs[input]))
            return false;
    const bool is_mirrored = self->work->x.kind && self->running == step->inputs[1] && mirror_of(step->op);
    make_running(self, step->inputs[is_mirrored]);
    append(self, wanted, is_mirrored ? mirror_of(step->op) : step->op,
           operands > 0 ? source_of(self, step->inputs[!is_mirrored]) : NO_SOURCE,
           operands > 1 ? source_of(self, step->inputs[2]) : NO_SOURCE);
    return self->work->step_count < AXF_MAX_TASK_STEPS;
}

static bool write_term(writer *self, value root, axf_dtype type) {
    pass_begin(self->e->pass, self->work, NO_SOURCE);
    self->work->work_type = type;
    self->running = self->foreign = FLAT;
    if (!write_steps(self, root))
        return false;
    make_running(self, root);
    return true;
}

/* Of a step's inputs that are not in memory, the latest, which is most often the one with most behind it. */
static value latest_input(const expression *e, value root) {
    value latest = FLAT;
    for (int input = 0; input < 3; input++) {
        const value each = e->vertices[root].inputs[input];
        latest = each > latest && !e->vertices[each].leaf.kind ? each : latest;
    }
    return latest;
}

/* Begins a broadcast job of `root`, in the expression's type, with room for one more step. FLAT gives zeros. */
static void expression_job(expression *e, value root, job *work) {
    writer self = {.e = e, .work = work};
    while (!write_term(&self, root, e->type) && call_ok(&e->pass->call)) {
        /* Write out the first value on the way down that fits a term of its own, and try again. */
        value part = root;
        do
            part = self.foreign ? self.foreign : latest_input(e, part);
        while (!write_term(&self, part, e->vertices[part].type));
        e->vertices[part].leaf = pass_compute(e->pass, work, work->work_type);
    }
}

void expression_aim_at(expression *e, const source *operand) {
    e->type = pass_giving_type(e->pass, operand, e->pass->node->job.work_type);
}

void expression_give(expression *e, const source *operand, value root) {
    if (wants_gradient(operand)) {
        job work;
        expression_job(e, root, &work);
        pass_give(e->pass, operand, &work);
    }
    e->type = e->pass->node->job.work_type;
}

value expression_group_sum(expression *e, value root) {
    job work;
    expression_job(e, root, &work);
    job_reduce(&work, AXF_FOLD_SUM);
    work.mask = e->pass->included;
    return expression_leaf(e, pass_compute(e->pass, &work, e->type));
}
