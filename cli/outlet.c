#include "outlet.h"

#include "files.h"
#include "files/endings.h"
#include "interrupts.h"
#include "report.h"

#include <string.h>
#include <sys/stat.h>

static const char *output_path(const command_request *request) {
    const char *path = request->given[OPTION_OUTPUT];
    return is_standard_stream(path) ? "/dev/stdout" : path;
}

/* Whether the output is surely no pipe, device or descriptor, whose reader sees all that is written and may keep us
 * waiting. */
static bool is_plain_file(const char *path) {
    struct stat facts;
    if (!path || lstat(path, &facts) != 0)
        return path && strncmp(path, "/dev/", strlen("/dev/")) != 0 &&
               strncmp(path, "/proc/", strlen("/proc/")) != 0;
    return S_ISREG(facts.st_mode) || S_ISDIR(facts.st_mode);
}

axf_status outlet_check(const command_request *request) {
    const char *path = output_path(request);
    if (path && format_of_name(path))
        return axf_status_of(axf_error(
            AXF_ERROR_ARGUMENT, "'%s' is named as %s, and axfold saves only .npy files: end the name in .npy",
            path, format_of_name(path)));
    if (!is_plain_file(path))
        return AXF_OK;
    axf_npy_writer *trial = NULL;
    axf_status status = axf_npy_begin(path, AXF_BOOL, AXF_SCALAR_SHAPE, &trial);
    axf_npy_abandon(trial);
    return status;
}

static axf_status begin(outlet *to, axf_dtype dtype) {
    const char *path = output_path(to->request);
    if (is_plain_file(path))
        defer_interrupts();
    return path ? axf_npy_begin(path, dtype, to->shape, &to->writer)
                : axf_npy_begin_text(result_stream(), dtype, to->shape, &to->writer);
}

axf_status outlet_take(outlet *to, const axf_tensor *part, const int64_t *start) {
    axf_status status = axf_status_of(part);
    if (status == AXF_OK && !to->writer)
        status = begin(to, axf_dtype_of(part));
    if (status == AXF_OK)
        status = start ? axf_npy_place(to->writer, part, (axf_ints){start, to->shape.count})
                       : axf_npy_append(to->writer, part);
    return unless_interrupted(status);
}

axf_status outlet_close(outlet *to, axf_status status) {
    if (status == AXF_OK && to->writer)
        status = axf_npy_commit(to->writer);
    else
        axf_npy_abandon(to->writer);
    resume_interrupts();
    return status;
}

axf_status outlet_deliver(const command_request *request, const axf_tensor *result) {
    outlet to = {.request = request, .shape = axf_shape_of(result)};
    return outlet_close(&to, outlet_take(&to, result, NULL));
}
