/* libaxfold_formats: NumPy's .npz files, which are zip archives of .npy files. docs/files.md is the guide.
 *
 *     axf_npz *file = axf_npz_open("digits.npz");
 *     axf_tensor *images = axf_npz_get(file, device, "images");
 *     axf_npz_close(file);
 *
 * A file that cannot be opened is an error handle, and each call on it passes its error on. Threads may share an open
 * file, and take turns to read it. Names are UTF-8. */
#ifndef AXFOLD_NPZ_H
#define AXFOLD_NPZ_H

#include <axfold/axfold.h>

AXF_BEGIN_C

typedef struct axf_npz axf_npz;

/* ---- Opening ------------------------------------------------------------------------------------------- */

/* Reads the archive's list of members. A pipe or socket is first read to its end, into a scratch file in TMPDIR. Fails,
 * with the cause, for another format, a damaged or cut list, and an archive of which no member is an array. Returns the
 * file or an error handle: close either. */
AXF_API axf_npz *axf_npz_open(const char *path);

/* As axf_status_of, for a file. */
AXF_API axf_status axf_npz_status(const axf_npz *file);

/* Tensors and readers outlive the file, and scopes do not hold it. NULL is ignored. */
AXF_API void axf_npz_close(axf_npz *file);

/* The arrays' names, without ".npy", in the archive's order. A name lives as long as the file, and is NULL for an index
 * out of range. An error handle has none. */
AXF_API int64_t axf_npz_count(const axf_npz *file);
AXF_API const char *axf_npz_name(const axf_npz *file, int64_t index);

/* ---- Arrays --------------------------------------------------------------------------------------------
 * A name that the file lacks is AXF_ERROR_INDEX. NULL names the only array, and fails with a list where there are
 * several. These fail as their namesakes for .npy do, and for a member that is encrypted. */

/* As axf_describe_npy: it reads the header alone. */
AXF_API axf_status axf_npz_describe(const axf_npz *file, const char *name, axf_npy_facts *facts);

/* As axf_load_npy. It also fails for a member that is longer or shorter than the archive states, or fails its CRC. */
AXF_API axf_tensor *axf_npz_get(const axf_npz *file, axf_device *device, const char *name);

/* As axf_npy_open with `map`, for an array that is larger than memory. It reads the member once, for the checks of
 * axf_npz_get. The boxes of a stored one then come from the archive, which must not be written in place meanwhile. A
 * compressed one of over 4 MiB is inflated into a scratch file in TMPDIR. */
AXF_API axf_status axf_npz_open_reader(const axf_npz *file, const char *name, axf_npy_facts *facts,
                                       axf_npy_reader **reader);

AXF_END_C

#endif
