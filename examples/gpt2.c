/* GPT-2, from its safetensors file: continues a list of token ids greedily, with a cache.
 *
 *     axfold-gpt2 MODEL.safetensors COUNT TOKEN...          or, from text:  ./dev gpt2 "Once upon a time"
 *
 * It then reads the whole text again in one pass, and finds the same logits to the last bit. Their digest is also the
 * same on any machine, with any AXFOLD_DEVICE and any number of threads. */
#include <axfold/layers.h>
#include <axfold/safetensors.h>

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

/* Every GPT-2 has heads of this width. The file gives the other sizes. */
enum { HEAD_WIDTH = 64, MOST_LAYERS = 48 };

typedef struct affine {
    axf_tensor *weight, *bias;
} affine;

typedef struct layer {
    affine attention_norm, qkv, attention_out, mlp_norm, mlp_in, mlp_out;
    axf_tensor *cache; /* (keys and values, heads, positions, HEAD_WIDTH) */
} layer;

typedef struct gpt2 {
    axf_tensor *token_embeddings, *position_embeddings;
    affine last_norm;
    int64_t heads;
    int depth;
    layer layers[MOST_LAYERS];
} gpt2;

/* ---- The model. A failure is a tensor that later calls pass on, so a whole layer is checked once. ------ */

static axf_tensor *rows(const axf_tensor *x, int64_t start, int64_t end) {
    return axf_slice(x, 0, start, end, 1);
}

static axf_tensor *norm(const axf_tensor *x, affine with) {
    return axf_layer_norm(x, with.weight, with.bias, 1e-5, NULL);
}

/* The file has (inputs, outputs). A transpose is a view, and strides change no bit. */
static axf_tensor *linear(const axf_tensor *x, affine with) {
    return axf_linear(x, axf_transpose(with.weight), with.bias, NULL);
}

/* x has the tokens at positions start .. end-1. Their keys and values join those in the cache. */
static axf_tensor *attend(const gpt2 *model, const layer *own, const axf_tensor *x, int64_t start,
                          int64_t end) {
    axf_tensor *qkv = axf_reshape(linear(x, own->qkv), AXF_SHAPE(-1, 3, model->heads, HEAD_WIDTH));
    qkv = axf_permute(qkv, AXF_AXES(1, 2, 0, 3));
    axf_tensor *stored = axf_copy(rows(qkv, 1, 3), AXF_WITH(.out = axf_slice(own->cache, 2, start, end, 1)));
    if (axf_status_of(stored) != AXF_OK)
        return stored;
    axf_tensor *past = axf_slice(own->cache, 2, 0, end, 1);
    axf_tensor *mixed =
        axf_attention(rows(qkv, 0, 1), rows(past, 0, 1), rows(past, 1, 2), NULL, 1, NULL, NULL);
    mixed = axf_copy(axf_permute(mixed, AXF_AXES(0, 2, 1, 3)), NULL);
    return linear(axf_reshape(mixed, AXF_SHAPE(end - start, -1)), own->attention_out);
}

/* Updates x in place. The scope frees all that is made on the way. */
static axf_status run_layer(const gpt2 *model, const layer *own, axf_tensor *x, int64_t start, int64_t end) {
    axf_scope *scope = axf_scope_begin();
    x = axf_accumulate(x, AXF_ADD, attend(model, own, norm(x, own->attention_norm), start, end), NULL);
    axf_tensor *hidden = axf_gelu_tanh(linear(norm(x, own->mlp_norm), own->mlp_in), NULL);
    axf_status status = axf_status_of(axf_accumulate(x, AXF_ADD, linear(hidden, own->mlp_out), NULL));
    axf_scope_end(scope);
    return status;
}

/* Reads tokens[start .. end-1], and gives the logits that follow each of the last `count`. */
static axf_tensor *predict(const gpt2 *model, const int64_t *tokens, int64_t start, int64_t end,
                           int64_t count) {
    axf_tensor *ids = axf_from_data(axf_device_of(model->token_embeddings), AXF_INT64, AXF_SHAPE(end - start),
                                    tokens + start);
    axf_tensor *x = axf_add(axf_gather(model->token_embeddings, ids, NULL),
                            rows(model->position_embeddings, start, end), NULL);
    for (int number = 0; number < model->depth; number++) {
        axf_status status = run_layer(model, &model->layers[number], x, start, end);
        if (status != AXF_OK)
            return axf_error(status, "%s", axf_last_error());
    }
    return axf_linear(norm(rows(x, -count, INT64_MAX), model->last_norm), model->token_embeddings, NULL,
                      NULL);
}

/* ---- Loading ------------------------------------------------------------------------------------------- */

static affine load_affine(const axf_safetensors *file, const char *prefix, const char *name) {
    return (affine){axf_safetensors_getf(file, "%s%s.weight", prefix, name),
                    axf_safetensors_getf(file, "%s%s.bias", prefix, name)};
}

static int64_t length_of(const axf_tensor *matrix, int axis) {
    return axf_shape_of(matrix).count == 2 ? axf_shape_of(matrix).items[axis] : 0;
}

