/* Prints seeded random terms for test_printer.py.
 *
 *     print_terms values COUNT all|narrow FOLDER   source.c, its inputs, and what the kit's interpreter gives for them.
 *                                                  Narrow terms need no float64.
 *     print_terms steps FOLDER                     a file for each step alone
 *     print_terms keys COUNT                       each short term's key and source
 *     print_terms expand                           the standard input, with the embedded files in it */
#include "embedded.h"
#include "finish.h"

#include <axfold/kit.h>
#include <axfold/kit/print.h>

enum { LENGTH = 64 };

static uint64_t drawn;

static uint64_t draw_bits(void) {
    const axf_random_words words = axf_random_at(19, (int64_t)drawn++, 0);
    return (uint64_t)words.w0 << 32 | words.w1;
}

static int draw(int count) {
    return (int)((draw_bits() >> 32) * (uint64_t)count >> 32);
}

/* Mostly small numbers, so that a chain of steps keeps its meaning; and else special ones, or any bits. */
static cell draw_element(axf_dtype dtype) {
    static const double special[] = {0.0, -0.0, 1, -1, NAN, INFINITY, -INFINITY, 1e-40, 65520, 0x1p63, 1e-20};
    cell element = {0};
    const int choice = draw(8);
    const double small = choice == 1 ? draw(9) - 4 : (draw(1 << 24) - (1 << 22)) * 0x1p-22;
    if (choice == 0)
        element.bits = draw_bits() >> draw(2) * draw(48);
    else
        axf_store(dtype, &element, AXF_FLOAT64,
                  axf_value_f64(choice == 2 ? special[draw(sizeof special / sizeof *special)] : small));
    element.bits &= UINT64_MAX >> (64 - 8 * axf_element_bytes(dtype));
    return element;
}

typedef struct term {
    axf_task task;
    axf_task_step steps[AXF_MAX_TASK_STEPS];
    axf_operand operands[AXF_MAX_TERM_INPUTS];
    int64_t strides[AXF_MAX_TERM_INPUTS];
    cell elements[AXF_MAX_TERM_INPUTS][LENGTH];
    int operand_count;
    bool is_narrow;
} term;

static axf_dtype draw_dtype(const term *own) {
    return 1 + draw(own->is_narrow ? AXF_FLOAT32 : AXF_FLOAT64);
}

static axf_operand *add_operand(term *own, int kind, axf_dtype dtype) {
    const int number = own->operand_count++;
    axf_operand *operand = &own->operands[number];
    *operand =
        (axf_operand){sizeof *operand, (int16_t)kind, (int16_t)dtype, .strides = &own->strides[number]};
    own->strides[number] = kind == AXF_OPERAND_TENSOR ? 8 / axf_element_bytes(dtype) : draw(5) - 1;
    if (kind == AXF_OPERAND_TENSOR) {
        operand->memory = own->elements[number];
        for (int at = 0; at < LENGTH; at++)
            own->elements[number][at] = draw_element(dtype);
    } else if (kind == AXF_OPERAND_IMMEDIATE) {
        operand->value.u64 = draw_element(dtype).bits;
    } else {
        operand->offset = draw(9) - 4;
        operand->value.u64 = draw_bits();
    }
    return operand;
}

/* For the step that comes after `done` others. */
static const axf_operand *draw_operand(term *own, int done) {
    const int choice = draw(8);
    if (choice < 2 && done > 0) {
        axf_operand *fork = add_operand(own, AXF_OPERAND_STEP, own->task.work_type);
        fork->offset = 1 + draw(done);
        return fork;
    }
    if (choice == 2 && own->task.x && own->task.x->kind <= AXF_OPERAND_POSITION)
        return own->task.x;
    if (choice == 3)
        return add_operand(own, AXF_OPERAND_POSITION, AXF_INT64);
    if (choice == 4)
        return add_operand(own, AXF_OPERAND_IMMEDIATE, own->task.work_type);
    return add_operand(own, AXF_OPERAND_TENSOR, draw_dtype(own));
}

static bool fits(const term *own, axf_op op) {
    const axf_dtype type = own->task.work_type;
    return !axf_step_is(op, axf_is_float(type) ? AXF_INTEGERS_ONLY : AXF_FLOATS_ONLY) &&
           !(own->is_narrow && type == AXF_FLOAT32 && axf_step_needs_float64(op));
}

