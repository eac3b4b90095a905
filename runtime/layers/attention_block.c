#include "layers/attention_block.h"

#include "backend/memory.h"

#include <math.h>

/* Rows of scratch are whole cache lines, and an odd number of them, so that a column meets every set of the cache. */
enum { LINE_ELEMENTS = 16 };

static int64_t pitch_of(int64_t length) {
    return ((length + LINE_ELEMENTS - 1) / LINE_ELEMENTS | 1) * LINE_ELEMENTS;
}

/* Lays a matrix for each head of `part`, or a vector if the two axes are one, at `start` of the scratch. Returns where
 * the next may start. */
static int64_t lay_scratch(const block *self, grid *laid, const box *part, int64_t start, int rows,
                           int columns) {
    laid->base = self->scratch;
    laid->strides[QUERY] = laid->strides[KEY] = laid->strides[WIDTH] = 0;
    laid->strides[columns] = 1;
    int64_t size = part->length[columns];
    if (rows != columns) {
        laid->strides[rows] = pitch_of(size);
        size = pitch_of(size) * part->length[rows];
    }
    for (int axis = GROUP; axis < part->rank; axis++) {
        laid->strides[axis] = size;
        size *= part->length[axis];
    }
    laid->shift = 0;
    laid->shift = start - grid_corner(laid, part);
    return start + pitch_of(size);
}

static void lay_out(block *self, const box *part) {
    int64_t end = lay_scratch(self, &self->per_query, part, 0, QUERY, QUERY);
    end = lay_scratch(self, &self->weights, part, end, QUERY, KEY);
    if (self->matrices > 1)
        end = lay_scratch(self, &self->changes, part, end, QUERY, KEY);
    if (self->plan->selects)
        end = lay_scratch(self, &self->included, part, end, QUERY, KEY);
    self->spare = end;
}

void block_begin(block *self, const attention *plan, int matrices) {
    self->plan = plan;
    self->matrices = matrices;
    self->has_met_ragged = false;
    self->scratch = NULL;
    box *largest = &self->box;
    *largest = plan->block;
    lay_out(self, largest);
    int64_t size = self->spare;
    if (plan->selects)
        size += box_size(largest, HEAD_AXES) * (largest->length[QUERY] + largest->length[KEY]) *
                pitch_of(plan->key_width > plan->value_width ? plan->key_width : plan->value_width);
    self->scratch = memory_new_tensor(plan->device, plan->type, (axf_ints){&size, 1});
    self->status = axf_status_of(self->scratch);
    const job rows = {.shape = {largest->length, largest->rank}, .group = AXIS(KEY)};
    self->backlog = device_takes_backlogs(plan->device) ? backlog_new(&rows) : NULL;
}

axf_status block_end(block *self) {
    backlog_free(self->backlog);
    axf_free(self->scratch);
    return self->status;
}

/* ---- Jobs ---------------------------------------------------------------------------------------------- */

void block_job(const block *self, box_job *work, const box *part, const grid *x) {
    box_job_begin(work, self->plan->device, self->plan->type, part, x);
}

void block_catch_up(block *self) {
    if (self->backlog && self->status == AXF_OK)
        self->status = backlog_run(self->backlog);
}

void block_run(block *self, box_job *work, const grid *out) {
    block_catch_up(self);
    if (self->status == AXF_OK)
        self->status = box_job_run(work, out);
}

void block_run_pass(block *self, box_job *work, const grid *out) {
    if (!self->backlog || self->box.length[KEY] == 1) {
        block_run(self, work, out);
    } else if (self->status == AXF_OK) {
        work->job.group = AXIS(KEY);
        work->job.out = box_job_operand(work, out);
        self->status = backlog_add(self->backlog, &work->job);
    }
}

void block_fill(block *self, const box *part, const grid *out, double value) {
    box once = *part;
    for (int axis = 0; axis < once.rank; axis++)
        if (out->strides[axis] == 0 && once.length[axis] != 0)
            once.length[axis] = 1;
    box_job work;
    block_job(self, &work, &once, NULL);
    work.job.x = from_number(value);
    block_run(self, &work, out);
}

static void multiply(block *self, const box *part, const grid *out, const grid *a, const grid *b, int over) {
    box_job work;
    block_job(self, &work, part, a);
    box_job_step(&work, AXF_MUL, b);
    box_job_reduce(&work, AXF_FOLD_SUM, AXIS(over));
    work.job.order = AXF_ORDER_FUSED;
    work.job.flags = over == QUERY ? AXF_TASK_ACCUMULATE : 0;
    block_run(self, &work, out);
}

void block_dot(block *self, const grid *out, const grid *by_query, const grid *by_key, int64_t width) {
    box part = self->box;
    part.length[WIDTH] = width;
    multiply(self, &part, out, by_query, by_key, WIDTH);
}

