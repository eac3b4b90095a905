/* One call of attention: its tensors, the keys that each query sees, and how the work is cut into blocks. */
#ifndef AXFOLD_LAYERS_ATTENTION_PLAN_H
#define AXFOLD_LAYERS_ATTENTION_PLAN_H

#include "layers/attention_grid.h"
#include "ops/call.h"

/* From the first key that a query sees to just past the last. A query with none has {0, 0}. */
typedef struct key_range {
    int64_t first, end;
    bool has_holes;
} key_range;

typedef struct attention {
    axf_device *device;
    axf_dtype type; /* the working type */
    box whole;      /* of the scores, so its WIDTH is 1 */
    int64_t key_width, value_width;
    double scale;
    bool causal;
    grid q, k, v, mask;

    double lowest;   /* a float mask leaves a key out at or below this */
    key_range *seen; /* by each row of the mask, or NULL if it leaves out no key */
    grid seen_at;    /* only its strides, which are 0 where the ranges are all the same */
    grid triangle;   /* bool: what `causal` lets the queries of one block see, from query 0 and key 0 */

    /* A weight of 0 hides no NaN, so products must select. That is slow, and only done once a NaN has been seen. */
    bool selects;
    box block; /* the lengths of the largest */
    int64_t block_bytes;
} attention;

/* Checks the shapes, and gives the result's. `self` has taken the tensors. attention_end is safe from then on. */
bool attention_begin(call *self, attention *plan, axf_tensors inputs, dimensions *result_shape);
void attention_end(attention *plan);

/* Reads the mask, once `type` and `causal` are set. */
void attention_find_keys(call *self, attention *plan);

/* For a query of the first head of `part`: by the mask alone, or by `causal` too. */
key_range keys_by_mask(const attention *plan, const box *part, int64_t query);
key_range keys_seen(const attention *plan, const box *part, int64_t query);

/* The last key that `causal` lets a query see. It may be negative. */
static inline int64_t last_causal_key(const attention *plan, int64_t query) {
    return query + plan->whole.length[KEY] - plan->whole.length[QUERY];
}

/* Chooses blocks of this many queries, or for 0 as many as suit the device, and of one index along the axes `in_turn`.
 * A block holds `matrices` values for each score. Its heads all have the same ranges of keys. */
void attention_cut(call *self, attention *plan, int64_t queries, int matrices, axis_set in_turn);

/* How many blocks there are along these axes; and moves `part` to one of them, numbered with the lowest axis fastest. */
int64_t blocks_along(const attention *plan, axis_set axes);
void place_block(const attention *plan, box *part, axis_set axes, int64_t number);

#endif
