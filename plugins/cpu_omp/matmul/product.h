/* A sum of products as a batch of matrix products: out = a·b, where a moves along the rows and b along the columns.
 * The batch, the rows, the columns and the depth may each span several dimensions of the task. */
#ifndef CPU_OMP_MATMUL_PRODUCT_H
#define CPU_OMP_MATMUL_PRODUCT_H

#include "kernels/matmul.h"
#include "term/layout.h"

struct tensor {
    char *data; /* NULL for no bias */
    axf_dtype dtype;
    int64_t strides[AXF_MAX_TASK_RANK];
};

struct product {
    const struct matmul_kernels *kernels;
    axf_dtype type;
    int64_t bytes, lanes; /* of the working type */
    bool is_fused, accumulates;
    struct range batches, rows, columns, depth; /* their dimensions are in this order */
    int64_t shape[AXF_MAX_TASK_RANK];
    struct tensor a, b, out, bias;
};

/* Whether the task sums one tensor times another in floats, and no more. */
static inline bool is_product(const axf_task *task) {
    const axf_task_step *step = task->step_count == 1 ? axf_task_step_at(task, 0) : NULL;
    return step && step->op == AXF_MUL && step->a->kind == AXF_OPERAND_TENSOR &&
           task->x->kind == AXF_OPERAND_TENSOR && task->fold == AXF_FOLD_SUM &&
           axf_is_float(task->work_type) && task->order != AXF_ORDER_EXACT && !task->mask && !task->divisor &&
           !(task->flags & AXF_TASK_SKIP_NAN);
}

/* Of such a task. Either factor may become b, whose columns go in the lanes of vectors. */
void product_of(struct product *product, const struct layout *layout);

/* The stride between neighbours of a range, in elements, or NOT_EVEN. */
#define NOT_EVEN INT64_MAX
int64_t stride_along(const struct product *product, const struct tensor *tensor, struct range range);

/* Moves `data` to the range's first element, or else lists the offsets of all. */
struct axis axis_of(const struct product *product, const struct tensor *tensor, struct range range,
                    int64_t *list, char **data);

static inline int64_t outputs_of_product(const struct product *product) {
    return product->batches.count * product->rows.count * product->columns.count;
}

static inline int64_t round_up(int64_t count, int64_t unit) {
    return parts_in(count, unit) * unit;
}

/* Lays out scratch: gives the offset of the next part. */
static inline int64_t reserve(int64_t *total, int64_t bytes) {
    const int64_t offset = *total;
    *total += padded_bytes(bytes, 1);
    return offset;
}

/* The depth is done in chunks that are subtrees, whose sums wait on a stack of planes. */
struct stack {
    struct matrix bottom;
    int64_t plane_bytes;
};

static inline int64_t planes_for(int64_t chunks) {
    return chunks > 1 ? bit_length(chunks - 1) : 0;
}

/* Where the sums of a chunk go, which is on top of the stack or added to its top. */
struct outlet outlet_of_chunk(struct stack stack, int64_t number, bool is_last);

/* Then joins the subtrees that the chunk completes. After the last, the root is the bottom. */
void carry_chunk(const struct product *product, struct stack stack, int64_t number, bool is_last);

#endif