/* ---- Keys that are left out ---------------------------------------------------------------------------- */

/* False if the block has no key from there on. */
static bool keys_from(const block *self, box *part, int64_t key) {
    *part = self->box;
    if (key > part->start[KEY])
        box_set(part, KEY, key, box_end(part, KEY));
    return part->length[KEY] > 0;
}

static void leave_out(block *self, const grid *scores, double value) {
    const attention *plan = self->plan;
    box part;
    box_job work;
    if (plan->mask.base && keys_from(self, &part, self->masked_from)) {
        const bool is_bool = plan->mask.base->dtype == AXF_BOOL;
        block_job(self, &work, &part, is_bool ? scores : &plan->mask);
        if (is_bool) {
            job_step2(&work.job, AXF_KEEP, box_job_operand(&work, &plan->mask), from_number(value));
        } else {
            job_step1(&work.job, AXF_LE, from_number(plan->lowest));
            job_step2(&work.job, AXF_SELECT, from_number(value), box_job_operand(&work, scores));
        }
        block_run(self, &work, scores);
    }
    /* From the first query's last key, and not the next, so that the part is as aligned as the block. */
    const int64_t diagonal = last_causal_key(plan, self->box.start[QUERY]);
    if (plan->causal && keys_from(self, &part, diagonal) && box_end(&part, KEY) > diagonal + 1) {
        grid triangle = plan->triangle;
        triangle.shift += part.start[QUERY] - diagonal;
        block_job(self, &work, &part, scores);
        job_step2(&work.job, AXF_KEEP, box_job_operand(&work, &triangle), from_number(value));
        block_run(self, &work, scores);
    }
}

void block_clear_left_out(block *self, const grid *scores) {
    if (self->plan->selects)
        leave_out(self, scores, 0);
}

static void find_keys(block *self) {
    const attention *plan = self->plan;
    box *part = &self->box;
    int64_t first = INT64_MAX, end = 0, latest_first = 0, earliest_end = INT64_MAX;
    for (int64_t query = part->start[QUERY]; query < box_end(part, QUERY); query++) {
        const key_range seen = keys_seen(plan, part, query), by_mask = keys_by_mask(plan, part, query);
        first = seen.end > 0 && seen.first < first ? seen.first : first;
        end = seen.end > end ? seen.end : end;
        latest_first = by_mask.first > latest_first ? by_mask.first : latest_first;
        const int64_t whole_until = by_mask.has_holes ? 0 : by_mask.end;
        earliest_end = whole_until < earliest_end ? whole_until : earliest_end;
    }
    box_set(part, KEY, end > 0 ? first : 0, end);
    self->masked_from = latest_first > first ? 0 : earliest_end;
    self->is_ragged =
        self->masked_from < end || (plan->causal && last_causal_key(plan, part->start[QUERY]) + 1 < end);
}

/* ---- Bands --------------------------------------------------------------------------------------------- */

/* A band with no queries, before the block's first. */
static box no_band(const block *self) {
    box band = self->box;
    band.length[QUERY] = 0;
    return band;
}

/* Queries with no key make a band with none. */
static bool next_band(const block *self, box *band) {
    const attention *plan = self->plan;
    const int64_t start = box_end(band, QUERY), limit = box_end(&self->box, QUERY);
    if (start == limit)
        return false;
    key_range keys = keys_seen(plan, &self->box, start);
    int64_t end = self->is_ragged ? start + 1 : limit;
    band->slides = false;
    for (; end < limit; end++) {
        const key_range next = keys_seen(plan, &self->box, end);
        const int64_t step = end - start;
        if (!band->slides && next.first == keys.first && (next.end > 0) == (keys.end > 0))
            keys.end = next.end > keys.end ? next.end : keys.end;
        else if ((band->slides || step == 1) && !plan->selects && next.first == keys.first + step &&
                 next.end == keys.end + step)
            band->slides = true;
        else
            break;
    }
    box_set(band, QUERY, start, end);
    box_set(band, KEY, keys.first, keys.end);
    return true;
}

void block_sum(block *self, box_job *work, const grid *scores, const grid *factor) {
    for (box band = no_band(self); next_band(self, &band);) {
        const bool is_whole = band.length[QUERY] == self->box.length[QUERY] && !band.slides;
        block_job(self, work, is_whole ? &self->box : &band, scores);
        if (factor)
            box_job_step(work, AXF_MUL, factor);
        box_job_reduce(work, AXF_FOLD_SUM, AXIS(KEY));
        (is_whole ? block_run_pass : block_run)(self, work, &self->per_query);
    }
}

