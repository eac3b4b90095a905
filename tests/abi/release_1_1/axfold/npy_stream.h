/* .npy files that have no path, as those in an archive do not. libaxfold_formats reads .npz with these. */
#ifndef AXFOLD_NPY_STREAM_H
#define AXFOLD_NPY_STREAM_H

#include <axfold/axfold.h>

AXF_BEGIN_C

/* Reads a stream's next `length` bytes, and sets `count`, which is less than that only where the stream ends. Returns 0
 * or an errno value. */
typedef int axf_read_function(void *context, void *bytes, size_t length, size_t *count);

/* As axf_describe_npy and axf_load_npy do with a pipe: nothing past the header, or the array, is read, and memory is
 * taken only as the elements arrive. `name` stands for the stream in messages. */
AXF_API axf_status axf_describe_npy_stream(axf_read_function *read, void *context, const char *name,
                                           axf_npy_facts *facts);
AXF_API axf_tensor *axf_load_npy_stream(axf_device *device, axf_read_function *read, void *context,
                                        const char *name);

/* As axf_npy_open, for a .npy file that is `length` bytes of an open regular file, from byte `offset` on. The descriptor
 * is duplicated. */
AXF_API axf_status axf_npy_open_at(int descriptor, int64_t offset, int64_t length, const char *name, int map,
                                   axf_npy_facts *facts, axf_npy_reader **reader);

AXF_END_C

#endif
