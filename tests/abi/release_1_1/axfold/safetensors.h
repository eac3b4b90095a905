/* libaxfold_formats: .safetensors files, which hold named tensors and some text. docs/files.md is the guide.
 *
 *     axf_safetensors *file = axf_safetensors_map(device, "model.safetensors");
 *     axf_tensor *weight = axf_safetensors_getf(file, "h.%d.mlp.c_fc.weight", layer);
 *     axf_safetensors_close(file);
 *
 * A file that cannot be opened is an error handle, and each tensor that is asked of it passes its error on. Threads may
 * share an open file. Names and metadata are UTF-8. */
#ifndef AXFOLD_SAFETENSORS_H
#define AXFOLD_SAFETENSORS_H

#include <axfold/axfold.h>

AXF_BEGIN_C

/* The longest header that is read or written, in bytes. */
#define AXF_SAFETENSORS_MAX_HEADER 100000000

typedef struct axf_safetensors axf_safetensors;

/* ---- Opening ------------------------------------------------------------------------------------------- */

/* Reads and checks a file's header, for tensors on `device`. Each tensor will own its elements, unless they would not
 * fit in the memory that is free: then it is as from axf_safetensors_map. The data of a pipe or socket goes to a
 * scratch file in TMPDIR. Fails, with the cause, for another format, a header that is damaged or too long, and tensors
 * that overlap, leave a hole or leave the file. Returns the file or an error handle: close either. */
AXF_API axf_safetensors *axf_safetensors_open(axf_device *device, const char *path);

/* The same with no copy: on a host device a tensor is mapped, and read only as it is used. While it lives the file
 * must not be written in place: a change shows, and a file that shrinks raises SIGBUS. axf_save_safetensors may replace
 * it. A tensor that is misaligned in the file, or under 16 KiB, is read straight into memory of its own. */
AXF_API axf_safetensors *axf_safetensors_map(axf_device *device, const char *path);

/* As axf_status_of, for a file. */
AXF_API axf_status axf_safetensors_status(const axf_safetensors *file);

/* Tensors outlive the file, and scopes do not hold it. NULL is ignored. */
AXF_API void axf_safetensors_close(axf_safetensors *file);

/* ---- Tensors ------------------------------------------------------------------------------------------- */

/* A new handle to the tensor of that name, which on a host device is read-only. Fails for a name that the file lacks
 * (AXF_ERROR_INDEX), a dtype or shape that axfold cannot hold, and a file that was changed since it was opened. */
AXF_API axf_tensor *axf_safetensors_get(const axf_safetensors *file, const char *name);

/* The same, with a name that is made as by printf. */
AXF_API axf_tensor *axf_safetensors_getf(const axf_safetensors *file, const char *format, ...)
    AXF_PRINTF(2, 3);

/* The same for the box of `shape` whose first element has index `start`. Fails if that is not within the tensor. */
AXF_API axf_tensor *axf_safetensors_get_part(const axf_safetensors *file, const char *name, axf_ints start,
                                             axf_ints shape);

/* ---- Contents ------------------------------------------------------------------------------------------
 * These read no element. What they return lives as long as the file. An error handle has no contents. */

/* The library owns it, and may add fields at its end. */
typedef struct axf_safetensors_entry {
    const char *name;
    const char *stored_dtype; /* as the file spells it, such as "F32" or "F8_E4M3" */
    axf_ints shape;
    int64_t offset; /* of its elements in the file */
    int64_t bytes;
    axf_dtype dtype; /* 0 for one that axfold lacks */
    uint32_t size;   /* sizeof(axf_safetensors_entry) */
} axf_safetensors_entry;

typedef struct axf_metadatum {
    const char *key;
    const char *value;
} axf_metadatum;

/* A borrowed list. */
typedef struct axf_metadata {
    const axf_metadatum *items;
    int64_t count;
} axf_metadata;

AXF_API int64_t axf_safetensors_count(const axf_safetensors *file);

/* A tensor by its place in strcmp's order of names, or by its name. NULL if there is none. */
AXF_API const axf_safetensors_entry *axf_safetensors_at(const axf_safetensors *file, int64_t index);
AXF_API const axf_safetensors_entry *axf_safetensors_find(const axf_safetensors *file, const char *name);

/* In strcmp's order of keys. */
AXF_API axf_metadata axf_safetensors_metadata(const axf_safetensors *file);

/* ---- Writing ------------------------------------------------------------------------------------------- */

typedef struct axf_named_tensor {
    const char *name;
    const axf_tensor *tensor;
} axf_named_tensor;

/* Writes tensors of any layout, from any devices, with `metadata` unless that is NULL. The path is treated as by
 * axf_save_npy: an existing file is replaced only once the new one is whole. Every tensor is aligned, and the bytes do
 * not depend on the order of either list. Fails for a name or key that is repeated, text that is not UTF-8, and the
 * name "__metadata__". */
AXF_API axf_status axf_save_safetensors(const axf_named_tensor *tensors, int64_t count,
                                        const axf_metadata *metadata, const char *path);

AXF_PIN(axf_safetensors_entry, size, 52);

AXF_END_C

#endif
