/* Products of floats. They are multiplied plainly, and only where that leaves the range are significands multiplied
 * apart. A node's value is therefore any float, until it is joined. */
#include "reduce/nodes/nodes.h"
#include "system/range_flags.h"

static axf_pair *pairs_at(char *nodes) {
    return (axf_pair *)(void *)nodes;
}

static axf_pair normalised(axf_dtype type, axf_pair node) {
    return axf_split(type, node.value, node.number);
}

static bool multiply_plainly(struct reducer *reducer, const struct leaves *leaves, char *nodes) {
    const axf_dtype type = reducer->task->work_type;
    struct range_watch watch;
    watch_range(&watch);
    char *products = reducer->evaluator->spare[0].bytes;
    fold_leaves(reducer, reducer->plan->combining, leaves, products);
    if (!stayed_in_range(&watch))
        return false;
    for (int64_t i = 0, count = outputs_of(reducer, leaves->tile).count; i < count; i++)
        pairs_at(nodes)[i] =
            axf_make_pair(type == AXF_FLOAT32 ? axf_value_f32(((float *)(void *)products)[i])
                                              : axf_value_f64(((double *)(void *)products)[i]),
                          0);
    return true;
}

/* A row of more significands than one product takes. */
static axf_pair multiply_long_row(const struct reducer *reducer, const char *row, int64_t count) {
    const axf_dtype type = reducer->task->work_type;
    const int64_t bytes = type_bytes(type), length = SIGNIFICANDS_IN_A_PRODUCT, whole = count / length;
    _Alignas(8) char products[MAX_TILE_BYTES / SIGNIFICANDS_IN_A_PRODUCT + 2 * MAX_VECTOR_BYTES];
    struct fold fold = {{COMBINE_MUL, 0}, {row, length * bytes}, whole, length, products, true};
    fold_kernels_of(reducer->task)->each_row(&fold);
    fold = (struct fold){fold.combining, {row + whole * length * bytes, 0}, 1,
                         count % length, products + whole * bytes,          true};
    if (fold.columns)
        fold_kernels_of(reducer->task)->each_row(&fold);
    axf_tree tree;
    tree.count = 0;
    for (int64_t i = 0; i < parts_in(count, length); i++)
        axf_tree_push(&tree, &reducer->folding, axf_split(type, axf_widen(type, products + i * bytes), 0));
    return axf_tree_root(&tree, &reducer->folding);
}

static void multiply_significands(struct reducer *reducer, const struct tile *tile, char *nodes) {
    struct evaluator *evaluator = reducer->evaluator;
    const axf_dtype type = reducer->task->work_type;
    const int64_t bytes = type_bytes(type), rows = tile->rows.count, columns = tile->columns.count;
    const struct source terms = plane_source(type, evaluate_term(evaluator, tile)),
                        parts = dense_source(type, evaluator->spare[0].bytes, columns);
    const struct leaves leaves = {tile, {parts.data, parts.pitch}, true, (char *)&evaluator->offsets};
    char *exponents = evaluator->spare[1].bytes, *products = evaluator->spare[2].bytes;
    run_step(type, rows, columns, terms, STEP_EXPONENT, NO_SOURCE, parts);
    fold_leaves(reducer, (struct combining){COMBINE_ADD, 0}, &leaves, exponents);
    run_step(type, rows, columns, terms, STEP_SIGNIFICAND, NO_SOURCE, parts);
    const bool is_long = group_of(reducer, tile).count > SIGNIFICANDS_IN_A_PRODUCT;
    if (!is_long)
        fold_leaves(reducer, reducer->plan->combining, &leaves, products);
    for (int64_t i = 0; i < outputs_of(reducer, tile).count; i++) {
        axf_pair product = is_long ? multiply_long_row(reducer, parts.data + i * parts.pitch, columns)
                                   : axf_make_pair(axf_widen(type, products + i * bytes), 0);
        product.number += axf_load(type, exponents + i * bytes, AXF_INT64).i64;
        pairs_at(nodes)[i] = normalised(type, product);
    }
}

static void multiply_plane(struct reducer *reducer, const struct leaves *leaves, char *nodes) {
    if (cpu.has_exception_flags && multiply_plainly(reducer, leaves, nodes))
        return;
    const int64_t capacity = tile_capacity(reducer->task->work_type);
    const struct range group = group_of(reducer, leaves->tile);
    const int64_t chunk = reducer->plan->layout.across ? SIGNIFICANDS_IN_A_PRODUCT / 2 : capacity;
    fold_chunks(reducer, (struct chunking){multiply_significands, chunk, capacity / min(chunk, group.count)},
                outputs_of(reducer, leaves->tile), group, nodes);
}

static void join_products(struct reducer *reducer, char *left, const char *right, int64_t count) {
    const axf_dtype type = reducer->task->work_type;
    for (int64_t i = 0; i < count; i++) {
        const axf_pair first = normalised(type, pairs_at(left)[i]),
                       second = normalised(type, pairs_at((char *)right)[i]);
        pairs_at(left)[i] =
            axf_split(type, axf_join(AXF_MUL, type, first.value, second.value), first.number + second.number);
    }
}

static void finish_products(struct reducer *reducer, const struct tile *tile, const char *nodes) {
    const axf_dtype type = reducer->task->work_type;
    axf_pair *roots = pairs_at((char *)nodes);
    if (reducer->task->out->dtype == AXF_STATE_PAIR) {
        for (int64_t i = 0; i < tile->columns.count; i++)
            roots[i] = normalised(type, roots[i]);
        finish_pairs(reducer, tile, nodes);
        return;
    }
    char *results = reducer->evaluator->spare[0].bytes;
    for (int64_t i = 0, bytes = type_bytes(type); i < tile->columns.count; i++) {
        const axf_value value = roots[i].number ? axf_unsplit(type, roots[i]) : roots[i].value;
        memcpy(results + i * bytes, &value, sizeof value);
    }
    finish_values(reducer, tile, dense_source(type, results, tile->columns.count));
}

const struct node_kind product_nodes = {fold_term_values, multiply_plane, join_products, finish_products};
