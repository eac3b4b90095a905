#include "partial/form.h"

#include <axfold/kit/fold.h>

#include <inttypes.h>
#include <stdlib.h>

enum {
    TAKEN_AT_START = TAKES_AXES | TAKES_KEEPDIMS | TAKES_DTYPE | TAKES_ORDER | TAKES_EXACT | TAKES_SKIP_NAN |
                     TAKES_CORRECTION | TAKES_LAST_INDEX
};

int64_t form_row_elements(const form *own) {
    return shape_size_along(form_shape(own), own->group & (own->group - 1));
}

int64_t form_groups(const form *own) {
    return shape_size_along(form_shape(own), ~own->group);
}

int64_t form_most_rows(const form *own) {
    int64_t rows = own->shape[form_row_axis(own)];
    int64_t each = form_row_elements(own);
    return rows != AXF_UNKNOWN_LENGTH ? rows : (MOST_ELEMENTS - 1) / (each > 0 ? each : 1);
}

static int count_passes(const form *own, axf_dtype work_type) {
    const passes *stated = method_passes(form_method(own), own->parameter, work_type);
    return stated ? passes_count(stated) : 1;
}

int form_most_passes(const form *own) {
    int single = count_passes(own, AXF_FLOAT32);
    int twice = count_passes(own, AXF_FLOAT64);
    return single > twice ? single : twice;
}

int form_stage(const form *own) {
    int last = count_passes(own, own->work_type) - 1;
    return own->pass < last ? own->pass : last;
}

uint64_t form_current_revision(const form *own) {
    const passes *stated = form_passes(own);
    double parameter = method_round(own->parameter, own->work_type);
    return stated ? passes_formula_revision(stated, form_stage(own), parameter, own->work_type) : 0;
}

static double parameter_of(axf_reduction reduction, const axf_argument *inputs) {
    if (!method_of(reduction)->parameter)
        return 0;
    double given =
        inputs ? inputs->number : strtod(row_of_reduction(reduction)->described.inputs[1].usual, NULL);
    return given == 0 ? 0 : given;
}

/* An empty axis hides nothing, as the other lengths still become strides. */
static bool is_too_many(axf_ints shape, axis_set axes) {
    int64_t size = 1;
    for (int64_t axis = 0; axis < shape.count; axis++)
        size *= has_axis(axes, axis) && shape.items[axis] > 0 ? shape.items[axis] : 1;
    return size >= MOST_ELEMENTS;
}

bool form_can_scan(const form *own) {
    return (own->reduction == AXF_REDUCE_SUM || own->reduction == AXF_REDUCE_PROD) &&
           own->order == AXF_ORDER_TREE && __builtin_popcountll(own->group) == 1;
}

/* See complex.c. */
static bool check_complex(call *self, axf_reduction reduction, axf_dtype dtype, axf_ints shape,
                          axis_set group) {
    if (axf_is_complex(self->options.dtype))
        return call_refuse(self, AXF_ERROR_DTYPE, "pieces of %s cannot have a complex result; cast them",
                           axf_dtype_name(dtype));
    if (!axf_is_complex(dtype))
        return true;
    if (reduction != AXF_REDUCE_SUM && reduction != AXF_REDUCE_MEAN)
        return call_refuse(self, AXF_ERROR_DTYPE,
                           "only a sum or mean takes complex numbers in pieces, and not %s",
                           row_of_reduction(reduction)->described.name);
    return (shape.count > 0 && shape.items[shape.count - 1] == 2 && !has_axis(group, shape.count - 1)) ||
           call_refuse(self, AXF_ERROR_FORMAT, "shape %s has no axis for the two parts",
                       shape_text(shape).text);
}

bool form_check_dtype(call *self, axf_dtype wanted, const axf_tensor *piece) {
    return piece->dtype == wanted ||
           call_refuse(self, AXF_ERROR_DTYPE, "the piece has dtype %s, and the whole %s",
                       axf_dtype_name(piece->dtype), axf_dtype_name(wanted));
}

