/* A case as a string of words: its kind, then `key=value` or a flag. One table drives both directions. */
#include "cases/case.h"
#include "cases/layers.h"
#include "cases/operations.h"

#include <axfold/kit/check.h>

#include <inttypes.h>
#include <string.h>

#define NAME_BY_NUMBER(constant, number, name) [constant] = (name),
#define NAME_OF_ROW(constant, number, name, ...) [constant] = (name),
#define NAME_OF_SLOT(constant, number, slot) [constant] = #slot,
#define NAME_IN_ORDER(constant, name) [constant] = (name),

static const char *const kinds[] = {[KIND_CALL] = "call",
                                    [KIND_GRADIENT] = "gradient",
                                    [KIND_DEVICE] = "device",
                                    AXF_KERNEL_TABLE(NAME_OF_SLOT)};
static const char *const sources[] = {
    [AXF_STATE_PAIR] = "pair",        [AXF_STATE_WIDE32] = "wide32",  [AXF_STATE_WIDE64] = "wide64",
    [SOURCE_IMMEDIATE] = "immediate", [SOURCE_POSITION] = "position", [SOURCE_UNIFORM] = "uniform",
    [SOURCE_NORMAL] = "normal",       [SOURCE_OUT] = "out",           [SOURCE_RESULT] = "result",
    [SOURCE_AFTER] = "after",         AXF_DTYPE_TABLE(NAME_OF_ROW)};
static const char *const dtypes[] = {AXF_DTYPE_TABLE(NAME_OF_ROW)};
static const char *const ops[] = {AXF_OP_TABLE(NAME_OF_ROW)};
static const char *const folds[] = {AXF_FOLD_TABLE(NAME_BY_NUMBER)};
static const char *const patterns[] = {DATA_TABLE(NAME_IN_ORDER)};
static const char *const device_checks[] = {DEVICE_CHECK_TABLE(NAME_IN_ORDER)};
static const char *const orders[] = {"tree", "exact", "any", "fused"};
static const char *const ties[] = {"each", "split", "first"};
static const char *const fences[] = {"none", "end", "start"};

static_assert(COUNT_OF(kinds) == KIND_END && AXF_ALL_OF(AXF_KERNEL_TABLE) < AXF_BIT(KIND_CALL),
              "KIND_CALL must follow the last kernel");

typedef enum { NAMED, COUNT, INTEGER, FLAG, LIST, DIMENSIONS, OPERAND } field_type;

typedef struct field {
    const char *key;
    size_t offset;
    field_type type;
    int64_t number; /* how many names there are, or the flag's bit */
    const char *const *names;
} field;

#define OF_CASE(member) .key = #member, .offset = offsetof(test_case, member)
#define OF_OPERAND(member) .key = #member, .offset = offsetof(operand_spec, member)
#define FLAG_WORD(word, bit)                                                                                 \
    .key = (word), .offset = offsetof(test_case, flags), .type = FLAG, .number = (bit)
#define OPERAND_WORD(word, which)                                                                            \
    .key = (word), .offset = offsetof(test_case, operands[which]), .type = OPERAND
#define NAMES(table) .type = NAMED, .number = COUNT_OF(table), .names = (table)

