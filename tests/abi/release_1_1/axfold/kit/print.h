/* A task's term as source that is C, OpenCL C and CUDA at once, for plugins that compile kernels at run time.
 *
 *     axf_term_key key;
 *     const axf_operand *inputs[AXF_MAX_TERM_INPUTS];
 *     axf_term_key_of(task, &key, inputs);
 *     if (no kernel is cached for this key)
 *         axf_print_term(&text, &key, "term");      then your kernel, which loads the inputs and calls term()
 *
 * For the term `x [sub 5] [square]` of a float16 tensor, that prints:
 *
 *     #include <axfold/kit/arithmetic.h>
 *     #define term_WORK_TYPE AXF_FLOAT32
 *     #define term_INPUTS(TENSOR, IMMEDIATE, POSITION) TENSOR(0, uint16_t, AXF_FLOAT16) IMMEDIATE(1, float, AXF_FLOAT32)
 *     typedef float term_type;
 *     typedef struct { uint16_t in0; float in1; } term_inputs;
 *     typedef struct { term_type value; bool masked, skipped; } term_result;
 *     AXF_INLINE_ALWAYS term_result term(term_inputs in) { ... }
 *
 * A tensor's input is its element as it is stored, an immediate's is its value, and a position's is the int64
 * offset + Σ index·stride. `skipped` is set where skip_nan finds NaN in an element that is not `masked`. */
#ifndef AXFOLD_KIT_PRINT_H
#define AXFOLD_KIT_PRINT_H

#include <axfold/kit/convert.h>
#include <axfold/kit/text.h>
#include <axfold/kit/traits.h>

/* x, two for each step, and the mask or a seed. */
#define AXF_MAX_TERM_INPUTS (2 * AXF_MAX_TASK_STEPS + 2)

/* A plugin that converts a tensor's elements to the working type by itself sets `dtype` to that before printing. */
typedef struct axf_term_input {
    uint8_t kind; /* AXF_OPERAND_TENSOR, AXF_OPERAND_IMMEDIATE or AXF_OPERAND_POSITION */
    uint8_t dtype;
} axf_term_input;

/* Its operands are 1 + the number of an input; -n for the term's value after n steps; or 0 for none. */
typedef struct axf_term_step {
    int16_t op;
    int8_t a, b;
    int32_t whole; /* the operand of a step with AXF_TAKES_WHOLE, for which a constant saves a loop */
} axf_term_step;

/* All that the source depends on. Two keys have the same bytes exactly when they print the same. Lengths, strides,
 * addresses and the values of immediates are not in it. It may change with the kit, so a cache on disk needs the kit's
 * digest too. */
typedef struct axf_term_key {
    uint8_t work_type;
    uint8_t step_count, input_count;
    uint8_t random;   /* AXF_OPERAND_UNIFORM or AXF_OPERAND_NORMAL, of position 0 and seed 1; or 0 */
    uint8_t mask;     /* 1 + the number of its input, or 0 */
    uint8_t nan_test; /* 1 + nan_test_step, or 0 */
    uint8_t reserved[2];
    axf_term_input inputs[AXF_MAX_TERM_INPUTS]; /* x is the first */
    axf_term_step steps[AXF_MAX_TASK_STEPS];
} axf_term_key;

static_assert(sizeof(axf_term_key) == 8 + 2 * AXF_MAX_TERM_INPUTS + 8 * AXF_MAX_TASK_STEPS,
              "a key has padding");

/* For `open`: tasks of more than `elements` are worth compiling, as the user may set with AXFOLD_COMPILE_ABOVE. By default
 * that gives each thread of a large GPU one element. With fewer, the launch takes longer than the term. */
static inline axf_status axf_read_compile_threshold(const axf_host *host, uint64_t *elements) {
    const char *text = getenv("AXFOLD_COMPILE_ABOVE"); /* NOLINT(concurrency-mt-unsafe) */
    if (!text || !*text)
        *elements = 65536;
    else if (strcmp(text, "never") == 0)
        *elements = UINT64_MAX;
    else if (!text[strspn(text, "0123456789")])
        *elements = strtoull(text, NULL, 10); /* which saturates */
    else
        return host->fail(AXF_ERROR_ARGUMENT,
                          "AXFOLD_COMPILE_ABOVE is \"%.60s\", and must be a number of elements or never",
                          text);
    return AXF_OK;
}

/* ---- The key ------------------------------------------------------------------------------------------- */