bool form_begin(call *self, form *own, axf_reduction reduction, axf_dtype dtype, axf_ints shape,
                const axf_argument *inputs) {
    const operation *row = row_of_reduction(reduction);
    if (!call_ok(self) || !row)
        return call_refuse(self, AXF_ERROR_ARGUMENT, "%d is not a reduction", reduction);
    axf_options given = self->options;
    axis_set group = 0;
    given.size = sizeof given;
    double parameter = parameter_of(reduction, inputs);
    if (!method_check_parameter(self, method_of(reduction), parameter) ||
        !call_check(self, options_read(&self->options, &given,
                                       (row->described.options & TAKEN_AT_START) | TAKES_REVERSE)) ||
        !call_check(self, dtype_check(dtype)) || !call_check(self, list_check("shape", shape)) ||
        !call_check(self, axes_resolve(given.axes, shape, &group)))
        return false;
    if (!check_complex(self, reduction, dtype, shape, group))
        return false;
    if (group == 0)
        return call_refuse(self, AXF_ERROR_AXIS, "shape %s has no reduced axis to cut into pieces",
                           shape_text(shape).text);
    *own = (form){.reduction = reduction,
                  .input_dtype = dtype,
                  .asked_dtype = given.dtype,
                  .order = given.order,
                  .keepdims = given.keepdims != 0,
                  .skip_nan = given.skip_nan != 0,
                  .last_index = given.last_index != 0,
                  .correction = given.correction == 0 ? 0 : given.correction,
                  .group = group,
                  .rank = shape.count,
                  .parameter = parameter,
                  .reverse = given.reverse != 0};
    memcpy(own->shape, shape.items, (size_t)shape.count * sizeof *shape.items);
    if (own->reverse && (!form_can_scan(own) || own->shape[form_row_axis(own)] == AXF_UNKNOWN_LENGTH))
        return call_refuse(
            self, AXF_ERROR_ARGUMENT,
            "it takes no reverse but for a scan: a sum or prod in tree order, over one axis of known length");

    dimensions known;
    dimensions_set(&known, shape);
    if (known.items[form_row_axis(own)] == AXF_UNKNOWN_LENGTH)
        known.items[form_row_axis(own)] = 1;
    if (call_check(self, shape_check(list_of(&known), 1)) &&
        (is_too_many(list_of(&known), group) || is_too_many(list_of(&known), ~group)))
        call_refuse(self, AXF_ERROR_SHAPE, "shape %s has 2^52 or more groups, or elements in one",
                    shape_text(shape).text);
    return call_ok(self);
}

static void list_axes(dimensions *axes, const form *own) {
    axes->count = 0;
    for (int64_t axis = 0; axis < own->rank; axis++)
        if (has_axis(own->group, axis))
            axes->items[axes->count++] = axis;
}

void form_restore_options(call *self, const form *own, dimensions *axes) {
    list_axes(axes, own);
    self->options.axes = list_of(axes);
    self->options.dtype = own->asked_dtype;
    self->options.order = own->order;
    self->options.keepdims = own->keepdims;
    self->options.skip_nan = own->skip_nan;
    self->options.last_index = own->last_index;
    self->options.correction = own->correction;
    self->options.reverse = own->reverse != 0;
}

static bool is_flag(int32_t value) {
    return value == 0 || value == 1;
}

static bool has_valid_types(const form *own) {
    int32_t result = form_row(own)->described.result;
    if (!axf_dtype_name(own->dtype) || !axf_dtype_name(own->work_type) ||
        own->work_type != axf_working_type(own->work_type))
        return false;
    if (axf_is_complex(own->dtype) || axf_is_complex(own->work_type) ||
        (axf_is_complex(own->input_dtype) && (own->dtype != own->work_type || !axf_is_float(own->dtype))))
        return false;
    if (result == AXF_RESULT_BOOL || result == AXF_RESULT_INT64)
        return own->dtype == (result == AXF_RESULT_BOOL ? AXF_BOOL : AXF_INT64);
    return own->work_type == axf_working_type(own->dtype) &&
           (axf_is_float(own->dtype) || result != AXF_RESULT_FLOAT);
}