static const field case_fields[] = {
    {OF_CASE(op), NAMES(ops)},
    {OF_CASE(fold), NAMES(folds)},
    {OF_CASE(shape), .type = LIST},
    {OF_CASE(lengths), .type = LIST},
    {OF_CASE(group), .type = COUNT},
    {OF_CASE(axes), .type = LIST},
    {FLAG_WORD("no_axes", FLAG_NO_AXES)},
    {OF_CASE(extent), .type = COUNT},
    {OF_CASE(work), NAMES(dtypes)},
    {OF_CASE(dtype), NAMES(dtypes)},
    {OF_CASE(order), NAMES(orders)},
    {OF_CASE(ties), NAMES(ties)},
    {OF_CASE(halves), .type = INTEGER},
    {FLAG_WORD("accumulate", AXF_TASK_ACCUMULATE)},
    {FLAG_WORD("skip_nan", AXF_TASK_SKIP_NAN)},
    {FLAG_WORD("last_index", AXF_TASK_LAST_INDEX)},
    {FLAG_WORD("exclusive", AXF_TASK_EXCLUSIVE)},
    {FLAG_WORD("descends", AXF_TASK_DESCENDING)},
    {FLAG_WORD("gives_index", AXF_TASK_GIVES_INDEX)},
    {FLAG_WORD("tight", FLAG_TIGHT)},
    {FLAG_WORD("keepdims", FLAG_KEEPDIMS)},
    {FLAG_WORD("reverse", FLAG_REVERSE)},
    {FLAG_WORD("odd_mode", FLAG_ODD_MODE)},
    {FLAG_WORD("complex", FLAG_COMPLEX)},
    {FLAG_WORD("long_steps", FLAG_LONG_STEPS)},
    {OF_CASE(nan_test), .type = COUNT},
    {OF_CASE(first), .type = COUNT},
    {OF_CASE(count), .type = COUNT},
    {OF_CASE(base), .type = COUNT},
    {OF_CASE(fence), NAMES(fences)},
    {OF_CASE(callers), .type = COUNT},
    {OF_CASE(seed), .type = COUNT},
    {OPERAND_WORD("out", OPERAND_OUT)},
    {OPERAND_WORD("mask", OPERAND_MASK)},
    {OPERAND_WORD("divisor", OPERAND_DIVISOR)},
    {OPERAND_WORD("index", OPERAND_INDEX)},
    {OPERAND_WORD("x", OPERAND_X)},
    {OPERAND_WORD("y", OPERAND_Y)},
    {OPERAND_WORD("z", OPERAND_Z)},
    {OPERAND_WORD("u", OPERAND_U)},
    {OPERAND_WORD("w", OPERAND_W)},
    {OPERAND_WORD("bias", OPERAND_BIAS)},
};

static const field operand_fields[] = {
    {OF_OPERAND(data), NAMES(patterns)},       {OF_OPERAND(order), .type = LIST},
    {OF_OPERAND(flip), .type = DIMENSIONS},    {OF_OPERAND(zero), .type = DIMENSIONS},
    {OF_OPERAND(step), .type = COUNT},         {OF_OPERAND(pad), .type = COUNT},
    {OF_OPERAND(shift), .type = COUNT},        {OF_OPERAND(steps), .type = COUNT},
    {OF_OPERAND(overlap), .type = DIMENSIONS},
};

static const field source_field = {.key = "an operand", NAMES(sources)};
static const field step_field = {.key = "step", NAMES(ops)};
static const field device_check_field = {.key = "name", NAMES(device_checks)};

const char *kind_name(int64_t kind) {
    return kinds[kind];
}

const char *source_name(int64_t source) {
    return sources[source];
}

void write_operand_name(int64_t operand, text *to) {
    static const char *const names[OPERAND_END] = {
        "out", "x", "y", "mask", "divisor", "index", [OPERAND_Z] = "z", "bias", "u", "w"};
    if (!is_step_operand(operand))
        text_add(to, "%s", names[operand]);
    else
        text_add(to, "%c of step %" PRId64, "ab"[(operand - OPERAND_STEPS) % 2],
                 (operand - OPERAND_STEPS) / 2);
}

/* ---- Writing: whatever is zero is left out ------------------------------------------------------------- */

static void write_field(const field *which, const void *record, char separator, text *to) {
    const void *at = (const char *)record + which->offset;
    int64_t value = *(const int64_t *)at; /* a list's count */
    if (!(which->type == FLAG ? value & which->number : value))
        return;
    text_add(to, "%c%s%s", separator, which->key, which->type == FLAG ? "" : "=");
    if (which->type == NAMED) {
        text_add(to, "%s", which->names[value]);
    } else if (which->type == COUNT || which->type == INTEGER) {
        text_add(to, "%" PRId64, value);
    } else if (which->type == LIST) {
        text_add_list(to, ((const list *)at)->items, value);
    } else if (which->type == DIMENSIONS) {
        list dimensions = {0};
        for (int64_t i = 0; i < AXF_MAX_TASK_RANK; i++)
            if (value >> i & 1)
                dimensions.items[dimensions.count++] = i;
        text_add_list(to, dimensions.items, dimensions.count);
    }
}

