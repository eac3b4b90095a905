#include "host/source.h"

#include "embedded.h"

#include <axfold/kit/fold.h>

#include <inttypes.h>

const char *shape_name(int32_t shape) {
#define SHAPE_NAME(constant, name) name,
    static const char *const names[] = {SHAPE_TABLE(SHAPE_NAME)};
#undef SHAPE_NAME
    return names[shape];
}

bool folds_pairs(const task_traits *of) {
    return axf_fold_finds_index(of->fold) || (of->fold == AXF_FOLD_PROD && axf_is_float(of->work_type));
}

int32_t buffer_count(const kernel_key *key) {
    return key->is_compiled ? key->traits.operand_count : MOST_OPERANDS;
}

static const char *field_of(axf_dtype type) {
    return type == AXF_INT64 ? "i64" : axf_running_field(type);
}

static void print_constants(axf_text *text, const kernel_key *key) {
    const task_traits *of = &key->traits;
    axf_text_print(text, "#include \"device/inline.cl\"\n");
#define PRINT_TRAIT(name) axf_text_print(text, "#define TRAIT_" #name " %d\n", of->name);
    TRAIT_TABLE(PRINT_TRAIT)
#undef PRINT_TRAIT
#define PRINT_TILING(field, macro) axf_text_print(text, "#define " #macro " %d\n", key->tiling.field);
    if (key->shape == SHAPE_TILES) {
        TILING_TABLE(PRINT_TILING)
    }
#undef PRINT_TILING
    axf_text_print(text, "#define WORK_FIELD %s\n", field_of(of->work_type));
    if (of->fold && !folds_pairs(of))
        axf_text_print(text, "#define NODE_TYPE %s\n#define NODE_FIELD %s\n",
                       axf_element_type_name(of->fold_type), field_of(of->fold_type));
    if (of->source == FROM_TERM)
        axf_print_term(text, &key->term, "term");
}

void print_source(axf_text *text, const kernel_key *key) {
    axf_text top = {0};
    axf_text_print(&top, "%s#define COMPILED %d\n#define GROUP_SIZE %d\n#define RUN %d\n#define WIDTH %d\n",
                   key->has_float64 ? "" : "#define AXF_NO_FLOAT64\n", key->is_compiled, key->group_size,
                   key->run, key->width);
    axf_text_print(&top, "#define VECTOR_FLOATS %d\n", key->vector_floats);
    axf_text_print(&top, "#define UNIT_STRIDES %#" PRIx64 "UL\n#define ZERO_STRIDES %#" PRIx64 "UL\n",
                   key->unit_strides, key->zero_strides);
    axf_text_print(&top, "#define MAY_BE_RANDOM %d\n#define OPERANDS %d\n#define BUFFERS(EACH)",
                   key->shape == SHAPE_MAP, buffer_count(key));
    for (int32_t number = 0; number < buffer_count(key); number++)
        axf_text_print(&top, " EACH(%d)", number);
    axf_text_print(&top, "\n");
    if (key->is_compiled)
        print_constants(&top, key);
    axf_text_print(&top, "#include \"device/%s.cl\"\n", shape_name(key->shape));
    if (top.failed)
        text->failed = true;
    else
        axf_print_expanded(text, top.chars, embedded);
    axf_text_free(&top);
}