/* With a cache for `length` tokens. A tensor that is missing or misshapen fails where it is first used. */
static axf_status load(gpt2 *model, axf_device *on, const char *path, int64_t length) {
    axf_safetensors *file = axf_safetensors_map(on, path);
    const char *root = axf_safetensors_find(file, "wte.weight") ? "" : "transformer.";
    *model = (gpt2){.token_embeddings = axf_safetensors_getf(file, "%swte.weight", root),
                    .position_embeddings = axf_safetensors_getf(file, "%swpe.weight", root),
                    .last_norm = load_affine(file, root, "ln_f")};
    model->heads = length_of(model->token_embeddings, 1) / HEAD_WIDTH;
    const int64_t most = length_of(model->position_embeddings, 0);
    axf_status status = axf_status_of(model->position_embeddings);
    if (status == AXF_OK && length > most)
        status = axf_status_of(axf_error(
            AXF_ERROR_SHAPE, "the model reads up to %" PRId64 " tokens, not %" PRId64, most, length));
    while (status == AXF_OK) {
        char prefix[32], name[64];
        snprintf(prefix, sizeof prefix, "%sh.%d.", root, model->depth);
        snprintf(name, sizeof name, "%sln_1.weight", prefix);
        if (!axf_safetensors_find(file, name))
            break;
        if (model->depth == MOST_LAYERS)
            status = axf_status_of(axf_error(AXF_ERROR_SHAPE, "the model has over %d layers", MOST_LAYERS));
        else
            model->layers[model->depth++] = (layer){
                .attention_norm = load_affine(file, prefix, "ln_1"),
                .qkv = load_affine(file, prefix, "attn.c_attn"),
                .attention_out = load_affine(file, prefix, "attn.c_proj"),
                .mlp_norm = load_affine(file, prefix, "ln_2"),
                .mlp_in = load_affine(file, prefix, "mlp.c_fc"),
                .mlp_out = load_affine(file, prefix, "mlp.c_proj"),
                .cache = axf_empty(on, AXF_FLOAT32, AXF_SHAPE(2, model->heads, length, HEAD_WIDTH)),
            };
    }
    axf_safetensors_close(file);
    return status;
}

/* ---- Generating ---------------------------------------------------------------------------------------- */

/* Appends a token for each row of `logits`, which it fills. Each is printed to `stream` as it comes. */
static axf_status generate(const gpt2 *model, int64_t *tokens, int64_t given, axf_tensor *logits,
                           FILE *stream) {
    axf_status status = axf_status_of(logits);
    for (int64_t made = 0; status == AXF_OK && made < length_of(logits, 0); made++) {
        axf_scope *scope = axf_scope_begin();
        const int64_t end = given + made;
        axf_tensor *next = predict(model, tokens, made ? end - 1 : 0, end, 1);
        next = axf_copy(next, AXF_WITH(.out = rows(logits, made, made + 1)));
        status = axf_to_data(axf_argmax(next, NULL), AXF_INT64, &tokens[end], sizeof *tokens);
        axf_scope_end(scope);
        if (status == AXF_OK && stream) {
            fprintf(stream, "%" PRId64 "\n", tokens[end]);
            fflush(stream);
        }
    }
    return status;
}

/* FNV-1a of the bytes. */
static axf_status digest(const axf_tensor *logits, uint64_t *hash) {
    const size_t size = (size_t)axf_size_of(logits) * sizeof(float);
    unsigned char *bytes = malloc(size + 1);
    axf_status status = axf_to_data(logits, AXF_FLOAT32, bytes, size);
    *hash = 0xcbf29ce484222325U;
    for (size_t at = 0; status == AXF_OK && bytes && at < size; at++)
        *hash = (*hash ^ bytes[at]) * 0x100000001b3U;
    free(bytes);
    return status;
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static int failure(void) {
    fprintf(stderr, "axfold-gpt2: %s\n", axf_last_error());
    return 1;
}

static int run(const char *path, int64_t *tokens, int64_t given, int64_t count) {
    gpt2 model;
    if (load(&model, NULL, path, given + count - 1) != AXF_OK)
        return failure();
    axf_tensor *logits = axf_empty(NULL, AXF_FLOAT32, AXF_SHAPE(count, length_of(model.token_embeddings, 0)));
    const double start = seconds();
    axf_status status = generate(&model, tokens, given, logits, stdout);
    const double rate = (double)count / (seconds() - start);
    uint64_t by_token = 0, in_one_pass = 0;
    if (status != AXF_OK || digest(logits, &by_token) != AXF_OK ||
        digest(predict(&model, tokens, 0, given + count - 1, count), &in_one_pass) != AXF_OK)
        return failure();
    printf("%.1f tokens a second on %s\n", rate, axf_device_name(axf_device_of(logits)));
    printf("logits token by token: %016" PRIx64 "\n", by_token);
    printf("logits in one pass:    %016" PRIx64 "\n", in_one_pass);
    return by_token != in_one_pass;
}

/* A whole number from 0 to INT32_MAX, or -1. */
static int64_t number_in(const char *text) {
    char *end = NULL;
    const long long number = strtoll(text, &end, 10);
    return end == text || *end || number < 0 || number > INT32_MAX ? -1 : number;
}

int main(int argument_count, char **arguments) {
    const int64_t given = argument_count - 3, count = given > 0 ? number_in(arguments[2]) : 0;
    int64_t *tokens = count > 0 ? calloc((size_t)(given + count), sizeof *tokens) : NULL;
    int exit_status = tokens ? 0 : 2;
    for (int64_t at = 0; exit_status == 0 && at < given; at++) {
        tokens[at] = number_in(arguments[3 + at]);
        exit_status = tokens[at] < 0 ? 2 : 0;
    }
    axf_scope *scope = axf_scope_begin();
    if (exit_status == 0)
        exit_status = run(arguments[1], tokens, given, count);
    else
        fprintf(stderr,
                "usage: axfold-gpt2 MODEL.safetensors COUNT TOKEN...  (whole numbers; COUNT from 1)\n");
    axf_scope_end(scope);
    free(tokens);
    return exit_status;
}
