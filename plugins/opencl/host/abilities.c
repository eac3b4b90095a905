#include "host/abilities.h"

#include <axfold/kit/walk.h>

uint32_t reported_abilities(const properties *of) {
    const cl_device_fp_config basic = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
    return NO_CONTRACTION | ((of->float32 & basic) == basic ? SUBNORMALS : 0) |
           (of->float32 & CL_FP_FMA ? FUSED_MULTIPLY_ADD : 0) |
           (of->float32 & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT ? EXACT_DIVIDE | EXACT_SQRT : 0) |
           ((of->float64 & (basic | CL_FP_FMA)) == (basic | CL_FP_FMA) ? FLOAT64 : 0);
}

void name_abilities(char *text, size_t bytes, uint32_t abilities) {
#define ABILITY_NAME(constant, name) name,
    static const char *const names[] = {ABILITY_TABLE(ABILITY_NAME)};
#undef ABILITY_NAME
    *text = '\0';
    for (int number = 0; number < ABILITY_COUNT; number++) {
        const size_t used = strlen(text);
        if (abilities >> number & 1U)
            (void)snprintf(text + used, bytes - used, "%s%s", used ? ", " : "", names[number]);
    }
}

/* ---- The probe: see device/probe.cl -------------------------------------------------------------------- */

enum { TRIALS = 4096, RESULTS = 6 };

typedef struct trials {
    int64_t whole[TRIALS];
    double doubles[TRIALS][3], double_results[TRIALS][RESULTS];
    float floats[TRIALS][3], float_results[TRIALS][RESULTS];
} trials;

/* By turns a product that nearly cancels, operands of any size, subnormal operands, and subnormal results. A whole
 * number is just beyond a tie of float32, where a conversion that goes through float64 rounds the wrong way. */
static void draw_trials(trials *all) {
    for (int at = 0; at < TRIALS; at++) {
        const int sizes[][3] = {
            {0, 0, 0}, {at % 61 - 30, at % 53 - 26, at % 47 - 23}, {-130, 3, -131}, {-66, -66, -128}};
        for (int operand = 0; operand < 3; operand++) {
            const double value = 4 * axf_uniform_f64(1, 3 * at + operand) - 2;
            const int size = sizes[at % 4][operand];
            all->floats[at][operand] = (float)ldexp(value, size);
            all->doubles[at][operand] = ldexp(value, 8 * size);
        }
        if (at % 4 == 0) {
            all->floats[at][2] = -all->floats[at][0] * all->floats[at][1];
            all->doubles[at][2] = -all->doubles[at][0] * all->doubles[at][1];
        }
        all->whole[at] =
            (at % 2 ? -1 : 1) * ((INT64_C(1) << 61) + ((int64_t)at << 38) + (INT64_C(1) << 37) + 1);
    }
}

static uint32_t failed_abilities(const trials *all) {
    static const uint32_t shown_by[RESULTS] = {SUBNORMALS,         SUBNORMALS,   NO_CONTRACTION,
                                               FUSED_MULTIPLY_ADD, EXACT_DIVIDE, EXACT_SQRT};
    uint32_t failed = 0;
    for (int at = 0; at < TRIALS; at++) {
        const float *f = all->floats[at];
        const double *d = all->doubles[at];
        const float floats[RESULTS] = {f[0] + f[2],        (float)all->whole[at],
                                       f[0] * f[1] + f[2], fmaf(f[0], f[1], f[2]),
                                       f[0] / f[1],        sqrtf(fabsf(f[0]))};
        const double doubles[RESULTS] = {d[0] + d[2],        (double)all->whole[at],
                                         d[0] * d[1] + d[2], fma(d[0], d[1], d[2]),
                                         d[0] / d[1],        sqrt(fabs(d[0]))};
        for (int which = 0; which < RESULTS; which++) {
            if (axf_bits_f32(floats[which]) != axf_bits_f32(all->float_results[at][which]))
                failed |= shown_by[which];
            if (axf_bits_f64(doubles[which]) != axf_bits_f64(all->double_results[at][which]))
                failed |= FLOAT64;
        }
    }
    return failed;
}

/* It is no part of the user's work, so it need not wait in the device's queue. */
static cl_int run_trials(const device *self, cl_kernel kernel, trials *all) {
    const size_t items = TRIALS;
    const cl_int count = TRIALS;
    cl_int error = CL_SUCCESS;
    cl_mem buffer =
        cl.CreateBuffer(self->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, sizeof *all, all, &error);
    if (error != CL_SUCCESS)
        return error;
    if (!(error = cl.SetKernelArg(kernel, 0, sizeof(cl_mem), (const void *)&buffer)) &&
        !(error = cl.SetKernelArg(kernel, 1, sizeof count, &count)) &&
        !(error = cl.EnqueueNDRangeKernel(self->side_queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL)))
        error = cl.EnqueueReadBuffer(self->side_queue, buffer, CL_TRUE, 0, sizeof *all, all, 0, NULL, NULL);
    (void)cl.ReleaseMemObject(buffer);
    return error;
}