static void add_step(term *own, axf_op op) {
    const int done = own->task.step_count++, operands = axf_traits_of_step(op)->operands;
    own->steps[done] = (axf_task_step){op};
    if (axf_step_is(op, AXF_TAKES_WHOLE)) {
        axf_operand *whole = add_operand(own, AXF_OPERAND_IMMEDIATE, own->task.work_type);
        whole->value = axf_convert(AXF_INT64, axf_value_i64(draw(9) - 3), own->task.work_type);
        own->steps[done].a = whole;
        return;
    }
    own->steps[done].a = operands > 0 ? draw_operand(own, done) : NULL;
    own->steps[done].b = operands > 1 ? draw_operand(own, done) : NULL;
}

static void begin_term(term *own, axf_dtype type) {
    static const int64_t shape[] = {LENGTH};
    own->operand_count = 0;
    own->task = (axf_task){
        sizeof own->task, .rank = 1, .shape = shape, .steps = own->steps, .step_size = sizeof *own->steps,
        .work_type = type};
    own->task.x = axf_is_float(type) && draw(12) == 0 ? add_operand(own, AXF_OPERAND_UNIFORM + draw(2), type)
                                                      : draw_operand(own, 0);
}

/* It ends with the step `last`, where that fits. The others are among the first `choices`. */
static void draw_term(term *own, axf_dtype type, int other_steps, int choices, axf_op last) {
    begin_term(own, type);
    while (own->task.step_count < other_steps) {
        const axf_op op = 1 + draw(choices);
        if (fits(own, op))
            add_step(own, op);
    }
    if (last && fits(own, last))
        add_step(own, last);
    if (own->task.x->kind >= AXF_OPERAND_UNIFORM)
        return;
    if (draw(4) == 0)
        own->task.mask = add_operand(own, AXF_OPERAND_TENSOR, AXF_BOOL);
    if (axf_is_float(type) && draw(3) == 0) {
        own->task.flags = AXF_TASK_SKIP_NAN;
        own->task.nan_test_step = draw(own->task.step_count + 1);
    }
}

static void save(axf_text *text, const char *folder, const char *name) {
    axf_text path = {0};
    axf_text_print(&path, "%s/%s", folder, name);
    FILE *file = path.failed || text->failed ? NULL : fopen(path.chars, "wb");
    if (!file || fwrite(text->chars, 1, text->length, file) != text->length || fclose(file) != 0)
        abort();
    axf_text_free(&path);
    axf_text_free(text);
}

static void add_cell(axf_text *cells, uint64_t bits) {
    axf_text_append(cells, (const char *)&bits, sizeof bits);
}

/* As a kernel would load it. */
static uint64_t load_input(const axf_cursor *at, const axf_operand *operand, int kind) {
    if (kind == AXF_OPERAND_TENSOR)
        return ((const cell *)axf_address(at, operand))->bits;
    return kind == AXF_OPERAND_IMMEDIATE ? operand->value.u64
                                         : (uint64_t)operand->offset + axf_displacement(at, operand);
}

static const axf_dtype types[] = {AXF_FLOAT32, AXF_INT64, AXF_FLOAT32, AXF_UINT64, AXF_FLOAT64};

