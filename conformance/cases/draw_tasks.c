/* The cases of the kernels. Each section walks a table of what must all be covered, and draws the rest. */
#include "cases/draft.h"

#include <axfold/kit/traits.h>

#include <stdlib.h>

static const int64_t joins[] = {AXF_ADD, AXF_SUB, AXF_MUL, AXF_MIN, AXF_MAX, AXF_EQ};

/* False in a plain case, and else true once in `times`. */
static bool seldom(draft *self, int64_t times) {
    return !self->plain && one_in(&self->random, times);
}

static void begin_task(draft *self, int64_t kind, int64_t fold) {
    test_case *test = self->test;
    bool has_group = kind >= AXF_KERNEL_REDUCE;
    test->kind = kind;
    test->fold = fold;
    draw_shape(self, draw_rank(self, kind == AXF_KERNEL_MATMUL ? 3 : 1 + has_group));
    int64_t rank = test->shape.count;
    test->group = kind == AXF_KERNEL_REDUCE && !self->plain ? between(&self->random, 1, rank - 1) : has_group;
    if (!self->fills)
        test->fence = ONE_OF(&self->random, 0, 0, 0, 0, 0, FENCE_END, FENCE_END, FENCE_START);
}

static void draw_x(draft *self, int64_t dtype) {
    test_case *test = self->test;
    test->work = working_type(seldom(self, 6) ? draw_dtype(self) : dtype);
    operand_spec *x = draw_operand(self, OPERAND_X, dtype, draw_data(self, test->fold));

    /* A leading or middle axis of a row-major tensor. */
    int64_t rank = test->shape.count;
    if (self->plain && test->group && one_in(&self->random, 3)) {
        x->order.count = rank;
        for (int64_t i = 0; i < rank; i++)
            x->order.items[i] = i < rank - 2 ? i : 2 * rank - 3 - i;
    }
}

static void draw_out(draft *self, int64_t usual) {
    test_case *test = self->test;
    int64_t dtype = !is_state(usual) && seldom(self, 6) ? draw_dtype(self) : usual;
    if (test->order && !is_float(dtype))
        dtype = usual;
    operand_spec *out = draw_operand(self, OPERAND_OUT, dtype, draw_data(self, test->fold));
    if (self->plain && !one_in(&self->random, 4))
        out->order = is_reduction(test) ? (list){0} : test->operands[OPERAND_X].order;
}

static int64_t draw_step_source(draft *self) {
    const test_case *test = self->test;
    int64_t x = test->operands[OPERAND_X].source;
    if (seldom(self, 10))
        return SOURCE_POSITION;
    if (!test->group && one_in(&self->random, 12))
        return SOURCE_OUT;
    if (one_in(&self->random, 3))
        return SOURCE_IMMEDIATE;
    return seldom(self, 4) ? draw_dtype(self) : is_dtype(x) && one_in(&self->random, 2) ? x : test->work;
}

/* A step that does not take the working type is left out. */
static void add_step(draft *self, int64_t op) {
    test_case *test = self->test;
    if (!op_takes(op, test->work))
        return;
    int64_t step = test->step_count++;
    test->steps[step] = op;
    for (int64_t i = 0; i < op_operand_count(op); i++) {
        int64_t source = draw_step_source(self);
        bool compares = axf_step_is((axf_op)op, AXF_COMPARES | AXF_GIVES_TRUTH) || op == AXF_KEEP;
        int64_t data = compares && one_in(&self->random, 2)         ? DATA_TIES
                       : axf_step_is((axf_op)op, AXF_INTEGERS_ONLY) ? DATA_EDGES
                       : test->fold                                 ? DATA_MIXED
                                                                    : draw_data(self, 0);
        if (data == DATA_TIES && step == 0 && is_dtype(test->operands[OPERAND_X].source))
            test->operands[OPERAND_X].data = DATA_TIES;
        draw_operand(self, OPERAND_A(step) + i, source, data);
    }
    if (op_takes_whole(op))
        draw_operand(self, OPERAND_A(step), SOURCE_IMMEDIATE, DATA_WHOLE);
    if (seldom(self, 12))
        test->flags |= FLAG_LONG_STEPS;
}