static axf_status probe(device *self, const axf_host *host) {
    const uint32_t reported = reported_abilities(self->properties);
    const kernel_key key = {.shape = SHAPE_PROBE, .has_float64 = (reported & FLOAT64) != 0, .group_size = 1};
    trials *all = calloc(1, sizeof *all);
    if (!all)
        return host->fail(AXF_ERROR_MEMORY, "out of host memory");
    draw_trials(all);
    built_kernel *built = NULL;
    axf_status status = cache_acquire(&self->kernels, host, self->context, self->properties, &key, &built);
    if (status == AXF_OK) {
        status = driver_check(host, run_trials(self, built->kernel, all), "probe the device's arithmetic");
        cache_release(built);
    }
    if (status == AXF_OK) {
        char lacks[200];
        self->abilities = reported & ~failed_abilities(all);
        self->is_probed = true;
        name_abilities(lacks, sizeof lacks, ALL_ABILITIES & ~self->abilities);
        host->log("opencl: %s lacks %s", self->properties->name, *lacks ? lacks : "nothing");
    }
    free(all);
    return status;
}

/* ---- What a task needs --------------------------------------------------------------------------------- */

static uint32_t needs_of_dtype(axf_dtype dtype) {
    return dtype == AXF_FLOAT64 ? FLOAT64 : axf_is_float(dtype) ? SUBNORMALS : 0;
}

static uint32_t needs_of_operand(const axf_operand *operand) {
    return operand && operand->kind == AXF_OPERAND_TENSOR ? needs_of_dtype(operand->dtype) : 0;
}

/* On float32. A long formula may do anything. */
static uint32_t needs_of_step(axf_op op) {
    if (axf_step_is(op, AXF_LONG_FORMULA))
        return axf_step_needs_float64(op) ? ALL_ABILITIES : ALL_ABILITIES & ~FLOAT64;
    const bool divides = axf_step_is(op, AXF_AS_SLOW_AS_DIVIDING | AXF_TAKES_WHOLE) && op != AXF_SQRT;
    const bool multiplies = op == AXF_MUL || op == AXF_SQUARE || op == AXF_POWI;
    return (divides ? EXACT_DIVIDE : 0) | (op == AXF_SQRT || op == AXF_RSQRT ? EXACT_SQRT : 0) |
           (op == AXF_FMA ? FUSED_MULTIPLY_ADD : 0) | (multiplies ? NO_CONTRACTION : 0);
}

/* A quotient is defined in float64. Rounding that again gives float32's own quotient, if the divisor is a float32. */
static uint32_t needs_of_divisor(const axf_operand *divisor, uint32_t has) {
    const bool is_float32 = divisor->kind == AXF_OPERAND_IMMEDIATE && fabs(divisor->value.f64) < 0x1p127 &&
                            (double)(float)divisor->value.f64 == divisor->value.f64;
    return is_float32 && !(has & FLOAT64) ? EXACT_DIVIDE : FLOAT64 | needs_of_operand(divisor);
}

static uint32_t needs_of_task(const axf_task *task, uint32_t has) {
    if (task->kernel == AXF_KERNEL_GATHER ||
        (task->kernel == AXF_KERNEL_BROADCAST && axf_is_plain_copy(task)))
        return 0;
    const bool is_float32 = task->work_type == AXF_FLOAT32, is_fused = task->order == AXF_ORDER_FUSED;
    uint32_t needs =
        needs_of_dtype(task->work_type) | needs_of_operand(task->x) | needs_of_operand(task->out);
    for (int32_t number = 0; number < task->step_count; number++) {
        const axf_task_step *step = axf_task_step_at(task, number);
        needs |= needs_of_operand(step->a) | needs_of_operand(step->b);
        needs |= !is_float32 ? 0 : is_fused ? FUSED_MULTIPLY_ADD : needs_of_step(step->op);
    }
    if (is_float32 && task->x->kind == AXF_OPERAND_NORMAL)
        needs |= ALL_ABILITIES & ~FLOAT64;
    return needs | (is_fused ? needs_of_operand(task->bias) : 0) |
           (task->order == AXF_ORDER_EXACT ? FLOAT64 : 0) |
           (task->divisor ? needs_of_divisor(task->divisor, has) : 0);
}

axf_status check_abilities(const axf_context *context, const axf_task *task) {
    device *self = device_of(context);
    if (!self->is_probed) {
        pthread_mutex_lock(&self->probing);
        const axf_status status = self->is_probed ? AXF_OK : probe(self, context->host);
        pthread_mutex_unlock(&self->probing);
        if (status != AXF_OK)
            return status;
    }
    const uint32_t lacking = needs_of_task(task, self->abilities) & ~self->abilities;
    if (!lacking)
        return AXF_OK;
    char names[200];
    name_abilities(names, sizeof names, lacking);
    context->host->log("opencl: a task needs %s", names);
    return context->host->fail(AXF_UNSUPPORTED, "the device lacks %s", names);
}