static void print_values(term *own, int count, const char *folder) {
    axf_text source = {0}, calls = {0}, cells = {0}, expected = {0};
    axf_text_print(&source,
                   "#include \"finish.h\"\n#define LOAD(n, type, dtype) { cell own = {cells[n * %d]}; "
                   "in.in##n = own.type##_value; }\n",
                   LENGTH);
    const int type_count = own->is_narrow ? 4 : 5;
    for (int number = 0; number < count; number++) {
        const axf_dtype type = types[number % type_count], dtype = draw(3) ? type : draw_dtype(own);
        const axf_op last = 1 + number / type_count * (own->is_narrow ? 7 : 1) % (AXF_OP_END - 1);
        draw_term(own, type, number % 41 == 40 ? AXF_MAX_TASK_STEPS - 1 : draw(3), AXF_SQRT, last);
        const axf_folding folding = folding_for(draw(2) ? AXF_FOLD_MAX : 1 + draw(2), type);
        axf_term_key key;
        const axf_operand *inputs[AXF_MAX_TERM_INPUTS];
        axf_term_key_of(&own->task, &key, inputs);
        if (own->is_narrow && axf_term_needs_float64(&key))
            abort();

        char name[24];
        (void)snprintf(name, sizeof name, "t%d", number);
        axf_print_term(&source, &key, name);
        axf_text_print(
            &calls,
            "    { GLOBAL const uint64_t *cells = all + %zu + at; %s_inputs in; %s_INPUTS(LOAD, LOAD, LOAD)\n"
            "      %s_result r = %s(in); axf_folding f = folding_for(%d, %s_WORK_TYPE); cell v = {0};\n"
            "      v.%s_value = r.value; out[%d + at] = finish(f, r.masked ? axf_fold_masked(&f) : r.skipped "
            "?\n"
            "      axf_fold_skipped(&f) : axf_fold_leaf(&f, axf_value_u64(v.bits), 0), %d); }\n",
            cells.length / 8, name, name, name, name, folding.fold, name, axf_element_type_name(type),
            number * LENGTH, dtype);
        axf_cursor at = axf_cursor_begin(&own->task);
        for (int input = 0; input < key.input_count; input++)
            do
                add_cell(&cells, load_input(&at, inputs[input], key.inputs[input].kind));
            while (axf_next_outer(&at));
        do
            add_cell(&expected, finish(folding,
                                       key.random ? axf_fold_leaf(&folding, axf_term(&at), 0)
                                                  : axf_leaf(&at, &folding, 0),
                                       dtype));
        while (axf_next_outer(&at));
        if (number % 8 == 7 || number == count - 1) {
            axf_text_print(
                &source,
                "ENTRY void run%d(GLOBAL const uint64_t *all, GLOBAL uint64_t *out, int at) {\n%s}\n",
                number / 8, calls.chars);
            axf_text_free(&calls);
        }
    }
    save(&source, folder, "source.c");
    save(&cells, folder, "inputs");
    save(&expected, folder, "expected");
}

static void print_key(const term *own, axf_text *text, axf_term_key *key) {
    const axf_operand *inputs[AXF_MAX_TERM_INPUTS];
    axf_term_key_of(&own->task, key, inputs);
    axf_print_term(text, key, "term");
}

static void print_steps(term *own, const char *folder) {
    for (axf_op op = 1; op < AXF_OP_END; op++) {
        axf_text text = {0};
        axf_term_key key;
        char name[64];
        draw_term(own, axf_step_is(op, AXF_INTEGERS_ONLY) ? AXF_INT64 : AXF_FLOAT32, 0, 0, op);
        print_key(own, &text, &key);
        (void)snprintf(name, sizeof name, "%s.c", axf_traits_of_step(op)->name);
        save(&text, folder, name);
    }
}

static void print_keys(term *own, int count) {
    for (int number = 0; number < count; number++) {
        axf_text text = {0};
        axf_term_key key;
        draw_term(own, types[draw(5)], draw(3), AXF_SUB, draw(4) ? 0 : AXF_POWI);
        print_key(own, &text, &key);
        for (size_t byte = 0; byte < sizeof key; byte++)
            printf("%02x", ((const unsigned char *)&key)[byte]);
        printf(" %s\f", text.chars);
        axf_text_free(&text);
    }
}

static void expand(void) {
    axf_text source = {0}, whole = {0};
    char chunk[4096];
    do
        axf_text_append(&source, chunk, fread(chunk, 1, sizeof chunk, stdin));
    while (!feof(stdin) && !ferror(stdin));
    if (source.failed)
        abort();
    axf_print_expanded(&whole, source.chars, embedded);
    printf("/* %d files, %s */\n%s", embedded_count, embedded_digest, whole.chars);
    axf_text_free(&source);
    axf_text_free(&whole);
}

int main(int count, char **arguments) {
    static term own;
    own.is_narrow = count == 5 && strcmp(arguments[3], "narrow") == 0;
    if (count == 5 && strcmp(arguments[1], "values") == 0)
        print_values(&own, (int)strtol(arguments[2], NULL, 10), arguments[4]);
    else if (count == 3 && strcmp(arguments[1], "steps") == 0)
        print_steps(&own, arguments[2]);
    else if (count == 3 && strcmp(arguments[1], "keys") == 0)
        print_keys(&own, (int)strtol(arguments[2], NULL, 10));
    else if (count == 2 && strcmp(arguments[1], "expand") == 0)
        expand();
    else
        return 2;
    return 0;
}
