#include "backend/dispatch.h"

#include "backend/host.h"
#include "backend/staging.h"
#include "core/settings.h"
#include "core/shape.h"

#include <axfold/kit/traits.h>

#include <inttypes.h>
#include <string.h>
#include <time.h>

enum { RANDOM_FORMULA_REVISION = 1 };

static axf_kernel slot_for(const axf_plugin *plugin, const axf_task *task) {
#define SLOT(constant, number, slot)                                                                         \
    case constant: return plugin->slot;
    switch (task->kernel) {
        AXF_KERNEL_TABLE(SLOT)
    default: return NULL;
    }
#undef SLOT
}

static int formula_revision_of(const axf_task *task) {
    bool is_random = task->x->kind == AXF_OPERAND_UNIFORM || task->x->kind == AXF_OPERAND_NORMAL;
    int revision = is_random ? RANDOM_FORMULA_REVISION : 0;
    for (int32_t at = 0; at < task->step_count; at++) {
        int changed = axf_traits_of_step(task->steps[at].op)->formula_revision;
        revision = changed > revision ? changed : revision;
    }
    return revision;
}

static void append(text *line, const char *separator, const char *word) {
    size_t used = strlen(line->text);
    if (snprintf(line->text + used, sizeof line->text - used, "%s%s", separator, word) < 0)
        line->text[used] = '\0';
}

static const char *dtype_word(const axf_operand *operand) {
    if (operand->kind != AXF_OPERAND_TENSOR)
        return "values";
    return axf_dtype_name(operand->dtype) ? axf_dtype_name(operand->dtype) : "states";
}

static void append_fork(text *line, const axf_operand *operand) {
    char number[24];
    if (operand && operand->kind == AXF_OPERAND_STEP &&
        snprintf(number, sizeof number, "%" PRId64, operand->offset) > 0)
        append(line, ":after", number);
}

/* Such as "reduce sum of float32 [sub square] to float32, shape (4,) x (1000,)". */
COLD static text describe(const axf_task *task) {
#define KERNEL(constant, number, slot) [constant] = #slot,
#define FOLD(constant, number, name) [constant] = (name),
    static const char *const kernels[] = {AXF_KERNEL_TABLE(KERNEL)};
    static const char *const folds[] = {AXF_FOLD_TABLE(FOLD)};
#undef KERNEL
#undef FOLD
    text line = {""};
    append(&line, "", kernels[task->kernel]);
    if (task->fold || task->op)
        append(&line, " ", task->fold ? folds[task->fold] : axf_traits_of_step(task->op)->name);
    if (task->order == AXF_ORDER_EXACT || task->order == AXF_ORDER_FUSED)
        append(&line, " ", task->order == AXF_ORDER_EXACT ? "(exact)" : "(fused)");
    append(&line, " of ", dtype_word(task->x));
    for (int32_t at = 0; at < task->step_count; at++) {
        append(&line, at ? " " : " [", axf_traits_of_step(task->steps[at].op)->name);
        append_fork(&line, task->steps[at].a);
        append_fork(&line, task->steps[at].b);
    }
    append(&line, task->step_count ? "] to " : " to ", dtype_word(task->out));
    int32_t kept = task->rank - task->group_rank;
    append(&line, ", shape ", list_text(task->shape, kept).text);
    if (task->group_rank)
        append(&line, " x ", list_text(task->shape + kept, task->group_rank).text);
    return line;
}

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

COLD static axf_status run_logged(axf_device *device, axf_kernel kernel, const axf_task *task) {
    int64_t start = nanoseconds();
    axf_status status = kernel(&device->context, task);
    if (status == AXF_OK && device->context.plugin->synchronize)
        status = device->context.plugin->synchronize(&device->context);
    if (status == AXF_OK)
        host_table.log("%s: %s: %" PRId64 " us", device->name, describe(task).text,
                       (nanoseconds() - start) / 1000);
    return status;
}