/* The chains that the library's own operations send, and that a plugin may have kernels of its own for. */
static const int64_t usual_chains[][4] = {{AXF_MUL},
                                          {AXF_SQUARE},
                                          {AXF_ABS},
                                          {AXF_ADD},
                                          {AXF_MAX},
                                          {AXF_NE},
                                          {AXF_DIV},
                                          {AXF_MUL, AXF_ADD},
                                          {AXF_SUB, AXF_EXP},
                                          {AXF_SUB, AXF_ABS},
                                          {AXF_EQ, AXF_SELECT},
                                          {AXF_MUL, AXF_SQUARE},
                                          {AXF_SUB, AXF_SQUARE},
                                          {AXF_SUB, AXF_SUB, AXF_SQUARE},
                                          {AXF_SUB, AXF_EXP, AXF_DIV},
                                          {AXF_SUB, AXF_EXP, AXF_REPLACE}};

static void add_chain(draft *self, const int64_t *ops) {
    while (*ops)
        add_step(self, *ops++);
}

static void draw_forked_steps(draft *self) {
    test_case *test = self->test;
    int64_t longest = self->fills ? 3 : AXF_MAX_TASK_STEPS - (test->order == AXF_ORDER_ANY);
    int64_t count = ONE_OF(&self->random, 2, 3, 3, 3, 4, 4, 5, 7, longest);
    while (test->step_count < count)
        add_step(self, draw_op(self, test->step_count == count - 1));
    draw_forks(self);
}

static void draw_steps(draft *self) {
    if (self->forks) {
        draw_forked_steps(self);
        return;
    }
    if (seldom(self, 2)) {
        int64_t count = ONE_OF(&self->random, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 6, AXF_MAX_TASK_STEPS);
        while (count-- > (self->test->order == AXF_ORDER_ANY))
            add_step(self, draw_op(self, false));
        return;
    }
    add_chain(self, PICK(&self->random, usual_chains));
}

/* Steps, the mask and skip_nan. */
static void draw_leaves(draft *self) {
    test_case *test = self->test;
    dice *random = &self->random;
    if (self->forks || one_in(random, self->plain ? 5 : 3))
        draw_steps(self);
    if (one_in(random, self->plain ? 12 : 4))
        draw_operand(self, OPERAND_MASK, AXF_BOOL,
                     ONE_OF(random, DATA_MIXED, DATA_MIXED, DATA_BURST, DATA_RARE, DATA_UNIT));
    if (is_float(test->work) && one_in(random, self->forks ? 2 : self->plain ? 12 : 4)) {
        test->flags |= AXF_TASK_SKIP_NAN;
        /* A value that is named after the test must outlive it. */
        bool is_crossed = self->forks && one_in(random, 2);
        test->nan_test = is_crossed ? test->step_count - 1 : between(random, 0, test->step_count);
        test->operands[OPERAND_X].data = ONE_OF(random, DATA_HOLES, DATA_HOLES, DATA_SPECIAL);
    }
}

static int64_t usual_result(const test_case *test, int64_t dtype) {
    if (is_arg_fold(test->fold) || test->fold == AXF_FOLD_COUNT)
        return AXF_INT64;
    bool widens = test->fold <= AXF_FOLD_PROD && !is_float(dtype);
    return widens || working_type(dtype) != test->work ? test->work : dtype;
}

/* An aligned subtree, cut short by the end of the group. */
static void draw_subtree(draft *self) {
    test_case *test = self->test;
    int64_t length = group_length(test);
    int64_t size = (int64_t)1 << below(&self->random, 64 - __builtin_clzll((uint64_t)length));
    test->first = size * below(&self->random, (length + size - 1) / size);
    test->count = test->first + size < length ? size : 0;
}