/* Whether two tensors or positions of a task have the same value at every index. */
static inline bool axf_operands_are_same(const axf_operand *one, const axf_operand *other, int32_t rank) {
    const bool is_tensor = one->kind == AXF_OPERAND_TENSOR;
    return one->kind == other->kind && (is_tensor || one->kind == AXF_OPERAND_POSITION) &&
           (!is_tensor || (one->memory == other->memory && one->dtype == other->dtype)) &&
           one->offset == other->offset &&
           memcmp(one->strides, other->strides, (size_t)rank * sizeof *one->strides) == 0;
}

static inline int8_t axf_add_term_input(axf_term_key *key, const axf_operand **inputs,
                                        const axf_operand *operand, int kind, axf_dtype dtype) {
    inputs[key->input_count] = operand;
    key->inputs[key->input_count].kind = (uint8_t)kind;
    key->inputs[key->input_count].dtype = (uint8_t)dtype;
    return (int8_t)++key->input_count;
}

/* An operand as axf_term_step names it. */
static inline int8_t axf_name_term_operand(axf_term_key *key, const axf_operand **inputs,
                                           const axf_operand *operand, int32_t rank) {
    if (operand->kind == AXF_OPERAND_STEP)
        return (int8_t)-operand->offset;
    for (int number = 0; number < key->input_count; number++)
        if (axf_operands_are_same(inputs[number], operand, rank))
            return (int8_t)(number + 1);
    const axf_dtype loaded = operand->kind == AXF_OPERAND_POSITION ? (axf_dtype)AXF_INT64 : key->work_type;
    return axf_add_term_input(key, inputs, operand, operand->kind,
                              operand->kind == AXF_OPERAND_TENSOR ? operand->dtype : loaded);
}

/* Of a task that axf_task_is_known, and whose x is no state. inputs[n] becomes the operand that feeds input n. A tensor
 * or position that the task names twice is one input. A random x feeds two: its position, and its `value`. */
static inline void axf_term_key_of(const axf_task *task, axf_term_key *key,
                                   const axf_operand *inputs[AXF_MAX_TERM_INPUTS]) {
    memset(key, 0, sizeof *key);
    key->work_type = (uint8_t)task->work_type;
    key->step_count = (uint8_t)task->step_count;
    if (task->x->kind == AXF_OPERAND_UNIFORM || task->x->kind == AXF_OPERAND_NORMAL) {
        key->random = (uint8_t)task->x->kind;
        axf_add_term_input(key, inputs, task->x, AXF_OPERAND_POSITION, AXF_INT64);
        axf_add_term_input(key, inputs, task->x, AXF_OPERAND_IMMEDIATE, AXF_UINT64);
    } else {
        axf_name_term_operand(key, inputs, task->x, task->rank);
    }
    for (int32_t number = 0; number < task->step_count; number++) {
        const axf_task_step *step = axf_task_step_at(task, number);
        const axf_step_traits *row = axf_traits_of_step(step->op);
        axf_term_step *own = &key->steps[number];
        own->op = (int16_t)step->op;
        if (row->traits & AXF_TAKES_WHOLE)
            own->whole = (int32_t)axf_to_integer(AXF_INT32, task->work_type, step->a->value);
        else if (row->operands > 0)
            own->a = axf_name_term_operand(key, inputs, step->a, task->rank);
        if (row->operands > 1)
            own->b = axf_name_term_operand(key, inputs, step->b, task->rank);
    }
    if (task->mask)
        key->mask = (uint8_t)axf_name_term_operand(key, inputs, task->mask, task->rank);
    if (task->flags & AXF_TASK_SKIP_NAN && axf_is_float(task->work_type))
        key->nan_test = (uint8_t)(1 + task->nan_test_step);
}

/* Whether it compiles only where AXF_HAS_FLOAT64. */
static inline bool axf_term_needs_float64(const axf_term_key *key) {
    bool needs = key->work_type == AXF_FLOAT64;
    for (int number = 0; number < key->input_count; number++)
        needs = needs || key->inputs[number].dtype == AXF_FLOAT64;
    for (int number = 0; number < key->step_count && key->work_type == AXF_FLOAT32; number++)
        needs = needs || axf_step_needs_float64(key->steps[number].op);
    return needs;
}

/* ---- Names --------------------------------------------------------------------------------------------- */

/* Such as "AXF_FLOAT32". NULL for a number that is no dtype. */
static inline const char *axf_dtype_constant_name(axf_dtype dtype) {
#define AXF_CONSTANT_CASE(X, constant, ...)                                                                  \
    case constant: return #constant;
    switch (dtype) {
        AXF_DTYPE_TRAITS(AXF_CONSTANT_CASE, )
    default: return NULL;
    }
#undef AXF_CONSTANT_CASE
}

