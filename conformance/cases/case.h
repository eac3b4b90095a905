/* A case: all that is needed to run one check again, on any machine. docs/conformance.md has its string. */
#ifndef CONFORMANCE_CASE_H
#define CONFORMANCE_CASE_H

#include "text.h"

#include <axfold/axfold.h>
#include <axfold/plugin.h>

/* What a case exercises. The kernels keep their numbers from plugin.h. */
enum { KIND_CALL = AXF_KERNEL_SORT + 1, KIND_GRADIENT, KIND_DEVICE, KIND_END };

/* X(constant, name) */
#define DEVICE_CHECK_TABLE(X)                                                                                \
    X(CHECK_DESCRIBE, "describe")                                                                            \
    X(CHECK_COPIES, "copies")                                                                                \
    X(CHECK_EXHAUSTION, "exhaustion")                                                                        \
    X(CHECK_POINTERS, "pointers")                                                                            \
    X(CHECK_QUEUE, "queue")                                                                                  \
    X(CHECK_STREAMS, "streams")                                                                              \
    X(CHECK_SHARE, "share")

/* X(constant, name). values.c says what each one holds. */
#define DATA_TABLE(X)                                                                                        \
    X(DATA_MIXED, "mixed")                                                                                   \
    X(DATA_BURST, "burst")                                                                                   \
    X(DATA_UNIT, "unit")                                                                                     \
    X(DATA_TIES, "ties")                                                                                     \
    X(DATA_RARE, "rare")                                                                                     \
    X(DATA_ZEROS, "zeros")                                                                                   \
    X(DATA_SPECIAL, "special")                                                                               \
    X(DATA_HOLES, "holes")                                                                                   \
    X(DATA_WILD, "wild")                                                                                     \
    X(DATA_TINY, "tiny")                                                                                     \
    X(DATA_HUGE, "huge")                                                                                     \
    X(DATA_CANCEL, "cancel")                                                                                 \
    X(DATA_POSITIVE, "positive")                                                                             \
    X(DATA_NEGATIVE, "negative")                                                                             \
    X(DATA_SORTED, "sorted")                                                                                 \
    X(DATA_COUNTS, "counts")                                                                                 \
    X(DATA_ONES, "ones")                                                                                     \
    X(DATA_FRAGILE, "fragile")                                                                               \
    X(DATA_EDGES, "edges")                                                                                   \
    X(DATA_WHOLE, "whole")

#define PLAIN_ENUMERATOR(constant, ...) constant,
enum { CHECK_NONE, DEVICE_CHECK_TABLE(PLAIN_ENUMERATOR) CHECK_END };
enum { DATA_TABLE(PLAIN_ENUMERATOR) DATA_END };

/* An operand's source is 0 where it is absent, a dtype or state dtype for a tensor, or one of these. */
enum {
    SOURCE_IMMEDIATE = 100,
    SOURCE_POSITION,
    SOURCE_UNIFORM,
    SOURCE_NORMAL,
    SOURCE_OUT,   /* the task's own `out` */
    SOURCE_AFTER, /* the term's value after `steps` steps */
    SOURCE_RESULT /* a call's `out`, in the dtype of its result */
};

/* Which end of each tensor touches memory that cannot be read. */
enum { FENCE_NONE, FENCE_END, FENCE_START };

/* The low flags are those of a task. */
enum {
    TASK_FLAGS = 0xff,
    FLAG_TIGHT = 0x100, /* the identity of a min or max is the nearest that the terms allow */
    FLAG_LONG_STEPS =
        0x2000,            /* steps lie further apart than sizeof(axf_task_step), as a newer runtime's may */
    FLAG_KEEPDIMS = 0x200, /* from here on, for calls only */
    FLAG_REVERSE = 0x400,
    FLAG_NO_AXES = 0x800,
    FLAG_ODD_MODE = 0x1000, /* the caller rounds up and flushes subnormals */
    FLAG_COMPLEX = 0x4000,  /* x, a target and, with an odd seed, y are pairs of their float32 or float64 */
};

#define MAX_CALLERS 16

/* From here on, a norm's ord is infinite. */
#define INFINITE_HALVES 1000

typedef struct list {
    int64_t count;
    int64_t items[AXF_MAX_TASK_RANK];
} list;

/* A layout is a recipe and not strides, so that it still holds when a failing shape is shrunk. */
typedef struct operand_spec {
    int64_t source;
    int64_t data;
    list order;      /* the dimensions from the outermost in memory; empty for row-major */
    int64_t flip;    /* a bit for each dimension that runs backwards */
    int64_t zero;    /* a bit for each dimension with stride 0 */
    int64_t overlap; /* a bit for each dimension that takes no room, as the taps of sliding windows do */
    int64_t step;    /* the innermost stride, where it is more than 1 */
    int64_t pad;     /* unused elements after each run of each dimension */
    int64_t shift;   /* elements from an aligned address to the lowest one */
    int64_t steps;   /* of SOURCE_AFTER */
} operand_spec;