bool form_check(call *self, const form *own) {
    form begun = {0};
    dimensions axes;
    form_restore_options(self, own, &axes);
    if (!form_begin(self, &begun, own->reduction, own->input_dtype, form_shape(own),
                    &(axf_argument){.number = own->parameter}))
        return false;
    if (own->dtype) {
        if (!has_valid_types(own) || !is_flag(own->masked) || !is_flag(own->weighted) || own->pass < 0 ||
            own->pass >= form_most_passes(own) ||
            (own->pass > 0 && own->shape[form_row_axis(own)] == AXF_UNKNOWN_LENGTH))
            return call_refuse(self, AXF_ERROR_FORMAT, "the dtypes or the pass do not fit the reduction");
        if (own->method_revision > form_current_revision(own))
            return call_refuse(self, AXF_ERROR_FORMAT, "%s has no formula %" PRIu64, form_row(own)->function,
                               own->method_revision);
        begun.pass = own->pass;
        begun.method_revision = own->method_revision;
        memcpy(&begun.dtype, &own->dtype, offsetof(form, rank) - offsetof(form, dtype));
    }
    if (memcmp(&begun, own, offsetof(form, map)) != 0 || (own->map.is_known && !own->dtype))
        return call_refuse(self, AXF_ERROR_FORMAT, "an unused field is set");
    return chain_check(self, &own->map);
}

static bool same_shapes(const form *own, const form *other) {
    form known = *other;
    /* The first pass settles an unknown length. */
    if (own->pass != other->pass && own->shape[form_row_axis(own)] == AXF_UNKNOWN_LENGTH)
        known.shape[form_row_axis(own)] = AXF_UNKNOWN_LENGTH;
    return shape_equal(form_shape(own), form_shape(&known));
}

static const char *dtype_text(axf_dtype dtype) {
    return dtype ? axf_dtype_name(dtype) : "none";
}

static text axes_text(const form *own) {
    dimensions axes;
    list_axes(&axes, own);
    return shape_text(list_of(&axes));
}

static bool check_same_options(call *self, const form *own, const form *other) {
    static const char *const orders[] = {
        [AXF_ORDER_TREE] = "tree", [AXF_ORDER_EXACT] = "exact", [AXF_ORDER_ANY] = "any"};
    static const char *const flags[] = {"no", "yes"};
    static const char *const ordinals[] = {"first", "second", "third"};
    static_assert(sizeof ordinals / sizeof *ordinals >= MOST_FINDINGS, "a pass has no word");
    /* Where either has no piece, it is compared with itself. */
    const form *fed = own->dtype && other->dtype ? other : own;
    const char *const fields[][3] = {
        {"dtype option", dtype_text(own->asked_dtype), dtype_text(other->asked_dtype)},
        {"order", orders[own->order], orders[other->order]},
        {"keepdims", flags[own->keepdims], flags[other->keepdims]},
        {"skip_nan", flags[own->skip_nan], flags[other->skip_nan]},
        {"last_index", flags[own->last_index], flags[other->last_index]},
        {"reverse", flags[own->reverse], flags[other->reverse]},
        {"pass", ordinals[own->pass], ordinals[fed->pass]},
        {"use of where", flags[own->masked], flags[fed->masked]},
        {"use of weights", flags[own->weighted], flags[fed->weighted]},
        {"dtype after map and weights", dtype_text(own->dtype), dtype_text(fed->dtype)},
        {"dtype after map and weights", dtype_text(own->work_type), dtype_text(fed->work_type)},
    };
    for (size_t at = 0; at < sizeof fields / sizeof *fields; at++)
        if (fields[at][1] != fields[at][2]) /* one word has one address */
            return call_refuse(self, AXF_ERROR_ARGUMENT, "the pieces differ in their %s: %s and %s",
                               fields[at][0], fields[at][1], fields[at][2]);
    if (own->correction != other->correction)
        return call_refuse(self, AXF_ERROR_ARGUMENT, "the pieces differ in their correction: %.17g and %.17g",
                           own->correction, other->correction);
    if (own->parameter != other->parameter)
        return call_refuse(self, AXF_ERROR_ARGUMENT, "the pieces differ in %s: %.17g and %.17g",
                           form_method(own)->parameter, own->parameter, other->parameter);
    if (own->method_revision != fed->method_revision)
        return call_refuse(self, AXF_ERROR_ARGUMENT,
                           "the pieces used formulas %" PRIu64 " and %" PRIu64
                           " for %s; feed them all with one release",
                           own->method_revision, fed->method_revision, form_row(own)->function);
    return own->findings_digest == fed->findings_digest ||
           call_refuse(self, AXF_ERROR_ARGUMENT,
                       "the pieces differ in their earlier passes; start a pass from one merged partial");
}

