/* What is linked where libzip is left out: no file opens, and the message says why. */
#include "files/failure.h"

#include <axfold/npz.h>

/* NOLINTBEGIN(misc-unused-parameters) */
#pragma GCC diagnostic ignored "-Wunused-parameter"

axf_npz *axf_npz_open(const char *path) {
    return NULL;
}

axf_status axf_npz_status(const axf_npz *file) {
    return FAILURE(AXF_UNSUPPORTED,
                   "this axfold was built without .npz: install libzip (libzip-dev), and build "
                   "it again with AXFOLD_FORMATS on");
}

void axf_npz_close(axf_npz *file) {}

int64_t axf_npz_count(const axf_npz *file) {
    return 0;
}

const char *axf_npz_name(const axf_npz *file, int64_t index) {
    return NULL;
}

axf_status axf_npz_describe(const axf_npz *file, const char *name, axf_npy_facts *facts) {
    return axf_npz_status(file);
}

axf_tensor *axf_npz_get(const axf_npz *file, axf_device *device, const char *name) {
    axf_status status = axf_npz_status(file);
    return axf_error(status, "%s", axf_last_error());
}

axf_status axf_npz_open_reader(const axf_npz *file, const char *name, axf_npy_facts *facts,
                               axf_npy_reader **reader) {
    if (reader)
        *reader = NULL;
    return axf_npz_status(file);
}
/* NOLINTEND(misc-unused-parameters) */