enum {
    OPERAND_OUT,
    OPERAND_X,
    OPERAND_Y, /* a call's second operand, or its weights */
    OPERAND_MASK,
    OPERAND_DIVISOR,
    OPERAND_INDEX,
    OPERAND_STEPS, /* then a and b of each step */
    /* An operand's number decides its values, so new ones go at the end. */
    OPERAND_GRADIENT = OPERAND_STEPS + 2 * AXF_MAX_TASK_STEPS, /* of a result; only its number is used */
    OPERAND_Z,                                                 /* a call's third operand */
    OPERAND_BIAS,
    OPERAND_U, /* a layer's fourth and fifth */
    OPERAND_W,
    OPERAND_END
};
#define OPERAND_A(step) (OPERAND_STEPS + 2 * (step))
#define OPERAND_B(step) (OPERAND_A(step) + 1)

enum { MOST_INPUTS = 8 };

typedef struct test_case {
    int64_t kind;
    int64_t name; /* a call's row in the table of operations, from 1, or the device check */
    list shape;
    int64_t group; /* a task's group rank */
    list axes;     /* of a call */
    int64_t work;  /* a task's working type */
    int64_t dtype; /* a call's option */
    int64_t op;
    int64_t fold;
    int64_t order;
    int64_t ties;
    int64_t flags;
    int64_t nan_test;
    int64_t first;
    int64_t count; /* 0: the rest of the group */
    int64_t base;
    int64_t extent;
    int64_t halves;               /* twice a call's correction, or its number, such as a norm's ord */
    list lengths;                 /* those of a layer's tensors that x lacks */
    list parameters[MOST_INPUTS]; /* a layer's other inputs, by their numbers; empty for the usual value */
    int64_t fence;
    int64_t callers; /* threads that run the case at once, where more than 1 */
    int64_t seed;
    int64_t step_count;
    int64_t steps[AXF_MAX_TASK_STEPS];
    operand_spec operands[OPERAND_END];
} test_case;

/* ---- case.c: facts about dtypes, steps and cases ------------------------------------------------------- */

bool is_float(int64_t dtype);
bool is_signed(int64_t dtype);
bool is_integer(int64_t dtype); /* bool is not */
bool is_dtype(int64_t source);  /* a complex one is not: no task has one */
bool is_complex(int64_t dtype);
axf_dtype part_of(int64_t complex_dtype);
bool is_state(int64_t source);
bool is_tensor(int64_t source);
axf_dtype working_type(int64_t dtype);
int64_t element_bytes(int64_t source);

/* The bits of the largest value of an integer dtype or bool. */
uint64_t integer_maximum(int64_t dtype);

/* The dtypes of some kinds, numbered from 0. */
enum {
    FLOATS = 1 << AXF_KIND_FLOAT,
    INTEGERS = 1 << AXF_KIND_SIGNED | 1 << AXF_KIND_UNSIGNED,
    ANY_DTYPE = ~0
};
int64_t dtype_count(int kinds);
axf_dtype dtype_at(int kinds, int64_t number);

enum { STEP_COUNT = AXF_OP_END - 1 }; /* they are numbered from 1 */
int64_t op_operand_count(int64_t op);
bool op_takes(int64_t op, int64_t dtype);
bool op_takes_whole(int64_t op);

/* A call's operands x, y and z, numbered from 0. A layer may go on with u and w. */
enum { VALUE_OPERANDS = 3 };
int64_t value_operand(int64_t number);
bool is_step_operand(int64_t operand);

/* Whether a step names the term's value after no steps. */
bool names_its_input(const test_case *test);

bool is_arg_fold(int64_t fold);
bool is_task(const test_case *test);

/* Whether it is a reduce or a matmul: a task whose `out` has one element for each group. */
bool is_reduction(const test_case *test);

int64_t product(const int64_t *lengths, int64_t count);
int64_t group_length(const test_case *test);

/* How many terms of each group a reduction folds. */
int64_t folded_count(const test_case *test);

/* A bit for each dimension of the group. */
int64_t group_bits(const test_case *test);

/* How many elements the case works on, which sets its time limit. */
double case_cost(const test_case *test);

/* The dtype under which the case is counted, or 0. */
axf_dtype case_dtype(const test_case *test);

/* Whether every plugin must support it. */
bool is_core(const test_case *test);

/* Removes a dimension from the shape and from all that names it. */
void drop_dimension(test_case *test, int64_t dimension);
void drop_step(test_case *test, int64_t step);

/* ---- validity.c ---------------------------------------------------------------------------------------- */

/* Whether the case can be run, which for a task means that plugin.h calls it valid. If not, says why. */
bool case_is_valid(const test_case *test, text *why);

/* ---- case_text.c --------------------------------------------------------------------------------------- */

void write_case(const test_case *test, text *to);

/* Reads a case string. Fails, with the reason, unless it names a valid case. */
bool read_case(const char *string, test_case *test, text *why);

bool read_kind(const char *key, const char *word, int64_t *kind, text *why);
const char *kind_name(int64_t kind);
const char *source_name(int64_t source);

/* Appends "x", "mask" or "a of step 2". */
void write_operand_name(int64_t operand, text *to);

#endif