/* The C type that holds an element of a dtype. A bool is a byte, and a 16-bit float is its bits. */
static inline const char *axf_element_type_name(axf_dtype dtype) {
    if (dtype == AXF_FLOAT32 || dtype == AXF_FLOAT64)
        return dtype == AXF_FLOAT32 ? "float" : "double";
    const bool is_signed = axf_is_of_kind(dtype, AXF_KIND_SIGNED);
    switch (axf_element_bytes(dtype)) {
    case 1: return is_signed ? "int8_t" : "uint8_t";
    case 2: return is_signed ? "int16_t" : "uint16_t";
    case 4: return is_signed ? "int32_t" : "uint32_t";
    default: return is_signed ? "int64_t" : "uint64_t";
    }
}

/* The field of axf_value that a term's running value is. Steps work on both integer types as uint64_t. */
static inline const char *axf_running_field(axf_dtype work_type) {
    return work_type == AXF_FLOAT32 ? "f32" : work_type == AXF_FLOAT64 ? "f64" : "u64";
}

/* As steps.h has it. */
static inline const char *axf_formula_of_step(axf_op op, axf_dtype work_type) {
#define AXF_FORMULAS_ROW(X, constant, number, name, operands, traits, minor, revision, meaning, on_floats,   \
                         on_integers, ...)                                                                   \
    {#on_floats, #on_integers},
    static const char *const formulas[][2] = {AXF_STEP_TABLE(AXF_FORMULAS_ROW, )};
#undef AXF_FORMULAS_ROW
    return formulas[op - 1][!axf_is_float(work_type)];
}

/* The least header that has the function whose name starts `call`, and is followed by a closing bracket. */
static inline const char *axf_header_with(const char *call) {
    static const char *const smaller[][2] = {
        {"min)", NULL},         {"max)", NULL},           {"truth)", NULL},       {"sign)", NULL},
        {"select)", NULL},      {"powi)", NULL},          {"exp)", "math/exp.h"}, {"tanh)", "math/exp.h"},
        {"log)", "math/log.h"}, {"log1p)", "math/log.h"}, {"pow)", "math/pow.h"}};
    for (size_t at = 0; at < sizeof smaller / sizeof *smaller; at++)
        if (axf_starts_with(call, smaller[at][0]))
            return smaller[at][1];
    return "math.h";
}

/* ---- The source ---------------------------------------------------------------------------------------- */

static inline void axf_print_term_includes(axf_text *text, const axf_term_key *key) {
    axf_text_print(text, "#include <axfold/kit/arithmetic.h>\n%s",
                   key->random ? "#include <axfold/math/random.h>\n" : "");
    for (int number = 0; number < key->step_count; number++) {
        const char *rest = axf_formula_of_step(key->steps[number].op, key->work_type);
        while ((rest = strstr(rest, "AXF_KIT(")) != NULL) {
            rest += strlen("AXF_KIT(");
            if (axf_header_with(rest))
                axf_text_print(text, "#include <axfold/%s>\n", axf_header_with(rest));
        }
    }
}

static inline void axf_print_term_types(axf_text *text, const axf_term_key *key, const char *name) {
    axf_text_print(text, "#define %s_WORK_TYPE %s\n#define %s_INPUTS(TENSOR, IMMEDIATE, POSITION)", name,
                   axf_dtype_constant_name(key->work_type), name);
    for (int number = 0; number < key->input_count; number++) {
        const axf_term_input input = key->inputs[number];
        const char *no_tensor = input.kind == AXF_OPERAND_IMMEDIATE ? "IMMEDIATE" : "POSITION";
        axf_text_print(text, " %s(%d, %s, %s)", input.kind == AXF_OPERAND_TENSOR ? "TENSOR" : no_tensor,
                       number, axf_element_type_name(input.dtype), axf_dtype_constant_name(input.dtype));
    }
    axf_text_print(text, "\ntypedef %s %s_type;\ntypedef struct {", axf_element_type_name(key->work_type),
                   name);
    for (int number = 0; number < key->input_count; number++)
        axf_text_print(text, " %s in%d;", axf_element_type_name(key->inputs[number].dtype), number);
    axf_text_print(text,
                   " } %s_inputs;\ntypedef struct { %s_type value; bool masked, skipped; } %s_result;\n",
                   name, name, name);
}