/* To select, each row of `out` has its own copy of the factor, with zeros for the pairs that are left out. */
static void mix(block *self, const box *part, const grid *out, const grid *scores, const grid *factor,
                int over) {
    if (!self->plan->selects || !self->is_ragged || part->length[over] == 0) {
        multiply(self, part, out, scores, factor, over);
        return;
    }
    const int kept = over == KEY ? QUERY : KEY;
    box row = *part;
    grid selected;
    lay_scratch(self, &selected, part, self->spare, over, WIDTH);
    for (int64_t at = part->start[kept]; at < box_end(part, kept); at++) {
        box_set(&row, kept, at, at + 1);
        box_job work;
        block_job(self, &work, &row, factor);
        job_step2(&work.job, AXF_KEEP, box_job_operand(&work, &self->included), from_number(0));
        block_run(self, &work, &selected);
        multiply(self, &row, out, scores, &selected, over);
    }
}

void block_mix_keys(block *self, const grid *out, const grid *scores, const grid *factor, int64_t width) {
    box band = no_band(self);
    band.length[WIDTH] = width;
    while (next_band(self, &band))
        mix(self, &band, out, scores, factor, KEY);
}

void block_mix_queries(block *self, const grid *out, const grid *scores, const grid *factor, int64_t width) {
    box part = self->box;
    part.length[WIDTH] = width;
    mix(self, &part, out, scores, factor, QUERY);
}

/* ---- The softmax --------------------------------------------------------------------------------------- */

/* Returns the factor that the scores still lack. A positive one keeps their order and their -inf, so it can wait for
 * the pass that takes exponentials. */
static double score(block *self) {
    const attention *plan = self->plan;
    block_dot(self, &self->weights, &plan->q, &plan->k, plan->key_width);
    const bool adds = plan->mask.base && plan->mask.base->dtype != AXF_BOOL;
    const bool waits = !adds && plan->scale > 0 && plan->scale < INFINITY;
    if (!waits) {
        box_job work;
        block_job(self, &work, &self->box, &self->weights);
        job_step1(&work.job, AXF_MUL, from_number(plan->scale));
        if (adds)
            box_job_step(&work, AXF_ADD, &plan->mask);
        block_run(self, &work, &self->weights);
    }
    leave_out(self, &self->weights, -INFINITY);
    return waits ? plan->scale : 1;
}

/* The highest scaled score is the highest score, scaled. Where each pass reads memory, that is less work. */
static void find_highest(block *self, box_job *work, double scale) {
    const bool scales_first = self->backlog;
    block_job(self, work, &self->box, &self->weights);
    if (scale != 1 && scales_first)
        job_step1(&work->job, AXF_MUL, from_number(scale));
    box_job_reduce(work, AXF_FOLD_MAX, AXIS(KEY));
    block_run_pass(self, work, &self->per_query);
    if (scale != 1 && !scales_first) {
        box queries = self->box;
        queries.length[KEY] = 1;
        block_job(self, work, &queries, &self->per_query);
        job_step1(&work->job, AXF_MUL, from_number(scale));
        block_run(self, work, &self->per_query);
    }
}

static void take_softmax(block *self, double scale) {
    box_job highest, powers, sum, quotients;
    find_highest(self, &highest, scale);
    block_job(self, &powers, &self->box, &self->weights);
    if (scale != 1)
        job_step1(&powers.job, AXF_MUL, from_number(scale));
    box_job_step(&powers, AXF_SUB, &self->per_query);
    job_step0(&powers.job, AXF_EXP);
    block_run_pass(self, &powers, &self->weights);
    block_sum(self, &sum, &self->weights, NULL);
    block_job(self, &quotients, &self->box, &self->weights);
    box_job_step(&quotients, AXF_DIV, &self->per_query);
    block_run_pass(self, &quotients, &self->weights);
    block_catch_up(self);
}

/* The softmax of nothing is NaN, where the weights must be 0. */
static void clear_keyless_queries(block *self) {
    box rows = self->box;
    for (box band = no_band(self); next_band(self, &band);) {
        box_set(&rows, QUERY, band.start[QUERY], box_end(&band, QUERY));
        if (band.length[KEY] == 0)
            block_fill(self, &rows, &self->weights, 0);
    }
}

bool block_weigh(block *self) {
    find_keys(self);
    if (self->box.length[KEY] == 0)
        return false;
    self->has_met_ragged |= self->is_ragged;
    lay_out(self, &self->box);
    take_softmax(self, score(self));
    clear_keyless_queries(self);
    if (self->plan->selects) {
        block_fill(self, &self->box, &self->included, 1);
        leave_out(self, &self->included, 0);
        leave_out(self, &self->weights, 0);
    }
    return true;
}