/* All that happens to the root. `out` is a state or the usual dtype. */
static void draw_result(draft *self, int64_t out) {
    test_case *test = self->test;
    dice *random = &self->random;
    draw_out(self, out);
    if (is_arg_fold(test->fold) && one_in(random, 3))
        test->flags |= AXF_TASK_LAST_INDEX;
    if (is_arg_fold(test->fold) && !is_state(test->operands[OPERAND_X].source) && seldom(self, 3))
        test->base = ONE_OF(random, 1, 4096, INT32_MAX, (int64_t)1 << 40);
    if ((test->fold == AXF_FOLD_MIN || test->fold == AXF_FOLD_MAX) && !is_float(test->work) &&
        !seldom(self, 3))
        test->flags |= FLAG_TIGHT;
    if (is_reduction(test) && seldom(self, 5))
        draw_subtree(self);
    if (is_state(out))
        return;
    if (!is_arg_fold(test->fold) && one_in(random, 5))
        test->flags |= AXF_TASK_ACCUMULATE;
    if (test->kind == AXF_KERNEL_REDUCE && test->fold == AXF_FOLD_SUM && is_float(test->work) &&
        one_in(random, 4)) {
        int64_t source =
            ONE_OF(random, SOURCE_IMMEDIATE, SOURCE_IMMEDIATE, AXF_INT64, AXF_FLOAT32, AXF_FLOAT64);
        draw_operand(self, OPERAND_DIVISOR, source,
                     test->order || one_in(random, 2) ? DATA_COUNTS : DATA_MIXED);
    }
}

/* ---- Sections ------------------------------------------------------------------------------------------ */

static void draw_bare(draft *self, int64_t kind, int64_t fold, int64_t dtype) {
    begin_task(self, kind, fold);
    draw_x(self, dtype);
    self->test->work = working_type(dtype);
    draw_out(self, dtype);
    self->test->operands[OPERAND_OUT].source = usual_result(self->test, dtype);
    if (!fold)
        self->test->operands[OPERAND_OUT].source = dtype;
}

void draw_core(draft *self) {
    enum { FOLDS = 6, COPY = FOLDS, FILL, JOINS };
    int64_t row = next_in_table(self, JOINS + COUNT_OF(joins));
    if (row < FOLDS) {
        draw_bare(self, AXF_KERNEL_REDUCE, row < 2 ? AXF_FOLD_SUM : AXF_FOLD_MIN + row % 2, AXF_FLOAT32);
        return;
    }
    draw_bare(self, row < JOINS ? AXF_KERNEL_BROADCAST : AXF_KERNEL_ACCUMULATE, 0, AXF_FLOAT32);
    if (row == FILL)
        draw_operand(self, OPERAND_X, SOURCE_IMMEDIATE, DATA_WILD);
    if (row >= JOINS)
        self->test->op = joins[row - JOINS];
}

/* Every length in turn, along the rows and down the columns. */
void draw_length_sweep(draft *self) {
    test_case *test = self->test;
    bool columns = next_in_table(self, 2);
    int64_t length = 1 + next_in_table(self, 272);
    int64_t dtype = next_float(self);
    int64_t fold = NEXT_OF(self, AXF_FOLD_SUM, AXF_FOLD_MAX, AXF_FOLD_ARGMIN, AXF_FOLD_PROD);
    self->plain = true;
    draw_bare(self, AXF_KERNEL_REDUCE, fold, dtype);
    test->shape = (list){2, {ONE_OF(&self->random, 3, 16, 17, 35), length}};
    test->operands[OPERAND_OUT].order.count = 0;
    test->operands[OPERAND_X].order = (list){columns ? 2 : 0, {1, 0}};
    if (fold == AXF_FOLD_SUM)
        test->operands[OPERAND_X].data = DATA_MIXED;
}

void draw_cast(draft *self) {
    int64_t from = next_dtype(self);
    int64_t to = next_dtype(self);
    self->fills = one_in(&self->random, 2);
    draw_bare(self, AXF_KERNEL_BROADCAST, 0, from);
    self->test->work = working_type(next_in_table(self, 2) ? to : from);
    self->test->operands[OPERAND_X].data = DATA_WILD;
    self->test->operands[OPERAND_OUT].source = to;
}

/* Plain copies of bits that would not survive float arithmetic, from each layout that may have a loop of its own. */
void draw_copy(draft *self) {
    static const operand_spec layouts[] = {{0},         {.zero = 1}, {.zero = 2},           {.zero = 3},
                                           {.flip = 2}, {.step = 2}, {.order = {2, {1, 0}}}};
    test_case *test = self->test;
    int64_t dtype =
        NEXT_OF(self, AXF_INT32, AXF_FLOAT32, AXF_INT64, AXF_FLOAT64, AXF_INT16, AXF_FLOAT16, AXF_BFLOAT16);
    operand_spec x = layouts[next_in_table(self, COUNT_OF(layouts))];
    x.source = dtype;
    x.data = DATA_FRAGILE;
    test->kind = AXF_KERNEL_BROADCAST;
    test->work = working_type(dtype);
    test->shape =
        (list){2, {between(&self->random, 9, 20), NEXT_OF(self, 256, 37) + below(&self->random, 3)}};
    test->operands[OPERAND_X] = x;
    test->operands[OPERAND_OUT].source = dtype;
}

