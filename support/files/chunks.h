/* Reads a tensor of any size, layout and device in bounded memory. */
#ifndef SUPPORT_FILES_CHUNKS_H
#define SUPPORT_FILES_CHUNKS_H

#include <axfold/axfold.h>

/* Gets the next `count` elements, on the host. Anything but AXF_OK ends the reading. */
typedef axf_status (*chunk_visitor)(const void *elements, size_t count, void *context);

/* Shows `visit` every element of a sound tensor, row-major and cast to `dtype`. */
axf_status read_in_chunks(const char *caller, const axf_tensor *tensor, axf_dtype dtype, chunk_visitor visit,
                          void *context);

#endif