/* An expression for an operand, as axf_term_step names it, in the type of the running value. */
static inline void axf_print_term_operand(axf_text *text, const axf_term_key *key, int operand) {
    if (operand < 0) {
        axf_text_print(text, "after%d", -operand);
        return;
    }
    const axf_dtype dtype = key->inputs[operand - 1].dtype;
    if (dtype == key->work_type)
        axf_text_print(text, "%sin.in%d", dtype == AXF_INT64 ? "(uint64_t)" : "", operand - 1);
    else
        axf_text_print(text, "axf_load(%s, &in.in%d, %s).%s", axf_dtype_constant_name(dtype), operand - 1,
                       axf_dtype_constant_name(key->work_type), axf_running_field(key->work_type));
}

/* With AXF_KIT(f) and AXF_LIBM(f) written out. */
static inline void axf_print_formula(axf_text *text, axf_op op, axf_dtype work_type) {
    for (const char *rest = axf_formula_of_step(op, work_type); *rest; rest++) {
        const bool is_own = axf_starts_with(rest, "AXF_KIT(");
        if (!is_own && !axf_starts_with(rest, "AXF_LIBM(")) {
            axf_text_append(text, rest, 1);
            continue;
        }
        rest += strcspn(rest, "(") + 1;
        const int length = (int)strcspn(rest, ")");
        if (is_own)
            axf_text_print(text, "axf_%.*s_%s", length, rest, axf_running_field(work_type));
        else
            axf_text_print(text, "%.*s%s", length, rest, work_type == AXF_FLOAT32 ? "f" : "");
        rest += length;
    }
}

/* `type` is that of the running value. */
static inline void axf_print_term_step(axf_text *text, const axf_term_key *key, axf_term_step step,
                                       const char *type) {
    axf_text_print(text, "    { /* %s */", axf_traits_of_step(step.op)->name);
    if (axf_step_is(step.op, AXF_TAKES_WHOLE))
        axf_text_print(text, " const %s a = (%s)%d;", type, type, (int)step.whole);
    for (int second = 0; second < 2; second++) {
        if (!(second ? step.b : step.a))
            continue;
        axf_text_print(text, " const %s %c = ", type, second ? 'b' : 'a');
        axf_print_term_operand(text, key, second ? step.b : step.a);
        axf_text_print(text, ";");
    }
    axf_text_print(text, " v = (%s)(", type);
    axf_print_formula(text, step.op, key->work_type);
    axf_text_print(text, "); }\n");
}

static inline bool axf_term_forks_after(const axf_term_key *key, int steps) {
    for (int number = steps; steps > 0 && number < key->step_count; number++)
        if (key->steps[number].a == -steps || key->steps[number].b == -steps)
            return true;
    return false;
}

/* Appends the function `name` and its types, as shown above. Terms of other names may share the source. It includes
 * only the files of the kit that its steps need. */
static inline void axf_print_term(axf_text *text, const axf_term_key *key, const char *name) {
    const bool is_float = axf_is_float(key->work_type);
    const char *type = is_float ? axf_element_type_name(key->work_type) : "uint64_t";
    axf_print_term_includes(text, key);
    axf_print_term_types(text, key, name);
    axf_text_print(text, "AXF_INLINE_ALWAYS %s_result %s(%s_inputs in) {\n", name, name, name);
    axf_text_print(text, "    %s_result result;\n    result.skipped = false;\n", name);
    if (key->mask)
        axf_text_print(text, "    result.masked = in.in%d == 0;\n", key->mask - 1);
    else
        axf_text_print(text, "    result.masked = false;\n");
    if (!is_float)
        axf_text_print(text, "    const bool is_signed = %d;\n    (void)is_signed;\n",
                       key->work_type == AXF_INT64);
    axf_text_print(text, "    %s v = ", type);
    if (key->random)
        axf_text_print(text, "axf_%s_%s(in.in1, in.in0)",
                       key->random == AXF_OPERAND_NORMAL ? "normal" : "uniform",
                       axf_running_field(key->work_type));
    else
        axf_print_term_operand(text, key, 1);
    axf_text_print(text, ";\n");
    for (int done = 0; done <= key->step_count; done++) {
        if (key->nan_test == 1 + done)
            axf_text_print(text, "    result.skipped = !result.masked && v != v;\n");
        if (axf_term_forks_after(key, done))
            axf_text_print(text, "    const %s after%d = v;\n", type, done);
        if (done < key->step_count)
            axf_print_term_step(text, key, key->steps[done], type);
    }
    axf_text_print(text, "    result.value = (%s_type)v;\n    return result;\n}\n", name);
}

#endif