/* The next step in turn, and a working type for it. Where it does not take one, that turn goes to another dtype. */
static int64_t next_step(draft *self, int64_t *dtype) {
    int64_t op = 1 + next_in_table(self, STEP_COUNT);
    *dtype = NEXT_OF(self, AXF_FLOAT32, AXF_FLOAT64, AXF_INT64, AXF_UINT64);
    if (!op_takes(op, *dtype))
        *dtype = is_float(*dtype) ? draw_integer(self) : draw_float(self);
    return op;
}

void draw_step(draft *self) {
    int64_t dtype = 0;
    int64_t op = next_step(self, &dtype);
    self->fills = one_in(&self->random, 2);
    draw_bare(self, AXF_KERNEL_BROADCAST, 0, dtype);
    add_step(self, op);
}

/* A row that is long enough for the operands' edge values to meet each other, and for a rare rounding to show. */
void draw_dense_step(draft *self) {
    test_case *test = self->test;
    int64_t dtype = 0;
    int64_t op = next_step(self, &dtype);
    test->kind = AXF_KERNEL_BROADCAST;
    test->work = working_type(dtype);
    test->shape = (list){1, {self->budget - below(&self->random, 64)}};
    test->steps[test->step_count++] = op;
    test->operands[OPERAND_OUT].source = dtype;
    test->operands[OPERAND_X] =
        (operand_spec){.source = dtype, .data = NEXT_OF(self, DATA_EDGES, DATA_MIXED, DATA_WILD)};
    for (int64_t i = 0; i < op_operand_count(op); i++)
        test->operands[OPERAND_A(0) + i] = test->operands[OPERAND_X];
    if (op_takes_whole(op))
        draw_operand(self, OPERAND_A(0), SOURCE_IMMEDIATE, DATA_WHOLE);
}

/* Ordinary values through each usual chain and into a sum, where a fused multiply-add would show. */
void draw_chain(draft *self) {
    test_case *test = self->test;
    const int64_t *chain = usual_chains[next_in_table(self, COUNT_OF(usual_chains))];
    int64_t kind =
        NEXT_OF(self, AXF_KERNEL_BROADCAST, AXF_KERNEL_ACCUMULATE, AXF_KERNEL_REDUCE, AXF_KERNEL_SCAN);
    self->plain = !next_in_table(self, 2);
    self->fills = true;
    draw_bare(self, kind, kind >= AXF_KERNEL_REDUCE ? AXF_FOLD_SUM : 0, next_float(self));
    test->op = kind == AXF_KERNEL_ACCUMULATE ? AXF_ADD : 0;
    add_chain(self, chain);
    for (int64_t i = 0; i < OPERAND_END; i++)
        if (test->operands[i].data != DATA_TIES)
            test->operands[i].data = DATA_MIXED;
}

/* Each way to share a fold among threads: one long row, few, many short ones, and the same down columns,
 * which are the negative counts of groups. Fold 0 stands for a scan. */
void draw_long_fold(draft *self) {
    test_case *test = self->test;
    int64_t groups = NEXT_OF(self, 1, 3, -3, -50, 500, -2000, 30000);
    int64_t fold = NEXT_OF(self, AXF_FOLD_SUM, AXF_FOLD_ARGMAX, 0, AXF_FOLD_PROD, AXF_FOLD_MIN);
    bool scans = !fold;
    fold = scans ? AXF_FOLD_SUM : fold;
    self->plain = self->fills = true;
    draw_bare(self, scans ? AXF_KERNEL_SCAN : AXF_KERNEL_REDUCE, fold, next_float(self));
    int64_t length = self->budget / llabs(groups);
    test->shape = (list){2, {llabs(groups), length - below(&self->random, length / 4)}};
    test->operands[OPERAND_X].order = (list){groups < 0 ? 2 : 0, {1, 0}};
    test->operands[OPERAND_OUT].order = scans ? test->operands[OPERAND_X].order : (list){0};
    test->operands[OPERAND_X].data = fold == AXF_FOLD_SUM    ? DATA_MIXED
                                     : fold == AXF_FOLD_PROD ? DATA_UNIT
                                                             : DATA_RARE;
}

