#include "cases/suite.h"

#include "cases/draft.h"
#include "cases/operations.h"

#include <string.h>

/* Enough work that a plugin shares it among its threads, with each dimension long in some case. */
static void draw_split(draft *self) {
    self->fills = true;
    self->plain = !one_in(&self->random, 4);
    draw_any_task(self);
}

static void draw_long_fork(draft *self) {
    self->fills = true;
    draw_forked_task(self);
}

static void draw_long_sort(draft *self) {
    self->fills = true;
    draw_sort(self);
}

static void draw_long_call(draft *self) {
    self->fills = self->plain = true;
    draw_call(self);
}

static void draw_callers(draft *self) {
    self->fills = one_in(&self->random, 2);
    draw_any_task(self);
    self->test->callers = ONE_OF(&self->random, 2, 3, 4, 8);
}

static void draw_device_check(draft *self) {
    test_case *test = self->test;
    test->kind = KIND_DEVICE;
    test->name = CHECK_NONE + 1 + next_in_table(self, CHECK_END - 1);
    test->callers = NEXT_OF(self, 0, 0, 4);
    test->shape = (list){1, {draw_length(self, self->budget)}};
}

/* Rows that lie side by side, which are those that reach the slot `passes` whole. A plugin may keep a row in a few
 * lanes, a warp or a block, and load it by vectors or not. */
static const char *const passes_cases[] = {
    "call name=var shape=70,3 axes=1 x=float32",
    "call name=var shape=9,768 axes=1 x=float32",
    "call name=std shape=3,5,50 axes=2 x=float64:data=special",
    "call name=var shape=5,130 axes=1 skip_nan x=float32:data=holes",
    "call name=var shape=5,72 axes=1 x=int16 y=float64:zero=0:data=positive mask=bool",
    "call name=softmax shape=37,20 axes=1 x=float32:data=special",
    "call name=softmax shape=2,9001 axes=1 x=float32",
    "call name=softmax shape=3,1032 axes=1 x=float16 mask=bool",
    "call name=softmax shape=4,100 axes=1 x=float32:pad=4 out=float32:pad=8",
    "call name=log_softmax shape=3,2500 axes=1 x=bfloat16:data=ties",
    "call name=logsumexp shape=1,1025 axes=1 x=float32:data=special step=mul a=immediate",
    "call name=vector_norm shape=6,260 axes=1 halves=4 x=float32:data=tiny",
    "call name=vector_norm shape=6,33 axes=1 halves=-2 x=float32",
    "gradient name=softmax shape=5,64 axes=1 x=float32",
    "gradient name=var shape=5,8,6 axes=1,2 x=float32",
    "gradient name=layer_norm shape=11,384 x=float32 y=float32 z=float32",
    "call name=rms_norm shape=3,4096 x=bfloat16 y=bfloat16",
};

static void draw_passes(draft *self) {
    text unused = {0};
    (void)read_case(passes_cases[self->cell % COUNT_OF(passes_cases)], self->test, &unused);
}

enum { DTYPE_PAIRS = (AXF_DTYPE_END - 1) * (AXF_DTYPE_END - 1) };

