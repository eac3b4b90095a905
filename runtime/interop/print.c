#include "interop/print.h"

#include "core/dtype.h"
#include "core/shape.h"
#include "files/chunks.h"
#include "interop/decimal.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum { PLAIN_DIGITS = 6 };

static uint64_t bits_at(const void *elements, size_t at, size_t element_bytes) {
    switch (element_bytes) {
    case 1: return ((const uint8_t *)elements)[at];
    case 2: return ((const uint16_t *)elements)[at];
    case 4: return ((const uint32_t *)elements)[at];
    default: return ((const uint64_t *)elements)[at];
    }
}

/* As Python reads it: 1.5-2j. */
static char *write_complex(char *line, const printing *job, const void *elements, size_t at) {
    const axf_dtype part = dtype_part(job->dtype);
    char imaginary[DECIMAL_TEXT_BYTES + 1];
    line = decimal_write(line, part, bits_at(elements, 2 * at, axf_dtype_size(part)), job->digits);
    *decimal_write(imaginary, part, bits_at(elements, 2 * at + 1, axf_dtype_size(part)), job->digits) = '\0';
    return line + sprintf(line, "%s%sj", *imaginary == '-' ? "" : "+", imaginary);
}

/* NULL for a dtype that has no text. */
static char *write_element(char *line, const printing *job, const void *elements, size_t at) {
    if (axf_is_complex(job->dtype))
        return write_complex(line, job, elements, at);
    size_t element_bytes = axf_dtype_size(job->dtype);
    uint64_t bits = bits_at(elements, at, element_bytes), sign = UINT64_C(1) << (8 * element_bytes - 1);
    if (job->dtype == AXF_BOOL)
        return stpcpy(line, bits ? "true" : "false");
    if (dtype_is_signed(job->dtype))
        return line + sprintf(line, "%" PRId64, (int64_t)((bits ^ sign) - sign));
    if (dtype_is_unsigned(job->dtype))
        return line + sprintf(line, "%" PRIu64, bits);
    return axf_is_float(job->dtype) ? decimal_write(line, job->dtype, bits, job->digits) : NULL;
}

/* Moves on to the next element, and returns how many axes ended. */
static int64_t advance(printing *job) {
    int64_t axis = job->shape.count - 1;
    for (; axis >= 0 && ++job->index[axis] == job->shape.items[axis]; axis--)
        job->index[axis] = 0;
    return job->shape.count - 1 - axis;
}

static char *repeat(char *line, char bracket, int64_t count) {
    return (char *)memset(line, bracket, (size_t)count) + count;
}

static axf_status unwritable(const printing *job) {
    return fail(AXF_ERROR_IO, "%s: cannot write: %s", job->caller, strerror(errno));
}

axf_status print_elements(const void *elements, size_t count, void *context) {
    printing *job = context;
    for (size_t at = 0; at < count; at++) {
        char line[AXF_MAX_RANK + 2 * DECIMAL_TEXT_BYTES + AXF_MAX_RANK + sizeof "+j, "];
        char *end = write_element(repeat(line, '[', job->to_open), job, elements, at);
        if (!end)
            return fail(AXF_ERROR_DTYPE, "%s: cannot print dtype %d", job->caller, job->dtype);
        job->to_open = advance(job);
        end = stpcpy(repeat(end, ']', job->to_open), job->to_open < job->shape.count ? ", " : "");
        if (fwrite(line, 1, (size_t)(end - line), job->stream) != (size_t)(end - line))
            return unwritable(job);
    }
    return AXF_OK;
}

axf_status print_end(const printing *job) {
    const char *ending = shape_size(job->shape) > 0 ? "\n" : "[]\n";
    return fputs(ending, job->stream) < 0 || fflush(job->stream) ? unwritable(job) : AXF_OK;
}

static axf_status print(const char *caller, FILE *stream, const axf_tensor *tensor, int digits) {
    axf_status status = axf_status_of(tensor);
    if (status != AXF_OK)
        return status;
    if (!stream)
        return fail(AXF_ERROR_ARGUMENT, "%s: the stream is NULL", caller);

    axf_ints shape = axf_shape_of(tensor);
    printing job = {caller, stream, digits, axf_dtype_of(tensor), shape, {0}, shape.count};
    flockfile(stream);
    status = read_in_chunks(caller, tensor, job.dtype, print_elements, &job);
    if (status == AXF_OK)
        status = print_end(&job);
    funlockfile(stream);
    return status;
}

axf_status axf_print(FILE *stream, const axf_tensor *tensor) {
    return print("axf_print", stream, tensor, PLAIN_DIGITS);
}

axf_status axf_print_exact(FILE *stream, const axf_tensor *tensor) {
    return print("axf_print_exact", stream, tensor, DECIMAL_SHORTEST);
}