static void draw_elementwise(draft *self, int64_t kind, int64_t dtype) {
    begin_task(self, kind, 0);
    draw_x(self, dtype);
    draw_out(self, dtype);
    if (one_in(&self->random, 5))
        draw_operand(self, OPERAND_X, ONE_OF(&self->random, SOURCE_IMMEDIATE, SOURCE_POSITION, SOURCE_OUT),
                     DATA_WILD);
    else if (self->plain && one_in(&self->random, 3))
        self->test->operands[OPERAND_X].zero = (int64_t)1 << below(&self->random, self->test->shape.count);
    if (self->forks || one_in(&self->random, 2))
        draw_steps(self);
}

void draw_broadcast(draft *self) {
    test_case *test = self->test;
    draw_elementwise(self, AXF_KERNEL_BROADCAST, next_dtype(self));
    if (is_float(test->work) && is_float(test->operands[OPERAND_OUT].source) && !names_its_input(test) &&
        one_in(&self->random, 4)) {
        operand_spec *x =
            draw_operand(self, OPERAND_X, ONE_OF(&self->random, SOURCE_UNIFORM, SOURCE_NORMAL), 0);
        if (one_in(&self->random, 3))
            x->shift = ((int64_t)1 << 32) - 5;
    }
}

void draw_accumulate(draft *self) {
    int64_t op = joins[next_in_table(self, COUNT_OF(joins))];
    draw_elementwise(self, AXF_KERNEL_ACCUMULATE, next_dtype(self));
    self->test->op = op;
    if (op == AXF_EQ && is_dtype(self->test->operands[OPERAND_X].source) && one_in(&self->random, 2))
        self->test->operands[OPERAND_X].data = self->test->operands[OPERAND_OUT].data = DATA_TIES;
}

static void draw_fold(draft *self, int64_t kind, int64_t fold, int64_t dtype) {
    test_case *test = self->test;
    begin_task(self, kind, fold);
    draw_x(self, dtype);
    if (test->order && !is_float(test->work))
        test->work = AXF_FLOAT64;
    draw_leaves(self);
    draw_result(self, usual_result(test, dtype));
}

/* Every dtype, with more of float32 and float64, where plugins have the most paths. */
static int64_t next_usual_dtype(draft *self) {
    int64_t count = dtype_count(ANY_DTYPE);
    int64_t number = count - 1 - next_in_table(self, count + 6);
    return number >= 0 ? dtype_at(ANY_DTYPE, number) : number < -4 ? AXF_FLOAT64 : AXF_FLOAT32;
}

void draw_reduce(draft *self) {
    int64_t fold = next_in_table(self, AXF_FOLD_COUNT + 1);
    draw_fold(self, AXF_KERNEL_REDUCE, fold ? fold : AXF_FOLD_SUM, next_usual_dtype(self));
}

/* A state is written, merged into a value, or merged into a state. */
void draw_state(draft *self) {
    test_case *test = self->test;
    int64_t ends = self->forks ? 2 : 1 + next_in_table(self, 3);
    int64_t fold = NEXT_OF(self, AXF_FOLD_SUM, AXF_FOLD_PROD, AXF_FOLD_ARGMIN, AXF_FOLD_ARGMAX);
    int64_t dtype = is_arg_fold(fold) ? next_usual_dtype(self) : next_float(self);
    begin_task(self, AXF_KERNEL_REDUCE, fold);
    draw_x(self, dtype);
    test->work = working_type(dtype);
    int64_t state = AXF_STATE_PAIR;
    if (fold == AXF_FOLD_SUM) {
        test->order = AXF_ORDER_EXACT;
        state = test->work == AXF_FLOAT32 ? AXF_STATE_WIDE32 : AXF_STATE_WIDE64;
    }
    if (ends & 1)
        test->operands[OPERAND_X].source = state;
    else
        draw_leaves(self);
    draw_result(self, ends & 2 ? state : usual_result(test, dtype));
}