/* What the rest depends on comes first, so that the first failure is near its cause. */
static const struct {
    void (*draw)(draft *self);
    int64_t quick;
    int64_t full;
    int64_t budget;
    bool per_operation; /* the counts are for each operation */
} sections[] = {
    {draw_core, 560, 5600, 8192},
    {draw_device_check, 21, 210, 1 << 18},
    {draw_length_sweep, 544, 8704, 64},
    {draw_cast, 2 * DTYPE_PAIRS, 12 * DTYPE_PAIRS, 1024},
    {draw_step, 6 * STEP_COUNT, 80 * STEP_COUNT, 1024},
    {draw_dense_step, 6 * STEP_COUNT, 24 * STEP_COUNT, 1536},
    {draw_chain, 256, 2048, 512},
    {draw_broadcast, 260, 2600, 2048},
    {draw_accumulate, 312, 3120, 2048},
    {draw_reduce, 1216, 15200, 8192},
    {draw_state, 228, 2280, 2048},
    {draw_exact_sum, 160, 2000, 4096},
    {draw_any_order, 80, 1000, 8192},
    {draw_scan, 228, 3040, 4096},
    {draw_scatter, 228, 2280, 2048},
    {draw_gather, 78, 780, 2048},
    {draw_matmul, 114, 1520, 16384},
    {draw_forked_task, 160, 3000, 2048},
    {draw_long_fold, 21, 140, 400000},
    {draw_call, 8, 60, 2048, true},
    {draw_gradient, 4, 40, 1024, true},
    {draw_forked_call, 50, 1000, 1024},
    {draw_long_call, 21, 200, 150000},
    {draw_split, 28, 420, 400000},
    {draw_callers, 28, 280, 40000},
    {draw_copy, 98, 490, 8192},
    {draw_long_fork, 5, 60, 200000},
    {draw_fused, 160, 2400, 60000},
    {draw_sort, 104, 2080, 2048},
    {draw_long_sort, 3, 26, 400000},
    {draw_passes, COUNT_OF(passes_cases), 8 * COUNT_OF(passes_cases), 0},
    {draw_complex_call, 180, 1800, 2048},
    {draw_complex_call, 12, 120, 30000},
};

static const char *const large_cases[] = {
    "reduce fold=sum shape=50,1000000 x=float32",
    "reduce fold=sum shape=1000000,50 x=float32",
    "reduce fold=sum shape=5,1000000 x=float32",
    "reduce fold=sum shape=500,500,1000 x=float32:order=0,2,1",
    "reduce fold=sum shape=50,50,10000 x=float32:order=0,2,1",
    "reduce fold=sum shape=1,40000000 x=float32:data=ones",
    "reduce fold=sum shape=1,40000003 order=exact x=float32",
    "reduce fold=max shape=50,1000000 x=float32:order=1,0",
    "scan fold=sum shape=1,40000003 x=float32",
    "scatter fold=sum shape=1,20000003 extent=100003 x=float32 index=int32",
    /* More than 2^31 elements: in a group, in a winner's index, in an offset and in an output. */
    "reduce fold=sum shape=1,2147484649 work=float32 out=float32 x=int8",
    "reduce fold=argmax shape=1,65537,32771 group=2 last_index x=float32:data=ties:zero=1",
    "gather shape=3,100000 extent=716000001 x=int8:flip=1 index=int64",
    "broadcast shape=2147484649 work=int64 out=int8 x=position",
};

static int64_t section_count(int64_t section, suite_size size) {
    int64_t count = size == SUITE_QUICK ? sections[section].quick : sections[section].full;
    return sections[section].per_operation ? count * tested_count() : count;
}

int64_t suite_count(suite_size size) {
    int64_t count = size == SUITE_LARGE ? COUNT_OF(large_cases) : 0;
    for (int64_t section = 0; section < COUNT_OF(sections); section++)
        count += section_count(section, size);
    return count;
}

void suite_case(suite_size size, int64_t seed, int64_t number, test_case *test) {
    int64_t section = 0;
    while (section < COUNT_OF(sections) && number >= section_count(section, size))
        number -= section_count(section++, size);
    draft self = {.test = test,
                  .random = {hash(hash((uint64_t)seed, (uint64_t)section), (uint64_t)number)},
                  .cell = number};
    memset(test, 0, sizeof *test);
    if (section < COUNT_OF(sections)) {
        self.budget = sections[section].budget;
        self.plain = one_in(&self.random, 2);
        self.abi_minor = (int64_t)(hash(self.random.state, 1) % (AXF_ABI_NEWEST_MINOR + 1));
        sections[section].draw(&self);
    } else {
        text unused = {0};
        (void)read_case(large_cases[number], test, &unused);
    }
    test->seed = below(&self.random, 100000);
}