static void write_operand(const char *key, const operand_spec *operand, text *to) {
    if (!operand->source)
        return;
    text_add(to, " %s=%s", key, sources[operand->source]);
    for (int64_t i = 0; i < COUNT_OF(operand_fields); i++)
        write_field(&operand_fields[i], operand, ':', to);
}

/* A parameter goes by the name of its input. False for a number that is none. */
static bool find_parameter(const test_case *test, int32_t input, field *found) {
    if (!has_parameters(test) || input >= operation_of(test)->input_count ||
        !is_parameter(&operation_of(test)->inputs[input]))
        return false;
    *found = (field){operation_of(test)->inputs[input].name,
                     offsetof(test_case, parameters) + (size_t)input * sizeof(list), LIST};
    return true;
}

void write_case(const test_case *test, text *to) {
    text_add(to, "%s", kinds[test->kind]);
    if (test->name)
        text_add(to, " name=%s",
                 test->kind == KIND_DEVICE ? device_checks[test->name] : operation_of(test)->name);
    for (const field *which = case_fields; which < case_fields + COUNT_OF(case_fields); which++) {
        if (which->type == OPERAND)
            write_operand(which->key, (const void *)((const char *)test + which->offset), to);
        else
            write_field(which, test, ' ', to);
    }
    field parameter;
    for (int32_t input = 0; input < MOST_INPUTS; input++)
        if (find_parameter(test, input, &parameter))
            write_field(&parameter, test, ' ', to);
    for (int64_t step = 0; step < test->step_count; step++) {
        text_add(to, " step=%s", ops[test->steps[step]]);
        write_operand("a", &test->operands[OPERAND_A(step)], to);
        write_operand("b", &test->operands[OPERAND_B(step)], to);
    }
}

/* ---- Reading ------------------------------------------------------------------------------------------- */

static bool read_name(const field *which, const char *word, int64_t *value, text *why) {
    for (*value = 0; *value < which->number; ++*value)
        if (which->names[*value] && !strcmp(which->names[*value], word))
            return true;
    text_add(why, "%s cannot be '%s'; it is one of:", which->key, word);
    for (int64_t i = 0; i < which->number; i++)
        if (which->names[i])
            text_add(why, " %s", which->names[i]);
    return false;
}

bool read_kind(const char *key, const char *word, int64_t *kind, text *why) {
    return read_name(&(field){.key = key, NAMES(kinds)}, word, kind, why);
}

static bool read_list(const char *key, char *items, list *to, text *why) {
    to->count = 0;
    for (char *item; (item = strsep(&items, ","));) {
        if (to->count == AXF_MAX_TASK_RANK)
            return complain(why, "%s has more than %d numbers", key, AXF_MAX_TASK_RANK);
        if (!read_integer(item, &to->items[to->count++]))
            return complain(why, "'%s' in %s is not a whole number", item, key);
    }
    return true;
}

static bool read_dimensions(const char *key, char *items, int64_t *bits, text *why) {
    list dimensions;
    if (!read_list(key, items, &dimensions, why))
        return false;
    for (int64_t i = 0; i < dimensions.count; i++) {
        if (dimensions.items[i] < 0 || dimensions.items[i] >= AXF_MAX_TASK_RANK)
            return complain(why, "%" PRId64 " in %s is not a dimension", dimensions.items[i], key);
        *bits |= (int64_t)1 << dimensions.items[i];
    }
    return true;
}

static const field *find_field(const field *fields, int64_t count, const char *key, const char *value,
                               text *why) {
    for (int64_t i = 0; i < count; i++)
        if (!strcmp(fields[i].key, key) && (fields[i].type == FLAG) == !value)
            return &fields[i];
    text_add(why, "'%s%s' is not known here; these are:", key, value ? "=" : "");
    for (int64_t i = 0; i < count; i++)
        text_add(why, " %s%s", fields[i].key, fields[i].type == FLAG ? "" : "=");
    return NULL;
}