void draw_exact_sum(draft *self) {
    self->test->order = AXF_ORDER_EXACT;
    int64_t dtype = next_float(self);
    draw_fold(self, AXF_KERNEL_REDUCE, AXF_FOLD_SUM, seldom(self, 10) ? draw_dtype(self) : dtype);
    if (!(self->test->flags & AXF_TASK_SKIP_NAN) && !one_in(&self->random, 3))
        self->test->operands[OPERAND_X].data =
            ONE_OF(&self->random, DATA_CANCEL, DATA_CANCEL, DATA_HUGE, DATA_WILD);
}

void draw_any_order(draft *self) {
    self->test->order = AXF_ORDER_ANY;
    draw_fold(self, AXF_KERNEL_REDUCE, AXF_FOLD_SUM, next_float(self));
}

void draw_scan(draft *self) {
    test_case *test = self->test;
    int64_t fold = NEXT_OF(self, AXF_FOLD_SUM, AXF_FOLD_PROD);
    int64_t dtype = next_usual_dtype(self);
    begin_task(self, AXF_KERNEL_SCAN, fold);
    draw_x(self, dtype);
    draw_leaves(self);
    bool keeps_states = fold == AXF_FOLD_PROD && is_float(test->work) && one_in(&self->random, 4);
    draw_out(self, keeps_states ? AXF_STATE_PAIR : usual_result(test, dtype));
    if (one_in(&self->random, 3))
        test->flags |= AXF_TASK_EXCLUSIVE;
}

static void draw_index(draft *self) {
    test_case *test = self->test;
    dice *random = &self->random;
    int64_t rows = product(test->shape.items, test->shape.count - 1);
    test->extent = draw_length(self, self->budget / rows + 1);
    int64_t dtype = self->plain ? ONE_OF(random, AXF_INT64, AXF_INT32) : draw_integer(self);
    operand_spec *index =
        draw_operand(self, OPERAND_INDEX, dtype,
                     ONE_OF(random, DATA_MIXED, DATA_MIXED, DATA_SORTED, DATA_BURST, DATA_TIES, DATA_RARE));
    if (one_in(random, 2))
        index->zero = group_bits(test) - 1;
}

void draw_scatter(draft *self) {
    int64_t fold = NEXT_OF(self, AXF_FOLD_SUM, AXF_FOLD_MIN, AXF_FOLD_SUM, AXF_FOLD_MAX);
    draw_fold(self, AXF_KERNEL_SCATTER, fold, next_usual_dtype(self));
    draw_index(self);
}

void draw_gather(draft *self) {
    draw_bare(self, AXF_KERNEL_GATHER, 0, next_dtype(self));
    draw_index(self);
}

/* The whole order, its first places, or those of an index. */
void draw_sort(draft *self) {
    test_case *test = self->test;
    dice *random = &self->random;
    const bool gives_index = next_in_table(self, 2);
    draw_bare(self, AXF_KERNEL_SORT, 0, next_dtype(self));
    test->operands[OPERAND_X].data = ONE_OF(random, DATA_MIXED, DATA_MIXED, DATA_TIES, DATA_SORTED, DATA_RARE,
                                            DATA_SPECIAL, DATA_HOLES, DATA_WILD, DATA_UNIT, DATA_EDGES);
    if (gives_index)
        test->operands[OPERAND_OUT].source = AXF_INT64;
    test->flags |= (gives_index ? AXF_TASK_GIVES_INDEX : 0) | (one_in(random, 2) ? AXF_TASK_DESCENDING : 0);
    test->flags |= is_float(test->work) && one_in(random, 3) ? AXF_TASK_SKIP_NAN : 0;
    int64_t *places = &test->shape.items[test->shape.count - 1];
    const int64_t form = self->fills && !gives_index ? 3 : below(random, 4), length = *places;
    if (form == 0)
        draw_index(self);
    if (form < 2)
        *places = draw_length(self, one_in(random, 2) || length < 9 ? length : 9);
    test->extent = length;
}

void draw_matmul(draft *self) {
    test_case *test = self->test;
    bool any_order = next_in_table(self, 2);
    int64_t dtype = next_usual_dtype(self);
    begin_task(self, AXF_KERNEL_MATMUL, AXF_FOLD_SUM);
    draw_x(self, dtype);
    if (any_order && is_float(test->work))
        test->order = AXF_ORDER_ANY;
    test->steps[test->step_count++] = AXF_MUL;
    operand_spec *right = &test->operands[OPERAND_A(0)];
    right->source = seldom(self, 8) ? draw_dtype(self) : dtype;
    draw_layout(self, right, true);
    draw_result(self, usual_result(test, dtype));
}

