/* What two partials must share to be merged. */
#ifndef AXFOLD_PARTIAL_FORM_H
#define AXFOLD_PARTIAL_FORM_H

#include "ops/reductions.h"
#include "partial/chain.h"

/* A group's elements stay below this, so that a count is exact as a float64 and exponents cannot overflow. */
#define MOST_ELEMENTS ((int64_t)1 << 52)

/* Up to the end of the shape it is written to bytes as it stands (docs/partial-formats.md). What follows has sections
 * there. */
typedef struct form {
    axf_reduction reduction;
    axf_dtype input_dtype;
    axf_dtype asked_dtype;
    axf_order order;
    int32_t keepdims;
    int32_t skip_nan;
    int32_t last_index;
    int32_t pass;
    double correction;
    axis_set group;

    /* Set by the first piece, as its map and weights take part in promotion. Until then `dtype` is 0. */
    axf_dtype dtype;
    axf_dtype work_type;
    int32_t masked;
    int32_t weighted;
    axf_value identity;

    uint64_t findings_digest; /* of what earlier passes found */
    int64_t rank;
    int64_t shape[AXF_MAX_RANK];

    double parameter;         /* as it was given, where the method has one */
    uint64_t method_revision; /* of the formula that this pass uses, or 0 */
    int64_t reverse;          /* the elements are numbered from the end, for a scan */
    chain map;
} form;

AXF_PIN(form, correction, 32);
AXF_PIN(form, identity, 64);
AXF_PIN(form, shape, 88);

static inline int form_row_axis(const form *own) {
    return __builtin_ctzll(own->group);
}

static inline axf_ints form_shape(const form *own) {
    return (axf_ints){own->shape, own->rank};
}

static inline const operation *form_row(const form *own) {
    return row_of_reduction(own->reduction);
}

static inline const method *form_method(const form *own) {
    return method_of(own->reduction);
}

/* NULL for one fold. */
static inline const passes *form_passes(const form *own) {
    return method_passes(form_method(own), own->parameter, own->work_type);
}

/* The parameter is rounded to a working type that only the first piece tells, so this is the most for either. */
int form_most_passes(const form *own);

/* The pass of the statement that is being fed. Any beyond its last repeat that one. */
int form_stage(const form *own);

/* The revision of the formula that this pass uses in this release, or 0. */
uint64_t form_current_revision(const form *own);

/* Of a group in one row, and of the groups themselves. */
int64_t form_row_elements(const form *own);
int64_t form_groups(const form *own);

/* The rows of the whole, or where that is unknown, as many as there may be. */
int64_t form_most_rows(const form *own);

/* Whether its states can be the carry of a scan. */
bool form_can_scan(const form *own);

/* Checks the arguments of axf_partial_new_with, whose options are the call's. */
bool form_begin(call *self, form *own, axf_reduction reduction, axf_dtype dtype, axf_ints shape,
                const axf_argument *inputs);

bool form_check_dtype(call *self, axf_dtype wanted, const axf_tensor *piece);

/* Sets the call's options to those that the form was begun with. `axes` holds their list. */
void form_restore_options(call *self, const form *own, dimensions *axes);

/* Fails unless a form that was read from bytes, with a rank in range, is one that the functions here could have made. */
bool form_check(call *self, const form *own);

/* Fails, naming the difference, unless both forms describe the same work. A form with no piece yet fits any
 * that began the same way. */
bool form_check_same(call *self, const form *own, const form *other);

/* One fold that a pass carries out. */
typedef struct channel {
    int32_t fold; /* that merges its states */
    axf_order order;
    axf_dtype work_type;
    axf_dtype state;
    uint32_t flags;
    axf_value identity; /* of a min or max */
    int finding;        /* its number in the statement, or one of those below */
    bool ordered;       /* it keeps a state for each subtree, and not one for a whole run */
} channel;

enum { THE_ONE_FOLD = -1, THE_TOTAL = -2, MOST_CHANNELS = MOST_FINDINGS + 1 };

/* Whether some channel of this pass is ordered. */
bool form_is_ordered(const form *own);

/* These return how many this pass has, and how many the earlier ones had. A total is the last of the first pass. */
int form_channels(const form *own, channel channels[MOST_CHANNELS]);
int form_earlier_channels(const form *own, channel channels[MOST_CHANNELS]);

#endif