static bool read_value(const field *which, char *value, void *record, text *why) {
    void *at = (char *)record + which->offset;
    int64_t *number = at;
    switch (which->type) {
    case NAMED: return read_name(which, value, number, why);
    case LIST: return read_list(which->key, value, at, why);
    case DIMENSIONS: return read_dimensions(which->key, value, number, why);
    default:
        if (read_integer(value, number) && (*number >= 0 || which->type == INTEGER) &&
            *number < (int64_t)1 << 62)
            return true;
        return complain(why, "%s cannot be '%s'", which->key, value);
    }
}

static bool read_operand(char *parts, operand_spec *operand, text *why) {
    *operand = (operand_spec){0};
    if (!read_name(&source_field, strsep(&parts, ":"), &operand->source, why))
        return false;
    for (char *value; (value = strsep(&parts, ":"));) {
        const char *key = strsep(&value, "=");
        const field *which = find_field(operand_fields, COUNT_OF(operand_fields), key, value, why);
        if (!which || !read_value(which, value, operand, why))
            return false;
    }
    return true;
}

static bool read_word(char *value, test_case *test, text *why) {
    const char *key = strsep(&value, "=");
    if (value && !strcmp(key, "name"))
        return test->kind == KIND_DEVICE ? read_name(&device_check_field, value, &test->name, why)
                                         : read_operation(value, &test->name, why);
    if (value && !strcmp(key, "step")) {
        if (test->step_count == AXF_MAX_TASK_STEPS)
            return complain(why, "there are more than %d steps", AXF_MAX_TASK_STEPS);
        return read_name(&step_field, value, &test->steps[test->step_count++], why);
    }
    if (value && (!strcmp(key, "a") || !strcmp(key, "b"))) {
        if (!test->step_count)
            return complain(why, "'%s=' must follow a step", key);
        return read_operand(value, &test->operands[OPERAND_A(test->step_count - 1) + (*key == 'b')], why);
    }
    field parameter;
    for (int32_t input = 0; value && input < MOST_INPUTS; input++)
        if (find_parameter(test, input, &parameter) && !strcmp(key, parameter.key))
            return read_list(key, value, &test->parameters[input], why);
    const field *which = find_field(case_fields, COUNT_OF(case_fields), key, value, why);
    if (which && !value)
        test->flags |= which->number;
    if (!which || !value)
        return which != NULL;
    if (which->type == OPERAND)
        return read_operand(value, (void *)((char *)test + which->offset), why);
    return read_value(which, value, test, why);
}

/* Fills in what a person would rather not type. */
static void add_defaults(test_case *test) {
    operand_spec *operands = test->operands;
    for (int64_t step = 0; step < test->step_count; step++)
        if (op_takes_whole(test->steps[step]) && !operands[OPERAND_A(step)].data)
            operands[OPERAND_A(step)].data = DATA_WHOLE;
    if (!is_task(test))
        return;
    if (!test->group && test->kind >= AXF_KERNEL_REDUCE)
        test->group = 1;
    if (!test->work)
        test->work = working_type(case_dtype(test));
    if (!operands[OPERAND_OUT].source)
        operands[OPERAND_OUT].source =
            is_arg_fold(test->fold) || test->fold == AXF_FOLD_COUNT || test->flags & AXF_TASK_GIVES_INDEX
                ? AXF_INT64
                : case_dtype(test);
    if (test->kind == AXF_KERNEL_SORT && !test->extent && test->shape.count)
        test->extent = test->shape.items[test->shape.count - 1];
}

bool read_case(const char *string, test_case *test, text *why) {
    char words[TEXT_CAPACITY];
    size_t length = strlen(string);
    if (length >= sizeof words)
        return complain(why, "a case has %zu characters, and the limit is %d", length, TEXT_CAPACITY - 1);
    memcpy(words, string, length + 1);
    memset(test, 0, sizeof *test);

    char *rest = NULL;
    char *word = strtok_r(words, " \t\n", &rest);
    if (!read_kind("a case's first word", word ? word : "", &test->kind, why))
        return false;
    while ((word = strtok_r(NULL, " \t\n", &rest)))
        if (!read_word(word, test, why))
            return false;
    add_defaults(test);
    return case_is_valid(test, why);
}