/* Appends one side of a product, as one dimension or in a reduce sometimes two. Gives a bit for each. */
static int64_t draw_side(draft *self, int64_t length) {
    list *shape = &self->test->shape;
    const int64_t first = shape->count;
    if (self->test->kind == AXF_KERNEL_REDUCE && one_in(&self->random, 2)) {
        const int64_t outer = between(&self->random, 1, length < 9 ? length : 9);
        shape->items[shape->count++] = outer;
        length /= outer;
    }
    shape->items[shape->count++] = length;
    return ((int64_t)1 << shape->count) - ((int64_t)1 << first);
}

/* Products of the kinds that have kernels of their own: square, of few rows, of few columns, tiny, and deep. */
void draw_fused(draft *self) {
    static const int64_t longest[][3] = {{2, 30, 70}, {2, 5, 150}, {2, 150, 5}, {50, 4, 4}, {1, 2, 3}};
    test_case *test = self->test;
    dice *random = &self->random;
    const int64_t *most = longest[next_in_table(self, COUNT_OF(longest))];
    test->kind = NEXT_OF(self, AXF_KERNEL_MATMUL, AXF_KERNEL_REDUCE);
    test->fold = AXF_FOLD_SUM;
    test->order = AXF_ORDER_FUSED;
    test->fence = ONE_OF(random, 0, FENCE_END, FENCE_END, FENCE_START);
    int64_t sides[3];
    for (int side = 0; side < 3; side++)
        sides[side] = draw_side(self, between(random, 1, most[side]));
    const int64_t kept = test->shape.count, deepest = self->budget / product(test->shape.items, kept);
    draw_side(self, one_in(random, 2) ? draw_length(self, deepest) : between(random, 1, deepest));
    test->group = test->shape.count - kept;

    const int64_t dtype = next_float(self);
    test->work = working_type(dtype);
    test->steps[test->step_count++] = AXF_MUL;
    for (int is_right = 0; is_right < 2; is_right++) {
        operand_spec *factor = &test->operands[is_right ? OPERAND_A(0) : OPERAND_X];
        factor->source = seldom(self, 8) ? draw_dtype(self) : dtype;
        factor->data = one_in(random, 2) ? DATA_MIXED : draw_data(self, AXF_FOLD_SUM);
        draw_layout(self, factor, true);
        factor->zero |= test->kind == AXF_KERNEL_REDUCE ? sides[is_right ? 1 : 2] : 0;
        factor->overlap = seldom(self, 3) ? (int64_t)1 << (test->shape.count - 1) : 0;
    }
    draw_out(self, dtype);
    test->flags |= one_in(random, 4) ? AXF_TASK_ACCUMULATE : 0;
    if (one_in(random, 2))
        draw_operand(self, OPERAND_BIAS, seldom(self, 4) ? draw_dtype(self) : dtype,
                     draw_data(self, AXF_FOLD_SUM))
            ->zero = ONE_OF(random, 0, sides[0] | sides[1], sides[0] | sides[2]);
}

/* Each section whose tasks take any term. */
void draw_forked_task(draft *self) {
    static void (*const sections[])(draft *) = {draw_broadcast, draw_accumulate, draw_reduce,    draw_scan,
                                                draw_scatter,   draw_reduce,     draw_exact_sum, draw_state,
                                                draw_any_order, draw_reduce};
    void (*section)(draft *) = sections[next_in_table(self, COUNT_OF(sections))];
    self->cell = below(&self->random, 1 << 20);
    self->forks = true;
    section(self);
}

/* For the sections that are about size or threads. */
void draw_any_task(draft *self) {
    static void (*const sections[])(draft *) = {
        draw_core,   draw_reduce, draw_scan,   draw_reduce,    draw_accumulate, draw_exact_sum, draw_core,
        draw_matmul, draw_reduce, draw_gather, draw_broadcast, draw_scatter,    draw_any_order, draw_state};
    void (*section)(draft *) = sections[next_in_table(self, COUNT_OF(sections))];
    self->cell = below(&self->random, 1 << 20);
    section(self);
}
