#include "term/range.h"

#include <axfold/plugin.h>

struct place place_any_range(const int64_t *shape, const int64_t *strides, const struct range *whole) {
    const struct range range = *whole;
    if (range.picks)
        return (struct place){range.picks[range.start] * strides[range.first_dimension], 0, 1, 1,
                              range.end_dimension};
    struct place place = {.stride = 0, .run = 1, .head = range.count, .run_dimension = range.end_dimension};
    while (place.run_dimension > range.first_dimension) {
        int32_t next = place.run_dimension - 1;
        if (place.run == 1)
            place.stride = strides[next];
        else if (shape[next] > 1 && strides[next] != place.stride * place.run)
            break;
        place.run *= shape[next];
        place.run_dimension = next;
    }
    if (place.run_dimension == range.first_dimension) {
        place.offset = range.start * place.stride;
        return place;
    }
    int64_t in_run = range.start % place.run, rest = range.start / place.run;
    place.offset = in_run * place.stride;
    if (place.run - in_run < place.head)
        place.head = place.run - in_run;
    for (int32_t dimension = place.run_dimension - 1; dimension > range.first_dimension; dimension--) {
        place.offset += rest % shape[dimension] * strides[dimension];
        rest /= shape[dimension];
    }
    place.offset += rest * strides[range.first_dimension];
    return place;
}

/* Follows `count` offsets with so many `copies`, each a `step` beyond the last. It doubles them, for long loops. */
static void repeat_offsets(int64_t *offsets, int64_t count, int64_t copies, int64_t step) {
    for (int64_t done = 1; done <= copies; done *= 2) {
        int64_t *restrict later = offsets + done * count;
        for (int64_t i = 0, end = min(done, copies + 1 - done) * count; i < end; i++)
            later[i] = offsets[i] + done * step;
    }
}

void list_offsets(const int64_t *shape, const int64_t *strides, struct range range, int64_t scale,
                  int64_t *offsets) {
    if (range.picks) {
        for (int64_t i = 0, stride = strides[range.first_dimension] * scale; i < range.count; i++)
            offsets[i] = range.picks[range.start + i] * stride;
        return;
    }
    struct place place = place_range(shape, strides, range);
    int64_t index[AXF_MAX_TASK_RANK];
    if (place.head < range.count) {
        int64_t rest = range.start / place.run;
        for (int32_t dimension = place.run_dimension - 1; dimension >= range.first_dimension; dimension--) {
            index[dimension] = rest % shape[dimension];
            rest /= shape[dimension];
        }
    }
    int64_t offset = place.offset, length = place.head, left = range.count;
    for (;;) {
        for (int64_t i = 0, scaled = offset * scale; i < length; i++, scaled += place.stride * scale)
            *offsets++ = scaled;
        left -= length;
        if (left == 0)
            return;
        /* Back to the start of this run, then on to the next, as an odometer turns. Each wheel first repeats the block of
         * offsets that those after it have just made. */
        offset -= (place.run - length) * place.stride;
        for (int64_t dimension = place.run_dimension - 1, block = place.run;; block *= shape[dimension--]) {
            if (left >= 4 * block && range.count - left >= block) {
                const int64_t copies = min(left / block, shape[dimension] - 1 - index[dimension]);
                repeat_offsets(offsets - block, block, copies, strides[dimension] * scale);
                offsets += copies * block;
                left -= copies * block;
                offset += copies * strides[dimension];
                index[dimension] += copies;
                if (left == 0)
                    return;
            }
            if (++index[dimension] < shape[dimension]) {
                offset += strides[dimension];
                break;
            }
            index[dimension] = 0;
            offset -= (shape[dimension] - 1) * strides[dimension];
            if (dimension == range.first_dimension)
                break;
        }
        length = left < place.run ? left : place.run;
    }
}

bool is_constant(const int64_t *shape, const int64_t *strides, struct range range) {
    if (range.count == 1)
        return true;
    if (strides[range.end_dimension - 1] != 0 && shape[range.end_dimension - 1] > 1)
        return false;
    struct place place = place_range(shape, strides, range);
    return place.stride == 0 && place.head == range.count;
}
