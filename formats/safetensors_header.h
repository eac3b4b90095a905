/* The header of a safetensors file, and what makes one valid.
 *
 *     | N, in 8 bytes | N bytes of JSON                                             | data, with no hole |
 *                       {"__metadata__": {"key": "value"},
 *                        "name": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}}
 */
#ifndef AXFOLD_FORMATS_SAFETENSORS_HEADER_H
#define AXFOLD_FORMATS_SAFETENSORS_HEADER_H

#include <axfold/safetensors.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

#define METADATA_KEY "__metadata__"

enum { LENGTH_BYTES = 8 };

typedef struct safetensors_header {
    axf_safetensors_entry *entries; /* in order of name */
    int64_t count;
    axf_metadatum *metadata; /* in order of key */
    int64_t metadata_count;
    int64_t *lengths; /* of every shape */
    int64_t lengths_count;
    int64_t data_start, data_end; /* in the file */
} safetensors_header;

/* Checks all that the JSON alone can show. The header's strings are kept in `text`, which is changed. Free the header
 * after a failure too. A message does not name the file. */
axf_status header_parse(safetensors_header *header, char *text, size_t length);
void header_free(safetensors_header *header);

/* The format's name for a dtype, or NULL. */
const char *stored_name_of(axf_dtype dtype);

/* Fails for a key that is repeated. */
axf_status sort_by_key(axf_metadatum *metadata, int64_t count, axf_status if_repeated);

#endif
