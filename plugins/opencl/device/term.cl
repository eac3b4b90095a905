/* The term at one index: from the kit's printer, or interpreted. */
#include "device/task.cl"

typedef struct evaluated {
    axf_value value;
    bool is_masked, is_skipped;
} evaluated;

INLINE long position_at(const task *task, int operand, long displacement) {
    return (ulong)operand_word(task, operand, OFFSET_WORD) + displacement;
}

INLINE axf_value immediate(const task *task, int operand) {
    return axf_value_i64(operand_word(task, operand, OFFSET_WORD));
}

#if COMPILED

#define READ_TENSOR(n, type, dtype) ((global const type *)start_of(task, X + n))[ELEMENT(n)],
#define READ_IMMEDIATE(n, type, dtype) immediate(task, X + n).FIELD_OF_##type,
#define READ_POSITION(n, type, dtype) position_at(task, X + n, ELEMENT(n)),
#define ELEMENT(n) element_at(task, at, X + n, along, across)
#define FIELD_OF_float f32
#define FIELD_OF_double f64
#define FIELD_OF_int64_t i64
#define FIELD_OF_uint64_t u64

INLINE evaluated evaluate(const task *task, const cursor *at, long along, int across) {
    evaluated result = {{0}};
#ifdef term_INPUTS
    const term_inputs inputs = {term_INPUTS(READ_TENSOR, READ_IMMEDIATE, READ_POSITION)};
    const term_result printed = term(inputs);
    result.value.WORK_FIELD = printed.value;
    result.is_masked = printed.masked;
    result.is_skipped = printed.skipped;
#endif
    return result;
}

#else
#include <axfold/kit/step.h>

SHARED_CODE axf_value read_input(const task *task, const cursor *at, long along, int input) {
    const int operand = X + input, about = operand_word(task, operand, KIND_WORD);
    const long place = element_at(task, at, operand, along, 0);
    switch (about & 0xff) {
    case AXF_OPERAND_TENSOR: return load(task, operand, about >> 8, place, TRAIT(work_type));
    case AXF_OPERAND_IMMEDIATE: return immediate(task, operand);
    default:
        return axf_convert(AXF_INT64, axf_value_i64(position_at(task, operand, place)), TRAIT(work_type));
    }
}

INLINE axf_value draw(const task *task, const cursor *at, long along) {
    const ulong seed = immediate(task, X + 1).u64;
    const long position = position_at(task, X, element_at(task, at, X, along, 0));
    const bool is_normal = TRAIT(random) == AXF_OPERAND_NORMAL;
#if AXF_HAS_FLOAT64
    if (TRAIT(work_type) == AXF_FLOAT64)
        return axf_value_f64(is_normal ? axf_normal_f64(seed, position) : axf_uniform_f64(seed, position));
#endif
    return axf_value_f32(is_normal ? axf_normal_f32(seed, position) : axf_uniform_f32(seed, position));
}

/* A step's word has the fields of axf_term_step. */
SHARED_CODE evaluated evaluate(const task *task, const cursor *at, long along, int across) {
    const axf_dtype type = TRAIT(work_type);
    evaluated result = {{0}};
    result.is_masked = TRAIT(mask) && !axf_is_true(type, read_input(task, at, along, TRAIT(mask) - 1));
    if (result.is_masked)
        return result;
    axf_value after[AXF_MAX_TASK_STEPS + 1];
    after[0] = MAY_BE_RANDOM && TRAIT(random) ? draw(task, at, along) : read_input(task, at, along, 0);
    UNROLLED_FOR (int done = 0; done < TRAIT(step_count); done++) {
        const long step = operand_word(task, TRAIT(operand_count), done);
        const int a = (char)(step >> 16), b = (char)(step >> 24);
        const axf_value first = a > 0   ? read_input(task, at, along, a - 1)
                                : a < 0 ? after[-a]
                                        : axf_convert(AXF_INT64, axf_value_i64(step >> 32), type);
        const axf_value second = b > 0 ? read_input(task, at, along, b - 1) : after[-b];
        after[done + 1] = axf_apply_step((short)step, type, after[done], first, second);
    }
    result.value = after[TRAIT(step_count)];
    result.is_skipped = TRAIT(nan_test) && axf_is_nan(type, after[TRAIT(nan_test) - 1]);
    return result;
}

#endif
