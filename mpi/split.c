/* Checks the arguments on every rank, before any rank starts on the work, and finds each piece's place. */
#include "split.h"

#include <axfold/kit/traits.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

axf_status verdict_of(axf_tensor *result) {
    axf_status status = axf_status_of(result);
    axf_free(result);
    if (status == AXF_OK)
        return AXF_OK;
    const char *after_name = strstr(axf_last_error(), ": ");
    return refuse(status, "%s", after_name ? after_name + 2 : axf_last_error());
}

/* The library judges the size and any fields past ours, in a copy that has the others cleared. */
static axf_status read_options(split *self, const axf_options *given) {
    union {
        char bytes[4096];
        axf_options known;
    } copy = {{0}};
    uint32_t size = given ? given->size : sizeof *given;
    if (given && size <= sizeof copy)
        memcpy(&copy, given, size);
    self->options = copy.known;
    self->options.size = sizeof self->options;
    copy.known = (axf_options){.size = size};
    axf_tensor *nothing = axf_empty(axf_device_of(self->piece), AXF_BOOL, AXF_SHAPE(0));
    axf_status status = verdict_of(axf_copy(nothing, &copy.known));
    axf_free(nothing);
    return status;
}

static int64_t bits_of(double number) {
    int64_t bits = 0;
    number = number == 0 ? 0 : number;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

AXF_PRINTF(2, 3) static void add_words(char words[CLAIM_WORDS_BYTES], const char *format, ...) {
    size_t used = strlen(words);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(words + used, CLAIM_WORDS_BYTES - used, format, arguments);
    va_end(arguments);
}

static const char *name_of_step(axf_op op) {
    return axf_traits_of_step(op) ? axf_traits_of_step(op)->name : "an unknown step";
}

static uint64_t mixed(uint64_t digest, int64_t number) {
    return ((digest << 31 | digest >> 33) ^ (uint64_t)number) * UINT64_C(0x9e3779b97f4a7c15);
}

/* Of the steps and their scalars, as the ranks make one call between them. A malformed map is refused later, by
 * the library. */
static claim claim_of_map(axf_map map, char words[CLAIM_WORDS_BYTES]) {
    uint64_t digest = 0;
    add_words(words, "[");
    for (int32_t at = 0; map.steps && at < map.count && at < AXF_MAX_MAP_STEPS; at++) {
        axf_step step = {0};
        memcpy(&step, (const char *)map.steps + (size_t)at * map.step_size,
               map.step_size < sizeof step ? map.step_size : sizeof step);
        add_words(words, "%s%s%s", at > 0 ? ", " : "", name_of_step(step.op),
                  step.operands == AXF_POSITION    ? " position"
                  : step.operands == AXF_PER_GROUP ? " per group"
                                                   : "");
        double scalars[2] = {0, 0};
        const axf_tensor *operands[] = {step.a, step.b};
        for (int side = 0; side < 2; side++)
            if (operands[side] && !axf_device_of(operands[side]) &&
                axf_item(operands[side], &scalars[side]) == AXF_OK)
                add_words(words, " %.17g", scalars[side]);
        const int32_t forks[] = {step.a_from, step.b_from};
        for (int side = 0; side < 2; side++)
            if (forks[side] > 0)
                add_words(words, " after %d", forks[side] - AXF_AFTER(0));
        const int64_t numbers[] = {step.op,  step.operands, bits_of(scalars[0]), bits_of(scalars[1]),
                                   forks[0], forks[1]};
        for (size_t number = 0; number < sizeof numbers / sizeof *numbers; number++)
            digest = mixed(digest, numbers[number]);
    }
    add_words(words, "]");
    return (claim){"the map", (int64_t)digest, words};
}

static int resolved(int64_t axis, int64_t rank) {
    return (int)((axis + rank) % rank);
}

static axf_status find_axes(split *self, axf_ints split_axes) {
    int64_t rank = axf_shape_of(self->piece).count;
    axf_ints axes = self->options.axes;
    axf_status status = verdict_of(axf_flip(self->piece, axes));
    if (status == AXF_OK)
        status = verdict_of(axf_flip(self->piece, split_axes));
    if (status != AXF_OK || rank == 0)
        return status != AXF_OK ? status : refuse(AXF_ERROR_AXIS, "shape () has no axis to split");
    if (split_axes.count == 0)
        return refuse(AXF_ERROR_AXIS, "it needs a split axis");
    if (self->has_one_axis && axes.items && axes.count != 1)
        return refuse(AXF_ERROR_AXIS, "it takes one axis, not %" PRId64, axes.count);
    self->reduced = axes.items ? 0 : self->has_one_axis ? 1 : (UINT64_C(1) << rank) - 1;
    for (int64_t at = 0; axes.items && at < axes.count; at++)
        self->reduced |= UINT64_C(1) << resolved(axes.items[at], rank);
    return AXF_OK;
}

/* MPI numbers the ranks of a Cartesian communicator row-major. */
static axf_status find_lines(split *self, axf_ints split_axes, MPI_Comm ranks) {
    int lengths[AXF_MAX_RANK] = {self->hops.size};
    if (split_axes.count > 1) {
        int topology = MPI_UNDEFINED;
        int count = 1;
        int unused[2][AXF_MAX_RANK];
        if (MPI_Topo_test(ranks, &topology) == MPI_SUCCESS && topology == MPI_CART)
            MPI_Cartdim_get(ranks, &count);
        if (count != split_axes.count)
            return refuse(AXF_ERROR_ARGUMENT,
                          "%" PRId64
                          " split axes need as many dimensions from MPI_Cart_create, and the ranks have %d",
                          split_axes.count, count);
        axf_status status = from_mpi(MPI_Cart_get(ranks, count, lengths, unused[0], unused[1]));
        if (status != AXF_OK)
            return status;
    }
    int rank = self->hops.rank;
    for (int at = (int)split_axes.count - 1, stride = 1; at >= 0; stride *= lengths[at--]) {
        int axis = resolved(split_axes.items[at], axf_shape_of(self->piece).count);
        self->lines[axis] = team_in_line(rank, rank / stride % lengths[at], lengths[at], stride);
        self->cut |= UINT64_C(1) << axis;
    }
    return AXF_OK;
}

static claim claim_of_words(const char *what, const char *words) {
    uint64_t digest = 0;
    for (const char *each = words; *each; each++)
        digest = mixed(digest, *each);
    return (claim){what, (int64_t)digest, words};
}

static axf_status agree_on_arguments(const split *self, axf_status status, axf_ints split_axes,
                                     MPI_Comm ranks) {
    const axf_options *options = &self->options;
    axf_ints shape = axf_shape_of(self->piece);
    char map_words[CLAIM_WORDS_BYTES] = "";
    char number_words[CLAIM_WORDS_BYTES] = "";
    char axis_words[CLAIM_WORDS_BYTES] = "";
    add_words(number_words, "%.17g", self->number);
    for (int64_t at = 0; status == AXF_OK && at < split_axes.count; at++)
        add_words(axis_words, "%s%d", at > 0 ? ", " : "", resolved(split_axes.items[at], shape.count));
    claim claims[MOST_CLAIMS] = {
        claim_of_words("the function", self->function),
        {"the number of segments", self->num_segments, NULL},
        {"the reduction", self->reduction, NULL},
        {"the input after x", bits_of(self->number), number_words},
        {"the root", self->root, NULL},
        {"the rank of the tensor", shape.count, NULL},
        claim_of_words("the split axes", axis_words),
        {"the set of reduced axes", (int64_t)self->reduced, NULL},
        {"the dtype's number", axf_dtype_of(self->piece), NULL},
        {"the order", options->order, NULL},
        {"keepdims", options->keepdims != 0, NULL},
        {"skip_nan", options->skip_nan != 0, NULL},
        {"last_index", options->last_index != 0, NULL},
        {"exclusive", options->exclusive != 0, NULL},
        {"reverse", options->reverse != 0, NULL},
        {"the dtype option", options->dtype, NULL},
        {"the bits of the correction", bits_of(options->correction), NULL},
        {"whether there is a where", options->where != NULL, NULL},
        {"whether there are weights", options->weights != NULL, NULL},
        claim_of_map(options->map, map_words),
    };
    for (int axis = 0; axis < AXF_MAX_RANK; axis++)
        claims[MOST_CLAIMS - AXF_MAX_RANK + axis] =
            (claim){"a length in the shape",
                    axis < shape.count && !(self->cut >> axis & 1) ? shape.items[axis] : 0, NULL};
    return agree_on(status, claims, MOST_CLAIMS, ranks);
}

/* Neighbours along one split axis must have the same lengths along the others, or their pieces make no tensor. */
static void check_neighbours(split *self, int axis) {
    axf_ints shape = axf_shape_of(self->piece);
    const team *line = &self->lines[axis];
    int earlier = team_rank(line, line->member - 1);
    int64_t theirs[AXF_MAX_RANK] = {0};
    int code =
        MPI_Sendrecv(shape.items, (int)shape.count, MPI_INT64_T, team_rank(line, line->member + 1), 0, theirs,
                     (int)shape.count, MPI_INT64_T, earlier, 0, self->hops.ranks, MPI_STATUS_IGNORE);
    for (int other = 0; other < shape.count && self->hops.status == AXF_OK; other++)
        if (relay_check(&self->hops, from_mpi(code)) && line->member > 0 && other != axis &&
            theirs[other] != shape.items[other])
            relay_check(&self->hops, refuse(AXF_ERROR_SHAPE,
                                            "the piece has length %" PRId64
                                            " along axis %d, and that of rank %d beside it %" PRId64,
                                            shape.items[other], other, earlier, theirs[other]));
}

static void find_start(split *self, int axis) {
    relay *hops = &self->hops;
    axf_tensor *length =
        split_take(self, axf_from_data(hops->device, AXF_INT64, AXF_SCALAR_SHAPE, &self->whole[axis]));
    void *before = split_take(self, axf_zeros(hops->device, AXF_INT64, AXF_SCALAR_SHAPE));
    relay_prefix(hops, &self->lines[axis], &sum_cargo, length, &before);
    if (before && hops->status == AXF_OK)
        relay_check(hops, axf_to_data(before, AXF_INT64, &self->start[axis], sizeof *self->start));
    axf_free(before);
}

static bool find_place(split *self) {
    axf_ints shape = axf_shape_of(self->piece);
    uint64_t shared = self->cut & self->reduced;
    int64_t ends[AXF_MAX_RANK];
    for (int axis = 0; axis < shape.count; axis++) {
        self->whole[axis] = shape.items[axis];
        if (self->cut >> axis & 1 && __builtin_popcountll(self->cut) > 1)
            check_neighbours(self, axis);
        if (shared >> axis & 1)
            find_start(self, axis);
        ends[axis] = self->start[axis] + shape.items[axis];
    }
    int code = MPI_Allreduce(MPI_IN_PLACE, ends, (int)shape.count, MPI_INT64_T, MPI_MAX, self->hops.ranks);
    for (int axis = 0; axis < shape.count; axis++)
        self->whole[axis] = shared >> axis & 1 ? ends[axis] : shape.items[axis];
    if (self->hops.status == AXF_OK)
        relay_check(&self->hops, from_mpi(code));
    return relay_agree(&self->hops);
}

bool split_begin(split *self, axf_status status, axf_ints split_axes, MPI_Comm ranks,
                 const axf_options *options) {
    relay *hops = &self->hops;
    if (status == AXF_OK)
        status = check_ranks(ranks, &hops->rank, &hops->size);
    if (status == AXF_OK)
        status = check_root(self->root, hops->size);
    if (status == AXF_OK)
        status = axf_status_of(self->piece);
    if (status == AXF_OK)
        status = read_options(self, options);
    if (status == AXF_OK && !self->is_scan && (self->options.exclusive || self->options.reverse))
        status =
            refuse(AXF_ERROR_ARGUMENT, "it takes no %s", self->options.exclusive ? "exclusive" : "reverse");
    if (status == AXF_OK)
        status = find_axes(self, split_axes);
    if (status == AXF_OK)
        status = find_lines(self, split_axes, ranks);
    status = agree_on_arguments(self, status, split_axes, ranks);
    if (status == AXF_OK)
        return relay_begin(hops, ranks, axf_device_of(self->piece)) && find_place(self);
    *hops = (relay){.ranks = MPI_COMM_NULL, .status = status, .known_to_all = true};
    return false;
}

axf_tensor *split_end(split *self, axf_tensor *result) {
    axf_status status = relay_end(&self->hops);
    if (status == AXF_OK)
        return result;
    axf_free(result);
    return axf_error(status, "%s: %s", self->function, axf_last_error());
}

axf_options split_operands(const split *self) {
    const axf_options *given = &self->options;
    return (axf_options){
        .size = sizeof *given, .where = given->where, .weights = given->weights, .map = given->map};
}

axf_options split_own_options(const split *self) {
    axf_options own = self->options;
    own.out = NULL;
    own.accumulate = 0;
    return own;
}

axf_options split_settings(const split *self) {
    axf_options settings = split_own_options(self);
    settings.where = settings.weights = NULL;
    settings.map.count = 0;
    return settings;
}

axf_tensor *split_take(split *self, axf_tensor *result) {
    relay *hops = &self->hops;
    if (hops->status == AXF_OK && relay_check(hops, axf_status_of(result)) && axf_is_traced(result))
        relay_check(hops,
                    refuse(AXF_ERROR_GRADIENT, "no gradient passes between ranks; use axf_detach first"));
    if (hops->status == AXF_OK)
        return axf_keep(result);
    axf_free(result);
    return NULL;
}

axf_tensor *split_deliver(split *self, axf_tensor *result) {
    relay *hops = &self->hops;
    axf_tensor *out = self->options.out;
    axf_tensor *delivered = NULL;
    /* Another dtype would change the work, or round it a second time. */
    if (result && hops->status == AXF_OK && axf_dtype_of(out) && axf_dtype_of(out) != axf_dtype_of(result))
        relay_check(hops,
                    refuse(AXF_ERROR_DTYPE, "out has dtype %s, and the result %s; give the dtype option",
                           axf_dtype_name(axf_dtype_of(out)), axf_dtype_name(axf_dtype_of(result))));
    if (result && hops->status == AXF_OK) {
        delivered = out ? axf_copy(result, AXF_WITH(.out = out)) : axf_reshape(result, axf_shape_of(result));
        relay_check(hops, axf_status_of(delivered));
    }
    axf_free(result);
    return delivered;
}
