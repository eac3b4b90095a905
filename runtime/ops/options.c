#include "ops/options.h"

#include "core/dtype.h"
#include "core/error.h"
#include "core/stamped.h"

#include <math.h>
#include <string.h>

void axf_options_init(axf_options *options, size_t size) {
    if (!options || size < sizeof options->size)
        return;
    memset(options, 0, size);
    options->size = (uint32_t)size;
}

static axf_status check_taken(const axf_options *given, option_set taken) {
#define CHECK(name, field, is_set)                                                                           \
    if (!(taken & TAKES_##name) && (is_set))                                                                 \
        return fail(AXF_ERROR_ARGUMENT, "it takes no " #field);
    OPTION_TABLE(CHECK)
#undef CHECK
    return AXF_OK;
}

axf_status options_read(axf_options *ours, const axf_options *given, option_set taken) {
    if (!given) {
        memset(ours, 0, sizeof *ours);
        return AXF_OK;
    }
    axf_status status = stamped_read("axf_options", ours, sizeof *ours, given, given->size);
    if (status != AXF_OK)
        return status;
    if (ours->order < AXF_ORDER_TREE || ours->order > AXF_ORDER_FUSED)
        return fail(AXF_ERROR_ARGUMENT, "%d is not an order", ours->order);
    if (ours->ties < AXF_TIES_EACH || ours->ties > AXF_TIES_FIRST)
        return fail(AXF_ERROR_ARGUMENT, "%d is not a rule for ties", ours->ties);
    if (!isfinite(ours->correction))
        return fail(AXF_ERROR_ARGUMENT, "the correction is %g", ours->correction);
    status = check_taken(ours, taken);
    if (status == AXF_OK && ours->accumulate && !ours->out)
        return fail(AXF_ERROR_ARGUMENT, "accumulate needs out");
    return status == AXF_OK && ours->dtype ? dtype_check(ours->dtype) : status;
}
