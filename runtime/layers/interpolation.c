#include "layers/interpolation.h"

#include <math.h>
#include <stdlib.h>

/* ---- The taps of one result ---------------------------------------------------------------------------- */

/* They are neighbours, and those beyond an end take the element there. */
typedef struct taps {
    int64_t first, count;
    double centre;  /* where the result lies, in taps from the first */
    double stretch; /* of the filter, from 1 up */
    double total;   /* what their weights are divided by */
} taps;

static bool is_nearest(const interpolation *how) {
    return how->method == AXF_RESAMPLE_NEAREST || how->method == AXF_RESAMPLE_NEAREST_EXACT;
}

/* From one result to the next, in elements of x. */
static double step_of(const interpolation *how) {
    if (how->align_corners)
        return how->to > 1 ? (double)(how->from - 1) / (double)(how->to - 1) : 0;
    return how->scale > 0 ? 1 / how->scale : (double)how->from / (double)how->to;
}

/* Rounding decides between two elements, so it is PyTorch's, in float32, as far as that can count. */
static int64_t nearest_element(const interpolation *how, int64_t result) {
    const double centre = (double)result + (how->method == AXF_RESAMPLE_NEAREST_EXACT ? 0.5 : 0);
    if (max_of(how->from, how->to) > 1 << 23)
        return (int64_t)(centre * step_of(how));
    const float step = how->scale > 0 ? (float)step_of(how) : (float)how->from / (float)how->to;
    return (int64_t)((float)centre * step);
}

static double weight_of(const interpolation *how, const taps *own, int64_t tap) {
    const double distance = fabs((double)tap - own->centre) / own->stretch;
    double weight = 1;
    if (how->method == AXF_RESAMPLE_LINEAR) {
        weight = fmax(1 - distance, 0);
    } else if (how->method == AXF_RESAMPLE_CUBIC) {
        /* Keys' kernel. */
        const double a = how->antialias ? -0.5 : -0.75;
        weight = distance < 1   ? ((a + 2) * distance - (a + 3)) * distance * distance + 1
                 : distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * a
                                : 0;
    }
    return weight / own->total;
}

/* All but the total of a filter that is antialiased. */
static taps place_taps(const interpolation *how, int64_t result) {
    taps own = {.count = 1, .stretch = 1, .total = 1};
    const int64_t radius = how->method == AXF_RESAMPLE_CUBIC ? 2 : 1;
    const double step = step_of(how), middle = step * ((double)result + 0.5);
    if (is_nearest(how)) {
        own.first = nearest_element(how, result);
    } else if (how->method == AXF_RESAMPLE_AREA) {
        own.first = result * how->from / how->to;
        own.count = ceil_div((result + 1) * how->from, how->to) - own.first;
        own.total = (double)own.count;
    } else if (how->antialias) {
        own.stretch = fmax(step, 1);
        const double reach = (double)radius * own.stretch;
        own.first = min_of(max_of((int64_t)(middle - reach + 0.5), 0), how->from - 1);
        own.count = max_of(min_of((int64_t)(middle + reach + 0.5), how->from) - own.first, 1);
        own.centre = middle - 0.5 - (double)own.first;
    } else {
        double at = how->align_corners ? step * (double)result : middle - 0.5;
        at = how->method == AXF_RESAMPLE_LINEAR ? fmax(at, 0) : at;
        own.first = (int64_t)floor(at) + 1 - radius;
        own.count = 2 * radius;
        own.centre = at - (double)own.first;
    }
    return own;
}

static taps taps_of(const interpolation *how, int64_t result) {
    taps own = place_taps(how, result);
    double total = 0;
    for (int64_t tap = 0; how->antialias && tap < own.count; tap++)
        total += weight_of(how, &own, tap);
    own.total = total != 0 ? total : own.total;
    return own;
}

/* ---- The matrix ---------------------------------------------------------------------------------------- */

