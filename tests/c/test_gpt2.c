/* The code of examples/gpt2.c on a tiny seeded model, whose logits have pinned bits. The file's reader is replaced here, so
 * that this also runs where libaxfold_formats is not built, as on emulated Arm. */
#include "support/compare.h"

#include <stdio.h>
#include <string.h>

int gpt2_main(int argument_count, char **arguments);
#define main gpt2_main
#include "../../examples/gpt2.c" /* NOLINT(bugprone-suspicious-include) */
#undef main

enum { WIDTH = 2 * HEAD_WIDTH, VOCABULARY = 101, POSITIONS = 16, GIVEN = 5, COUNT = 4 };
static const uint64_t PINNED = 0xcf0f4a7d5a50e520U;

axf_safetensors *axf_safetensors_map(axf_device *on, const char *path) {
    (void)on, (void)path;
    return NULL;
}

void axf_safetensors_close(axf_safetensors *file) {
    (void)file;
}

/* It has two layers. */
const axf_safetensors_entry *axf_safetensors_find(const axf_safetensors *file, const char *name) {
    static const axf_safetensors_entry present;
    (void)file;
    return strncmp(name, "h.2.", 4) == 0 ? NULL : &present;
}

axf_tensor *axf_safetensors_getf(const axf_safetensors *file, const char *format, ...) {
    static const struct {
        const char *word;
        int64_t rows, columns;
    } sizes[] = {{"wte", VOCABULARY, WIDTH}, {"wpe", POSITIONS, WIDTH},        {"c_attn", WIDTH, 3 * WIDTH},
                 {"c_fc", WIDTH, 4 * WIDTH}, {"mlp.c_proj", 4 * WIDTH, WIDTH}, {"c_proj", WIDTH, WIDTH},
                 {"ln_", 0, WIDTH}};
    (void)file;
    char name[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    size_t kind = 0;
    while (!strstr(name, sizes[kind].word))
        kind++;
    const int64_t shape[] = {sizes[kind].rows, sizes[kind].columns};
    const bool is_bias = strstr(name, "bias"), is_vector = is_bias || shape[0] == 0;
    uint64_t seed = 0;
    for (const char *letter = name; *letter; letter++)
        seed = seed * 131 + (uint64_t)*letter;
    /* Drawn on the host, as an emulated GPU would take long. */
    axf_device *host = axf_device_open("cpu_ref");
    axf_tensor *values = axf_uniform(host, AXF_FLOAT32, (axf_ints){shape + is_vector, 2 - is_vector}, seed);
    values = axf_apply(values,
                       AXF_MAP(AXF_STEP(AXF_MUL, .a = axf_scalar(0.25)),
                               AXF_STEP(AXF_ADD, .a = axf_scalar(is_vector && !is_bias ? 0.875 : -0.125))),
                       NULL);
    axf_device_close(host);
    return axf_to_device(values, device);
}

TEST(the_logits_have_the_pinned_bits_token_by_token_and_in_one_pass) {
    gpt2 model;
    int64_t tokens[GIVEN + COUNT] = {7, 100, 0, 42, 7};
    OK(load(&model, device, "", GIVEN + COUNT - 1));
    CHECK(model.depth == 2 && model.heads == 2);
    axf_tensor *logits = axf_empty(device, AXF_FLOAT32, AXF_SHAPE(COUNT, VOCABULARY));
    OK(generate(&model, tokens, GIVEN, logits, NULL));
    SAME(predict(&model, tokens, 0, GIVEN + COUNT - 1, COUNT), logits);
    HOLDS(axf_all(axf_isfinite(logits, NULL), NULL), "bool 1");
    uint64_t hash = 0;
    OK(digest(logits, &hash));
    if (hash != PINNED)
        complain(HERE, "the digest is 0x%016" PRIx64, hash);
}