bool form_check_same(call *self, const form *own, const form *other) {
    if (own->reduction != other->reduction)
        return call_refuse(self, AXF_ERROR_ARGUMENT, "the pieces are of %s and of %s",
                           form_row(own)->function, form_row(other)->function);
    if (own->input_dtype != other->input_dtype)
        return call_refuse(self, AXF_ERROR_DTYPE, "the pieces have dtypes %s and %s",
                           axf_dtype_name(own->input_dtype), axf_dtype_name(other->input_dtype));
    if (!same_shapes(own, other) && !same_shapes(other, own))
        return call_refuse(self, AXF_ERROR_SHAPE, "the pieces are of shapes %s and %s",
                           shape_text(form_shape(own)).text, shape_text(form_shape(other)).text);
    if (own->group != other->group)
        return call_refuse(self, AXF_ERROR_ARGUMENT, "the pieces differ in their axes: %s and %s",
                           axes_text(own).text, axes_text(other).text);
    return chain_check_same(self, &own->map, &other->map) && check_same_options(self, own, other);
}

static bool skips(const form *own) {
    return own->skip_nan && axf_is_float(own->work_type);
}

/* Whether the divisor is counted or weighed, and not just the length of a group. */
static bool form_has_total(const form *own) {
    return form_method(own)->divides && (own->masked || own->weighted || skips(own));
}

static channel channel_of(const form *own, int32_t fold, int number) {
    axf_dtype type = own->work_type;
    channel made = {.fold = fold, .work_type = type, .state = type, .finding = number};
    if (fold == AXF_FOLD_COUNT)
        return (channel){.fold = AXF_FOLD_SUM, .work_type = AXF_INT64, .state = AXF_INT64, .finding = number};
    if (fold_is_extreme(fold) && number != THE_ONE_FOLD) {
        made.identity =
            axf_convert(AXF_FLOAT64, axf_value_f64(form_passes(own)->findings[number].identity), type);
    } else if (fold_is_extreme(fold)) {
        /* Such a state is NaN only where all its elements were skipped. */
        made.flags = skips(own) ? AXF_TASK_SKIP_NAN : 0;
        made.identity = own->identity;
    } else if (axf_fold_finds_index(fold)) {
        made.state = AXF_STATE_PAIR;
        made.flags = own->last_index ? AXF_TASK_LAST_INDEX : 0;
    } else if (axf_is_float(type) && own->order == AXF_ORDER_EXACT) {
        made.order = AXF_ORDER_EXACT;
        made.state = type == AXF_FLOAT32 ? AXF_STATE_WIDE32 : AXF_STATE_WIDE64;
    } else if (axf_is_float(type)) {
        made.ordered = true;
        made.state = fold == AXF_FOLD_PROD ? AXF_STATE_PAIR : type;
    }
    return made;
}

static int list_channels(const form *own, int stage, channel *channels) {
    const passes *stated = form_passes(own);
    int count = 0;
    if (!stated)
        channels[count++] = channel_of(own, form_method(own)->fold, THE_ONE_FOLD);
    for (int at = 0; stated && at < stated->count; at++)
        if (stated->findings[at].pass == stage)
            channels[count++] = channel_of(own, stated->findings[at].fold, at);
    if (stage == 0 && form_has_total(own))
        channels[count++] = channel_of(own, own->weighted ? AXF_FOLD_SUM : AXF_FOLD_COUNT, THE_TOTAL);
    return count;
}

int form_channels(const form *own, channel channels[MOST_CHANNELS]) {
    return list_channels(own, form_stage(own), channels);
}

bool form_is_ordered(const form *own) {
    channel channels[MOST_CHANNELS];
    for (int number = 0, count = form_channels(own, channels); number < count; number++)
        if (channels[number].ordered)
            return true;
    return false;
}

int form_earlier_channels(const form *own, channel channels[MOST_CHANNELS]) {
    int count = 0;
    for (int stage = 0; stage < form_stage(own); stage++)
        count += list_channels(own, stage, channels + count);
    return count;
}