typedef struct entries {
    int64_t rows;    /* of the matrix: one for each element that it gives */
    int32_t *counts; /* so far, in each */
    axf_dtype type;
    /* By tap, and then by row. They are NULL while the entries are only counted. */
    char *weights;
    int32_t *indices;
    bool *is_used;
} entries;

static void append(entries *all, int64_t row, int64_t column, double weight) {
    const int64_t at = all->counts[row]++ * all->rows + row;
    if (!all->indices)
        return;
    all->indices[at] = (int32_t)column;
    all->is_used[at] = true;
    axf_store(all->type, all->weights + at * dtype_bytes(all->type), AXF_FLOAT64, axf_value_f64(weight));
}

/* The transpose joins the taps that take one element, and leaves out a weight of 0. Else its first and last rows
 * would be far longer than the others. */
static void list_entries(entries *all, const interpolation *how, bool transposed) {
    memset(all->counts, 0, (size_t)all->rows * sizeof *all->counts);
    for (int64_t result = 0; result < how->to; result++) {
        const taps own = taps_of(how, result);
        double weight = 0;
        for (int64_t tap = 0; tap < own.count; tap++) {
            const int64_t unbounded = own.first + tap, element = min_of(max_of(unbounded, 0), how->from - 1);
            weight += weight_of(how, &own, tap);
            if (!transposed)
                append(all, result, element, weight);
            else if (tap + 1 < own.count && (unbounded < 0 || element == how->from - 1))
                continue;
            else if (weight != 0)
                append(all, element, result, weight);
            weight = 0;
        }
    }
}

static image upload(call *self, const sparse_matrix *matrix, int64_t rows, axf_dtype dtype,
                    const void *data) {
    if (!call_ok(self))
        return (image){0};
    return image_of(
        call_take(self, axf_from_data(self->device, dtype, AXF_INTS(1, 1, matrix->taps, rows), data)));
}

static void fill_matrix(call *self, sparse_matrix *matrix, entries *all, const interpolation *how,
                        bool transposed) {
    const size_t count = (size_t)(matrix->taps * all->rows), weight_bytes = (size_t)dtype_bytes(all->type);
    all->weights = calloc(count, weight_bytes + sizeof *all->indices + sizeof *all->is_used);
    if (!all->weights) {
        call_refuse(self, AXF_ERROR_MEMORY, "out of memory");
        return;
    }
    all->indices = (int32_t *)(void *)(all->weights + count * weight_bytes);
    all->is_used = (bool *)(all->indices + count);
    list_entries(all, how, transposed);
    const bool has_gaps = memchr(all->is_used, 0, count) != NULL;
    matrix->is_tiling = !has_gaps;
    for (int64_t tap = 0; tap < matrix->taps; tap++)
        for (int64_t row = 0; row < all->rows && matrix->is_tiling; row++)
            matrix->is_tiling = all->indices[tap * all->rows + row] == tap + row * matrix->taps;
    matrix->indices = upload(self, matrix, all->rows, AXF_INT32, all->indices);
    if (!is_nearest(how))
        matrix->weights = upload(self, matrix, all->rows, all->type, all->weights);
    if (has_gaps)
        matrix->is_used = upload(self, matrix, all->rows, AXF_BOOL, all->is_used);
    free(all->weights);
}

sparse_matrix interpolation_matrix(call *self, const interpolation *how, axf_dtype work_type,
                                   bool transposed) {
    sparse_matrix matrix = {.taps = 1};
    entries all = {transposed ? how->from : how->to, .type = work_type};
    all.counts = call_ok(self) ? malloc((size_t)all.rows * sizeof *all.counts) : NULL;
    if (!all.counts) {
        call_refuse(self, AXF_ERROR_MEMORY, "out of memory");
        return matrix;
    }
    if (transposed)
        list_entries(&all, how, true);
    for (int64_t row = 0; row < all.rows; row++)
        matrix.taps = max_of(matrix.taps, transposed ? all.counts[row] : place_taps(how, row).count);
    fill_matrix(self, &matrix, &all, how, transposed);
    free(all.counts);
    return matrix;
}
