/* What is linked where Jansson is left out: no file opens, and the message says why. */
#include "files/failure.h"

#include <axfold/safetensors.h>

/* NOLINTBEGIN(misc-unused-parameters) */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static axf_status absent(void) {
    return FAILURE(AXF_UNSUPPORTED,
                   "this axfold was built without safetensors: install Jansson (libjansson-dev), and "
                   "build it again with AXFOLD_FORMATS on");
}

axf_safetensors *axf_safetensors_open(axf_device *device, const char *path) {
    return NULL;
}

axf_safetensors *axf_safetensors_map(axf_device *device, const char *path) {
    return NULL;
}

axf_status axf_safetensors_status(const axf_safetensors *file) {
    return absent();
}

void axf_safetensors_close(axf_safetensors *file) {}

axf_tensor *axf_safetensors_get(const axf_safetensors *file, const char *name) {
    axf_status status = absent();
    return axf_error(status, "%s", axf_last_error());
}

axf_tensor *axf_safetensors_get_part(const axf_safetensors *file, const char *name, axf_ints start,
                                     axf_ints shape) {
    return axf_safetensors_get(file, name);
}

int64_t axf_safetensors_count(const axf_safetensors *file) {
    return 0;
}

const axf_safetensors_entry *axf_safetensors_at(const axf_safetensors *file, int64_t index) {
    return NULL;
}

const axf_safetensors_entry *axf_safetensors_find(const axf_safetensors *file, const char *name) {
    return NULL;
}

axf_metadata axf_safetensors_metadata(const axf_safetensors *file) {
    return (axf_metadata){0};
}

axf_status axf_save_safetensors(const axf_named_tensor *tensors, int64_t count, const axf_metadata *metadata,
                                const char *path) {
    return absent();
}
/* NOLINTEND(misc-unused-parameters) */