static axf_status ask_support(const axf_device *device, const axf_task *task) {
    const axf_plugin *plugin = device->context.plugin;
    if (task->abi_minor > plugin->abi_minor || (plugin->formula_revision < AXF_FORMULA_REVISION &&
                                                plugin->formula_revision < formula_revision_of(task)))
        return AXF_UNSUPPORTED;
    return plugin->supports ? plugin->supports(&device->context, task) : AXF_OK;
}

static axf_status take_answer(const axf_device *device, axf_status status) {
    if (status != AXF_UNSUPPORTED)
        return host_check(device->name, status);
    host_forget_reason();
    return status;
}

axf_status dispatch_try(axf_device *device, const axf_task *task) {
    axf_kernel kernel = slot_for(device->context.plugin, task);
    if (!kernel)
        return AXF_UNSUPPORTED;
    axf_status status = ask_support(device, task);
    if (status == AXF_OK)
        status = settings_get()->log ? run_logged(device, kernel, task) : kernel(&device->context, task);
    return take_answer(device, status);
}

COLD static axf_status run_passes_logged(axf_device *device, const axf_passes_task *all) {
    const int64_t start = nanoseconds();
    axf_status status = device->context.plugin->passes(&device->context, all);
    if (status == AXF_OK && device->context.plugin->synchronize)
        status = device->context.plugin->synchronize(&device->context);
    const int64_t microseconds = (nanoseconds() - start) / 1000;
    for (int32_t at = 0; at < all->count && status == AXF_OK; at++)
        host_table.log("%s: %s: pass %d of %d, together %" PRId64 " us", device->name,
                       describe(all->tasks[at]).text, at + 1, all->count, microseconds);
    return status;
}

axf_status dispatch_passes(axf_device *device, const axf_passes_task *all) {
    axf_status status = AXF_OK;
    for (int32_t at = 0; at < all->count && status == AXF_OK; at++)
        status = ask_support(device, all->tasks[at]);
    if (status == AXF_OK)
        status = settings_get()->log ? run_passes_logged(device, all)
                                     : device->context.plugin->passes(&device->context, all);
    return take_answer(device, status);
}

static axf_status run_on_host(axf_device *instead_of, const axf_task *task) {
    axf_status status = AXF_UNSUPPORTED;
    axf_device *host = NULL;
    for (size_t choice = 0; status == AXF_UNSUPPORTED && device_for_fallback(choice, &host); choice++)
        if (host && host != instead_of)
            status = dispatch_try(host, task);
    if (status == AXF_UNSUPPORTED)
        fail(status, "neither %s nor a host plugin supports %s", instead_of->name, describe(task).text);
    return status;
}

/* axfold-conformance reads "it needs ABI" in this message. */
static axf_status refuse_fallback(const axf_device *device, const axf_task *task) {
    const int own = device->context.plugin->abi_minor;
    if (task->abi_minor > own)
        return fail(AXF_UNSUPPORTED,
                    "%s has ABI %d.%d, and AXFOLD_STRICT forbids fallback; it needs ABI %d.%d for %s",
                    device->name, AXF_ABI_MAJOR, own, AXF_ABI_MAJOR, task->abi_minor, describe(task).text);
    return fail(AXF_UNSUPPORTED, "%s does not support %s, and AXFOLD_STRICT forbids fallback", device->name,
                describe(task).text);
}

OUT_OF_LINE static axf_status fall_back(axf_device *device, const axf_task *task) {
    if (settings_get()->strict)
        return refuse_fallback(device, task);
    if (settings_get()->log)
        host_table.log("%s: %s: unsupported, falling back", device->name, describe(task).text);
    atomic_fetch_add_explicit(&device->fallbacks, 1, memory_order_relaxed);
    return device_is_host(device) ? run_on_host(device, task) : staging_run(device, task, run_on_host);
}

axf_status dispatch(axf_device *device, const axf_task *task) {
    axf_status status = dispatch_try(device, task);
    return status == AXF_UNSUPPORTED ? fall_back(device, task) : status;
}
