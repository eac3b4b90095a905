#include "autodiff/chain.h"

#include <math.h>

enum { BY_V, BY_A, BY_B };

/* What a step's derivatives are written in. */
typedef struct step_values {
    value v, a, b, y, g;
} step_values;

static value powi_derivative(expression *e, value v, value a, value g) {
    const source *exponent = &e->vertices[a].leaf;
    const double whole = axf_to_f64(exponent->type, exponent->value);
    return whole == 0 ? FLAT : MUL(MUL(OF(AXF_POWI, v, N(whole - 1)), a), g);
}

/* g·other / (own² + other²), with no square that could overflow, and 0 at the origin. */
static value atan2_derivative(expression *e, value own, value other, value g) {
    return KEEP(DIV(g, OF(AXF_FMA, DIV(own, other), own, other)), OF(AXF_LOGICAL_OR, own, other));
}

/* e^own / (e^own + e^other), which is a half for equal infinities too. */
static value share_of_exponentials(expression *e, value own, value other) {
    return OF(AXF_SIGMOID, KEEP(SUB(own, other), OF(AXF_NE, own, other)));
}

/* s·(1 - s) is even, and on the negative side nothing cancels. */
static value sigmoid_slope(expression *e, value v) {
    const value s = OF(AXF_SIGMOID, NEG(OF(AXF_ABS, v)));
    return MUL(SUB(N(1), s), s);
}

/* The second derivative of gelu: φ(v)·(2 - v²). */
static value gelu_curvature(expression *e, value v) {
    const value square = OF(AXF_SQUARE, v);
    return MUL(MUL(OF(AXF_EXP, MUL(square, N(-0.5))), SUB(N(2), square)), N(M_2_SQRTPI * M_SQRT1_2 / 2));
}

/* That of v·sigmoid(u), with u = linear·v + cubic·v³: sigmoid'(u)·(2u' + v·u'' - v·u'²·tanh(u / 2)). */
static value gelu_tanh_curvature(expression *e, value v) {
    const double linear = M_2_SQRTPI * M_SQRT2, cubic = 0.044715 * linear;
    const value square = OF(AXF_SQUARE, v), u = MUL(OF(AXF_FMA, square, N(cubic), N(linear)), v);
    const value bend = MUL(MUL(OF(AXF_SQUARE, OF(AXF_FMA, square, N(3 * cubic), N(linear))), v),
                           OF(AXF_TANH, MUL(u, N(0.5))));
    return MUL(SUB(OF(AXF_FMA, square, N(12 * cubic), N(2 * linear)), bend), sigmoid_slope(e, u));
}

/* From the table of steps. */
static value derivative(expression *e, axf_op op, int input, step_values of) {
    const value v = of.v, a = of.a, y = of.y, g = of.g;
    const bool first_wins = e->pass->node->record.ties == AXF_TIES_FIRST;
#define FIRST_THREE(by_v, by_a, by_b, ...)                                                                   \
    (input == BY_V ? (value)(by_v) : input == BY_A ? (value)(by_a) : (value)(by_b))
#define BY_INPUT(...) FIRST_THREE(__VA_ARGS__, FLAT, FLAT, FLAT)
#define DERIVATIVES(X, constant, number, name, operands, traits, minor, revision, meaning, on_floats,        \
                    on_integers, derivatives)                                                                \
    case constant: return (value)BY_INPUT derivatives;
    switch (g == FLAT ? 0 : op) {
        AXF_STEP_TABLE(DERIVATIVES, ) /* NOLINT(bugprone-branch-clone, misc-redundant-expression) */
    default: return FLAT;
    }
#undef DERIVATIVES
#undef BY_INPUT
#undef FIRST_THREE
}

static void gather(chain *self, int64_t count, value contribution) {
    expression *e = &self->formulas;
    value *total = &self->gradients[count];
    if (contribution != FLAT)
        *total = *total == FLAT ? contribution : ADD(*total, contribution);
}

static void give_to(chain *self, const source *operand, axf_op op, int input, step_values of) {
    expression *e = &self->formulas;
    if (source_is_fork(operand))
        gather(self, operand->value.i64, derivative(e, op, input, of));
    if (!wants_gradient(operand))
        return;
    expression_aim_at(e, operand);
    value gradient = derivative(e, op, input, of);
    if (input == BY_V) {
        gather(self, 0, gradient);
        gradient = self->gradients[0];
    }
    expression_give(e, operand, gradient);
}

static void pass_step(chain *self, int32_t at) {
    expression *e = &self->formulas;
    const job *term = &e->pass->node->job;
    const job_step *step = &term->steps[at];
    step_values of = {self->after[at], expression_operand(e, &step->a, self->after),
                      expression_operand(e, &step->b, self->after), self->after[at + 1],
                      self->gradients[at + 1]};
    if (of.g != FLAT && axf_step_is(step->op, AXF_HAS_TIES) && e->pass->node->record.ties == AXF_TIES_SPLIT)
        of.g = MUL(OF(AXF_SELECT, OF(AXF_EQ, of.v, of.a), N(0.5), N(1)), of.g);
    give_to(self, &step->b, step->op, BY_B, of);
    give_to(self, &step->a, step->op, BY_A, of);
    if (at == 0)
        give_to(self, &term->x, step->op, BY_V, of);
    else
        gather(self, at, derivative(e, step->op, BY_V, of));
}

expression *chain_begin(chain *self, pass *owner) {
    memset(self->gradients, 0, sizeof self->gradients);
    expression_begin(&self->formulas, owner);
    self->term = expression_term(&self->formulas, &owner->node->job, self->after);
    return &self->formulas;
}

void chain_last_formula(chain *self) {
    const job *term = &self->formulas.pass->node->job;
    if (term->step_count == 0)
        expression_aim_at(&self->formulas, &term->x);
}

void chain_end(chain *self, value gradient) {
    pass *owner = self->formulas.pass;
    const job *term = &owner->node->job;
    if (term->step_count == 0)
        expression_give(&self->formulas, &term->x, gradient);
    self->gradients[term->step_count] = gradient;
    for (int32_t at = term->step_count - 1; at >= 0 && call_ok(&owner->call); at--)
        pass_step(self, at);
}

void chain_from_job(pass *owner, job *gradient) {
    const job *term = &owner->node->job;
    if (term->step_count == 0 || !call_ok(&owner->call)) {
        pass_give(owner, &term->x, gradient);
        return;
    }
    chain back;
    value after[AXF_MAX_TASK_STEPS + 1];
    expression *e = chain_begin(&back, owner);
    chain_end(&back, expression_term(e, gradient, after));
}
